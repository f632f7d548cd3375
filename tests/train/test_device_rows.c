/* A caller's arrays in device memory give what the same arrays give on the host, under whichever
 * engine the command line names. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "support/harness.h"
#include "train/fit.h"

static mbopt_options backend;

/* The copy is only queued, as a caller's may be. */
static void *to_card(const void *values, size_t bytes)
{
    void *copy = NULL;
    CU_ASSERT_FATAL(!cudaMalloc(&copy, bytes) &&
                    !cudaMemcpy(copy, values, bytes, cudaMemcpyDefault));
    return copy;
}

/* With a gap after each row and an odd address, between values that would spoil any sum. */
typedef struct {
    float *block, *labels;
    mbopt_data *data;
} lent;

static lent lend(const table *data)
{
    const int64_t stride = data->features + 3, size = 1 + data->rows * stride - 3;
    float *spaced = malloc(size * sizeof *spaced);
    if (!spaced)
        abort();
    for (int64_t i = 0; i < size; i++) {
        const int64_t row = (i - 1) / stride, j = (i - 1) % stride;
        spaced[i] = i > 0 && j < data->features ? data->x[row * data->features + j] : NAN;
    }
    lent rows = {to_card(spaced, size * sizeof *spaced),
                 to_card(data->y, data->rows * sizeof(float)), NULL};
    free(spaced);
    ASSERT_OK(mbopt_data_from_device(rows.block + 1, data->rows, data->features, stride,
                                     rows.labels, &rows.data));
    float *weights = data->weights ? to_card(data->weights, data->rows * sizeof(float)) : NULL;
    ASSERT_OK(mbopt_data_set_weights(rows.data, weights, data->rows));
    cudaFree(weights);
    return rows;
}

static void take_back(lent *rows)
{
    mbopt_data_free(rows->data);
    cudaFree(rows->block);
    cudaFree(rows->labels);
}

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static void compare_fits(table data, const char *flags)
{
    lent rows = lend(&data);
    const mbopt_options options = method(flags);
    mbopt_model *model, *expected = fit(&data, flags);
    ASSERT_OK(mbopt_train(rows.data, &options, &model));
    const mbopt_summary *ours = mbopt_model_summary(model), *theirs = mbopt_model_summary(expected);
    CU_ASSERT_STRING_EQUAL(ours->device, "cuda");
    CU_ASSERT(ours->steps == theirs->steps && ours->converged == theirs->converged);
    ASSERT_NEAR(ours->lr, theirs->lr, 1e-5 * theirs->lr);
    ASSERT_NEAR(ours->objective, theirs->objective, 1e-5 * theirs->objective);
    for (int64_t j = 0; j < mbopt_model_outputs(model) * data.features; j++)
        ASSERT_NEAR(mbopt_model_weights(model)[j], mbopt_model_weights(expected)[j], 1e-5);
    mbopt_model_free(model);
    mbopt_model_free(expected);
    take_back(&rows);
    table_free(&data);
}

static void test_fits_match_the_host(void)
{
    compare_fits(table_make(301, 33, 2, 1), "optimizer=sgd batch-size=1 steps=60");
    compare_fits(table_make(301, 6, 5, 2), "optimizer=adam eps=0.01 batch-size=64 epochs=3");
    compare_fits(table_make(90, 1, 0, 3), "loss=huber optimizer=nesterov scale=standard steps=9");
    compare_fits(table_make(90, 70, 3, 4), "optimizer=sgd no-intercept batch-size=full steps=4");
    compare_fits(table_make(40, 5, 3, 5), "optimizer=sgd l2=1 batch-size=full"); /* until --tol */
    table weighted = table_make(70, 7, 3, 6);
    table_weigh(&weighted, 1);
    compare_fits(weighted, "optimizer=sgd batch-size=8 steps=20");
    if (backend.engine != MBOPT_ENGINE_FUSED)
        compare_fits(table_make(50, 6, 3, 7), "optimizer=svrg batch-size=16 epochs=6");
}

