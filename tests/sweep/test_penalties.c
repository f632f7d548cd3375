/* Sweeps of `auto`, and what validation says of a sweep's runs. */
#include <math.h>

#include "sweep/sweeps.h"

enum { ROWS = 240, TRAINING = 40, FEATURES = 30 };

/* The first rows of `whole` are for training. Some of their labels are wrong, so a penalty pays. */
static table split(table *whole, mbopt_data **validation)
{
    table training = *whole;
    training.rows = TRAINING;
    for (int i = 0; i < TRAINING; i += 6)
        whole->y[i] = whole->classes ? (float)(whole->y[i] == 0.0f) : -whole->y[i];
    ASSERT_OK(mbopt_data_from_dense(whole->x + TRAINING * FEATURES, ROWS - TRAINING, FEATURES,
                                    FEATURES, whole->y + TRAINING, validation));
    return training;
}

static mbopt_metrics trained_metrics(const table *data, const mbopt_options *options,
                                     const mbopt_data *validation)
{
    mbopt_model *model;
    mbopt_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(try_fit(data, options, &model));
    ASSERT_OK(mbopt_evaluate(model, validation, &metrics));
    mbopt_model_free(model);
    return metrics;
}

static void test_every_run_has_the_figures_of_its_model(void)
{
    static const double penalties[] = {1e-3, 0.1}, rates[] = {0.01, 0.05, 1e6};
    static const int64_t sizes[] = {8, MBOPT_FULL_BATCH};
    const char *flags[] = {"epochs=5", "steps=0", "tol=0.01", "", "loss=squared epochs=5"};
    for (int number = 0; number < 5; number++) {
        table whole = table_make(ROWS, FEATURES, number < 4 ? 2 + number % 2 : 0, number);
        mbopt_data *validation;
        const table data = split(&whole, &validation);
        mbopt_options options = options_from(flags[number]);
        options.optimizer = MBOPT_OPTIMIZER_SGD;
        options.validation = validation;
        mbopt_grid grid = MBOPT_GRID_INIT;
        SET_LIST(grid, penalties, penalty_count, penalties);
        SET_LIST(grid, rates, rate_count, rates);
        SET_LIST(grid, batch_sizes, batch_size_count, sizes);
        grid.seeds = 3;
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        const mbopt_sweep_choice *choice = &result->validated->validated;
        leaf at;
        for (int i = 0; (at = leaf_at(result, i)).run; i++) {
            const mbopt_validation figures = at.run->validation;
            CU_ASSERT_EQUAL(!!isnan(figures.loss), at.run->diverged);
            CU_ASSERT_FALSE(at.rate->validation.loss < choice->rate->validation.loss);
            if (at.run->diverged)
                continue;
            mbopt_options alone = options_of(&at, &options);
            alone.steps = at.run->steps;
            alone.tol = MBOPT_AUTO;
            const mbopt_metrics expected = trained_metrics(&data, &alone, validation);
            ASSERT_NEAR(figures.loss, expected.loss, 1e-4 * expected.loss);
            ASSERT_NEAR(whole.classes ? figures.accuracy : figures.rmse,
                        whole.classes ? expected.accuracy : expected.rmse, 0.006);
        }
        ASSERT_NEAR(trained_metrics(&data, choice->options, validation).loss,
                    choice->rate->validation.loss, 1e-4 * choice->rate->validation.loss);
        mbopt_sweep_free(result);
        mbopt_data_free(validation);
        table_free(&whole);
    }
}

/* The optima come from a long gradient descent. */
static void test_penalties_alone_are_compared_at_their_optima(void)
{
    static const double penalties[] = {0.03, 1e-3, 10.0};
    table whole = table_make(ROWS, FEATURES, 2, 1);
    mbopt_data *validation;
    const table data = split(&whole, &validation);
    mbopt_options options = options_from("");
    options.validation = validation;
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.penalties = penalties;
    for (int count = 2; count <= 3; count++) {
        grid.penalty_count = count;
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        CU_ASSERT_EQUAL_FATAL(result->runs, count);
        for (int i = 0; i < count; i++) {
            mbopt_options descent =
                options_from("optimizer=nesterov lr=0.05 batch-size=full steps=10000");
            descent.l2 = penalties[i];
            const double expected = trained_metrics(&data, &descent, validation).loss;
            CU_ASSERT_STRING_EQUAL(result->series[i]->optimizer, "auto");
            ASSERT_NEAR(leaf_at(result, i).run->validation.loss, expected, 0.03 * expected);
        }
        CU_ASSERT_PTR_EQUAL(result->validated, result->series[0]);
        CU_ASSERT_EQUAL(result->penalty_at_edge, count == 2);
        mbopt_sweep_free(result);
    }
    mbopt_data_free(validation);
    table_free(&whole);
}

