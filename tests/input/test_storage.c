/* Dense and sparse storage of the same files. */
#include <stdlib.h>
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

static mbopt_status read_elements(mbopt_element_type element, const char *path, mbopt_data **data)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.element = element;
    return mbopt_data_read_with(path, &options, data);
}

/* Ends two rows of ones with the cells, in a table and in LIBSVM text, which starts sparse. */
static void expect_elements(const char *const cells[4], mbopt_element_type asked,
                            mbopt_element_type kept, const float ends[4])
{
    enum { FEATURES = 16 };
    for (int is_table = 0; is_table < 2; is_table++) {
        FILE *file = create_file("rows");
        float values[2 * FEATURES];
        for (int i = 0, next = 0; i < 2 * FEATURES; i++) {
            const int j = i % FEATURES;
            const bool is_end = j >= FEATURES - 2;
            if (!is_table)
                fprintf(file, "%s %d:", j ? "" : "1", j + 1);
            values[i] = is_end ? ends[next] : 1.0f;
            fprintf(file, "%s%s", is_end ? cells[next++] : "1", is_table ? "," : "");
            if (j == FEATURES - 1)
                fputs(is_table ? "1\n" : "\n", file);
        }
        fclose(file);
        mbopt_data *data;
        ASSERT_OK(read_elements(asked, "rows", &data));
        CU_ASSERT(mbopt_data_element(data) == kept && has_rows(data, 2, FEATURES, values));
        mbopt_data_free(data);
    }
}

static void test_bytes_are_chosen_only_where_they_are_exact(void)
{
    static const char *const others[] = {"256", "-1", "254.5", "1e-30", "8388608"};
    const char *cells[] = {"0", "1.0", "17", "255"};
    expect_elements(cells, MBOPT_ELEMENT_AUTO, MBOPT_ELEMENT_UINT8, (float[]){0, 1, 17, 255});
    expect_elements(cells, MBOPT_ELEMENT_FLOAT32, MBOPT_ELEMENT_FLOAT32, (float[]){0, 1, 17, 255});
    for (int i = 0; i < 5; i++) {
        cells[3] = others[i];
        expect_elements(cells, MBOPT_ELEMENT_AUTO, MBOPT_ELEMENT_FLOAT32,
                        (float[]){0, 1, 17, strtof(others[i], NULL)});
    }
}

/* Between 256 and 512, bf16 holds the even numbers, and a tie goes to a multiple of 4. */
static void test_bf16_rounds_to_the_nearest_and_ties_to_even(void)
{
    expect_elements((const char *[]){"257", "-259", "257.01", "3.39e38"}, MBOPT_ELEMENT_BF16,
                    MBOPT_ELEMENT_BF16, (float[]){256, -260, 258, 0x1.fep127f});
}

static void test_large_rows_survive_a_change_of_element(void)
{
    enum { ROWS = 2000, FEATURES = 999 };
    static float values[ROWS * FEATURES];
    static uint8_t bytes[ROWS * FEATURES];
    uint64_t seed = 2;
    for (int i = 0; i < ROWS * FEATURES; i++)
        values[i] = bytes[i] = random_below(&seed, 256);
    write_npy("f.npy", "<f4", false, "2000, 999", values, sizeof values);
    write_npy("u.npy", "|u1", false, "2000, 999", bytes, sizeof bytes);
    for (int i = 0; i < 6; i++) {
        const mbopt_element_type element = MBOPT_ELEMENT_FLOAT32 + i / 2;
        mbopt_data *data;
        ASSERT_OK(read_elements(element, i % 2 ? "f.npy" : "u.npy", &data));
        CU_ASSERT(mbopt_data_element(data) == element && has_rows(data, ROWS, FEATURES, values));
        mbopt_data_free(data);
    }
}

static void test_what_an_element_cannot_hold_is_named(void)
{
    mbopt_data *data;
    write_text("a.svm", "1 1:1 3:2\n0 2:3.4e38 3:0.5\n");
    write_text("a.csv", "a,b,label\n1,2,1\n0.5,3,0\n");
    write_text("wide.svm", "1 1:1\n0 9999:3\n");
    ASSERT_FAILS(read_elements(MBOPT_ELEMENT_BF16, "a.svm", &data), MBOPT_ERR_DATA,
                 "row 2, feature 2 (counted from 1) is 3.39");
    ASSERT_FAILS(read_elements(MBOPT_ELEMENT_UINT8, "a.csv", &data), MBOPT_ERR_DATA,
                 "row 2, feature 1 (counted from 1) is 0.5");
    ASSERT_FAILS(read_elements(MBOPT_ELEMENT_BF16, "wide.svm", &data), MBOPT_ERR_USAGE,
                 "--storage dense");
    ASSERT_FAILS(read_elements(MBOPT_ELEMENT_UINT8 + 1, "a.svm", &data), MBOPT_ERR_USAGE,
                 "element is 4");
    ASSERT_FAILS(mbopt_data_from_elements("x", MBOPT_ELEMENT_AUTO, 1, 1, 1, NULL, &data),
                 MBOPT_ERR_USAGE, "element is 0");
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
        TEST(test_bytes_are_chosen_only_where_they_are_exact),
        TEST(test_bf16_rounds_to_the_nearest_and_ties_to_even),
        TEST(test_large_rows_survive_a_change_of_element),
        TEST(test_what_an_element_cannot_hold_is_named),
        TEST(test_bad_options_are_named),
        CU_TEST_INFO_NULL,
    };
    return run_suite("storage", tests);
}