/* Rows of 1 MB: fewer steps' rows are staged than a run takes, and a pass takes several slabs. */
static void test_rows_beyond_one_stage(void)
{
    table data = table_make(18, 250000, 2, 6);
    table_weigh(&data, 2);
    compare_fits(data, "optimizer=sgd lr=1e-5 batch-size=6 steps=3");
}

static bool note_least_free(const mbopt_progress *progress, void *least)
{
    (void)progress;
    size_t free = 0, total = 0;
    cudaMemGetInfo(&free, &total);
    *(size_t *)least = free < *(size_t *)least ? free : *(size_t *)least;
    return true;
}

/* A real card's free memory also moves with other processes, and with the kernels that it loads. */
static void test_the_rows_are_not_copied(void)
{
    enum { ROWS = 24000, FEATURES = 1000 };
    const size_t bytes = sizeof(float) * ROWS * FEATURES;
    float *x = NULL;
    CU_ASSERT_FATAL(!cudaMalloc((void **)&x, bytes) && !cudaMemset(x, 0, bytes));
    size_t before = 0, least = SIZE_MAX, total = 0;
    cudaMemGetInfo(&before, &total);
    mbopt_data *data;
    mbopt_model *model;
    mbopt_options options = method("loss=squared lr=0.1 batch-size=16 steps=2");
    options.on_progress = note_least_free;
    options.context = &least;
    ASSERT_OK(mbopt_data_from_device(x, ROWS, FEATURES, FEATURES, x, &data));
    ASSERT_OK(mbopt_train(data, &options, &model));
    CU_ASSERT(!getenv("GPUSIM") || before - least < 0.7 * (double)bytes);
    mbopt_model_free(model);
    mbopt_data_free(data);
    cudaFree(x);
}

static void test_predictions_match_the_host_in_either_memory(void)
{
    enum { ROWS = 50, CLASSES = 6, FIRST = 7, COUNT = ROWS - FIRST };
    table data = table_make(ROWS, 37, CLASSES, 7);
    mbopt_model *model = fit(&data, "steps=30");
    mbopt_data *on_host = wrap(&data);
    lent rows = lend(&data);
    float expected[COUNT * CLASSES], found[COUNT * CLASSES] = {0};
    float *on_card = to_card(found, sizeof found);
    ASSERT_OK(mbopt_predict_scores(model, on_host, FIRST, COUNT, expected));
    ASSERT_OK(mbopt_predict_scores(model, rows.data, FIRST, COUNT, found));
    for (int i = 0; i < COUNT * CLASSES; i++)
        ASSERT_NEAR(found[i], expected[i], 1e-5);
    ASSERT_OK(mbopt_predict_probabilities(model, on_host, FIRST, COUNT, expected));
    ASSERT_OK(mbopt_predict_probabilities(model, rows.data, FIRST, COUNT, on_card));
    cudaMemcpy(found, on_card, sizeof found, cudaMemcpyDeviceToHost);
    for (int i = 0; i < COUNT * CLASSES; i++)
        ASSERT_NEAR(found[i], expected[i], 1e-6);

    mbopt_metrics ours = {.size = sizeof ours}, theirs = ours;
    ASSERT_OK(mbopt_evaluate(model, rows.data, &ours));
    ASSERT_OK(mbopt_evaluate(model, on_host, &theirs));
    ASSERT_NEAR(ours.loss, theirs.loss, 1e-6);
    cudaFree(on_card);
    take_back(&rows);
    mbopt_data_free(on_host);
    mbopt_model_free(model);
    table_free(&data);
}

