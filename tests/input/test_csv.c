/* CSV as people save it: each kind of file gives the right rows, or an error that names the cause.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "model/model.h"

static char remarks[8192];
static mbopt_data *data;

static void keep_remark(const char *text, void *context)
{
    (void)context;
    snprintf(remarks + strlen(remarks), sizeof remarks - strlen(remarks), "%s\n", text);
}

/* Into `data`. What `options` leaves 0 is the default. */
static mbopt_status read_file(const char *path, mbopt_read_options options)
{
    options.size = sizeof options;
    options.threads = options.shares = 1;
    options.on_remark = keep_remark;
    remarks[0] = '\0';
    mbopt_data_free(data);
    return mbopt_data_read_with(path, &options, &data);
}

#define READ(text, ...) read_file(write_text("a.csv", text), (mbopt_read_options){__VA_ARGS__})
#define DEFAULTS .size = 0
#define ROWS(rows, features, ...) has_rows(data, rows, features, (const float[]){__VA_ARGS__})

static bool remarked(const char *text)
{
    if (!strstr(remarks, text))
        printf("\n'%s' is not among the remarks:\n%s", text, remarks);
    return strstr(remarks, text) != NULL;
}

static bool has_names(const char *names)
{
    char joined[256] = "";
    for (int j = 0; j < data->recipe->features; j++)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%s%s", j ? "|" : "",
                 data->recipe->feature_names[j]);
    if (strcmp(joined, names) != 0)
        printf("\nthe features are %s\n", joined);
    return strcmp(joined, names) == 0;
}

static bool is_the_table(void)
{
    return ROWS(3, 2, 1.5f, -2, 0.25f, 1000, 3, 0) &&
           has_classes(data, "no yes", (const float[]){1, 0, 1});
}

static void test_every_style_gives_the_same_table(void)
{
    static const char *const texts[] = {
        "a,b,y\n1.5,-2,yes\n.25,1e3,no\n+3,0,yes",
        "1.5,-2,yes\r0.25,1000,no\r3,0,yes\r",
        "\ufeff\"a\",\"b\",y\r\n\"1.5\",\"-2\",\"yes\"\r\n0.25,\"1,000\",no\r\n3,0,yes\r\n",
        "a|b|y\n1.5|-2|yes\n0.25|1000|no\n3|0|yes\n",
        "  a     b   y\n1.5    -2 yes\n0.25 1000\tno \n3 0 \"yes\"\n",
        "1,5 -2,0 yes\n0,25 1000,0 no\n3,0 0,0 yes\n",
        "a , b , y\n1.5 , -2 , yes \n0.25, 1000, \" no\"\n3, 0, yes\xc2\xa0\n\n",
        "1,5;-2;yes\n0,25;1.000;no\n3;0;yes\n",
        "a,b,y\n\"1,5\",-2,yes\n\"0,25\",1 000,no\n3,0,yes\n",
        "a;b;y\n150%;(2);yes\n$0.25;1'000 \u20ac;no\n3;\u22120;yes\n",
        "sep=;\na;b;y\n1.5;-2;yes\n0.25;1000;no\n3;0;yes\n",
        "Survey, 2024\n\na,b,y\n1.5,-2,yes\n0.25,1000,no\n3,0,yes\n",
        "Survey,,\n,,\na,b,y\n1.5,-2,yes\n,,\n0.25,1000,no\n3,0,yes\n,,\n",
        "|a title\n1.5,-2,yes\n0.25,1000,no\n3,0,yes\n",
        "# a,b,y\n1.5,-2,yes\n0.25,1000,no\n3,0,yes\n",
        "a,b,y,\n1.5,-2,yes,\n0.25,1000,no,\n3,0,yes,\n",
        "a,b,y\n1.5,-2,yes,\n0.25,1000,no,\n3,0,yes,\n",
        "a,b,y,\n1.5,-2,yes\n0.25,1000,no\n3,0,yes\n",
        "1.5,-2,yes,\n0.25,1000,no,\n3,0,yes,\n",
        ",a,b,y\n0,1.5,-2,yes\n1,0.25,1000,no\n2,3,0,yes\n",                        /* pandas */
        ",0,1,2\n0,1.5,-2,yes\n1,0.25,1000,no\n2,3,0,yes\n",                        /* no names */
        "\"a\" \"b\" \"y\"\n\"1\" 1.5 -2 yes\n\"2\" 0.25 1000 no\n\"3\" 3 0 yes\n", /* R */
        "2019,2020,label\n1.5,-2,yes\n0.25,1000,no\n3,0,yes\n",
        "Class,a,b\nyes,1.5,-2\nno,0.25,1000\nyes,3,0\n",
        "\"a\n(in m)\",\"b \"\"x\"\", c\",y\n1.5,-2,yes\n0.25,1000,no\n3,0,yes\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        const bool is_right = READ(texts[i], DEFAULTS) == MBOPT_OK && is_the_table();
        if (!is_right)
            printf("\n%s\n%s%s\n", texts[i], remarks, mbopt_last_error());
        CU_ASSERT(is_right);
    }
}

