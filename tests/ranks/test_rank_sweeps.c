/* A sweep over ranks is the sweep of one process, and whatever ends it on one ends it on all. */
#include <math.h>

#include "library/allocator.h"
#include "ranks/ranks.h"
#include "ranks/shares.h"
#include "sweep/sweeps.h"

static const int64_t sizes[] = {4, 64, MBOPT_FULL_BATCH};
static const double penalties[] = {1e-3, 1e-2, 0.1, 1.0};

static bool is_rank(int rank)
{
    return mbopt_ranks_self(first_ranks(3)) == rank;
}

/* Bit for bit, the times too. */
static void assert_same_on_every_rank(mbopt_ranks *ranks, const mbopt_sweep_result *result)
{
    double sum = result->train_seconds + (double)result->unfinished_runs + result->stopped;
    leaf at;
    for (int i = 0; (at = leaf_at(result, i)).run; i++) {
        const double figures[] = {at.run->objective,
                                  at.run->validation.loss,
                                  at.run->epochs_to_target,
                                  at.batch->seconds_to_target.median,
                                  at.series->lowest,
                                  at.series->noise_curve ? at.series->noise_scales[0] : NAN,
                                  at.series->recommended ? at.series->recommended->lr : NAN};
        for (size_t j = 0; j < sizeof figures / sizeof *figures; j++)
            sum += isnan(figures[j]) ? 0.0 : figures[j];
    }
    bool same;
    ASSERT_OK(mbopt_ranks_compare(ranks, &sum, sizeof sum, &same));
    CU_ASSERT(same);
}

static void hold_to_one_process(int64_t rows, bool sparse, const char *flags, mbopt_grid grid)
{
    sparse_table data = sparse_table_make(rows, 6, 3, 2), held_out = sparse_table_make(50, 6, 3, 4);
    mbopt_data *all = share_of(&data, sparse, NULL),
               *validation = share_of(&held_out, sparse, NULL);
    mbopt_options options = options_from(flags);
    options.validation = validation;
    options.threads = 1;
    mbopt_sweep_result *alone, *spread;
    ASSERT_OK(mbopt_sweep(all, &options, &grid, &alone));
    for (int count = 1; count <= 3; count++) {
        options.ranks = first_ranks(count);
        if (!options.ranks)
            continue;
        ASSERT_OK(mbopt_sweep(all, &options, &grid, &spread));
        assert_same_runs(spread, alone);
        assert_all_worked(spread, count);
        assert_same_on_every_rank(options.ranks, spread);
        mbopt_sweep_free(spread);
    }
    mbopt_sweep_free(alone);
    mbopt_data_free(all);
    mbopt_data_free(validation);
    sparse_table_free(&data);
    sparse_table_free(&held_out);
}

/* Enough rows for objectives to be estimated. */
static void test_rates_and_lengths_that_the_sweep_chooses(void)
{
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    grid.seeds = 2;
    hold_to_one_process(4200, false, "l2=0.01", grid);
    hold_to_one_process(4200, true, "optimizer=sgd steps=40", grid);
}

static void test_given_rates_in_waves_with_some_that_diverge(void)
{
    static const double rates[] = {0.01, 0.1, 1e30};
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    SET_LIST(grid, penalties, penalty_count, penalties);
    grid.seeds = 2;
    grid.memory = 600000;
    hold_to_one_process(100, false, "optimizer=momentum tol=0.01 epochs=20", grid);
}

static void test_auto_alone_and_beside_a_rule(void)
{
    static const mbopt_optimizer optimizers[] = {MBOPT_OPTIMIZER_AUTO, MBOPT_OPTIMIZER_ADAM};
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, penalties, penalty_count, penalties);
    hold_to_one_process(200, true, "", grid);
    SET_LIST(grid, optimizers, optimizer_count, optimizers);
    grid.seeds = 2;
    hold_to_one_process(200, false, "epochs=5", grid);
}

static mbopt_status try_sweep(const mbopt_data *data, mbopt_options options, const mbopt_grid *grid)
{
    mbopt_sweep_result *result;
    options.ranks = first_ranks(3);
    const mbopt_status status = mbopt_sweep(data, &options, grid, &result);
    CU_ASSERT(status ? !result : result != NULL);
    mbopt_sweep_free(result);
    return status;
}

