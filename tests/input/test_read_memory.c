/* How much memory reading takes, measured in a child process. */
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"

/* 3,000 x 4,000 floats are 48 MB. A quarter more leaves no room for any second copy. */
enum { ROWS = 3000, FEATURES = 4000, ALLOWED_MEGABYTES = 60, WRONG_STATUS = 255 };

static long peak_kilobytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static int megabytes_to_read(const char *path, mbopt_status expected)
{
    const pid_t child = fork();
    if (child == 0) {
        const long before = peak_kilobytes();
        const bool as_expected = try_read(path, NULL) == expected;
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
        CU_ASSERT(megabytes_to_read(write_zeros(is_fortran, "3000, 4000", ROWS * FEATURES * 8),
                                    MBOPT_OK) <= ALLOWED_MEGABYTES);
}

static void test_a_header_that_promises_too_much_costs_little(void)
{
    for (int is_fortran = 0; is_fortran < 2; is_fortran++)
        CU_ASSERT(megabytes_to_read(write_zeros(is_fortran, "100000, 1000", 2000000),
                                    MBOPT_ERR_DATA) <= ALLOWED_MEGABYTES);
}

static void test_rows_that_keep_widening_need_no_second_copy(void)
{
    FILE *file = create_file("a.svm");
    for (int i = 1; i <= ROWS; i++) {
        const int width = FEATURES - ROWS + i;
        fprintf(file, "1 %d:1", width);
        for (int j = 1; j < width && i % 10 == 0; j++)
            fprintf(file, " %d:1", j);
        fputc('\n', file);
    }
    fclose(file);
    CU_ASSERT(megabytes_to_read("a.svm", MBOPT_OK) <= ALLOWED_MEGABYTES);
}

static void test_a_stray_index_is_refused_before_it_takes_memory(void)
{
    FILE *file = create_file("a.svm");
    for (int line = 1; line <= 20000; line++) /* 160 TB */
        fprintf(file, "1 %d:1\n", line == 2 ? 2000000000 : 1);
    fclose(file);
    CU_ASSERT(megabytes_to_read("a.svm", MBOPT_ERR_MEMORY) <= 16);
    ASSERT_FAILS(try_read("a.svm", NULL), MBOPT_ERR_MEMORY, "index 2000000000 on line 2");
    CU_ASSERT_PTR_NOT_NULL(strstr(mbopt_last_error(), "000 MB, since rows are stored densely"));
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_float64_in_either_order_needs_no_second_copy),
        TEST(test_a_header_that_promises_too_much_costs_little),
        TEST(test_rows_that_keep_widening_need_no_second_copy),
        TEST(test_a_stray_index_is_refused_before_it_takes_memory),
        CU_TEST_INFO_NULL,
    };
    return run_suite("read memory", tests);
}
