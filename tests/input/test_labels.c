/* Data sets made in memory, and the way from labels to classes and targets. */
#include <math.h>
#include <string.h>

#include "data/labels.h"
#include "files.h"

enum { MANY_ROWS = 2 * (MBOPT_MAX_CLASSES + 1) };

static const float zeros[MANY_ROWS];
static float numbers[MANY_ROWS], targets[MANY_ROWS];
static char remark[256];

static void keep_remark(const char *text, void *context)
{
    (void)context;
    snprintf(remark, sizeof remark, "%s", text);
}

static mbopt_data *from_numbers(const float *labels, int rows)
{
    mbopt_data *data;
    ASSERT_OK(mbopt_data_from_dense(zeros, rows, 1, 1, labels, &data));
    return data;
}

/* `rows` labels that go round 0 to classes - 1. */
static mbopt_data *from_cycle(int rows, int classes)
{
    for (int i = 0; i < rows; i++)
        numbers[i] = (float)(i % classes);
    return from_numbers(numbers, rows);
}

/* One row for each of the words. */
static mbopt_data *from_words(const char *words)
{
    FILE *file = create_file("a.svm");
    for (const char *c = words; *c; c++)
        fprintf(file, *c == ' ' ? " 1:1\n" : "%c", *c);
    fputs(" 1:1\n", file);
    fclose(file);
    return read_data("a.svm", NULL, NULL);
}

/* Each of these two frees the data. */
static mbopt_status try_classes(mbopt_data *data)
{
    mbopt_classes classes;
    remark[0] = 0;
    const mbopt_status status =
        mbopt_classes_find(data, &(mbopt_options){.on_remark = keep_remark}, &classes);
    mbopt_classes_free(&classes);
    mbopt_data_free(data);
    return status;
}

static mbopt_status try_targets(mbopt_data *data, mbopt_classes classes)
{
    const mbopt_status status = mbopt_targets_fill(data, &classes, targets);
    mbopt_data_free(data);
    return status;
}

static void test_dense_rows_are_borrowed_and_labels_copied(void)
{
    const float x[] = {1, 2, NAN, 3, 4};
    float labels[] = {5, -0.0f};
    mbopt_data *data;
    ASSERT_OK(mbopt_data_from_dense(x, 2, 2, 3, labels, &data));
    labels[0] = 9;
    CU_ASSERT_PTR_EQUAL(data->rows.values, x);
    CU_ASSERT(has_rows(data, 2, 2, (const float[]){1, 2, 3, 4}));
    CU_ASSERT(has_classes(data, "0 5", (const float[]){1, 0}));
    mbopt_data_free(data);
}

static void test_bad_arguments_are_named(void)
{
    static const struct {
        const float *x;
        int64_t rows, features, stride;
        const char *message;
    } cases[] = {{NULL, 1, 1, 1, "x is NULL"},
                 {zeros, 0, 1, 1, "rows is 0"},
                 {zeros, INT64_C(1) << 32, 1, 1, "rows is 4294967296"},
                 {zeros, 1, -1, 1, "features is -1"},
                 {zeros, 1, INT64_C(1) << 31, INT64_C(1) << 31, "features is 2147483648"},
                 {zeros, 1, 3, 2, "stride is 2"},
                 {zeros, 2, 1, INT64_MAX, "cannot be addressed"}};
    mbopt_data *data;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(mbopt_data_from_dense(cases[i].x, cases[i].rows, cases[i].features,
                                           cases[i].stride, NULL, &data),
                     MBOPT_ERR_USAGE, cases[i].message);
    ASSERT_FAILS(mbopt_data_from_dense(zeros, 2, 1, 1, (const float[]){1, INFINITY}, &data),
                 MBOPT_ERR_DATA, "row 2: the label 'inf' is not a finite number");
    CU_ASSERT_PTR_NULL(data);
}

