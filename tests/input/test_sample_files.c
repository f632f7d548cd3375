/* The files in fixtures/inputs. All derive from one table, and each shows one pitfall. */
#include <string.h>

#include "files.h"
#include "model/model.h"

enum { ROWS = 24, FEATURES = 4 };

static const int sixteenths[ROWS][FEATURES] = {
    {30, 18, 34, 24},    {16, -30, 40, 0},   {16, 38, 38, 0},     {-10, 18, 34, 26},
    {-4, -30, -6, 30},   {0, 24, -32, -28},  {-4, -38, -40, -34}, {3, -25, 35, 4},
    {12, -26, 0, -40},   {30, 24, -24, 8},   {-38, 10, 36, -28},  {-40, 2, 8, 0},
    {34, 32, 0, 40},     {-10, -20, 30, 8},  {-8, 10, 36, 26},    {0, 30, 38, -6},
    {-14, -32, 16, -36}, {26, -24, -38, 4},  {-24, -32, 6, -24},  {20, 12, -38, 32},
    {34, 18, -30, 24},   {-40, -22, -16, 2}, {0, -8, 14, -16},    {8, 0, -24, -36}};
static const float is_positive[ROWS] = {1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0,
                                        1, 1, 1, 1, 1, 1, 1, 0, 1, 0, 0, 0};

static float cell(int i)
{
    const int row = i / FEATURES, feature = i % FEATURES;
    return (float)sixteenths[row][feature] / 16;
}

/* The table, with zeros outside the columns from `first` up to `end`. */
static bool has_columns(const mbopt_data *data, int first, int end)
{
    float expected[ROWS * FEATURES];
    for (int i = 0; i < ROWS * FEATURES; i++)
        expected[i] = i % FEATURES >= first && i % FEATURES < end ? cell(i) : 0;
    return has_rows(data, ROWS, FEATURES, expected);
}

static void test_every_way_of_saving_the_table_gives_the_table(void)
{
    static const struct {
        const char *path, *classes, *labels;
    } cases[] = {{SAMPLE("clean.svm"), "-1 1", NULL},
                 {SAMPLE("crlf.svm"), "-1 1", NULL},
                 {SAMPLE("no-final-newline.svm"), "-1 1", NULL},
                 {SAMPLE("blank-lines.svm"), "-1 1", NULL},
                 {SAMPLE("comments.svm"), "-1 1", NULL},
                 {SAMPLE("unsorted.svm"), "-1 1", NULL},
                 {SAMPLE("explicit-zeros.svm"), "-1 1", NULL},
                 {SAMPLE("label-spellings.svm"), "-1.000000 1", NULL},
                 {SAMPLE("labels-0-1.svm"), "0 1", NULL},
                 {SAMPLE("labels-2-4.svm"), "2 4", NULL},
                 {SAMPLE("zero-based.svm"), "-1 1", NULL},
                 {SAMPLE("clean.svm.gz"), "-1 1", NULL},
                 {SAMPLE("clean.svm.bz2"), "-1 1", NULL},
                 {SAMPLE("clean.svm.xz"), "-1 1", NULL},
                 {SAMPLE("clean.svm.zst"), "-1 1", NULL},
                 {SAMPLE("clean.csv"), "-1 1", NULL},
                 {SAMPLE("clean.tsv"), "-1 1", NULL},
                 {SAMPLE("no-header.csv"), "-1 1", NULL},
                 {SAMPLE("crlf.csv"), "-1 1", NULL},
                 {SAMPLE("semicolon.csv"), "-1 1", NULL},
                 {SAMPLE("text-labels.csv"), "no yes", NULL},
                 {SAMPLE("decimal-comma.csv"), "-1 1", NULL},
                 {SAMPLE("clean-x.npy"), "-1 1", SAMPLE("clean-y.npy")},
                 {SAMPLE("float64-x.npy"), "-1 1", SAMPLE("clean-y.npy")},
                 {SAMPLE("fortran-x.npy"), "-1 1", SAMPLE("clean-y.npy")},
                 {SAMPLE("clean-x.npy"), "0 1", SAMPLE("tiny-labels-idx1-ubyte")}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_data *data = read_data(cases[i].path, cases[i].labels, NULL);
        CU_ASSERT(has_columns(data, 0, FEATURES));
        CU_ASSERT(has_classes(data, cases[i].classes, is_positive));
        CU_ASSERT_EQUAL(data->index_base, strstr(cases[i].path, "zero-based.svm") ? 0 : 1);
        mbopt_data_free(data);
    }
}

