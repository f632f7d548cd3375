/* mbopt_data_convert(), and reading what it writes. */
#include <string.h>
#include <unistd.h>

#include "samples.h"

static void convert(const char *path, mbopt_read_options options, const char *output)
{
    ASSERT_OK(mbopt_data_convert(path, &options, output, NULL, NULL));
}

static mbopt_read_options mapping(mbopt_map map)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.map = map;
    return options;
}

static void check_round_trip(const char *path, mbopt_read_options options)
{
    mbopt_data *whole = read_with(path, options);
    convert(path, options, "once.rows");
    convert("once.rows", MBOPT_READ_OPTIONS_INIT, "twice.rows");
    check_shares("once.rows", mapping(MBOPT_MAP_YES), 1, whole);
    check_shares("once.rows", mapping(MBOPT_MAP_NO), 3, whole);
    check_shares("twice.rows", mapping(MBOPT_MAP_YES), 3, whole);
    mbopt_data_free(whole);
}

static void test_every_format_comes_back_as_it_was_read(void)
{
    for (const sample *files = write_small_samples(); files->path; files++) {
        mbopt_read_options options = options_for(files);
        for (; options.storage <= MBOPT_STORAGE_SPARSE; options.storage++)
            check_round_trip(files->path, options);
        options.storage = MBOPT_STORAGE_DENSE;
        options.element = MBOPT_ELEMENT_BF16;
        check_round_trip(files->path, options);
    }
}

static void test_files_of_several_batches_do_too(void)
{
    for (const sample *files = write_long_samples(); files->path; files++)
        check_round_trip(files->path, options_for(files));
}

static void test_storage_can_change_on_the_way_in(void)
{
    write_small_samples();
    for (int i = 0; i < 2; i++) {
        const char *path = i ? "dense.svm" : "sparse.svm";
        mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
        convert(path, options, "a.rows");
        options.storage = i ? MBOPT_STORAGE_SPARSE : MBOPT_STORAGE_DENSE;
        mbopt_data *whole = read_with(path, options);
        check_shares("a.rows", options, 2, whole);
        mbopt_data_free(whole);
        options.map = MBOPT_MAP_YES;
        ASSERT_FAILS(try_with("a.rows", options), MBOPT_ERR_USAGE, "run mbopt convert");
    }
}

static void test_indices_mean_what_they_did_in_training(void)
{
    write_small_samples();
    convert("sparse.svm", MBOPT_READ_OPTIONS_INIT, "a.rows");
    const char *const trained_on[] = {"1 1:1 2000:1\n", "1 0:1 2000:1\n", "1 0:1 9000:1\n"};
    for (int i = 0; i < 3; i++) {
        mbopt_data *trained = read_data(write_text("b.svm", trained_on[i]), NULL, NULL);
        mbopt_read_options options = mapping(MBOPT_MAP_YES);
        options.like = trained;
        mbopt_data *whole = read_with("sparse.svm", options);
        check_shares("a.rows", options, 2, whole);
        mbopt_data_free(whole);
        mbopt_data_free(trained);
    }
}

static void test_dense_rows_become_sparse_for_a_far_wider_model(void)
{
    convert(write_text("a.svm", "1 1:4 2:5\n"), MBOPT_READ_OPTIONS_INIT, "a.rows");
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    mbopt_data *trained = read_data(write_text("b.svm", "1 0:1 6:1\n"), NULL, NULL);
    options.like = trained;
    mbopt_data *data = read_with("a.rows", options);
    CU_ASSERT(data->rows.starts && has_rows(data, 1, 7, (const float[]){0, 4, 5, 0, 0, 0, 0}));
    mbopt_data_free(data);
    mbopt_data_free(trained);
}

