/* What a sweep chooses for itself, and what it concludes. */
#include <math.h>
#include <string.h>

#include "sweep/sweeps.h"

static void check_recommendation(const table *data, const mbopt_sweep_series *series)
{
    if (!series->recommended) {
        CU_FAIL("there is no recommendation");
        return;
    }
    CU_ASSERT(trained_objective(data, series->recommended) <= series->target);
    for (int i = 0; series->recommended->schedule == MBOPT_SCHEDULE_AUTO && i < series->batch_count;
         i++)
        CU_ASSERT_FALSE(series->batches[i]->seconds_to_target.median <
                        series->fastest->seconds_to_target.median);
}

static void test_the_default_sweep_answers_for_every_kind_of_problem(void)
{
    const char *flags[] = {"loss=squared", "loss=squared-hinge optimizer=sgd", "", "loss=huber"};
    const int classes[] = {0, 2, 3, 0};
    for (int number = 0; number < 4; number++) {
        table data = table_make(300, 8, classes[number], number);
        const mbopt_options options = options_from(flags[number]);
        mbopt_sweep_result *result = sweep(&data, &options, NULL);
        CU_ASSERT_EQUAL_FATAL(result->series_count, 1);
        const mbopt_sweep_series *series = result->series[0];
        CU_ASSERT_STRING_EQUAL(series->optimizer, number == 1 ? "sgd" : "adam");
        CU_ASSERT(series->lowest < series->target && series->target < series->start);
        CU_ASSERT_EQUAL_FATAL(series->batch_count, 9);
        for (int i = 0; i < 9; i++) {
            const mbopt_sweep_batch *batch = series->batches[i];
            CU_ASSERT_EQUAL(batch->batch_size, i < 8 ? 1 << i : 300);
            CU_ASSERT(batch->drop_last && !batch->best_at_edge);
            CU_ASSERT(batch->best->run_count == 5 && batch->best->arrived >= 3);
        }
        check_recommendation(&data, series);
        CU_ASSERT(series->recommended && series->recommended->drop_last);
        mbopt_sweep_free(result);
        table_free(&data);
    }
}

/* An eps this large divides every step by about itself, which the first rates know nothing of. */
static void test_rates_widen_until_the_best_is_inside(void)
{
    table data = table_make(200, 5, 2, 1);
    const mbopt_options options = options_from("optimizer=adam eps=1000 batch-size=50");
    mbopt_sweep_result *result = sweep(&data, &options, NULL);
    const mbopt_sweep_batch *batch = result->series[0]->batches[0];
    CU_ASSERT(batch->rate_count > 16 && !batch->best_at_edge && batch->best->lr > 100.0);
    CU_ASSERT_FALSE(batch->drop_last);
    for (int i = 1; i < batch->rate_count; i++)
        ASSERT_NEAR(batch->rates[i]->lr / batch->rates[i - 1]->lr, 1.78, 0.035);
    check_recommendation(&data, result->series[0]);
    mbopt_sweep_free(result);
    table_free(&data);
}

/* With the same rates given as a list, no run is given up, which shows what was lost. */
static void check_early_ends(const table *data, const char *flags)
{
    const mbopt_options options = options_from(flags);
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = 1;
    mbopt_sweep_result *result = sweep(data, &options, &grid);
    const mbopt_sweep_batch *batch = result->series[0]->batches[0];
    double rates[32];
    for (int i = 0; i < batch->rate_count; i++)
        rates[i] = batch->rates[i]->lr;
    grid.rates = rates;
    grid.rate_count = batch->rate_count;
    mbopt_sweep_result *whole = sweep(data, &options, &grid);
    const mbopt_sweep_batch *listed = whole->series[0]->batches[0];
    ASSERT_NEAR(batch->best->lr, listed->best->lr, 0.0);
    int early = 0;
    leaf at;
    for (int i = 0; (at = leaf_at(result, i)).run; i++) {
        if (at.run->diverged)
            continue;
        early += at.run->steps < batch->best->runs[0]->steps / 2 && !listed->rates[i]->arrived;
        mbopt_options alone = options_of(&at, &options);
        alone.steps = at.run->steps;
        ASSERT_NEAR(at.run->objective, trained_objective(data, &alone), 1e-3 * at.run->objective);
    }
    CU_ASSERT(early > 0);
    mbopt_sweep_free(result);
    mbopt_sweep_free(whole);
}

