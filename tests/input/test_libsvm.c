#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "input/stream.h"
#include "model/model.h"

static const float two_rows[] = {0.5f, 0, 2, 0, -1, 0};
static const float two_classes[] = {1, 0};

static mbopt_status try_text(const char *text)
{
    return try_read(write_text("a.svm", text), NULL);
}

static void test_the_ways_that_people_save_a_file_make_no_difference(void)
{
    static const char *const texts[] = {"\xef\xbb\xbf"
                                        "1 1:0.5 3:2\n0 2:-1\n",
                                        "\xef\xbb\xbf"
                                        "# two files, joined\n1 1:0.5 3:2\n\xef\xbb\xbf"
                                        "0 2:-1\n",
                                        "1 1:0.5 3:2\r0 2:-1\r",
                                        "1\t1:0.5\t3:2\t\n  0   2:-1  \n \t \n",
                                        "1 qid:7 1:0.5 3:2\n0 qid:7 2:-1\n",
                                        "1 1:0.5 3:2#touching, 9:9\n0 2:-1 # caf\xe9\n",
                                        "1 +1:+.5 003:2.\n0 2:-1E+0 1:1e-60\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        mbopt_data *data = read_data(write_text("a.svm", texts[i]), NULL, NULL);
        CU_ASSERT(has_rows(data, 2, 3, two_rows));
        CU_ASSERT(has_classes(data, "0 1", two_classes));
        mbopt_data_free(data);
    }
}

static void test_a_hash_ends_a_number_but_not_a_word(void)
{
    mbopt_data *data = read_data(write_text("a.svm", "C# 1:1\nC 1:1\n7#x\n"), NULL, NULL);
    CU_ASSERT(has_classes(data, "7 C C#", (const float[]){2, 1, 0}));
    mbopt_data_free(data);
}

