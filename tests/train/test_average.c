/* Iterate averaging, on the back end that the command line names. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/harness.h"
#include "train/fit.h"

static mbopt_options backend;

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static mbopt_model *fit_with(const table *data, mbopt_options options)
{
    mbopt_model *model;
    ASSERT_OK(try_fit(data, &options, &model));
    return model;
}

/* The weights, then the intercepts. */
static double parameter(const mbopt_model *model, int64_t index)
{
    const int64_t weights = mbopt_model_outputs(model) * mbopt_model_features(model);
    return index < weights ? mbopt_model_weights(model)[index]
                           : mbopt_model_intercept(model)[index - weights];
}

/* Holds an averaged run to plain runs on the CPU that end after `first`, first + stride, ... */
static void check_mean(const table *data, const char *flags, const char *averaging, int64_t first,
                       int64_t stride)
{
    mbopt_options options = method(flags), plain = options_from(flags);
    ASSERT_OK(set_flags(&options, averaging));
    mbopt_model *model = fit_with(data, options);
    const int64_t size = mbopt_model_outputs(model) * (data->features + 1);
    const int64_t count = (options.steps - first) / stride + 1;
    double *mean = calloc(size, sizeof *mean), distance = 0.0, length = 0.0;
    for (plain.steps = first; plain.steps <= options.steps; plain.steps += stride) {
        mbopt_model *iterate = fit_with(data, plain);
        for (int64_t j = 0; j < size; j++)
            mean[j] += parameter(iterate, j) / (double)count;
        mbopt_model_free(iterate);
    }
    for (int64_t j = 0; j < size; j++) {
        distance += pow(parameter(model, j) - mean[j], 2.0);
        length += pow(mean[j], 2.0);
    }
    ASSERT_NEAR(sqrt(distance / length), 0.0, 2e-5);
    CU_ASSERT_EQUAL(mbopt_model_summary(model)->averaged, count);
    free(mean);
    mbopt_model_free(model);
}

static void test_every_rule_saves_the_mean_of_its_iterates(void)
{
    const char *rules[] = {"sgd",     "momentum", "momentum-ema", "nesterov",
                           "adagrad", "rmsprop",  "adam",         "adamw"};
    for (int i = 0; i < 8; i++) {
        table data = table_make(20, 5, 2 + i % 2, i);
        char flags[100];
        snprintf(flags, sizeof flags, "optimizer=%s lr=0.1 batch-size=5 steps=11", rules[i]);
        check_mean(&data, flags, i < 4 ? "average" : "average-from=0.5", i < 4 ? 6 : 3, 1);
        table_free(&data);
    }
}

/* By the rule in docs/methods.md, c is 12,193, and the least of the three terms is 2,500 c / 2^24,
 * which rounds up to 2. That, 3 and 4 share a factor with the 6 steps of a pass, so it becomes 5.
 */
static void test_costly_snapshots_are_taken_at_a_stride(void)
{
    if (backend.device != MBOPT_DEVICE_CPU)
        return;
    table data = table_make(6, 4000, 2, 1);
    check_mean(&data, "optimizer=sgd lr=0.0001 batch-size=1 steps=2500 threads=1", "average-from=0",
               5, 5);
    table_free(&data);
}

static bool note_last(const mbopt_progress *progress, void *last)
{
    *(mbopt_progress *)last = *progress;
    return true;
}

/* A history also cuts the run into other chunks. */
static void test_history_and_validation_follow_the_average(void)
{
    table data = table_make(21, 4, 0, 2);
    mbopt_data *rows = wrap(&data);
    mbopt_options options = method("loss=squared optimizer=sgd lr=0.2 l2=0 batch-size=4 epochs=5");
    options.average = true;
    mbopt_model *unwatched = fit_with(&data, options);
    mbopt_progress last;
    options.history = true;
    options.validation = rows;
    options.on_progress = note_last;
    options.context = &last;
    mbopt_model *model = fit_with(&data, options);
    mbopt_metrics saved = {.size = sizeof saved};
    ASSERT_OK(mbopt_evaluate(model, rows, &saved));
    CU_ASSERT(same_weights(model, unwatched));
    ASSERT_NEAR(last.objective, saved.loss, 1e-5 * saved.loss);
    ASSERT_NEAR(last.validation.rmse, saved.rmse, 1e-7);
    ASSERT_NEAR(mbopt_model_summary(unwatched)->objective, saved.loss, 1e-5 * saved.loss);
    mbopt_model_free(model);
    mbopt_model_free(unwatched);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_averaging_lowers_the_gap_of_sgd_at_a_constant_rate(void)
{
    if (backend.device != MBOPT_DEVICE_CPU)
        return;
    table data = table_make(500, 6, 2, 3);
    const char *flags[] = {"optimizer=nesterov lr=1 batch-size=full steps=3000 l2=0.01",
                           "optimizer=sgd lr=0.2 batch-size=2 epochs=40 l2=0.01",
                           "optimizer=sgd lr=0.2 batch-size=2 epochs=40 l2=0.01 average"};
    double ends[3];
    for (int i = 0; i < 3; i++) {
        mbopt_model *model = fit(&data, flags[i]);
        ends[i] = mbopt_model_summary(model)->objective;
        mbopt_model_free(model);
    }
    CU_ASSERT(ends[2] > ends[0] && ends[2] - ends[0] < 0.1 * (ends[1] - ends[0]));
    table_free(&data);
}

static void test_an_overflow_under_averaging_is_divergence(void)
{
    table data = table_make(20, 3, 0, 4);
    const mbopt_options options =
        method("loss=squared optimizer=sgd lr=1e6 steps=12 average-from=0");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DIVERGED, "a weight overflowed");
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("average", (CU_TestInfo[]){
                                    TEST(test_every_rule_saves_the_mean_of_its_iterates),
                                    TEST(test_costly_snapshots_are_taken_at_a_stride),
                                    TEST(test_history_and_validation_follow_the_average),
                                    TEST(test_averaging_lowers_the_gap_of_sgd_at_a_constant_rate),
                                    TEST(test_an_overflow_under_averaging_is_divergence),
                                    CU_TEST_INFO_NULL,
                                });
}