static void test_images_stay_unsigned_bytes(void)
{
    float expected[ROWS * FEATURES];
    for (int i = 0; i < ROWS * FEATURES; i++)
        expected[i] = 16 * cell(i) + 128;
    mbopt_data *data =
        read_data(SAMPLE("tiny-images-idx3-ubyte"), SAMPLE("tiny-labels-idx1-ubyte"), NULL);
    CU_ASSERT_EQUAL(data->rows.element, MBOPT_UINT8);
    CU_ASSERT(has_rows(data, ROWS, FEATURES, expected));
    CU_ASSERT(has_classes(data, "0 1", is_positive));
    mbopt_data_free(data);
}

static void test_a_label_alone_is_a_row_of_zeros(void)
{
    float expected[(ROWS + 2) * FEATURES] = {0}; /* lines 8 and 26 */
    for (int i = 0; i < ROWS * FEATURES; i++)
        expected[i < 7 * FEATURES ? i : i + FEATURES] = cell(i);
    mbopt_data *data = read_data(SAMPLE("label-only-rows.svm"), NULL, NULL);
    CU_ASSERT(has_rows(data, ROWS + 2, FEATURES, expected));
    mbopt_data_free(data);
}

static void test_a_constant_column_is_kept(void)
{
    float expected[ROWS * 5];
    for (int i = 0; i < ROWS * 5; i++)
        expected[i] = i % 5 < FEATURES ? cell(i / 5 * FEATURES + i % 5) : 0.1f;
    mbopt_data *data = read_data(SAMPLE("constant-column.svm"), NULL, NULL);
    CU_ASSERT(has_rows(data, ROWS, 5, expected));
    mbopt_data_free(data);
}

static void test_an_index_means_what_it_meant_in_training(void)
{
    static const struct {
        const char *path;
        int index_base, first, end;
    } cases[] = {{SAMPLE("predict-more-features.svm"), 1, 0, 4},
                 {SAMPLE("predict-unseen-index-0.svm"), 1, 0, 4},
                 {SAMPLE("predict-fewer-features.svm"), 1, 0, 2},
                 {SAMPLE("predict-no-index-0.svm"), 0, 1, 4}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const mbopt_model model = {.features = FEATURES, .index_base = cases[i].index_base};
        mbopt_data *data = read_data(cases[i].path, NULL, &model);
        CU_ASSERT(has_columns(data, cases[i].first, cases[i].end));
        mbopt_data_free(data);
    }
}

static void test_columns_are_matched_by_name(void)
{
    mbopt_data *training = read_data(SAMPLE("clean.csv"), NULL, NULL);
    const mbopt_model model = {.features = FEATURES, .recipe = training->recipe};
    static const char *const paths[] = {SAMPLE("predict-reordered.csv"),
                                        SAMPLE("predict-no-label.csv"), SAMPLE("no-header.csv")};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        mbopt_data *data = read_data(paths[i], NULL, &model);
        CU_ASSERT(has_columns(data, 0, FEATURES));
        CU_ASSERT(i == 1 ? !data->labels : has_classes(data, "-1 1", is_positive));
        mbopt_data_free(data);
    }
    mbopt_data_free(training);
}

