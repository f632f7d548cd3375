/* The sampler alone, into host memory. train/test_sampler.c judges how random it is. */
#include <string.h>

#include "library/batches.h"
#include "support/harness.h"
#include "train/fit.h"

static mbopt_status sample(const mbopt_options *options, int64_t rows, int64_t step, uint32_t *ids,
                           int64_t *count)
{
    return mbopt_draw_batch(options, rows, step, MBOPT_MEMORY_HOST, NULL, ids, count);
}

/* Row i has only feature i, and the slope is always -1. So at rate 1, a step adds to weight i the
 * share of its batch that is row i. */
static void test_training_takes_the_same_batches(void)
{
    enum { STEPS = 9 };
    static float x[BATCH_CASE_ROWS][BATCH_CASE_ROWS], y[BATCH_CASE_ROWS];
    for (int i = 0; i < BATCH_CASE_ROWS; i++) {
        x[i][i] = 1.0f;
        y[i] = 1000.0f;
    }
    const table data = {BATCH_CASE_ROWS, BATCH_CASE_ROWS, 0, &x[0][0], y, NULL};
    for (int index = 0; index < BATCH_CASES; index++) {
        mbopt_options options = batch_case(index);
        ASSERT_OK(set_flags(&options, "loss=huber optimizer=sgd lr=1 l2=0 no-intercept"));
        double shares[BATCH_CASE_ROWS] = {0};
        for (options.steps = 1; options.steps <= STEPS; options.steps++) {
            uint32_t ids[LONGEST_BATCH];
            int64_t count;
            mbopt_model *model;
            ASSERT_OK(sample(&options, data.rows, options.steps - 1, ids, &count));
            ASSERT_OK(try_fit(&data, &options, &model));
            for (int i = 0; i < count; i++)
                shares[ids[i]] += 1.0 / (double)count;
            for (int i = 0; i < BATCH_CASE_ROWS; i++)
                ASSERT_NEAR(mbopt_model_weights(model)[i], shares[i], 1e-5);
            mbopt_model_free(model);
        }
    }
}

static void test_a_short_batch_leaves_the_rest_of_the_array_alone(void)
{
    const mbopt_options options = options_from("sampling=cyclic batch-size=4");
    uint32_t ids[] = {77, 77, 77, 77};
    int64_t count;
    ASSERT_OK(sample(&options, 10, 5, ids, &count));
    CU_ASSERT(count == 2 && !memcmp(ids, (uint32_t[]){8, 9, 77, 77}, sizeof ids));
}

static void test_the_count_can_be_had_alone(void)
{
    const mbopt_options full = options_from("batch-size=full sampling=replace");
    int64_t count;
    ASSERT_OK(sample(NULL, 1000, 0, NULL, &count));
    CU_ASSERT_EQUAL(count, 128);
    ASSERT_OK(mbopt_draw_batch(&full, UINT32_MAX, 0, MBOPT_MEMORY_DEVICE, NULL, NULL, &count));
    CU_ASSERT_EQUAL(count, UINT32_MAX);
}

static void test_rows_and_steps_go_past_2_to_the_31(void)
{
    const mbopt_options options = options_from("sampling=cyclic batch-size=1");
    uint32_t id;
    ASSERT_OK(sample(&options, UINT32_MAX, INT64_C(1000) * UINT32_MAX - 1, &id, NULL));
    CU_ASSERT_EQUAL(id, UINT32_MAX - 1);
}

static void test_bad_requests_are_refused(void)
{
    uint32_t ids[2];
    int64_t count = 5;
    mbopt_options options = options_from("batch-size=1");
    ASSERT_FAILS(sample(&options, 0, 0, ids, &count), MBOPT_ERR_USAGE, "rows, not 0");
    CU_ASSERT_EQUAL(count, 0);
    ASSERT_FAILS(sample(&options, INT64_C(1) << 32, 0, ids, NULL), MBOPT_ERR_USAGE, "4294967296");
    ASSERT_FAILS(sample(&options, 9, -1, ids, NULL), MBOPT_ERR_USAGE, "no step -1");
    ASSERT_FAILS(sample(&options, 9, INT64_MAX, ids, NULL), MBOPT_ERR_USAGE, "past the limit");
    ASSERT_FAILS(sample(&options, 9, 0, (void *)((char *)ids + 1), NULL), MBOPT_ERR_USAGE,
                 "not aligned");
    ASSERT_FAILS(mbopt_draw_batch(&options, 9, 0, 7, NULL, ids, NULL), MBOPT_ERR_USAGE,
                 "mbopt_memory");
    options.batch_size = 0;
    ASSERT_FAILS(sample(&options, 9, 0, ids, NULL), MBOPT_ERR_USAGE, "--batch-size");
}

int main(void)
{
    return run_suite("draw_batch", (CU_TestInfo[]){
                                       TEST(test_training_takes_the_same_batches),
                                       TEST(test_a_short_batch_leaves_the_rest_of_the_array_alone),
                                       TEST(test_the_count_can_be_had_alone),
                                       TEST(test_rows_and_steps_go_past_2_to_the_31),
                                       TEST(test_bad_requests_are_refused),
                                       CU_TEST_INFO_NULL,
                                   });
}