static void test_rates_that_noise_holds_back_end_early(void)
{
    table values = table_make(2000, 30, 0, 0), classes = table_make(2000, 60, 4, 1);
    for (int i = 0; i < 1000; i++) /* noise */
        classes.y[i] = classes.y[1999 - i];
    check_early_ends(&values, "loss=squared optimizer=sgd batch-size=1 threads=1");
    check_early_ends(&values, "loss=squared batch-size=2 threads=3");
    check_early_ends(&classes, "batch-size=2 threads=1");
    table_free(&values);
    table_free(&classes);
}

static void test_short_runs_get_a_target_that_they_reach(void)
{
    static const int64_t sizes[] = {4, 8, 16};
    const char *flags[] = {"epochs=2", "epochs=2 schedule=linear", "steps=30 optimizer=nesterov"};
    table data = table_make(400, 8, 2, 2);
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    for (int number = 0; number < 3; number++) {
        const mbopt_options options = options_from(flags[number]);
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        check_recommendation(&data, result->series[0]);
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

/* Predicting the mean gives half the variance. From zero weights, that is 99.98% of the descent. */
static void test_an_offset_in_the_targets_does_not_loosen_the_target(void)
{
    table data = table_make(500, 8, 0, 8);
    double sum = 0.0, squares = 0.0;
    for (int i = 0; i < 500; i++) {
        sum += data.y[i] += 100.0f;
        squares += (double)data.y[i] * data.y[i];
    }
    const double mean_alone = 0.5 * (squares / 500 - sum / 500 * sum / 500);
    const char *flags[] = {"loss=squared epochs=20", "loss=squared"};
    for (int i = 0; i < 2; i++) {
        const mbopt_options options = options_from(flags[i]);
        mbopt_sweep_result *result = sweep(&data, &options, NULL);
        CU_ASSERT(result->series[0]->target < 0.6 * mean_alone);
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

static void test_waves_do_not_change_the_best_rates(void)
{
    static const int64_t sizes[] = {1, 4, 32};
    table data = table_make(200, 6, 2, 9);
    const mbopt_options options = options_from("");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    mbopt_sweep_result *whole = sweep(&data, &options, &grid);
    grid.memory = 300000; /* one seed at a time */
    mbopt_sweep_result *divided = sweep(&data, &options, &grid);
    CU_ASSERT(divided->waves >= 15);
    for (int i = 0; i < 3; i++)
        ASSERT_NEAR(divided->series[0]->batches[i]->best->steps_to_target.median,
                    whole->series[0]->batches[i]->best->steps_to_target.median, 0.0);
    mbopt_sweep_free(whole);
    mbopt_sweep_free(divided);
    table_free(&data);
}

static void test_the_recommendation_outlives_the_list_of_classes(void)
{
    table data = table_make(100, 3, 2, 10);
    float classes[] = {0, 1, 2};
    mbopt_options options = options_from("batch-size=10 steps=40");
    options.classes = classes;
    options.class_count = 3;
    mbopt_sweep_result *result = sweep(&data, &options, NULL);
    classes[0] = NAN;
    check_recommendation(&data, result->series[0]);
    const mbopt_options *recommended = result->series[0]->recommended;
    CU_ASSERT(recommended && recommended->steps <= 40);
    mbopt_sweep_free(result);
    table_free(&data);
}

static void test_each_penalty_has_its_own_target(void)
{
    static const double penalties[] = {1e-4, 0.1};
    table data = table_make(300, 6, 2, 3);
    const mbopt_options options = options_from("batch-size=20");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, penalties, penalty_count, penalties);
    mbopt_sweep_result *result = sweep(&data, &options, &grid);
    CU_ASSERT_EQUAL_FATAL(result->series_count, 2);
    for (int i = 0; i < 2; i++) {
        mbopt_options descent =
            options_from("optimizer=nesterov lr=0.5 batch-size=full steps=5000");
        descent.l2 = penalties[i];
        const double optimum = trained_objective(&data, &descent);
        CU_ASSERT(result->series[i]->target > optimum);
        CU_ASSERT(result->series[i]->target <
                  optimum + 0.011 * (log(2.0) - optimum) + 1e-3 * optimum);
        check_recommendation(&data, result->series[i]);
    }
    mbopt_sweep_free(result);
    table_free(&data);
}

static void test_auto_runs_stop_where_train_does(void)
{
    static const mbopt_optimizer optimizers[] = {MBOPT_OPTIMIZER_AUTO, MBOPT_OPTIMIZER_SGD};
    static const double penalties[] = {1e-3, 0.1};
    table data = table_make(200, 4, 2, 4);
    const mbopt_options options = options_from("");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, optimizers, optimizer_count, optimizers);
    SET_LIST(grid, penalties, penalty_count, penalties);
    grid.seeds = 2;
    mbopt_sweep_result *result = sweep(&data, &options, &grid);
    CU_ASSERT_EQUAL(result->runs, 8);
    leaf at;
    for (int i = 0; (at = leaf_at(result, i)).run; i++) {
        mbopt_options alone = options_of(&at, &options);
        alone.lr = MBOPT_AUTO;
        alone.batch_size = MBOPT_AUTO;
        mbopt_model *model;
        ASSERT_OK(try_fit(&data, &alone, &model));
        CU_ASSERT_EQUAL(at.run->steps, mbopt_model_summary(model)->steps);
        ASSERT_NEAR(at.rate->lr, mbopt_model_summary(model)->lr, 0.0);
        ASSERT_NEAR(at.run->objective, mbopt_model_summary(model)->objective, 1e-6);
        mbopt_model_free(model);
    }
    mbopt_sweep_free(result);
    table_free(&data);
}

static void expect_no_answer(const char *flags, double target, const char *reason)
{
    table data = table_make(50, 3, 0, 5);
    const mbopt_options options = options_from(flags);
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.target = target;
    mbopt_sweep_result *result = sweep(&data, &options, &grid);
    const mbopt_sweep_series *series = result->series[0];
    CU_ASSERT(!series->recommended && strstr(series->no_recommendation, reason));
    CU_ASSERT(series->no_fit && isnan(series->critical_batch));
    mbopt_sweep_free(result);
    table_free(&data);
}

static void test_what_the_runs_cannot_support_gets_a_reason(void)
{
    expect_no_answer("loss=squared steps=50", 0.0, "no batch size reached");
    expect_no_answer("loss=squared steps=0", MBOPT_AUTO, "no batch size reached");
    expect_no_answer("loss=squared", 1e9, "before the first step");
    expect_no_answer("loss=squared optimizer=sgd lr=1000", MBOPT_AUTO, "diverged");
}

static bool stop_after_some_runs(const mbopt_progress *progress, void *context)
{
    (void)context;
    return progress->finished_runs == 0;
}

/* The full batch is over in 50 steps, and batch size 1, which comes first, takes 100,000. */
static void test_a_stopped_sweep_keeps_the_runs_that_finished(void)
{
    static const int64_t sizes[] = {1, MBOPT_FULL_BATCH};
    table data = table_make(2000, 3, 2, 6);
    mbopt_options options = options_from("lr=0.1 epochs=50 threads=1");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    for (int given = 0; given < 2; given++) {
        options.on_progress = stop_after_some_runs;
        options.tol = given ? 1e-12 : MBOPT_AUTO; /* which needs the target before the runs */
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        CU_ASSERT(result->stopped && result->runs == 5 && result->unfinished_runs == 5);
        const leaf last = leaf_at(result, 4);
        CU_ASSERT_FATAL(last.run && last.batch->full && !leaf_at(result, 5).run);
        options.on_progress = NULL;
        const mbopt_options alone = options_of(&last, &options);
        ASSERT_NEAR(last.run->objective, trained_objective(&data, &alone), 1e-6);
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

static void test_a_sweep_can_be_stopped_at_any_moment(void)
{
    table data = table_make(16, 2, 2, 7);
    mbopt_options options = options_from("");
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = 2;
    options.on_progress = stop_at_nth_call;
    for (int calls = 0, stopped = true; stopped; calls += 1 + calls / 8) {
        int left = calls;
        options.context = &left;
        options.epochs = calls % 2 ? 20.0 : MBOPT_AUTO;
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        stopped = result->stopped;
        CU_ASSERT_EQUAL(stopped, left < 0);
        CU_ASSERT(result->runs == 0 || leaf_at(result, (int)result->runs - 1).run->curve);
        CU_ASSERT_PTR_NULL(leaf_at(result, (int)result->runs).run);
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

int main(void)
{
    return run_suite("answers", (CU_TestInfo[]){
                                    TEST(test_the_default_sweep_answers_for_every_kind_of_problem),
                                    TEST(test_rates_widen_until_the_best_is_inside),
                                    TEST(test_rates_that_noise_holds_back_end_early),
                                    TEST(test_short_runs_get_a_target_that_they_reach),
                                    TEST(test_an_offset_in_the_targets_does_not_loosen_the_target),
                                    TEST(test_waves_do_not_change_the_best_rates),
                                    TEST(test_the_recommendation_outlives_the_list_of_classes),
                                    TEST(test_each_penalty_has_its_own_target),
                                    TEST(test_auto_runs_stop_where_train_does),
                                    TEST(test_what_the_runs_cannot_support_gets_a_reason),
                                    TEST(test_a_stopped_sweep_keeps_the_runs_that_finished),
                                    TEST(test_a_sweep_can_be_stopped_at_any_moment),
                                    CU_TEST_INFO_NULL,
                                });
}
