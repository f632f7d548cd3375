/* How much memory reading takes, measured in a child process. */
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"

/* 3,000 x 4,000 floats are 48 MB. A quarter more leaves no room for any second copy. */
enum { ROWS = 3000, FEATURES = 4000, ALLOWED_MEGABYTES = 60, WRONG_STATUS = 255 };

/* Threads have buffers, and get pages ready ahead of the rows. */
enum { ALLOWED_FOR_TEXT = ALLOWED_MEGABYTES + 8 };

static long peak_kilobytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static mbopt_status try_read_as(mbopt_storage storage, const char *path)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.storage = storage;
    options.threads = 2;
    mbopt_data *data;
    const mbopt_status status = mbopt_data_read_with(path, &options, &data);
    mbopt_data_free(data);
    return status;
}

static int megabytes_to_read(mbopt_storage storage, const char *path, mbopt_status expected)
{
    const pid_t child = fork();
    if (child == 0) {
        const long before = peak_kilobytes();
        const bool as_expected = try_read_as(storage, path) == expected;
        const long megabytes = (peak_kilobytes() - before) * 1024 / 1000000;
        _exit(as_expected && megabytes < WRONG_STATUS ? (int)megabytes : WRONG_STATUS);
    }
    int status;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                    : WRONG_STATUS;
}

/* The numbers are a hole in the file, which reads as zeros. */
static const char *write_zeros(bool is_fortran, const char *shape, off_t bytes)
{
    char header[256];
    write_npy("a.npy", "<f8", is_fortran, shape, "", 0);
    CU_ASSERT_FATAL(truncate("a.npy", (off_t)load_bytes("a.npy", header, sizeof header) + bytes) ==
                    0);
    return "a.npy";
}

static void test_float64_in_either_order_needs_no_second_copy(void)
{
    for (int is_fortran = 0; is_fortran < 2; is_fortran++)
        CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_AUTO,
                                    write_zeros(is_fortran, "3000, 4000", ROWS * FEATURES * 8),
                                    MBOPT_OK) <= ALLOWED_MEGABYTES);
}

static void test_a_header_that_promises_too_much_costs_little(void)
{
    for (int is_fortran = 0; is_fortran < 2; is_fortran++)
        CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_AUTO,
                                    write_zeros(is_fortran, "100000, 1000", 2000000),
                                    MBOPT_ERR_DATA) <= ALLOWED_MEGABYTES);
}

/* Half as many values as above, at 8 bytes each. */
static void test_full_rows_take_no_more_than_their_csr_arrays(void)
{
    char line[8 * FEATURES] = "1";
    for (int j = 1, length = 1; j <= FEATURES; j++)
        length += sprintf(line + length, " %d:1", j);
    FILE *file = create_file("a.svm");
    for (int i = 0; i < ROWS / 2; i++)
        fprintf(file, "%s\n", line);
    fclose(file);
    CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_SPARSE, "a.svm", MBOPT_OK) <= ALLOWED_FOR_TEXT);
    CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_DENSE, "a.svm", MBOPT_OK) <= ALLOWED_FOR_TEXT);
}

static void test_one_huge_row_needs_no_second_copy(void)
{
    FILE *file = create_file("a.svm");
    for (int j = 0; j < ROWS * FEATURES / 2; j++)
        fprintf(file, "%d:1 ", j);
    fclose(file);
    CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_SPARSE, "a.svm", MBOPT_OK) <= ALLOWED_FOR_TEXT);
}

static void test_a_stray_index_costs_nothing_or_is_refused_at_once(void)
{
    FILE *file = create_file("a.svm");
    for (int line = 1; line <= 20000; line++) /* 160 TB, if it were dense */
        fprintf(file, "1 %d:1\n", line == 2 ? 2000000000 : 1);
    fclose(file);
    CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_AUTO, "a.svm", MBOPT_OK) <= 8);
    CU_ASSERT(megabytes_to_read(MBOPT_STORAGE_DENSE, "a.svm", MBOPT_ERR_MEMORY) <= 8);
    ASSERT_FAILS(try_read_as(MBOPT_STORAGE_DENSE, "a.svm"), MBOPT_ERR_MEMORY,
                 "index 2000000000 on line 2");
    CU_ASSERT_PTR_NOT_NULL(strstr(mbopt_last_error(), "000 MB under --storage dense"));
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_float64_in_either_order_needs_no_second_copy),
        TEST(test_a_header_that_promises_too_much_costs_little),
        TEST(test_full_rows_take_no_more_than_their_csr_arrays),
        TEST(test_one_huge_row_needs_no_second_copy),
        TEST(test_a_stray_index_costs_nothing_or_is_refused_at_once),
        CU_TEST_INFO_NULL,
    };
    return run_suite("read memory", tests);
}