static void test_validation_rows_may_be_on_the_card(void)
{
    static const char flags[] = "optimizer=sgd lr=0.5 batch-size=16 epochs=3 average patience=1";
    table data = table_make(40, 5, 3, 9);
    lent rows = lend(&data);
    mbopt_data *on_host = wrap(&data), *part;
    mbopt_options options = method(flags), on_cpu = options_from(flags);
    options.validation = rows.data;
    on_cpu.validation = on_host;
    mbopt_model *model, *expected;
    ASSERT_OK(mbopt_train(rows.data, &options, &model));
    ASSERT_OK(mbopt_train(on_host, &on_cpu, &expected));
    const mbopt_summary *ours = mbopt_model_summary(model), *theirs = mbopt_model_summary(expected);
    CU_ASSERT(ours->kept_steps == theirs->kept_steps && ours->averaged > 0);
    ASSERT_NEAR(ours->validation.loss, theirs->validation.loss, 1e-5);
    ASSERT_FAILS(mbopt_data_hold_out(rows.data, NULL, 0.5, 0, &part), MBOPT_ERR_USAGE,
                 "device memory");
    mbopt_model_free(model);
    mbopt_model_free(expected);
    mbopt_data_free(on_host);
    take_back(&rows);
    table_free(&data);
}

static void compare_series(const mbopt_sweep_series *ours, const mbopt_sweep_series *theirs)
{
    for (int i = 0; i < 8; i++) {
        const mbopt_sweep_run *run = ours->batches[i / 4]->rates[i / 2 % 2]->runs[i % 2];
        const mbopt_sweep_run *expected = theirs->batches[i / 4]->rates[i / 2 % 2]->runs[i % 2];
        for (int point = 0; point < expected->curve->count; point++)
            ASSERT_NEAR(run->curve->objectives[point], expected->curve->objectives[point], 1e-5);
    }
    CU_ASSERT_EQUAL_FATAL(ours->noise_curve->count, theirs->noise_curve->count);
    for (int i = 0; i < theirs->noise_curve->count; i++)
        ASSERT_NEAR(ours->noise_scales[i], theirs->noise_scales[i], 1e-3 * theirs->noise_scales[i]);
}

/* With enough rows for a sample to be drawn from the card. No run arrives, so no timing matters. */
static void test_sweeps_match_the_host(void)
{
    for (int classes = 2; classes <= 3; classes++) {
        table data = table_make(4200, 4, classes, 8);
        lent rows = lend(&data);
        mbopt_data *on_host = wrap(&data);
        mbopt_grid grid = MBOPT_GRID_INIT;
        grid.batch_sizes = (int64_t[]){3, 40};
        grid.rates = (double[]){0.1, 0.5};
        grid.batch_size_count = grid.rate_count = grid.seeds = 2;
        grid.target = 0.0;
        const mbopt_options options = method("optimizer=sgd steps=6");
        const mbopt_options on_cpu = options_from("optimizer=sgd steps=6");
        mbopt_sweep_result *ours, *theirs;
        ASSERT_OK(mbopt_sweep(rows.data, &options, &grid, &ours));
        ASSERT_OK(mbopt_sweep(on_host, &on_cpu, &grid, &theirs));
        compare_series(ours->series[0], theirs->series[0]);
        mbopt_sweep_free(ours);
        mbopt_sweep_free(theirs);
        mbopt_data_free(on_host);
        take_back(&rows);
        table_free(&data);
    }
}

static void test_rows_choose_their_card_and_leave_the_current_one(void)
{
    int cards = 0, current = -1;
    ASSERT_OK(mbopt_cuda_device_count(&cards));
    table data = table_make(30, 4, 2, 9);
    cudaSetDevice(cards - 1);
    lent rows = lend(&data);
    cudaSetDevice(0);
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.steps = 3;
    mbopt_model *model;
    ASSERT_OK(mbopt_train(rows.data, &options, &model));
    cudaGetDevice(&current);
    CU_ASSERT_EQUAL(current, 0);
    mbopt_model_free(model);
    take_back(&rows);
    table_free(&data);
}

typedef struct {
    const mbopt_model *model;
    const mbopt_data *data;
    mbopt_status status;
} prediction;

static void *predict_elsewhere(void *argument)
{
    prediction *job = argument;
    float score;
    job->status = mbopt_predict_scores(job->model, job->data, 0, 1, &score);
    return NULL;
}

