/* What only several cards can get wrong, with the `dense` or `sparse` rows that the command line
 * names. A run on the CPU alone is the judge. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"
#include "ranks/shares.h"
#include "train/fit.h"

static bool sparse;

static mbopt_status try_on(mbopt_ranks *ranks, const sparse_table *data, const char *flags,
                           int64_t cap, mbopt_model **model)
{
    mbopt_options options = options_from(flags);
    options.device = ranks ? MBOPT_DEVICE_CUDA : MBOPT_DEVICE_CPU;
    options.device_memory = cap;
    options.ranks = ranks;
    mbopt_data *share = share_of(data, sparse, ranks);
    const mbopt_status status = mbopt_train(share, &options, model);
    mbopt_data_free(share);
    return status;
}

/* On two ranks and on three, of which only the last has the cap. */
static void check(sparse_table data, const char *flags, int64_t cap)
{
    const char *sums_by = getenv("MBOPT_EXPECT_SUMS_BY"); /* or a missing NCCL would pass unseen */
    int cards;
    ASSERT_OK(mbopt_cuda_device_count(&cards));
    mbopt_model *alone, *shared;
    ASSERT_OK(try_on(NULL, &data, flags, MBOPT_AUTO, &alone));
    for (int count = 2; count <= 3; count++) {
        mbopt_ranks *ranks = first_ranks(count);
        if (!ranks)
            continue;
        const bool is_capped = cap != MBOPT_AUTO && mbopt_ranks_self(ranks) == count - 1;
        ASSERT_OK(try_on(ranks, &data, flags, is_capped ? cap : MBOPT_AUTO, &shared));
        const char *detail = shared->summary.detail;
        if (!ASSERT_NEAR(distance_between(alone, shared), 0.0, 1e-4))
            printf("%s on %d ranks (%s)\n", flags, count, detail);
        CU_ASSERT(is_capped == (strstr(detail, "streamed") != NULL));
        CU_ASSERT(count <= cards || strstr(detail, "summed by MPI"));
        CU_ASSERT(!sums_by || strstr(detail, sums_by));
        mbopt_model_free(shared);
    }
    mbopt_model_free(alone);
    sparse_table_free(&data);
}

/* Blocks of 8 rows often give a rank far more than its usual share, and often none. */
static void test_unusual_steps_between_recorded_ones(void)
{
    check(sparse_table_make(400, 5, 2, 1),
          "optimizer=momentum lr=0.01 batch-size=32 steps=120 sampling=blocks block-rows=8 "
          "window-blocks=4",
          MBOPT_AUTO);
    check(sparse_table_make(400, 5, 3, 2),
          "optimizer=svrg lr=0.01 batch-size=32 steps=60 sampling=blocks block-rows=16 "
          "window-blocks=2",
          MBOPT_AUTO);
}

static void test_batches_of_several_pieces(void)
{
    check(sparse_table_make(9000, 3, 2, 1), "optimizer=sgd lr=0.1 batch-size=5000 steps=3",
          MBOPT_AUTO);
    check(sparse_table_make(50, 3, 2, 2),
          "optimizer=sgd lr=0.1 batch-size=4097 steps=2 sampling=replace", MBOPT_AUTO);
}

static void test_one_rank_streams(void)
{
    static const char *const methods[] = {
        "optimizer=adam eps=0.05 batch-size=2 steps=40",
        "optimizer=svrg batch-size=1700 steps=5 sampling=cyclic",
        ("optimizer=adam lazy eps=0.05 l2=0.1 scale=standard batch-size=100 steps=6 "
         "sampling=blocks block-rows=50 window-blocks=4")};
    for (int i = 0; i < 3; i++)
        check(sparse_table_make(3000, 60, 2, i), methods[i], 64 << 10);
}

static void test_refusals_reach_every_rank(void)
{
    sparse_table data = sparse_table_make(60, 4, 2, 1);
    mbopt_ranks *ranks = first_ranks(3);
    mbopt_model *model;
    if (!sparse)
        ASSERT_FAILS(try_on(ranks, &data, "engine=fused", MBOPT_AUTO, &model), MBOPT_ERR_DEVICE,
                     "cannot sum across ranks");

    /* As the cap rises, the rank fails ever later in opening and starting. */
    int failures = 0;
    for (int64_t cap = sparse ? 100 : 16384 - 40;; cap += 100, failures++) {
        const mbopt_status status = try_on(ranks, &data, "optimizer=svrg batch-size=4 steps=1",
                                           mbopt_ranks_self(ranks) == 1 ? cap : MBOPT_AUTO, &model);
        if (!status)
            break;
        CU_ASSERT_FATAL(status == MBOPT_ERR_MEMORY && failures < 200);
        ASSERT_FAILS(status, MBOPT_ERR_MEMORY, "rank 1: --device-memory allows");
    }
    CU_ASSERT(failures > 3);
    mbopt_model_free(model);
    sparse_table_free(&data);
}

int main(int argc, char **argv)
{
    sparse = argc > 1 && !strcmp(argv[1], "sparse");
    require_cuda();
    return run_suite_on_ranks("ranks on cards", (CU_TestInfo[]){
                                                    TEST(test_unusual_steps_between_recorded_ones),
                                                    TEST(test_batches_of_several_pieces),
                                                    TEST(test_one_rank_streams),
                                                    TEST(test_refusals_reach_every_rank),
                                                    CU_TEST_INFO_NULL,
                                                });
}
