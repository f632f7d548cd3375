/* Compression, pipes, and files that were cut short or damaged. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "files.h"

enum { SAMPLE_BYTES = 1024 };

static const char *const archives[] = {SAMPLE("clean.svm.gz"), SAMPLE("clean.svm.bz2"),
                                       SAMPLE("clean.svm.xz"), SAMPLE("clean.svm.zst")};
enum { ARCHIVES = sizeof archives / sizeof *archives };

static void append_gzip_member(const char *path, const void *bytes, size_t size)
{
    gzFile file = gzopen(path, "ab1");
    gzwrite(file, bytes, (unsigned)size);
    CU_ASSERT_EQUAL(gzclose(file), Z_OK);
}

static void test_joined_archives_are_read_to_the_end(void)
{
    for (int a = 0; a < ARCHIVES; a++) {
        char bytes[2 * SAMPLE_BYTES];
        const size_t size = load_bytes(archives[a], bytes, SAMPLE_BYTES);
        memcpy(bytes + size, bytes, size);
        mbopt_data *data = read_data(write_bytes("no-telling.npy", bytes, 2 * size), NULL, NULL);
        CU_ASSERT_EQUAL(mbopt_data_rows(data), 48);
        mbopt_data_free(data);
    }
}

static void test_gzip_may_end_in_zeros_but_not_in_rubbish(void)
{
    char bytes[SAMPLE_BYTES] = {0};
    const size_t size = load_bytes(SAMPLE("clean.svm.gz"), bytes, sizeof bytes);
    ASSERT_OK(try_read(write_bytes("a.gz", bytes, size + 100), NULL));
    memset(bytes + size, 'x', 100);
    ASSERT_FAILS(try_read(write_bytes("a.gz", bytes, size + 100), NULL), MBOPT_ERR_DATA, "damaged");
}

static void test_an_empty_archive_has_no_rows(void)
{
    append_gzip_member("empty.gz", "", 0);
    ASSERT_FAILS(try_read("empty.gz", NULL), MBOPT_ERR_DATA, "has no rows");
    write_bytes("empty.bz2", "BZh9\x17rE8P\x90\0\0\0\0", 14);
    ASSERT_FAILS(try_read("empty.bz2", NULL), MBOPT_ERR_DATA, "has no rows");
}

/* An array's reader has all its numbers before the checksum arrives. */
static void test_the_checksum_after_an_array_is_verified(void)
{
    char bytes[SAMPLE_BYTES];
    append_gzip_member("x.gz", bytes, load_bytes(SAMPLE("clean-x.npy"), bytes, sizeof bytes));
    ASSERT_OK(try_read("x.gz", NULL));
    const size_t size = load_bytes("x.gz", bytes, sizeof bytes);
    bytes[size - 8] ^= 1;
    ASSERT_FAILS(try_read(write_bytes("x.gz", bytes, size), NULL), MBOPT_ERR_DATA,
                 "x.gz: the archive is damaged");
}

static void test_a_long_archive_arrives_through_a_pipe(void)
{
    enum { ROWS = 100000 };
    static float values[ROWS];
    int ends[2];
    CU_ASSERT_FATAL(pipe(ends) == 0);
    uint64_t seed = 3;
    for (int i = 0; i < ROWS; i++)
        values[i] = (float)random_below(&seed, 1 << 24);
    const pid_t writer = fork();
    if (writer == 0) {
        close(ends[0]);
        gzFile file = gzdopen(ends[1], "wb1");
        for (int i = 0; i < ROWS; i++)
            gzprintf(file, "%.0f 1:%.0f\n", values[i], values[i]);
        _exit(gzclose(file));
    }
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    mbopt_data *data = read_data("-", NULL, NULL);
    CU_ASSERT(has_rows(data, ROWS, 1, values));
    CU_ASSERT(has_values(data, values));
    CU_ASSERT_STRING_EQUAL(data->name, "standard input");
    mbopt_data_free(data);
    waitpid(writer, NULL, 0);
}

