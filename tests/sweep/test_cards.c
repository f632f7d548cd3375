/* A sweep on all of a machine's cards is the sweep on one of them. */
#include <omp.h>
#include <stdatomic.h>

#include "core/error.h"
#include "core/module.h"
#include "sweep/cards.h"
#include "sweep/sweeps.h"
#include "train/backend.h"
#include "train/sparse_table.h"

static int cards[MBOPT_MOST_CARDS], card_count;

static void hold_to_one_card(const mbopt_data *data, const char *flags, const mbopt_grid *grid)
{
    mbopt_options options = options_from(flags);
    mbopt_sweep_result *alone, *spread;
    options.validation = data;
    ASSERT_OK(set_flags(&options, "device=cuda:0"));
    ASSERT_OK(mbopt_sweep(data, &options, grid, &alone));
    ASSERT_OK(set_flags(&options, "device=cuda"));
    ASSERT_OK(mbopt_sweep(data, &options, grid, &spread));
    assert_all_worked(alone, 1);
    assert_all_worked(spread, card_count);
    assert_same_runs(spread, alone);
    mbopt_sweep_free(alone);
    mbopt_sweep_free(spread);
}

static void test_named_rules_on_dense_and_sparse_rows(void)
{
    static const int64_t sizes[] = {4, MBOPT_FULL_BATCH};
    static const double rates[] = {0.1, 0.5};
    sparse_table data = sparse_table_make(24, 4, 2, 2);
    mbopt_data *dense = wrap(&data.dense);
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = card_count;
    hold_to_one_card(data.rows, "optimizer=sgd steps=6", &grid);
    hold_to_one_card(dense, "optimizer=sgd l2=0.3 tol=0.01 steps=30", &grid);
    mbopt_data_free(dense);
    sparse_table_free(&data);
}

static void test_auto_over_penalties(void)
{
    double penalties[MBOPT_MOST_CARDS + 1];
    for (int i = 0; i <= card_count; i++)
        penalties[i] = 0.1 * (i + 1);
    table data = table_make(24, 3, 2, 1);
    mbopt_data *rows = wrap(&data);
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.penalties = penalties;
    grid.penalty_count = card_count + 1;
    hold_to_one_card(rows, "", &grid);
    mbopt_data_free(rows);
    table_free(&data);
}

static atomic_int gatherings, odd_gatherings;

/* Takes the place of the library's threads. */
static void note_gathering(int threads, int64_t items, int64_t bytes,
                           void (*work)(int64_t first, int64_t end, void *context), void *context)
{
    (void)bytes;
    gatherings++;
    odd_gatherings += threads != 2 || omp_in_parallel();
    work(0, items, context);
}

static void test_cards_divide_the_threads_that_gather_rows(void)
{
    table data = table_make(1000, 60, 2, 1);
    mbopt_options options =
        options_from("device=cuda device-memory=100K optimizer=sgd lr=0.1 batch-size=4 steps=2");
    options.threads = 2 * card_count;
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = card_count;
    grid.target = 0.0;
    gatherings = odd_gatherings = 0;
    mbopt_sweep_free(sweep(&data, &options, &grid));
    CU_ASSERT(gatherings >= card_count && odd_gatherings == 0);
    table_free(&data);
}

static mbopt_status fail_on_the_last(void *context, int card, mbopt_ranks *ranks)
{
    if (card == *(int *)context)
        return mbopt_fail(MBOPT_ERR_DEVICE, "it broke");
    return mbopt_ranks_any(ranks, &(bool){true});
}

static void test_a_failure_names_its_card(void)
{
    int some[] = {0, 2, 5};
    ASSERT_FAILS(mbopt_cards_work(some, 3, fail_on_the_last, &some[2]), MBOPT_ERR_DEVICE,
                 "cuda:5: it broke");
}

int main(void)
{
    void *module; /* which keeps what is attached first */
    if (!mbopt_module_symbol("libmbopt-cuda.so", MBOPT_CUDA_SYMBOL, &module))
        ((const mbopt_cuda_module *)module)->attach(mbopt_set_error, note_gathering);
    require_cuda();
    if (mbopt_cards_list(cards, &card_count))
        return 1;
    return run_suite("cards", (CU_TestInfo[]){
                                  TEST(test_named_rules_on_dense_and_sparse_rows),
                                  TEST(test_auto_over_penalties),
                                  TEST(test_cards_divide_the_threads_that_gather_rows),
                                  TEST(test_a_failure_names_its_card),
                                  CU_TEST_INFO_NULL,
                              });
}
