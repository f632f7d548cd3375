/* Runs that execute together are the runs that they would be alone, on whichever back end the
 * command line names. The float64 reference and mbopt_train() judge them. */
#include <math.h>

#include "sweep/sweeps.h"
#include "train/backend.h"

static mbopt_options backend;

/* With every number given, as the reference needs. */
static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, "beta1=0.8 beta2=0.95 eps=0.05 eps-place=outside l2=0.1 "
                                  "schedule=constant"));
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static void hold_to_reference(table data, mbopt_options options, const mbopt_grid *grid, int runs)
{
    mbopt_sweep_result *result = sweep(&data, &options, grid);
    int count = 0;
    for (leaf at; (at = leaf_at(result, count)).run; count++) {
        const mbopt_options own = options_of(&at, &options);
        reference expected = reference_train(&data, &own);
        ASSERT_NEAR(at.run->objective, expected.objective, 2e-5 * expected.objective);
        CU_ASSERT_EQUAL(at.run->steps, options.steps);
        reference_free(&expected);
    }
    CU_ASSERT_EQUAL(count, runs);
    CU_ASSERT_EQUAL(result->runs, runs);
    mbopt_sweep_free(result);
    table_free(&data);
}

static const double rates[] = {0.003, 0.01, 0.03};

static void test_every_list_at_once(void)
{
    static const mbopt_optimizer optimizers[] = {MBOPT_OPTIMIZER_NESTEROV, MBOPT_OPTIMIZER_ADAM};
    static const mbopt_sampling samplings[] = {MBOPT_SAMPLING_SHUFFLE, MBOPT_SAMPLING_CYCLIC,
                                               MBOPT_SAMPLING_REPLACE, MBOPT_SAMPLING_SUBSET,
                                               MBOPT_SAMPLING_BLOCKS};
    static const int64_t sizes[] = {1, 5, 12};
    static const double penalties[] = {0.0, 0.5};
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, optimizers, optimizer_count, optimizers);
    SET_LIST(grid, samplings, sampling_count, samplings);
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, penalties, penalty_count, penalties);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = 2;
    grid.target = 0.0;
    hold_to_reference(table_make(29, 6, 2, 1),
                      method("steps=7 seed=40 block-rows=2 window-blocks=3"), &grid, 360);
}

/* Batches that straddle tiles, end passes short or early, and share rows with the others. */
static void test_every_loss_with_few_outputs_and_many(void)
{
    static const int64_t sizes[] = {4, 50, 130, MBOPT_FULL_BATCH};
    static const struct {
        int features, classes;
        const char *flags;
    } cases[] = {
        {33, 0, "loss=squared optimizer=sgd steps=5 drop-last"},
        {3, 0, "loss=huber optimizer=adagrad l1=0.1 steps=13 schedule=cosine"},
        {130, 2, "loss=hinge optimizer=rmsprop steps=4"},
        {9, 3, "loss=logistic optimizer=adamw steps=5 sampling=replace"},
        {20, 6, "loss=logistic optimizer=momentum l1=0.01 steps=4 no-intercept"},
        {5, 5, "loss=squared-hinge optimizer=momentum-ema steps=4 scale=standard"},
    };
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = 3;
    grid.target = 0.0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        table data = table_make(150, cases[i].features, cases[i].classes, i);
        if (i % 3 == 0)
            table_weigh(&data, i);
        hold_to_reference(data, method(cases[i].flags), &grid, 36);
    }
}

/* Each run has anchors of its own, and its stops fall between snapshots and on them. */
static void test_svrg(void)
{
    static const int64_t sizes[] = {1, 4, 6, MBOPT_FULL_BATCH};
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = 2;
    grid.target = 0.0;
    for (int classes = 2; classes < 4 && !mbopt_asks_for_fused(&backend); classes++)
        hold_to_reference(table_make(11, 5, classes, 1), method("optimizer=svrg steps=25"), &grid,
                          24);
}