static void test_ranks_that_differ_are_refused(void)
{
    table data = table_make(40, 3, 2, 1), other = table_make(40, 3, 2, 1);
    other.x[70] += 1.0f;
    mbopt_data *rows = wrap(&data), *odd = wrap(is_rank(1) ? &other : &data);
    mbopt_options options = options_from("steps=2");
    mbopt_grid grid = MBOPT_GRID_INIT;
    ASSERT_FAILS(try_sweep(odd, options, NULL), MBOPT_ERR_USAGE, "differ in their data");
    ASSERT_FAILS(try_sweep(is_rank(2) ? NULL : rows, options, NULL), MBOPT_ERR_USAGE, "rank 2: ");
    ASSERT_FAILS(try_sweep(rows, options_from(is_rank(2) ? "seed=1" : ""), NULL), MBOPT_ERR_USAGE,
                 "differ in --seed");
    grid.seeds = is_rank(0) ? 2 : 3;
    ASSERT_FAILS(try_sweep(rows, options, &grid), MBOPT_ERR_USAGE, "differ in --seeds");
    options.validation = odd;
    ASSERT_FAILS(try_sweep(rows, options, NULL), MBOPT_ERR_USAGE, "their validation rows");
    mbopt_data_free(rows);
    mbopt_data_free(odd);
    table_free(&data);
    table_free(&other);
}

static void test_any_rank_can_stop_the_sweep_at_any_moment(void)
{
    table data = table_make(16, 2, 2, 7);
    mbopt_options options = options_from("batch-size=4");
    options.ranks = first_ranks(3);
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = 3;
    for (int calls = 0, stopped = true; stopped; calls += 1 + calls / 2) {
        int left = calls;
        options.on_progress = is_rank(calls % 3) ? stop_at_nth_call : NULL;
        options.context = &left;
        options.epochs = calls % 2 ? 20.0 : MBOPT_AUTO;
        mbopt_sweep_result *result = sweep(&data, &options, &grid);
        bool asked = left < 0;
        ASSERT_OK(mbopt_ranks_any(options.ranks, &asked));
        CU_ASSERT_EQUAL(result->stopped, asked);
        assert_same_on_every_rank(options.ranks, result);
        stopped = result->stopped;
        mbopt_sweep_free(result);
    }
    table_free(&data);
}

/* The other ranks have an hour of steps before them, and no callback. */
static bool stop_after_a_while(const mbopt_progress *progress, void *context)
{
    (void)context;
    return progress->seconds < 0.1;
}

static void test_a_stop_reaches_ranks_amid_long_runs(void)
{
    table data = table_make(16, 2, 2, 7);
    mbopt_options options = options_from("batch-size=1 lr=0.01 steps=1e11");
    options.ranks = first_ranks(3);
    options.on_progress = is_rank(2) ? stop_after_a_while : NULL;
    mbopt_sweep_result *result = sweep(&data, &options, NULL);
    CU_ASSERT(result->stopped && result->runs == 0 && result->unfinished_runs == 5);
    mbopt_sweep_free(result);
    table_free(&data);
}

static void test_allocations_failing_on_one_rank(void)
{
    static const mbopt_optimizer optimizers[] = {MBOPT_OPTIMIZER_AUTO, MBOPT_OPTIMIZER_SGD};
    table data = table_make(20, 2, 2, 3);
    mbopt_data *rows = wrap(&data);
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, optimizers, optimizer_count, optimizers);
    grid.seeds = 3;
    int failures = 0;
    for (long failing = 1, reached = true; reached; failing += 5) {
        const int rank = (int)(failing % 3);
        allocator_watch(is_rank(rank) ? failing : 0, true);
        const mbopt_status status = try_sweep(rows, options_from("steps=4"), &grid);
        const allocator_report report = allocator_stop();
        bool failed_here = is_rank(rank) && report.allocations >= failing;
        CU_ASSERT(!report.leaks);
        if (status)
            failures += ASSERT_FAILS(status, MBOPT_ERR_MEMORY, "rank ");
        ASSERT_OK(mbopt_ranks_any(first_ranks(3), &failed_here));
        reached = failed_here;
    }
    CU_ASSERT(failures > 20);
    mbopt_data_free(rows);
    table_free(&data);
}

int main(void)
{
    return run_suite_on_ranks("sweeps over ranks",
                              (CU_TestInfo[]){
                                  TEST(test_rates_and_lengths_that_the_sweep_chooses),
                                  TEST(test_given_rates_in_waves_with_some_that_diverge),
                                  TEST(test_auto_alone_and_beside_a_rule),
                                  TEST(test_ranks_that_differ_are_refused),
                                  TEST(test_any_rank_can_stop_the_sweep_at_any_moment),
                                  TEST(test_a_stop_reaches_ranks_amid_long_runs),
                                  TEST(test_allocations_failing_on_one_rank),
                                  CU_TEST_INFO_NULL,
                              });
}
