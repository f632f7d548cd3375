/* Rows that a caller gives in CSR form. */
#include "files.h"

static mbopt_status make(const int64_t *starts, const int32_t *columns, int64_t rows,
                         int64_t features, mbopt_data **data)
{
    static const float values[] = {1, 2, 4, 8, 16};
    return mbopt_data_from_csr(starts, columns, values, rows, features, NULL, MBOPT_MEMORY_HOST,
                               data);
}

/* It starts part way into the arrays, as a slice of a larger matrix does. */
static void test_unsorted_repeated_and_empty_rows(void)
{
    const float expected[3][3] = {{4, 0, 10}, {0, 0, 0}, {0, 16, 0}};
    mbopt_data *data;
    ASSERT_OK(make((int64_t[]){1, 4, 4, 5}, (int32_t[]){9, 2, 0, 2, 1}, 3, 3, &data));
    CU_ASSERT(has_rows(data, 3, 3, &expected[0][0]));
    mbopt_data_free(data);
    ASSERT_OK(make((int64_t[]){0, 0}, NULL, 1, 2, &data));
    CU_ASSERT(has_rows(data, 1, 2, (const float[2]){0}));
    mbopt_data_free(data);
}

static void test_tidy_arrays_are_borrowed_however_wide(void)
{
    const int64_t starts[] = {1, 3, 3, 4};
    const int32_t columns[] = {-1, 0, 2147483646, 5};
    mbopt_data *data;
    ASSERT_OK(make(starts, columns, 3, 2147483647, &data));
    CU_ASSERT(data->rows.starts == starts && data->rows.columns == columns);
    CU_ASSERT_EQUAL(mbopt_data_storage(data), MBOPT_STORAGE_SPARSE);
    mbopt_data_free(data);
}

/* Whole values, so that sums are exact in any order. Some are zero, and some cancel. */
static void test_random_entries_add_up_as_in_a_dense_array(void)
{
    enum { ROWS = 6, FEATURES = 40, LONGEST = 2000 };
    static int32_t columns[ROWS * LONGEST];
    static float values[ROWS * LONGEST];
    uint64_t seed = 1;
    for (int trial = 0; trial < 200; trial++) {
        float expected[ROWS][FEATURES] = {0};
        int64_t starts[ROWS + 1] = {trial % 3};
        for (int i = 0; i < ROWS; i++) {
            starts[i + 1] =
                starts[i] + random_below(&seed, trial % 4 ? 1 + trial % 7 : LONGEST - 2);
            for (int64_t k = starts[i]; k < starts[i + 1]; k++) {
                columns[k] = random_below(&seed, FEATURES);
                values[k] = (float)(random_below(&seed, 5) - 2);
                expected[i][columns[k]] += values[k];
            }
        }
        mbopt_data *data;
        ASSERT_OK(mbopt_data_from_csr(starts, columns, values, ROWS, FEATURES, NULL,
                                      MBOPT_MEMORY_HOST, &data));
        CU_ASSERT(has_rows(data, ROWS, FEATURES, &expected[0][0]));
        mbopt_data_free(data);
    }
}

static void test_bad_arrays_are_named(void)
{
    mbopt_data *data;
    const int32_t columns[] = {0, 3, -1};
    ASSERT_FAILS(make((int64_t[]){0, 2, 1}, columns, 2, 4, &data), MBOPT_ERR_DATA,
                 "starts[2] is 1");
    ASSERT_FAILS(make((int64_t[]){-1, 1}, columns, 1, 4, &data), MBOPT_ERR_DATA, "starts[0] is -1");
    ASSERT_FAILS(make((int64_t[]){0, 2}, columns, 1, 3, &data), MBOPT_ERR_DATA, "columns[1] is 3");
    ASSERT_FAILS(make((int64_t[]){0, 3}, columns, 1, 4, &data), MBOPT_ERR_DATA, "columns[2] is -1");
    ASSERT_FAILS(make((int64_t[]){0, 1}, NULL, 1, 4, &data), MBOPT_ERR_USAGE, "columns is NULL");
    ASSERT_FAILS(make(NULL, columns, 1, 4, &data), MBOPT_ERR_USAGE, "starts is NULL");
    ASSERT_FAILS(make((int64_t[]){1, 3}, columns, 1, 4, &data), MBOPT_ERR_DATA, "columns[2] is -1");
    ASSERT_FAILS(make((int64_t[]){1, 2}, columns, 1, 3, &data), MBOPT_ERR_DATA, "columns[1] is 3");
    CU_ASSERT_PTR_NULL(data);
}

int main(void)
{
    return run_suite("CSR", (CU_TestInfo[]){
                                TEST(test_unsorted_repeated_and_empty_rows),
                                TEST(test_tidy_arrays_are_borrowed_however_wide),
                                TEST(test_random_entries_add_up_as_in_a_dense_array),
                                TEST(test_bad_arrays_are_named),
                                CU_TEST_INFO_NULL,
                            });
}