/* More runs than a card has multiprocessors, or a vector has lanes. */
static void test_random_grids(void)
{
    uint64_t seed = 2027;
    for (int number = 0; number < 6; number++) {
        double many_rates[37];
        const int64_t sizes[] = {1 + number % 3, 4 + (int64_t)(random_unit(&seed) * 30)};
        mbopt_grid grid = MBOPT_GRID_INIT;
        SET_LIST(grid, batch_sizes, batch_size_count, sizes);
        grid.rates = many_rates;
        grid.rate_count = number == 0 ? 37 : 1 + (int)(random_unit(&seed) * 20);
        for (int i = 0; i < grid.rate_count; i++)
            many_rates[i] = 0.001 * (i + 1);
        /* Grid teams must all fit at once, and a simulated card has few multiprocessors. */
        grid.seeds = 1 + (int)(random_unit(&seed) * (backend.team == MBOPT_TEAM_GRID ? 2 : 4));
        grid.target = 0.0;
        const int64_t features = (int64_t)exp2(random_unit(&seed) * 6);
        hold_to_reference(table_make(40, features, 2 + number % 2, number),
                          method("optimizer=adam steps=4"), &grid,
                          2 * grid.rate_count * grid.seeds);
    }
}

/* The gradient grows 1e30-fold a step at the last rate, and about 30-fold at the middle one. */
static void test_diverged_runs_disturb_no_other(void)
{
    static const double wild_rates[] = {0.05, 20.0, 1e30};
    static const int64_t sizes[] = {1, 8, 16};
    table data = table_make(32, 4, 0, 3);
    const mbopt_options options = method("loss=squared optimizer=sgd steps=6");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, wild_rates);
    grid.seeds = 2;
    mbopt_sweep_result *result = sweep(&data, &options, &grid);
    CU_ASSERT_EQUAL(result->runs, 18);
    leaf at;
    for (int i = 0; (at = leaf_at(result, i)).run; i++) {
        const mbopt_options alone = options_of(&at, &options);
        const double expected = trained_objective(&data, &alone);
        CU_ASSERT_EQUAL(at.run->diverged, at.rate->lr > 1.0);
        CU_ASSERT_EQUAL(at.run->diverged, !!isnan(expected));
        CU_ASSERT_PTR_EQUAL(at.batch->best, at.batch->rates[0]);
        if (at.run->diverged)
            CU_ASSERT_EQUAL(at.run->steps_to_target, MBOPT_NEVER)
        else
            ASSERT_NEAR(at.run->objective, expected, 1e-5 * expected);
    }
    mbopt_sweep_free(result);
    table_free(&data);
}

static void test_waves_change_no_result(void)
{
    static const int64_t sizes[] = {2, 9, 20};
    table data = table_make(60, 7, 3, 4);
    const mbopt_options options = method("optimizer=adam epochs=1");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = 2;
    grid.target = 1.08;
    mbopt_sweep_result *whole = sweep(&data, &options, &grid);
    grid.memory = 1;
    mbopt_sweep_result *divided = sweep(&data, &options, &grid);
    CU_ASSERT_EQUAL(whole->waves, 1);
    CU_ASSERT_EQUAL_FATAL(divided->waves, 18);
    int arrived = 0;
    for (int i = 0; i < 18; i++) {
        const mbopt_sweep_run *one = leaf_at(whole, i).run, *other = leaf_at(divided, i).run;
        ASSERT_NEAR(other->objective, one->objective, 1e-5);
        CU_ASSERT_EQUAL(other->steps_to_target, one->steps_to_target);
        arrived += one->steps_to_target != MBOPT_NEVER;
    }
    CU_ASSERT(arrived > 0 && arrived < 18);
    mbopt_sweep_free(whole);
    mbopt_sweep_free(divided);
    table_free(&data);
}

/* Enough rows for objectives to be estimated, and for a step to be shared by many threads. */
static void test_small_and_large_batches_of_many_rows(void)
{
    static const int64_t sizes[] = {8, 600, MBOPT_FULL_BATCH};
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = 2;
    hold_to_reference(table_make(9000, 5, 2, 5), method("optimizer=adam steps=3"), &grid, 18);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("runs together", (CU_TestInfo[]){
                                          TEST(test_every_list_at_once),
                                          TEST(test_every_loss_with_few_outputs_and_many),
                                          TEST(test_svrg),
                                          TEST(test_random_grids),
                                          TEST(test_diverged_runs_disturb_no_other),
                                          TEST(test_waves_change_no_result),
                                          TEST(test_small_and_large_batches_of_many_rows),
                                          CU_TEST_INFO_NULL,
                                      });
}