static void test_a_path_that_cannot_be_read_is_named_safely(void)
{
    ASSERT_FAILS(try_read("no\nsuch", NULL), MBOPT_ERR_FILE, "no\\x0asuch: cannot open it");
    ASSERT_FAILS(try_read(SAMPLE("clean-x.npy"), "y"), MBOPT_ERR_FILE, "y: cannot open it");
    ASSERT_FAILS(try_read(".", NULL), MBOPT_ERR_FILE, ".: cannot read it");
    ASSERT_FAILS(try_read("-", "-"), MBOPT_ERR_USAGE, "standard input");
    ASSERT_FAILS(try_read(NULL, NULL), MBOPT_ERR_USAGE, "path is NULL");
}

/* From `shortest` on, the format can be told, and so the message can name the cause. */
static void check_every_cut(const char *path, size_t shortest, const char *message)
{
    char bytes[SAMPLE_BYTES];
    const size_t size = load_bytes(path, bytes, sizeof bytes);
    for (size_t cut = 0; cut < size; cut++)
        ASSERT_FAILS(try_read(write_bytes("cut", bytes, cut), NULL), MBOPT_ERR_DATA,
                     cut >= shortest ? message : "cut");
}

static void test_a_file_cut_anywhere_is_refused(void)
{
    for (int a = 0; a < ARCHIVES; a++)
        check_every_cut(archives[a], 7, "the archive ends early");
    check_every_cut(SAMPLE("clean-x.npy"), 6, "its header");
    check_every_cut(SAMPLE("fortran-x.npy"), 6, "its header");
    check_every_cut(SAMPLE("tiny-images-idx3-ubyte"), 3, "its header");
}

static bool is_fit_to_show(const char *message)
{
    for (const char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            return false;
    return strncmp(message, "mutant", 6) == 0 && strlen(message) < 400;
}

static const char *write_mutant(const char *path, uint64_t *seed)
{
    static const char telling[] = "0123456789:.,-+e#() '\n\r";
    char bytes[SAMPLE_BYTES];
    const int size = (int)load_bytes(path, bytes, sizeof bytes);
    for (int changes = 1 + random_below(seed, 3); changes > 0; changes--)
        bytes[random_below(seed, size)] =
            (char)(random_below(seed, 2) ? random_below(seed, 256)
                                         : telling[random_below(seed, sizeof telling)]);
    return write_bytes("mutant", bytes, size);
}

static void test_a_damaged_archive_never_gives_other_rows(void)
{
    mbopt_data *clean = read_data(SAMPLE("clean.svm"), NULL, NULL);
    uint64_t seed = 4;
    for (int trial = 0; trial < 1000; trial++) {
        mbopt_data *data;
        const char *path = write_mutant(archives[trial % ARCHIVES], &seed);
        if (mbopt_data_read(path, NULL, NULL, &data) == MBOPT_OK) {
            CU_ASSERT(has_rows(data, 24, 4, clean->rows.values));
        } else {
            CU_ASSERT(is_fit_to_show(mbopt_last_error()));
        }
        mbopt_data_free(data);
    }
    mbopt_data_free(clean);
}

static void test_a_damaged_file_is_read_or_refused_in_plain_words(void)
{
    static const char *const paths[] = {SAMPLE("comments.svm"), SAMPLE("unsorted.svm"),
                                        SAMPLE("fortran-x.npy"), SAMPLE("clean-y.npy"),
                                        SAMPLE("tiny-images-idx3-ubyte")};
    uint64_t seed = 5;
    for (int trial = 0; trial < 2000; trial++) {
        const char *path = write_mutant(paths[trial % 5], &seed);
        CU_ASSERT(try_read(path, trial % 2 ? path : NULL) == MBOPT_OK ||
                  is_fit_to_show(mbopt_last_error()));
    }
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_joined_archives_are_read_to_the_end),
        TEST(test_gzip_may_end_in_zeros_but_not_in_rubbish),
        TEST(test_an_empty_archive_has_no_rows),
        TEST(test_the_checksum_after_an_array_is_verified),
        TEST(test_a_long_archive_arrives_through_a_pipe),
        TEST(test_a_path_that_cannot_be_read_is_named_safely),
        TEST(test_a_file_cut_anywhere_is_refused),
        TEST(test_a_damaged_archive_never_gives_other_rows),
        TEST(test_a_damaged_file_is_read_or_refused_in_plain_words),
        CU_TEST_INFO_NULL,
    };
    return run_suite("streams", tests);
}
