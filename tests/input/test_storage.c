/* Dense and sparse storage of the same files. */
#include <string.h>

#include "files.h"

static mbopt_data *read_as(mbopt_storage storage, const char *path)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.storage = storage;
    mbopt_data *data;
    ASSERT_OK(mbopt_data_read_with(path, &options, &data));
    CU_ASSERT(storage == MBOPT_STORAGE_AUTO || mbopt_data_storage(data) == storage);
    return data;
}

static mbopt_storage chosen_for(const char *path)
{
    mbopt_data *data = read_as(MBOPT_STORAGE_AUTO, path);
    const mbopt_storage storage = mbopt_data_storage(data);
    mbopt_data_free(data);
    return storage;
}

static void test_every_format_can_be_stored_either_way(void)
{
    const float rows[] = {0, 7, 0, 0, 0, 0, 255, 0, 1}, columns[] = {0, 0, 255, 7, 0, 0, 0, 0, 1};
    static const char idx[] = {0, 0, 8, 2, 0, 0, 0, 3, 0, 0, 0, 3, 0, 7, 0, 0, 0, 0, '\xff', 0, 1};
    const char *const paths[] = {write_text("a.svm", "1 2:7 3:0\n0\n1 3:1 1:255\n"),
                                 write_npy("c.npy", "<f4", false, "3, 3", rows, sizeof rows),
                                 write_npy("f.npy", "<f4", true, "3, 3", columns, sizeof columns),
                                 write_bytes("a.idx", idx, sizeof idx)};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        mbopt_data *dense = read_as(MBOPT_STORAGE_DENSE, paths[i]);
        mbopt_data *sparse = read_as(MBOPT_STORAGE_SPARSE, paths[i]);
        CU_ASSERT(has_rows(dense, 3, 3, rows));
        CU_ASSERT(has_rows(sparse, 3, 3, rows));
        mbopt_data_free(dense);
        mbopt_data_free(sparse);
    }
}

/* Large enough that the old arrays are given back while the new ones fill. */
static void test_large_rows_survive_either_change(void)
{
    enum { ROWS = 2000, FEATURES = 1000 };
    static float values[ROWS * FEATURES];
    uint64_t seed = 1;
    FILE *file = create_file("a.svm");
    for (int i = 0; i < ROWS * FEATURES; i++) {
        values[i] = (float)random_below(&seed, 4);
        fprintf(file, "%s %d:%d", i % FEATURES ? "" : "\n1", i % FEATURES, (int)values[i]);
    }
    fclose(file);
    write_npy("a.npy", "<f4", false, "2000, 1000", values, sizeof values);
    mbopt_data *dense = read_as(MBOPT_STORAGE_DENSE, "a.svm");
    mbopt_data *sparse = read_as(MBOPT_STORAGE_SPARSE, "a.npy");
    CU_ASSERT(has_rows(dense, ROWS, FEATURES, values));
    CU_ASSERT(has_rows(sparse, ROWS, FEATURES, values));
    mbopt_data_free(dense);
    mbopt_data_free(sparse);
}

static void test_auto_keeps_sparse_text_sparse_and_arrays_dense(void)
{
    static const float zeros[1000];
    CU_ASSERT_EQUAL(chosen_for(write_text("a.svm", "1 1:1 2:1\n0 1:2 2:3\n")), MBOPT_STORAGE_DENSE);
    CU_ASSERT_EQUAL(chosen_for(write_text("a.svm", "1 1:1\n0 9999:3\n")), MBOPT_STORAGE_SPARSE);
    CU_ASSERT_EQUAL(chosen_for(write_npy("a.npy", "<f4", false, "2, 500", zeros, sizeof zeros)),
                    MBOPT_STORAGE_DENSE);
}

static void test_a_file_of_zeros_keeps_its_width(void)
{
    mbopt_data *data = read_as(MBOPT_STORAGE_SPARSE, write_text("a.svm", "1 1:0\n\n0 3:-0.0\n"));
    CU_ASSERT(has_rows(data, 2, 3, (const float[6]){0}));
    CU_ASSERT_EQUAL(data->widest_line, 3);
    mbopt_data_free(data);
}

static void test_bad_options_are_named(void)
{
    mbopt_data *data;
    mbopt_read_options options[3] = {MBOPT_READ_OPTIONS_INIT, MBOPT_READ_OPTIONS_INIT};
    memset(&options[0].storage, 0x7f, sizeof options[0].storage);
    options[1].threads = 0;
    static const char *const messages[] = {"storage is", "threads is 0", "MBOPT_READ_OPTIONS_INIT"};
    for (int i = 0; i < 3; i++)
        ASSERT_FAILS(mbopt_data_read_with(SAMPLE("clean.svm"), &options[i], &data), MBOPT_ERR_USAGE,
                     messages[i]);
    ASSERT_OK(mbopt_data_read_with(SAMPLE("clean.svm"), NULL, &data));
    mbopt_data_free(data);
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_every_format_can_be_stored_either_way),
        TEST(test_large_rows_survive_either_change),
        TEST(test_auto_keeps_sparse_text_sparse_and_arrays_dense),
        TEST(test_a_file_of_zeros_keeps_its_width),
        TEST(test_bad_options_are_named),
        CU_TEST_INFO_NULL,
    };
    return run_suite("storage", tests);
}