static void test_a_prediction_leaves_a_capture_on_another_thread_whole(void)
{
    table data = table_make(30, 4, 2, 11);
    mbopt_model *model = fit(&data, "steps=1");
    lent rows = lend(&data);
    prediction job = {model, rows.data, MBOPT_ERR_USAGE};
    cudaStream_t stream;
    cudaGraph_t graph = NULL;
    pthread_t thread;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    pthread_create(&thread, NULL, predict_elsewhere, &job);
    pthread_join(thread, NULL);
    CU_ASSERT_EQUAL(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    CU_ASSERT_EQUAL(job.status, MBOPT_OK);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(stream);
    take_back(&rows);
    mbopt_model_free(model);
    table_free(&data);
}

static void test_csr_in_device_memory(void)
{
    const int64_t starts[] = {0, 2, 3};
    const int32_t columns[] = {1, 0, 1};
    const float values[] = {2, 3, 5}, labels[] = {1, 2};
    void *arrays[] = {to_card(starts, sizeof starts), to_card(columns, sizeof columns),
                      to_card(values, sizeof values)};
    mbopt_data *data;
    ASSERT_FAILS(mbopt_data_from_csr(arrays[0], columns, arrays[2], 2, 2, labels,
                                     MBOPT_MEMORY_DEVICE, &data),
                 MBOPT_ERR_USAGE, "columns is not in device memory");
    ASSERT_OK(mbopt_data_from_csr(arrays[0], arrays[1], arrays[2], 2, 2, labels,
                                  MBOPT_MEMORY_DEVICE, &data));
    mbopt_options options = options_from("loss=squared steps=0");
    options.initial_weights = (float[]){1, 10};
    mbopt_model *model;
    float scores[2];
    ASSERT_OK(mbopt_train(data, &options, &model));
    ASSERT_OK(mbopt_predict_scores(model, data, 0, 2, scores));
    ASSERT_NEAR(scores[0], 23.0, 1e-5);
    ASSERT_NEAR(scores[1], 50.0, 1e-5);
    mbopt_model_free(model);
    mbopt_data_free(data);
    for (int i = 0; i < 3; i++)
        cudaFree(arrays[i]);
}

static void test_bad_memory_and_values_are_named(void)
{
    table data = table_make(200, 3, 2, 10);
    mbopt_data *refused;
    mbopt_model *model = fit(&data, "steps=1"), *none;
    ASSERT_FAILS(mbopt_data_from_device(data.x, 200, 3, 3, data.y, &refused), MBOPT_ERR_USAGE,
                 "x is not in device memory");
    data.x[3 * 150 + 2] = data.x[3 * 70 + 1] = NAN;
    lent rows = lend(&data);
    ASSERT_FAILS(mbopt_train(rows.data, &backend, &none), MBOPT_ERR_DATA, "x[70][1] is nan");
    float scores[100];
    ASSERT_FAILS(mbopt_predict_scores(model, rows.data, 100, 100, scores), MBOPT_ERR_DATA,
                 "x[150][2] is nan");
    take_back(&rows);
    data.rows = 70;
    rows = lend(&data);
    const mbopt_options on_cpu = options_from("");
    ASSERT_FAILS(mbopt_train(rows.data, &on_cpu, &none), MBOPT_ERR_USAGE, "in device memory");
    take_back(&rows);
    mbopt_model_free(model);
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("rows in device memory",
                     (CU_TestInfo[]){
                         TEST(test_fits_match_the_host),
                         TEST(test_rows_beyond_one_stage),
                         TEST(test_the_rows_are_not_copied),
                         TEST(test_predictions_match_the_host_in_either_memory),
                         TEST(test_validation_rows_may_be_on_the_card),
                         TEST(test_sweeps_match_the_host),
                         TEST(test_rows_choose_their_card_and_leave_the_current_one),
                         TEST(test_a_prediction_leaves_a_capture_on_another_thread_whole),
                         TEST(test_csr_in_device_memory),
                         TEST(test_bad_memory_and_values_are_named),
                         CU_TEST_INFO_NULL,
                     });
}