static void test_rows_without_labels_serve_only_for_prediction(void)
{
    const mbopt_model model = {.features = 3, .index_base = 1};
    static const char *const cases[][2] = {{"1:0.5 3:2\nqid:1 2:-1\n", "a.svm has no labels"},
                                           {"1 1:0.5 3:2\n\n2:-1\n", "a.svm: line 3 has no label"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_data *data = read_data(write_text("a.svm", cases[i][0]), NULL, &model);
        CU_ASSERT(has_rows(data, 2, 3, two_rows));
        float targets[2];
        ASSERT_FAILS(mbopt_targets_fill(data, &(mbopt_classes){0}, targets), MBOPT_ERR_DATA,
                     cases[i][1]);
        mbopt_data_free(data);
    }
}

static void test_labels_may_come_from_a_text_file(void)
{
    write_text("y.txt", "yes\r\nno\r\n");
    mbopt_data *data = read_data(write_text("a.svm", "1:0.5 3:2\n2:-1\n"), "y.txt", NULL);
    CU_ASSERT(has_classes(data, "no yes", two_classes));
    mbopt_data_free(data);
    ASSERT_FAILS(try_read("a.svm", SAMPLE("clean.svm")), MBOPT_ERR_DATA, "line 1 has features");
    ASSERT_FAILS(try_read(SAMPLE("clean.svm"), "y.txt"), MBOPT_ERR_USAGE, "labels of its own");
}

static void test_a_bad_line_names_its_cause(void)
{
    static const char *const cases[][2] = {
        {"1 1:1\n2,5 1:1\n", "line 2: '2,5' is not one label; multi-label"},
        {"My data\n1 1:1\n", "line 1: 'data' is not of the form index:value"},
        {"1 1:1\r\n\r\n1 a:1\r\n", "line 3: 'a:1' has an index that is not a whole number"},
        {"1 1:1\r\r1 1.5:1\r", "line 3: '1.5:1' has an index that is not a whole number"},
        {"1 1:1 qid:x\n", "'qid:x' has an index"},
        {"1 1:1x\n", "'1:1x' has a value that is not a number"},
        {"1 1:1:1\n", "'1:1:1' has a value that is not a number"},
        {"1 1:1e39\n", "'1:1e39' has a value too large for float32"},
        {"1 3:1 1:1 3:0\n", "index 3 occurs twice"},
        {"1 2147483648:1\n", "over the limit of 2147483647"},
        {"1 0:1 2147483647:1\n", "line 1: over the limit"},
        {"nan 1:1\n", "line 1: the label 'nan' is not a finite number"},
        {"caf\xe9 1:1\n", "the label 'caf\\xe9' is not UTF-8; give the file's --encoding"},
        {"1 1:1\xc2\xa0"
         "2:1\n",
         "'1:1\\xc2\\xa02:1'"},
        {"1 1:\x1b[2J\n", "'1:\\x1b[2J'"},
        {"1\n0\n", "a.svm has no features"},
        {"# nothing, at all\n\n", "a.svm has no rows"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(try_text(cases[i][0]), MBOPT_ERR_DATA, cases[i][1]);
}

static void test_other_formats_are_named(void)
{
    static const char tar[512] = {'a', [257] = 'u', 's', 't', 'a', 'r'};
    static const struct {
        const char *bytes;
        size_t size;
        const char *message;
    } cases[] = {{"1\0 \0", 4, "--encoding UTF-16LE"},
                 {"\0"
                  "1\0 ",
                  4, "--encoding UTF-16BE"},
                 {"PK\3\4\0\0", 6, ".npz"},
                 {tar, sizeof tar, "tar archive"},
                 {"\x89HDF\r\n\x1a\n\0", 9, "unknown binary format"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(try_read(write_bytes("a", cases[i].bytes, cases[i].size), NULL),
                     MBOPT_ERR_DATA, cases[i].message);
}

static void test_a_huge_token_gives_a_short_message(void)
{
    static const char *const cases[][2] = {{"1 1:0.", "...' is too long"},
                                           {"1 1:1\nx", "...' is over the limit of 255 bytes"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FILE *file = create_file("a.svm");
        fprintf(file, "%s%0*d\n", cases[i][0], 2 * MBOPT_STREAM_WINDOW, 1);
        fclose(file);
        ASSERT_FAILS(try_read("a.svm", NULL), MBOPT_ERR_DATA, cases[i][1]);
        CU_ASSERT(strlen(mbopt_last_error()) < 200);
    }
}

/* The comment's length slides each byte of what follows across the end of the first window. */
static void test_the_end_of_the_window_may_fall_anywhere(void)
{
    const char *rest = "\r\n10 1:0.5  3:2\r\n0 x\r\n";
    for (int shift = 0; shift <= (int)strlen(rest) + 1; shift++) {
        FILE *file = create_file("a.svm");
        fprintf(file, "1 1:1 #%*s%s", MBOPT_STREAM_WINDOW - 7 - shift, "", rest);
        fclose(file);
        ASSERT_FAILS(try_read("a.svm", NULL), MBOPT_ERR_DATA, "line 3: 'x' is not");
    }
}

/* Rows get wider as the file goes on, and are dense or sparse by chance. Returns the values,
 * in [rows][end] with a column for index 0. */
static float *write_random_rows(uint64_t *seed, int rows, int first, int end)
{
    float *values = calloc((size_t)rows * end, sizeof *values);
    if (!values)
        abort();
    FILE *file = create_file("a.svm");
    const int first_row = random_below(seed, rows), widest_row = random_below(seed, rows);
    for (int i = 0; i < rows; i++) {
        const double density = random_below(seed, 2) ? 0.9 : 0.01;
        const int reach = end * (i + 1) / rows;
        const bool is_reversed = random_below(seed, 4) == 0;
        fprintf(file, "%d", i % 2);
        for (int k = first; k < end; k++) {
            const int j = is_reversed ? end - 1 - (k - first) : k;
            const bool is_edge =
                (i == first_row && j == first) || (i == widest_row && j == end - 1);
            if (!is_edge && (j == 0 || j >= reach || random_unit(seed) > density))
                continue;
            values[i * end + j] = (float)(random_unit(seed) * 200 - 100);
            fprintf(file, " %d:%.9g", j, values[i * end + j]);
        }
        fputc('\n', file);
    }
    fclose(file);
    return values;
}

static bool has_indices(const mbopt_data *data, const float *values, int rows, int stride,
                        int first, int end)
{
    const int width = end - first;
    float *expected = calloc((size_t)rows * width, sizeof *expected);
    for (int i = 0; expected && i < rows; i++)
        for (int j = first; j < end && j < stride; j++)
            expected[i * width + j - first] = values[i * stride + j];
    const bool same = expected && has_rows(data, rows, width, expected);
    free(expected);
    return same && data->index_base == first;
}

static void test_random_rows_come_back_exactly(void)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 120; trial++) {
        const int rows = 1 + random_below(&seed, 60), first = trial % 2;
        const int end = 2 + random_below(&seed, trial % 3 ? 1500 : 8);
        float *values = write_random_rows(&seed, rows, first, end);
        mbopt_data *data = read_data("a.svm", NULL, NULL);
        CU_ASSERT(has_indices(data, values, rows, end, first, end));
        mbopt_data_free(data);

        const int base = random_below(&seed, 2), width = 1 + random_below(&seed, 2 * end);
        data = read_data("a.svm", NULL, &(mbopt_model){.features = width, .index_base = base});
        CU_ASSERT(has_indices(data, values, rows, end, base, base + width));
        mbopt_data_free(data);
        free(values);
    }
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_the_ways_that_people_save_a_file_make_no_difference),
        TEST(test_a_hash_ends_a_number_but_not_a_word),
        TEST(test_rows_without_labels_serve_only_for_prediction),
        TEST(test_labels_may_come_from_a_text_file),
        TEST(test_a_bad_line_names_its_cause),
        TEST(test_other_formats_are_named),
        TEST(test_a_huge_token_gives_a_short_message),
        TEST(test_the_end_of_the_window_may_fall_anywhere),
        TEST(test_random_rows_come_back_exactly),
        CU_TEST_INFO_NULL,
    };
    return run_suite("libsvm", tests);
}
