/* Reading one share of a file, and mapping one. */
#include <math.h>
#include <unistd.h>

#include "samples.h"

static void check_against_whole(const char *path, mbopt_read_options options, int shares)
{
    mbopt_data *whole = read_with(path, options);
    check_shares(path, options, shares, whole);
    mbopt_data_free(whole);
}

static mbopt_read_options share_of(int share, int shares)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.share = share;
    options.shares = shares;
    return options;
}

static void test_shares_laid_end_to_end_are_the_whole(void)
{
    for (const sample *files = write_small_samples(); files->path; files++) {
        mbopt_read_options options = options_for(files);
        for (; options.storage <= MBOPT_STORAGE_SPARSE; options.storage++)
            check_against_whole(files->path, options, 2 + (int)options.storage);
        options.storage = MBOPT_STORAGE_DENSE;
        options.element = MBOPT_ELEMENT_BF16;
        check_against_whole(files->path, options, 3);
    }
}

static void test_shares_that_start_at_a_bookmark_are_the_same(void)
{
    for (const sample *files = write_long_samples(); files->path; files++)
        check_against_whole(files->path, options_for(files), 3);
}

static void test_shares_take_the_features_of_training(void)
{
    write_small_samples();
    const char *const pairs[][2] = {
        {write_text("a.svm", "1 1:1 3:1\n0 2:1\n"), "dense.svm"},
        {write_text("a.csv", "town,x,label\ncity b,4,no\ntown z,2,yes\n"), "text.csv"}};
    for (int i = 0; i < 2; i++) {
        mbopt_data *trained = read_data(pairs[i][0], NULL, NULL);
        mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
        options.like = trained;
        check_against_whole(pairs[i][1], options, 3);
        mbopt_data_free(trained);
    }
}

static void test_other_files_have_other_digests(void)
{
    const char *const texts[] = {"1 1:1\n0 1:2\n", "1 1:1\n0 2:2\n", "1 1:1\n2 1:2\n",
                                 "1 1:1\n0 1:2\n0 1:2\n"};
    uint32_t digests[4];
    for (int i = 0; i < 4; i++) {
        mbopt_data *data = read_with(write_text("a.svm", texts[i]), share_of(0, 2));
        digests[i] = data->file_digest;
        CU_ASSERT(i == 0 || digests[i] != digests[0]);
        mbopt_data_free(data);
    }
}

static void test_errors_name_the_place_in_the_file(void)
{
    ASSERT_FAILS(try_with(write_text("a.svm", "1 1:1\n\n0 1:2\n0 1:x\n"), share_of(0, 2)),
                 MBOPT_ERR_DATA, "line 4");
    const float values[] = {1, 2, 3, NAN};
    write_npy("a.npy", "<f4", false, "4, 1", values, sizeof values);
    ASSERT_FAILS(try_with("a.npy", share_of(1, 2)), MBOPT_ERR_DATA, "row 4, column 1");
    mbopt_read_options options = share_of(0, 2);
    options.labels_path = write_text("y.txt", "1\n0\n1\n");
    ASSERT_FAILS(try_with("a.npy", options), MBOPT_ERR_DATA, "has 4 rows, but y.txt has 3 labels");
    options.labels_path = NULL;
    options.weights_path = write_text("w.txt", "1\n0\n1\n-1\n");
    ASSERT_FAILS(try_with("a.npy", options), MBOPT_ERR_DATA, "row 4 has the weight -1");
}

static void test_what_cannot_be_shared_is_refused(void)
{
    write_text("a.svm", "1 1:1\n0 1:2\n");
    ASSERT_FAILS(try_with("a.svm", share_of(0, 3)), MBOPT_ERR_DATA,
                 "too few rows to share among 3");
    ASSERT_FAILS(try_with("a.svm", share_of(2, 2)), MBOPT_ERR_USAGE, "no share 2 of 2");
    int ends[2];
    char path[32];
    CU_ASSERT_FATAL(pipe(ends) == 0 && write(ends[1], "1 1:1\n0 1:2\n", 12) == 12);
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    ASSERT_FAILS(try_with(path, share_of(0, 2)), MBOPT_ERR_USAGE, "can be read only once");
    close(ends[0]);
}

static void test_plain_arrays_are_mapped_on_request(void)
{
    write_small_samples();
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.map = MBOPT_MAP_YES;
    for (int i = 0; i < 2; i++) {
        const char *path = i ? "x.idx" : "x.npy";
        mbopt_data *copied = read_data(path, NULL, NULL), *mapped = read_with(path, options);
        CU_ASSERT(mapped->rows.is_mapped && !copied->rows.is_mapped);
        CU_ASSERT(is_part_of(mapped, copied, 0));
        check_shares(path, options, 3, copied);
        mbopt_data_free(copied);
        mbopt_data_free(mapped);
    }
    const char *const others[] = {"x.npy.gz", "fortran.npy", "dense.svm"};
    for (int i = 0; i < 3; i++)
        ASSERT_FAILS(try_with(others[i], options), MBOPT_ERR_USAGE, "run mbopt convert");
}

static void test_a_mapped_nan_is_named_by_its_row_in_the_file(void)
{
    const float values[] = {1, 2, 3, 4, 5, NAN, 7, 8};
    write_npy("a.npy", "<f4", false, "4, 2", values, sizeof values);
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.map = MBOPT_MAP_YES;
    options.labels_path = write_text("y.txt", "1\n0\n1\n0\n");
    mbopt_data *data = read_with("a.npy", options), *held;
    mbopt_options training = MBOPT_OPTIONS_INIT;
    training.device = MBOPT_DEVICE_CPU;
    mbopt_model *model;
    const char *message = "a.npy: row 3, column 2 (counted from 1) is NaN";
    ASSERT_FAILS(mbopt_train(data, &training, &model), MBOPT_ERR_DATA, message);
    ASSERT_FAILS(mbopt_data_hold_out(data, &training, 0.5, 0, &held), MBOPT_ERR_DATA, message);
    mbopt_data_free(data);
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_shares_laid_end_to_end_are_the_whole),
        TEST(test_shares_that_start_at_a_bookmark_are_the_same),
        TEST(test_shares_take_the_features_of_training),
        TEST(test_other_files_have_other_digests),
        TEST(test_errors_name_the_place_in_the_file),
        TEST(test_what_cannot_be_shared_is_refused),
        TEST(test_plain_arrays_are_mapped_on_request),
        TEST(test_a_mapped_nan_is_named_by_its_row_in_the_file),
        CU_TEST_INFO_NULL,
    };
    return run_suite("shares", tests);
}