static void test_a_missing_cell_gets_the_mean_of_the_others(void)
{
    static const int missing[][2] = {{4, 1}, {10, 2}, {16, 0}}; /* lines 6, 12 and 18 */
    float expected[ROWS * FEATURES];
    for (int i = 0; i < ROWS * FEATURES; i++)
        expected[i] = cell(i);
    for (int k = 0; k < 3; k++) {
        const int row = missing[k][0], column = missing[k][1];
        int sum = -sixteenths[row][column];
        for (int i = 0; i < ROWS; i++)
            sum += sixteenths[i][column];
        expected[row * FEATURES + column] = (float)(sum / 16.0 / (ROWS - 1));
    }
    mbopt_data *data = read_data(SAMPLE("missing-cells.csv"), NULL, NULL);
    CU_ASSERT(has_rows(data, ROWS, FEATURES, expected));
    mbopt_data_free(data);
}

static void test_a_bad_file_names_the_place_and_the_cause(void)
{
    static const char *const cases[][2] = {
        {SAMPLE("empty.svm"), "empty.svm has no rows"},
        {SAMPLE("duplicate-index.svm"), "duplicate-index.svm: line 7: index 2 occurs twice"},
        {SAMPLE("nan-value.svm"), "nan-value.svm: line 11: '2:nan' has a value that is not finite"},
        {SAMPLE("inf-value.svm"), "inf-value.svm: line 13: '1:-inf' has a value that is not"},
        {SAMPLE("no-value.svm"), "no-value.svm: line 9: '3:' has no value"},
        {SAMPLE("decimal-comma.svm"), "decimal-comma.svm: line 6: '1:0,5' has a comma"},
        {SAMPLE("negative-index.svm"), "negative-index.svm: line 5: '-1:0.5' has a negative index"},
        {SAMPLE("index-over-32-bits.svm"),
         "32-bits.svm: line 15: '4294967298:1' has an index over the limit of 2147483647"},
        {SAMPLE("index-over-64-bits.svm"), "64-bits.svm: line 15: '18446744073709551618:1' has an"},
        {SAMPLE("nan-x.npy"), "nan-x.npy: row 10, column 3 (counted from 1) is NaN"},
        {SAMPLE("cut-x.npy"), "cut-x.npy: it is shorter than its header promises"},
        {SAMPLE("cut-images-idx3-ubyte"), "idx3-ubyte: it is shorter than its header promises"},
        {SAMPLE("cut.svm.gz"), "cut.svm.gz: line 17: the archive ends early"},
        {SAMPLE("cut-trailer.svm.gz"), "cut-trailer.svm.gz: line 25: the archive ends early"},
        {SAMPLE("short-row.csv"), "short-row.csv: line 10 has 4 cells, but the table has 5"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(try_read(cases[i][0], NULL), MBOPT_ERR_DATA, cases[i][1]);
}

static void test_too_few_labels_names_both_counts(void)
{
    ASSERT_FAILS(try_read(SAMPLE("clean-x.npy"), SAMPLE("short-y.npy")), MBOPT_ERR_DATA,
                 "clean-x.npy has 24 rows, but");
    CU_ASSERT_PTR_NOT_NULL(strstr(mbopt_last_error(), "short-y.npy has 23 labels"));
}

static void test_one_class_is_read_but_cannot_be_classified(void)
{
    mbopt_data *data = read_data(SAMPLE("one-class.svm"), NULL, NULL);
    mbopt_classes classes;
    ASSERT_FAILS(mbopt_classes_find(data, &(mbopt_options){0}, &classes), MBOPT_ERR_DATA,
                 "one-class.svm has one class, '1'");
    mbopt_data_free(data);
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_every_way_of_saving_the_table_gives_the_table),
        TEST(test_images_stay_unsigned_bytes),
        TEST(test_a_label_alone_is_a_row_of_zeros),
        TEST(test_a_constant_column_is_kept),
        TEST(test_an_index_means_what_it_meant_in_training),
        TEST(test_columns_are_matched_by_name),
        TEST(test_a_missing_cell_gets_the_mean_of_the_others),
        TEST(test_a_bad_file_names_the_place_and_the_cause),
        TEST(test_too_few_labels_names_both_counts),
        TEST(test_one_class_is_read_but_cannot_be_classified),
        CU_TEST_INFO_NULL,
    };
    return run_suite("sample files", tests);
}