static void test_a_table_must_have_the_recipe_of_training(void)
{
    mbopt_data *trained = read_data(write_text("a.csv", "x,t,label\n1,a,0\n3,b,1\n"), NULL, NULL);
    mbopt_read_options like = MBOPT_READ_OPTIONS_INIT;
    like.like = trained;
    const struct {
        const char *text, *problem;
    } cases[] = {{"x,t,label\n5,a,0\n7,b,1\n", NULL},
                 {"x,t,label\n5,a,0\n7,c,1\n", "other columns or categories"},
                 {"x,t,label\n5,a,0\n7,a,1\n", "other columns or categories"},
                 {"x,t,label\n5,a,0\n,b,1\n", "other means"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        convert(write_text("b.csv", cases[i].text), MBOPT_READ_OPTIONS_INIT, "b.rows");
        if (cases[i].problem)
            ASSERT_FAILS(try_with("b.rows", like), MBOPT_ERR_DATA, cases[i].problem);
        else
            ASSERT_OK(try_with("b.rows", like));
        convert("b.csv", like, "b.rows");
        mbopt_data *whole = read_with("b.csv", like);
        check_shares("b.rows", like, 1, whole);
        mbopt_data_free(whole);
    }
    mbopt_data_free(trained);
}

static void test_files_of_format_1_can_still_be_read(void)
{
    mbopt_data *whole = read_data(SAMPLE("mixed.csv"), NULL, NULL);
    check_shares(TEST_FIXTURES "/converted/table.rows", MBOPT_READ_OPTIONS_INIT, 1, whole);
    mbopt_data_free(whole);
}

/* Rows 2 x 1000 with 3 entries: the file ends in 3 starts, 2 labels, 3 columns and 3 values. */
static void test_damage_is_an_error(void)
{
    convert(write_text("a.svm", "1 1:1 1000:2\n0 5:3\n"), MBOPT_READ_OPTIONS_INIT, "a.rows");
    char good[2048], bad[sizeof good];
    const size_t size = load_bytes("a.rows", good, sizeof good);
    const struct {
        int from_end;
        int32_t value;
        const char *problem;
    } cases[] = {{48, 4, "row 1 lies outside"},  {52, -1, "row 1 lies outside"},
                 {40, 1, "row 2 lies outside"},  {28, 2, "row 2 has no valid label"},
                 {24, -1, "row 1 has columns"},  {20, 0, "row 1 has columns"},
                 {16, 1000, "row 2 has columns"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        memcpy(bad, good, size);
        memcpy(bad + size - cases[i].from_end, &cases[i].value, sizeof cases[i].value);
        write_bytes("b.rows", bad, size);
        for (mbopt_map map = MBOPT_MAP_YES; map <= MBOPT_MAP_NO; map++)
            ASSERT_FAILS(try_with("b.rows", mapping(map)), MBOPT_ERR_DATA, cases[i].problem);
    }
    ASSERT_FAILS(try_read(write_bytes("b.rows", good, size - 1), NULL), MBOPT_ERR_DATA,
                 "cut short");
    ASSERT_FAILS(try_read(write_bytes("b.rows", good, 20), NULL), MBOPT_ERR_DATA, "cut short");
    good[size] = 0;
    ASSERT_FAILS(try_read(write_bytes("b.rows", good, size + 1), NULL), MBOPT_ERR_DATA, "goes on");
    strstr(good + 8, "format\":\"1")[9] = '2';
    ASSERT_FAILS(try_read(write_bytes("b.rows", good, size), NULL), MBOPT_ERR_DATA,
                 "newer release");
    ASSERT_FAILS(try_read(TEST_FIXTURES "/models/format-1.safetensors", NULL), MBOPT_ERR_DATA,
                 "it is a model, not data");
}

static mbopt_status stop(const mbopt_convert_progress *progress, void *context)
{
    (void)context;
    return progress->rows_written ? MBOPT_ERR_DEVICE : MBOPT_OK;
}

static mbopt_status shorten(const mbopt_convert_progress *progress, void *path)
{
    return progress->rows_written || truncate(path, 6) == 0 ? MBOPT_OK : MBOPT_ERR_DEVICE;
}

static void test_a_failure_leaves_files_as_they_were(void)
{
    char path[] = "a.svm", text[16];
    write_text(path, "1 1:1\n0 1:2\n");
    write_text("old", "old");
    CU_ASSERT_EQUAL(mbopt_data_convert(path, NULL, "old", stop, NULL), MBOPT_ERR_DEVICE);
    ASSERT_FAILS(mbopt_data_convert(path, NULL, "./a.svm", NULL, NULL), MBOPT_ERR_USAGE,
                 "would overwrite an input");
    ASSERT_FAILS(mbopt_data_convert(path, NULL, "/dev/null", NULL, NULL), MBOPT_ERR_USAGE,
                 "needs a file of its own");
    ASSERT_FAILS(mbopt_data_convert(path, NULL, "old", shorten, path), MBOPT_ERR_FILE,
                 "a.svm changed while");
    CU_ASSERT(load_bytes("old", text, sizeof text) == 3 && memcmp(text, "old", 3) == 0);
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_every_format_comes_back_as_it_was_read),
        TEST(test_files_of_several_batches_do_too),
        TEST(test_storage_can_change_on_the_way_in),
        TEST(test_indices_mean_what_they_did_in_training),
        TEST(test_dense_rows_become_sparse_for_a_far_wider_model),
        TEST(test_a_table_must_have_the_recipe_of_training),
        TEST(test_files_of_format_1_can_still_be_read),
        TEST(test_damage_is_an_error),
        TEST(test_a_failure_leaves_files_as_they_were),
        CU_TEST_INFO_NULL,
    };
    return run_suite("converted", tests);
}
