/* Whatever goes wrong on one rank is the result on all three, and they can then go on together. */
#include <math.h>

#include "library/allocator.h"
#include "ranks/ranks.h"
#include "ranks/shares.h"

static bool is_rank(int rank)
{
    return mbopt_ranks_self(first_ranks(3)) == rank;
}

static mbopt_status try_share(const mbopt_data *share, mbopt_options options)
{
    mbopt_model *model;
    options.ranks = first_ranks(3);
    const mbopt_status status = mbopt_train(share, &options, &model);
    CU_ASSERT(status ? !model : model != NULL);
    mbopt_model_free(model);
    return status;
}

static mbopt_status try_table(const sparse_table *data, bool sparse, const char *flags)
{
    mbopt_data *share = share_of(data, sparse, first_ranks(3));
    const mbopt_status status = try_share(share, options_from(flags));
    mbopt_data_free(share);
    return status;
}

static void test_bad_rows_on_one_rank(void)
{
    sparse_table data = sparse_table_make(60, 4, 2, 1);
    data.dense.x[59 * 4 + 1] = NAN;
    ASSERT_FAILS(try_table(&data, false, ""), MBOPT_ERR_DATA, "rank 2: the data: x[29][1] is nan");
    data.dense.x[59 * 4 + 1] = 0.0f;
    data.dense.y[15] = 0.5f;
    ASSERT_FAILS(try_table(&data, false, ""), MBOPT_ERR_DATA, "'0.5' is not a whole number");
    ASSERT_OK(try_table(&data, false, "loss=squared"));
    ASSERT_FAILS(try_share(NULL, options_from("")), MBOPT_ERR_USAGE, "needs data");
    sparse_table_free(&data);
}

static void test_ranks_that_differ(void)
{
    sparse_table data = sparse_table_make(60, 4, 2, 1);
    sparse_table wider = sparse_table_make(60, 5, 2, 1);
    ASSERT_FAILS(try_table(is_rank(1) ? &wider : &data, false, ""), MBOPT_ERR_DATA,
                 "differ in their number of features");
    ASSERT_FAILS(try_table(&data, is_rank(0), ""), MBOPT_ERR_DATA, "differ in their storage");
    ASSERT_FAILS(try_table(&data, false, is_rank(2) ? "seed=1" : ""), MBOPT_ERR_USAGE,
                 "differ in --seed");

    mbopt_data *share = share_of(&data, false, first_ranks(3));
    mbopt_options options = options_from("");
    options.l2 = is_rank(1) ? -5.0 : options.l2;
    ASSERT_FAILS(try_share(share, options), MBOPT_ERR_USAGE, "rank 1: --l2");
    options = options_from("");
    options.validation = is_rank(0) ? share : NULL;
    ASSERT_FAILS(try_share(share, options), MBOPT_ERR_USAGE, "validation rows, or none");
    options = options_from("");
    options.initial_intercept = &(float){is_rank(1)};
    ASSERT_FAILS(try_share(share, options), MBOPT_ERR_USAGE, "start from different");
    mbopt_data_free(share);
    sparse_table_free(&data);
    sparse_table_free(&wider);
}

static void test_divergence(void)
{
    sparse_table data = sparse_table_make(60, 4, 0, 1);
    ASSERT_FAILS(try_table(&data, false, "loss=squared optimizer=sgd lr=1e4 batch-size=5"),
                 MBOPT_ERR_DIVERGED, "try --lr");
    sparse_table_free(&data);
}

/* Returns whether the rank asked for that many allocations. */
static bool check_failing(const mbopt_data *share, mbopt_options options, int rank, long failing)
{
    allocator_watch(is_rank(rank) ? failing : 0, true);
    const mbopt_status status = try_share(share, options);
    const allocator_report report = allocator_stop();
    bool reached = is_rank(rank) && report.allocations >= failing;
    CU_ASSERT(!report.leaks);
    if (status)
        ASSERT_FAILS(status, MBOPT_ERR_MEMORY, rank ? "rank 2: " : "rank 0: ");
    ASSERT_OK(mbopt_ranks_any(first_ranks(3), &reached));
    CU_ASSERT(reached || !status);
    return reached;
}

static void test_each_allocation_failing_on_one_rank(void)
{
    static const char *const methods[] = {
        "tol=0.01 scale=standard",
        "optimizer=adam lazy sampling=cyclic batch-size=7 epochs=2 early-stopping",
        "optimizer=svrg batch-size=7 epochs=4 average"};
    sparse_table data = sparse_table_make(60, 30, 3, 2);
    for (int number = 0; number < 6; number++) {
        mbopt_data *share = share_of(&data, number % 2, first_ranks(3));
        mbopt_options options = options_from(methods[number / 2]);
        options.validation = share;
        options.class_weight = "balanced";
        long failing = 1;
        while (check_failing(share, options, number % 2 * 2, failing))
            failing++;
        CU_ASSERT(failing > 20);
        mbopt_data_free(share);
    }
    sparse_table_free(&data);
}

int main(void)
{
    return run_suite_on_ranks("rank failures", (CU_TestInfo[]){
                                                   TEST(test_bad_rows_on_one_rank),
                                                   TEST(test_ranks_that_differ),
                                                   TEST(test_divergence),
                                                   TEST(test_each_allocation_failing_on_one_rank),
                                                   CU_TEST_INFO_NULL,
                                               });
}
