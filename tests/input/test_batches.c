/* mbopt_data_stream: every format arrives in order, in batches that do not grow with the file. */
#include <math.h>
#include <pthread.h>

#include "files.h"
#include "model/model.h"

/* Over 8 MB in each format. */
enum { ROWS = 600000, FEATURES = 4 };

typedef struct {
    int64_t rows, wrong_values, batches, stop_after;
    pthread_t caller;
} tally;

static float value_at(int64_t row, int64_t feature)
{
    return (float)(1 + row + feature);
}

static mbopt_status check_batch(const mbopt_data *batch, void *context)
{
    tally *seen = context;
    const mbopt_rows *rows = &batch->rows;
    CU_ASSERT(pthread_equal(seen->caller, pthread_self()) && rows->features == FEATURES);
    for (int64_t i = 0; i < rows->count; i++, seen->rows++)
        for (int j = 0; j < FEATURES; j++)
            seen->wrong_values += mbopt_row_length(rows, i) != FEATURES ||
                                  mbopt_entry_value(rows, i, j) != value_at(seen->rows, j);
    return ++seen->batches == seen->stop_after ? MBOPT_ERR_FILE : MBOPT_OK;
}

static mbopt_status stream(const char *path, tally *seen)
{
    const mbopt_model model = {.features = FEATURES, .index_base = 1};
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.model = &model;
    options.threads = 2;
    seen->caller = pthread_self();
    return mbopt_data_stream(path, &options, check_batch, seen);
}

static void check_file(const char *path)
{
    tally whole = {0}, stopped = {.stop_after = 1};
    ASSERT_OK(stream(path, &whole));
    CU_ASSERT(whole.rows == ROWS && whole.wrong_values == 0 && whole.batches > 1);
    CU_ASSERT(stream(path, &stopped) == MBOPT_ERR_FILE && stopped.batches == 1);
}

static void check_text(const char *line, const char *bad_line)
{
    FILE *file = create_file("a.txt");
    for (int i = 1; i <= ROWS; i++)
        fprintf(file, line, i, i + 1, i + 2, i + 3);
    fflush(file);
    check_file("a.txt");
    fputs(bad_line, file);
    fclose(file);
    ASSERT_FAILS(stream("a.txt", &(tally){0}), MBOPT_ERR_DATA, "line 600001");
}

static void test_text(void)
{
    check_text("0 1:%d 2:%d 3:%d 4:%d\n", "0 1:x\n");
    check_text("%d,%d,%d,%d\n", "1,2\n");
}

static void test_arrays_in_either_order(void)
{
    static float values[ROWS * FEATURES];
    const size_t bytes = sizeof values;
    for (int is_fortran = 0; is_fortran < 2; is_fortran++) {
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < FEATURES; j++)
                values[is_fortran ? j * ROWS + i : i * FEATURES + j] = value_at(i, j);
        check_file(write_npy("a.npy", "<f4", is_fortran, "600000, 4", values, bytes));
        values[ROWS * FEATURES - 1] = NAN;
        write_npy("a.npy", "<f4", is_fortran, "600000, 4", values, bytes);
        ASSERT_FAILS(stream("a.npy", &(tally){0}), MBOPT_ERR_DATA, "row 600000, column 4");
    }
}

static void test_it_needs_a_model_and_rows(void)
{
    ASSERT_FAILS(mbopt_data_stream(SAMPLE("clean.svm"), NULL, check_batch, NULL), MBOPT_ERR_USAGE,
                 "with a model");
    ASSERT_FAILS(stream(SAMPLE("empty.svm"), &(tally){0}), MBOPT_ERR_DATA, "has no rows");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_text),
        TEST(test_arrays_in_either_order),
        TEST(test_it_needs_a_model_and_rows),
        CU_TEST_INFO_NULL,
    };
    return run_suite("batches", tests);
}
