/* What saving does to the file system. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sample.h"
#include "support/harness.h"

static mbopt_status save(const char *path)
{
    mbopt_model *model = small_model();
    const mbopt_status status = mbopt_model_save(model, path);
    mbopt_model_free(model);
    return status;
}

static void assert_loads(const char *path)
{
    mbopt_model *model;
    ASSERT_OK(mbopt_model_load(path, &model));
    mbopt_model_free(model);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mode : 0;
}

static void test_a_new_file_obeys_the_umask_and_an_old_one_keeps_its_mode(void)
{
    umask(027);
    ASSERT_OK(save("model"));
    CU_ASSERT(mode_of("model") == (S_IFREG | 0640));
    chmod("model", 0604);
    ASSERT_OK(save("model"));
    CU_ASSERT(mode_of("model") == (S_IFREG | 0604));
}

static void test_links_are_followed_even_when_they_dangle(void)
{
    mkdir("folder", 0700);
    CU_ASSERT_FATAL(symlink("folder/inner", "outer") == 0 && symlink("real", "folder/inner") == 0);
    for (int round = 0; round < 2; round++) {
        ASSERT_OK(save("outer"));
        CU_ASSERT(S_ISLNK(mode_of("outer")) && S_ISLNK(mode_of("folder/inner")));
        assert_loads("folder/real");
    }
}

static void test_a_pipe_is_written_to_and_not_replaced(void)
{
    CU_ASSERT_FATAL(mkfifo("pipe", 0600) == 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    ASSERT_OK(save("pipe"));
    CU_ASSERT(S_ISFIFO(mode_of("pipe")));
    small_file file;
    const ssize_t size = read(reader, file.bytes, sizeof file.bytes);
    close(reader);
    CU_ASSERT_FATAL(size > 0);
    write_bytes("copy", file.bytes, size);
    assert_loads("copy");
}

/* A limit on the size of files stands in for a full disk. */
static void test_a_failed_write_leaves_the_earlier_file_and_nothing_else(void)
{
    mkdir("full", 0700);
    write_bytes("full/model", "earlier", 7);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    uint64_t state = 1;
    for (int features = 1; features <= 10000; features *= 10000) { /* within a buffer, and beyond */
        mbopt_model *model = sample_model(&state, features, 2, false, false);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
        const mbopt_status status = mbopt_model_save(model, "full/model");
        setrlimit(RLIMIT_FSIZE, &usual);
        mbopt_model_free(model);
        ASSERT_FAILS(status, MBOPT_ERR_FILE, "cannot write full/model: File too large");
    }
    CU_ASSERT_STRING_EQUAL(read_small_file("full/model").bytes, "earlier");
    glob_t hidden;
    CU_ASSERT(glob("full/.[!.]*", 0, NULL, &hidden) == GLOB_NOMATCH);
    globfree(&hidden);
}

static void test_impossible_paths_name_the_cause(void)
{
    char long_name[257] = "";
    memset(long_name, 'a', 255);
    ASSERT_OK(save(long_name));
    memset(long_name, 'a', 256);
    ASSERT_FAILS(save(long_name), MBOPT_ERR_FILE, "name too long");
    ASSERT_FAILS(save("absent/model"), MBOPT_ERR_FILE, "No such file");
    ASSERT_FAILS(save("absent/"), MBOPT_ERR_FILE, "No such file");
    ASSERT_FAILS(save(""), MBOPT_ERR_FILE, "No such file");
    ASSERT_FAILS(save("."), MBOPT_ERR_FILE, "Is a directory");
    CU_ASSERT_FATAL(symlink("loop", "loop") == 0);
    ASSERT_FAILS(save("loop"), MBOPT_ERR_FILE, "symbolic links");
}

int main(void)
{
    CU_TestInfo tests[] = {TEST(test_a_new_file_obeys_the_umask_and_an_old_one_keeps_its_mode),
                           TEST(test_links_are_followed_even_when_they_dangle),
                           TEST(test_a_pipe_is_written_to_and_not_replaced),
                           TEST(test_a_failed_write_leaves_the_earlier_file_and_nothing_else),
                           TEST(test_impossible_paths_name_the_cause),
                           CU_TEST_INFO_NULL};
    return run_suite("model save", tests);
}