static void test_naming_any_part_of_a_method_means_adam(void)
{
    static const double penalties[] = {0.01, 0.1};
    const char *flags[] = {"steps=9 batch-size=8", "steps=9 lr=0.1", "steps=9 optimizer=adam"};
    table data = table_make(20, 3, 2, 2);
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, penalties, penalty_count, penalties);
    for (int i = 0; i < 3; i++) {
        const mbopt_options options = options_from(flags[i]);
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        CU_ASSERT_STRING_EQUAL(result->series[0]->optimizer, "adam");
        CU_ASSERT(!result->validated && !result->series[0]->validated.options);
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

static void check_arrival(const table *data, const leaf *at)
{
    const mbopt_curve *curve = at->run->curve;
    int64_t arrival = MBOPT_NEVER;
    for (int i = curve->count - 1; i > 0; i--) {
        CU_ASSERT(curve->steps[i] > curve->steps[i - 1] && curve->exact[i]);
        CU_ASSERT(10 * curve->steps[i] <= 11 * (curve->steps[i - 1] + 1));
        arrival = curve->objectives[i] <= at->series->target ? curve->steps[i] : arrival;
    }
    ASSERT_NEAR(curve->objectives[0], log(2.0), 1e-7);
    ASSERT_NEAR(curve->objectives[curve->count - 1], at->run->objective, 0.0);
    CU_ASSERT(arrival > 0 && at->run->steps_to_target == arrival);
    CU_ASSERT_FATAL(at->batch->seconds_to_target.median > 0.0 && at->series->recommended);
    CU_ASSERT(trained_objective(data, at->series->recommended) <= at->series->target);
}

static void test_auto_has_curves_and_arrivals_at_any_length(void)
{
    static const double penalties[] = {1e-3, 0.1};
    const char *flags[] = {"", "epochs=30", "tol=0.001"};
    table data = table_make(200, 4, 2, 3);
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, penalties, penalty_count, penalties);
    grid.seeds = 3;
    for (int number = 0; number < 3; number++) {
        const mbopt_options options = options_from(flags[number]);
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        CU_ASSERT_EQUAL(result->runs, 6);
        leaf at;
        for (int i = 0; (at = leaf_at(result, i)).run; i++)
            check_arrival(&data, &at);
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

static void test_a_sweep_with_auto_can_be_stopped_at_any_moment(void)
{
    static const mbopt_optimizer optimizers[] = {MBOPT_OPTIMIZER_SGD, MBOPT_OPTIMIZER_AUTO};
    static const double penalties[] = {0.01, 0.1};
    table data = table_make(16, 2, 2, 7);
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, optimizers, optimizer_count, optimizers);
    SET_LIST(grid, penalties, penalty_count, penalties);
    grid.seeds = 2;
    for (int fixed = 0; fixed < 2; fixed++)
        for (int calls = 0, stopped = true; stopped; calls += 1 + calls / 16) {
            int left = calls;
            mbopt_options options = options_from(fixed ? "epochs=20" : "");
            options.on_progress = stop_at_nth_call;
            options.context = &left;
            mbopt_sweep_result *result = sweep(&data, &options, &grid);
            stopped = result->stopped;
            CU_ASSERT_EQUAL(result->runs + result->unfinished_runs, 8);
            for (int i = 0; i < result->runs; i++)
                CU_ASSERT(leaf_at(result, i).run->curve && leaf_at(result, i).series->target > 0.0);
            CU_ASSERT_PTR_NULL(leaf_at(result, (int)result->runs).run);
            mbopt_sweep_free(result);
        }
    table_free(&data);
}

int main(void)
{
    return run_suite("penalties", (CU_TestInfo[]){
                                      TEST(test_every_run_has_the_figures_of_its_model),
                                      TEST(test_penalties_alone_are_compared_at_their_optima),
                                      TEST(test_naming_any_part_of_a_method_means_adam),
                                      TEST(test_auto_has_curves_and_arrivals_at_any_length),
                                      TEST(test_a_sweep_with_auto_can_be_stopped_at_any_moment),
                                      CU_TEST_INFO_NULL,
                                  });
}