static void test_a_bad_file_names_the_place_and_the_cause(void)
{
    static const char *const cases[][2] = {
        {"a,y\n1,0\ntwo,1\n3,0\n", "a.csv: line 3, column 1 ('a'): 'two' is not a number"},
        {"a,y\n1,0\n-inf,1\n", "line 3, column 1 ('a'): '-inf' is not a finite number"},
        {"a,y\n1,0\n1e39,1\n", "'1e39' is too large for float32"},
        {"a,b,y\n1,2,0\n1,2,3,1\n1,2,0\n", "line 3 has 4 cells, but the table has 3 columns"},
        {"1,2\n1,2,0\n3,4,1\n", "line 1 has 2 cells, but the table has 3 columns"},
        {"a,y\n\"x\r\ny\",0\n\"z,1\nw,0\n", "line 4 has a quote that is never closed"},
        {"a,y\nx,0\n\"z,1\n\"w\",0\n", "line 3 has text after a closing quote"},
        {"a;y\n1,234;0\n2,500;1\n", "line 2, column 1 ('a'): '1,234' may have a decimal comma"},
        {"a;y\n0,5;0\n1,5;1\n2.5;0\n", "line 4, column 1 ('a'): '2.5' has a decimal point"},
        {"3,x,1\n1,2,0\n3,4,1\n", "line 1 has both numbers and words"},
        {"a,y\ncaf\xe9,0\ntea,1\n", "line 2, column 1 ('a'): 'caf\\xe9' is not UTF-8"},
        {"\xe9,y\n1,0\n", "line 1: the name of column 1, '\\xe9', is not UTF-8"},
        {"1 a:1 b:2\n0 a:3 c:1\n", "'a:1' has an index that is not"}, /* not a table */
        {"Title\na;y;;;\n", "a.csv has no rows"},
        {"a,b,y\n", "a.csv has no rows"},
        {"x,5,yes\n1,2,no\n3,4,yes\n", "line 1 has both numbers and words"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(READ(cases[i][0], DEFAULTS), MBOPT_ERR_DATA, cases[i][1]);
}

static void test_options_settle_what_the_file_cannot(void)
{
    ASSERT_OK(READ("a;y\n1,234;0\n2,500;1\n", .decimal = ','));
    CU_ASSERT(ROWS(2, 1, 1.234f, 2.5f));
    ASSERT_OK(READ("a;y\n1,234;0,5\n2,500;-1,25\n", DEFAULTS));
    CU_ASSERT(ROWS(2, 1, 1.234f, 2.5f) && has_values(data, (const float[]){0.5f, -1.25f}));
    ASSERT_OK(READ("a;y\n1,234;0\n2,500;1\n", .decimal = '.'));
    CU_ASSERT(ROWS(2, 1, 1234, 2500) && remarked("'1,234' on line 2, is read as 1234"));
    ASSERT_OK(READ("7,5,3\n1,2,0\n", .header = MBOPT_HEADER_YES));
    CU_ASSERT(ROWS(1, 2, 1, 2) && has_names("7|5"));
    ASSERT_OK(READ("0,1,2,3\n1,2,0,1\n", .header = MBOPT_HEADER_NO));
    CU_ASSERT(ROWS(2, 3, 0, 1, 2, 1, 2, 0));
    ASSERT_OK(READ("1,2\r\n\"\r\n5:6:0\r\n", .separator = ':', .skip_lines = 2));
    CU_ASSERT(ROWS(1, 2, 5, 6));
    ASSERT_OK(READ("caf\xe9,y\n\x80,0\nb,1\n", .encoding = "windows-1252"));
    CU_ASSERT(has_names("caf\u00e9=b|caf\u00e9=\u20ac"));
    ASSERT_FAILS(READ("a,y\n1,0\n", .encoding = "runes"), MBOPT_ERR_USAGE, "'runes'");
    ASSERT_FAILS(READ("1 1:1\n", .label_column = "y"), MBOPT_ERR_USAGE, "--label-column");
}

static void test_columns_go_by_name_or_number(void)
{
    const char *text = "y,id,zip,\"w, kg\",5\nno,7,10,1,8\nyes,8,9,2,9\n";
    ASSERT_OK(READ(text, .label_column = "1", .ignore_columns = "id,w, kg", .text_columns = "3"));
    CU_ASSERT(has_names("zip=10|zip=9|5") && ROWS(2, 3, 1, 0, 8, 0, 1, 9));
    CU_ASSERT(has_classes(data, "no yes", (const float[]){0, 1}));
    ASSERT_FAILS(READ(text, .label_column = "6"), MBOPT_ERR_USAGE, "are 'y', 'id', 'zip'");
    ASSERT_FAILS(READ(text, .label_column = "y", .ignore_columns = "y"), MBOPT_ERR_USAGE, "too");
    ASSERT_OK(READ("a,a,,y\n1,2,3,0\n", DEFAULTS));
    CU_ASSERT(has_names("a|a (column 2)|column 3"));
    ASSERT_OK(READ("1,2\n3,4\n", .labels_path = write_text("y.txt", "0\n1\n")));
    CU_ASSERT(ROWS(2, 2, 1, 2, 3, 4));
}

static void test_text_becomes_a_feature_per_value_in_sorted_order(void)
{
    ASSERT_OK(READ("c,n,y\nred,1,0\n\"5\"\" nail\",None,1\n?,4,0\nNone,1,1\nRed,0,1\n", DEFAULTS));
    CU_ASSERT(has_names("c=5\" nail|c=None|c=Red|c=red|n"));
    CU_ASSERT(
        ROWS(5, 5, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1.5f, 0, 0, 0, 0, 4, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0));
    CU_ASSERT(remarked("2 missing cells") && remarked("'red' and 'Red' in 'c' look alike"));
    ASSERT_OK(READ("p\tx\ne\t\"Hi\" there\np\tx\n", DEFAULTS)); /* no header, and no numbers */
    CU_ASSERT(has_names("column 1=e|column 1=p") && ROWS(3, 2, 0, 1, 1, 0, 0, 1));
    ASSERT_OK(READ("t,y\n2024-01-05 12:30,0\n2024-01-05 12:45,1\n", DEFAULTS)); /* not LIBSVM */
    CU_ASSERT(ROWS(2, 2, 1, 0, 0, 1));
}

static const char *write_repeats(const char *head, const char *line, int count, const char *tail)
{
    FILE *file = create_file("long.csv");
    fputs(head, file);
    for (int i = 0; i < count; i++)
        fprintf(file, line, i);
    fputs(tail, file);
    fclose(file);
    return "long.csv";
}

static mbopt_status read_repeats(const char *head, const char *line, int count, const char *tail)
{
    return read_file(write_repeats(head, line, count, tail), (mbopt_read_options){0});
}

static void test_numbers_of_every_length_are_rounded_as_strtof_does(void)
{
    enum { COUNT = 20000 };
    static float expected[COUNT];
    uint64_t seed = 7;
    FILE *file = create_file("numbers.csv");
    fputs("x,y\n", file);
    for (int i = 0; i < COUNT; i++) {
        char text[40];
        snprintf(text, sizeof text, "%.*f%s", i % 11,
                 (random_unit(&seed) - 0.5) * pow(10.0, i % 13 - 2), i % 17 ? "" : "e-2");
        expected[i] = strtof(text, NULL);
        fprintf(file, "%s,1\n", text);
    }
    fclose(file);
    ASSERT_OK(read_file("numbers.csv", (mbopt_read_options){.storage = MBOPT_STORAGE_DENSE}));
    CU_ASSERT(has_rows(data, COUNT, 1, expected));
}

/* The parser knows a cell that it has met by a few of its bytes. These differ in at most two. */
static void test_repeated_cells_are_told_from_similar_ones(void)
{
    enum { COUNT = 20000, LONGEST = 40 };
    static char words[COUNT][LONGEST + 1];
    static float labels[COUNT];
    uint64_t seed = 8;
    FILE *file = create_file("similar.csv");
    fputs("a,b,y\n", file);
    for (int i = 0; i < COUNT; i++) {
        const int length = 1 + random_below(&seed, LONGEST);
        memset(words[i], 'x', length);
        words[i][random_below(&seed, length)] = 'z';
        labels[i] = (float)random_below(&seed, 50);
        fprintf(file, "%s,%s,%s%g\n", words[i], words[i / 2], i % 4 ? "" : "$", labels[i]);
    }
    fclose(file);
    ASSERT_OK(read_file("similar.csv", (mbopt_read_options){.storage = MBOPT_STORAGE_SPARSE}));
    CU_ASSERT_FATAL(mbopt_entry_count(&data->rows) == 2 * (int64_t)COUNT);
    int wrong = 0;
    for (int k = 0; k < 2 * COUNT; k++) {
        const char *name = data->recipe->feature_names[data->rows.columns[k]];
        wrong += name[0] != "ab"[k % 2] || strcmp(name + 2, words[k / (k % 2 ? 4 : 2)]) != 0;
    }
    CU_ASSERT(wrong == 0);
    CU_ASSERT(has_values(data, labels) && remarked("has 5000 formatted numbers"));
}

static void test_what_comes_after_the_sample_still_counts(void)
{
    ASSERT_OK(read_repeats("a,b,c,y\n", "%d,,,0\n", 2000, "1,2.5,red,1\n"));
    CU_ASSERT(has_names("a|b|c=red") && mbopt_entry_value(&data->rows, 0, 1) == 2.5f);
    ASSERT_FAILS(read_repeats("a,y\n", "%d,0\n", 2000, "x,1\n"), MBOPT_ERR_DATA, "line 2002, col");
    ASSERT_FAILS(read_repeats("a,y\nx,1\n", ",%d\n", 2000, "1,1\n2,1\n"), MBOPT_ERR_DATA,
                 "line 2, column 1 ('a'): 'x' is not a number");
    ASSERT_FAILS(read_repeats("", "%d,0,\n", 2000, "1,1,5\n"), MBOPT_ERR_DATA, "line 2001, col");
}

static void test_many_categories_are_stored_sparsely(void)
{
    ASSERT_OK(read_repeats("id,y\n", "u%d,0\n", 100000, ""));
    CU_ASSERT(data->rows.features == 100000 && mbopt_entry_count(&data->rows) == 100000);
    CU_ASSERT(remarked("most rows have a value of their own in 'id'"));
}

static void test_limits_are_refused_by_name(void)
{
    ASSERT_FAILS(read_repeats("id,y\n", "u%x,0\n", 1000001, ""), MBOPT_ERR_DATA,
                 "line 1000002: its text columns are over the limit of 1000000 categories");
    ASSERT_FAILS(read_repeats("", "1,", 1000000, "1\n"), MBOPT_ERR_DATA, "of 1000000 columns");
    ASSERT_FAILS(read_repeats("a,y\nx", "%04096d", 1, ",1\n"), MBOPT_ERR_DATA, "of 4095 bytes");
    ASSERT_FAILS(read_repeats("", "a%04000d,", 5001, "y\n"), MBOPT_ERR_DATA, "header is over");
    ASSERT_FAILS(read_repeats("a,y\nb,0\n\"", "%0999d\n", 65000, ""), MBOPT_ERR_DATA,
                 "line 3 is over the limit of 64 MB");
}

static void test_a_later_file_gets_the_features_of_training(void)
{
    mbopt_data *training;
    ASSERT_OK(READ("id,c,n,y\n1,red,1,0\n2,blue,3,1\n", .ignore_columns = "id"));
    training = data;
    data = NULL;
    static const char *const texts[] = {
        "n,note,c\nNA,x,red\n7,y,green\n", "Title\n,y,c,n\n0,1,red,\n1,0,green,7\n",
        "5,red,?,1\n6,green,7,0\n", "5,red,\n6,green,7\n", "red,\ngreen,7\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        ASSERT_OK(READ(texts[i], .like = training));
        CU_ASSERT(ROWS(2, 3, 0, 1, 2, 0, 0, 7) && remarked("the first is 'green' on line"));
    }
    ASSERT_OK(READ("c,n\n,\n\nred,1\n", .like = training)); /* a row of missing cells */
    CU_ASSERT(ROWS(2, 3, 0, 0, 2, 0, 1, 1));
    ASSERT_OK(READ("c,n\ntan,1\nred,1\ntan,1\ntan,1\n", .like = training));
    CU_ASSERT(remarked("3 cells of text unseen"));
    ASSERT_FAILS(READ("c,m\nred,1\n", .like = training), MBOPT_ERR_DATA, "training had: 'n'");
    ASSERT_FAILS(READ("c,n\nred,one\n", .like = training), MBOPT_ERR_DATA, "'one' is not a number");
    ASSERT_FAILS(READ("1,red,2,3,4\n", .like = training), MBOPT_ERR_DATA, "has 5 columns");

    const mbopt_model model = {.features = 3, .recipe = training->recipe};
    float score;
    ASSERT_OK(READ("c,n,y\nred,1,0\ntan,3,1\n", DEFAULTS));
    ASSERT_FAILS(mbopt_predict_scores(&model, data, 0, 1, &score), MBOPT_ERR_DATA,
                 "has the feature 'c=red' where the model has 'c=blue'");
    mbopt_data_free(training);
}

static void test_a_later_header_is_known_by_its_names(void)
{
    static const char *const texts[] = {"\"5\"\" nail\",\"\"\"y\"\"\"\nred,no\n", "# c,y\nred,no\n",
                                        "c\nc,y\nred,no\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        mbopt_data *training = read_data(write_text("b.csv", texts[i]), NULL, NULL);
        ASSERT_OK(READ(texts[i], .like = training));
        CU_ASSERT(ROWS(1, 1, 1));
        mbopt_data_free(training);
    }
}

/* The header is a cell short, as R writes one over row names. */
static void test_a_row_that_repeats_a_name_is_still_a_row(void)
{
    static const char text[] = "a,b\na,1.5x,1\n1,1.x,2\n";
    mbopt_data *training = read_data(write_text("b.csv", text), NULL, NULL);
    ASSERT_OK(READ(text, .like = training));
    CU_ASSERT_EQUAL(data->rows.count, 2);
    mbopt_data_free(training);
}

static void test_a_model_of_one_column_or_of_no_table(void)
{
    mbopt_data *training = read_data(write_text("b.csv", "a,y\n1,0\n"), NULL, NULL);
    ASSERT_OK(READ("a\n0,5\n1,5\n", .like = training));
    CU_ASSERT(ROWS(2, 1, 0.5f, 1.5f));
    ASSERT_OK(READ("a\n\"\"\n\n5\n", .like = training));
    CU_ASSERT(ROWS(2, 1, 1, 5));
    ASSERT_OK(READ("4\n5\n", .like = training));
    CU_ASSERT(ROWS(2, 1, 4, 5));
    mbopt_data_free(training);

    const mbopt_model model = {.features = 2, .index_base = 1};
    ASSERT_OK(READ("label,a,b\n1,2,3\n", .model = &model));
    CU_ASSERT(ROWS(1, 2, 2, 3) && data->labels);
    ASSERT_OK(READ("2,3\n", .model = &model));
    CU_ASSERT(ROWS(1, 2, 2, 3) && !data->labels);
    ASSERT_FAILS(READ("2,3\nNA,3\n", .model = &model), MBOPT_ERR_DATA, "line 2, column 1: 'NA' is");
}

static void test_utf16_is_read_up_to_where_it_is_cut(void)
{
    static const char text[] = "\xff\xfe"
                               "a\0\t\0y\0\n\0"
                               "\xe9\0\t\0"
                               "1\0\n\0"
                               "b\0\t\0"
                               "0";
    ASSERT_OK(read_file(write_bytes("a.csv", text, sizeof text), (mbopt_read_options){0}));
    CU_ASSERT(has_names("a=b|a=\u00e9"));
    ASSERT_FAILS(read_file(write_bytes("a.csv", text, sizeof text - 1), (mbopt_read_options){0}),
                 MBOPT_ERR_DATA, "it is not valid UTF-16 text");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_every_style_gives_the_same_table),
        TEST(test_a_bad_file_names_the_place_and_the_cause),
        TEST(test_options_settle_what_the_file_cannot),
        TEST(test_columns_go_by_name_or_number),
        TEST(test_text_becomes_a_feature_per_value_in_sorted_order),
        TEST(test_numbers_of_every_length_are_rounded_as_strtof_does),
        TEST(test_repeated_cells_are_told_from_similar_ones),
        TEST(test_what_comes_after_the_sample_still_counts),
        TEST(test_many_categories_are_stored_sparsely),
        TEST(test_limits_are_refused_by_name),
        TEST(test_a_later_file_gets_the_features_of_training),
        TEST(test_a_later_header_is_known_by_its_names),
        TEST(test_a_row_that_repeats_a_name_is_still_a_row),
        TEST(test_a_model_of_one_column_or_of_no_table),
        TEST(test_utf16_is_read_up_to_where_it_is_cut),
        CU_TEST_INFO_NULL,
    };
    const int status = run_suite("csv", tests);
    mbopt_data_free(data);
    return status;
}