static void test_classes_are_sorted_and_keep_their_first_spelling(void)
{
    static const struct {
        const char *words, *classes;
        float targets[5];
    } cases[] = {
        {"10 9 -2", "-2 9 10", {2, 1, 0}},
        {"10 9 a B", "10 9 B a", {0, 1, 3, 2}},
        {"+1 -0 1.0 0 1e0", "-0 +1", {1, 0, 1, 0, 1}},
        {"\xc3\xa9t\xc3\xa9 zoo 1st", "1st zoo \xc3\xa9t\xc3\xa9", {2, 1, 0}},
        {"16777217 16777216", "16777216 16777217", {1, 0}},
        {"-9007199254740992 -9007199254740993", "-9007199254740993 -9007199254740992", {1, 0}},
        {"1e20 100000000000000000001 100000000000000000000.0",
         "1e20 100000000000000000001",
         {0, 1, 0}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_data *data = from_words(cases[i].words);
        CU_ASSERT(has_classes(data, cases[i].classes, cases[i].targets));
        mbopt_data_free(data);
    }
}

static void test_continuous_labels_suggest_regression(void)
{
    ASSERT_FAILS(try_classes(from_words("1 2 2.50")), MBOPT_ERR_DATA,
                 "a.svm: line 3: the label '2.50' is not a whole number");
    CU_ASSERT_PTR_NOT_NULL(strstr(mbopt_last_error(), "--loss squared"));
    ASSERT_FAILS(try_classes(from_cycle(41, 21)), MBOPT_ERR_DATA, "21 distinct labels in 41 rows");
    CU_ASSERT_PTR_NOT_NULL(strstr(mbopt_last_error(), "--loss squared"));
}

static void test_doubtful_classes_get_a_remark(void)
{
    ASSERT_OK(try_classes(from_cycle(20, 20)));
    CU_ASSERT_STRING_EQUAL(remark, "");
    ASSERT_OK(try_classes(from_cycle(42, 21)));
    CU_ASSERT_PTR_NOT_NULL(strstr(remark, "21 numeric classes"));
    ASSERT_OK(try_classes(from_words("0 1 NA")));
    CU_ASSERT_PTR_NOT_NULL(strstr(remark, "'NA' on line 3"));
}

static void test_the_limit_on_classes_is_exact_and_spares_regression(void)
{
    ASSERT_OK(try_classes(from_cycle(MANY_ROWS, 65535)));
    ASSERT_FAILS(try_classes(from_cycle(MANY_ROWS, 65536)), MBOPT_ERR_DATA, "limit of 65535");
    mbopt_data *data = from_cycle(MANY_ROWS, 70000);
    CU_ASSERT(has_values(data, numbers));
    ASSERT_FAILS(try_targets(data, (mbopt_classes){2, (char *[]){"0", "1"}}), MBOPT_ERR_DATA,
                 "the label '2' was not seen");
}

static void test_regression_needs_numbers_that_fit(void)
{
    const mbopt_classes none = {0};
    ASSERT_FAILS(try_targets(from_words("1.5 cat"), none), MBOPT_ERR_DATA,
                 "a.svm: line 2: the label 'cat' is not a number");
    ASSERT_FAILS(try_targets(from_words("1 2 1e39"), none), MBOPT_ERR_DATA,
                 "line 3: the label '1e39' is too large for float32");

    FILE *file = create_file("a.svm");
    for (int i = 0; i < 70000; i++)
        fprintf(file, "%d.5 1:1\n", i);
    fputs("NA 1:1\n", file);
    fclose(file);
    ASSERT_FAILS(try_targets(read_data("a.svm", NULL, NULL), none), MBOPT_ERR_DATA,
                 "line 70001: the label 'NA' is not a number");
}

static void test_later_data_is_matched_to_the_training_classes(void)
{
    const mbopt_classes classes = {3, (char *[]){"-1.0", "+1", "7"}};
    ASSERT_OK(try_targets(from_words("7e0 1"), classes));
    CU_ASSERT(targets[0] == 2 && targets[1] == 1);
    ASSERT_OK(try_targets(from_numbers((const float[]){1, -1}, 2), classes));
    CU_ASSERT(targets[0] == 1 && targets[1] == 0);
    ASSERT_FAILS(
        try_targets(from_words("1 0"), classes), MBOPT_ERR_DATA,
        "line 2: the label '0' was not seen in training; the classes are '-1.0', '+1', '7'");
}

static void test_a_long_list_of_classes_is_cut(void)
{
    char name[300] = {0}, *names[100];
    memset(name, 'x', sizeof name - 1);
    for (int k = 0; k < 100; k++)
        names[k] = name;
    ASSERT_FAILS(try_targets(from_words("y"), (mbopt_classes){100, names}), MBOPT_ERR_DATA,
                 "xxx...' and 88 more");
}

static void test_missing_labels_say_how_to_give_them(void)
{
    ASSERT_FAILS(try_classes(from_numbers(NULL, 2)), MBOPT_ERR_DATA, "--labels");
    ASSERT_FAILS(try_targets(from_numbers(NULL, 2), (mbopt_classes){0}), MBOPT_ERR_DATA,
                 "--labels");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_dense_rows_are_borrowed_and_labels_copied),
        TEST(test_bad_arguments_are_named),
        TEST(test_classes_are_sorted_and_keep_their_first_spelling),
        TEST(test_continuous_labels_suggest_regression),
        TEST(test_doubtful_classes_get_a_remark),
        TEST(test_the_limit_on_classes_is_exact_and_spares_regression),
        TEST(test_regression_needs_numbers_that_fit),
        TEST(test_later_data_is_matched_to_the_training_classes),
        TEST(test_a_long_list_of_classes_is_cut),
        TEST(test_missing_labels_say_how_to_give_them),
        CU_TEST_INFO_NULL,
    };
    return run_suite("labels", tests);
}
