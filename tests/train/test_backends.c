/* One table of shapes and methods, held to the float64 reference on whichever back end the command
 * line names, as options: `test_backends device=cuda team=grid split=rows`. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "math/inline.h"
#include "support/harness.h"
#include "train/backend.h"
#include "train/fit.h"

static mbopt_options backend;

typedef struct {
    int64_t rows, features;
    int classes;
    int64_t batch_size, steps;
} shape;

/* Consecutive numbers pair the rules, losses, samplings and scalings differently. */
static mbopt_options method_number(int number, const shape *size)
{
    static const mbopt_loss for_classes[] = {MBOPT_LOSS_LOGISTIC, MBOPT_LOSS_HINGE,
                                             MBOPT_LOSS_LOGISTIC, MBOPT_LOSS_SQUARED_HINGE,
                                             MBOPT_LOSS_LOGISTIC};
    static const mbopt_loss for_values[] = {MBOPT_LOSS_SQUARED, MBOPT_LOSS_HUBER};
    mbopt_options options = backend;
    options.optimizer = MBOPT_OPTIMIZER_SGD + number % 8;
    options.loss = size->classes ? for_classes[number % 5] : for_values[number / 3 % 2];
    options.sampling = number % 7 % 5;
    options.block_rows = 4;
    options.window_blocks = 3;
    options.schedule = MBOPT_SCHEDULE_CONSTANT + number % 9 % 4;
    options.scale = number % 11 % 3;
    options.eps_place = number / 8 % 2 ? MBOPT_EPS_INSIDE : MBOPT_EPS_OUTSIDE;
    options.no_intercept = number % 13 == 4;
    options.no_debias_momentum = number % 3 == 0;
    options.drop_last = number % 6 == 5;
    options.seed = 0x123456789u * number;
    options.lr = 0.01 / (double)(size->features + 1);
    options.l2 = 0.5;
    options.l1 = number % 5 < 2 ? 0.02 : 0.0;
    options.weight_decay = 0.3;
    options.beta1 = 0.8;
    options.beta2 = 0.95;
    options.eps = 0.05; /* or a gradient near zero would magnify float32's rounding */
    options.delta = 1.5;
    options.batch_size = size->batch_size;
    options.steps = size->steps;
    return options;
}

/* Only these teams may refuse a shape, and only if its weights or its rows are large. */
static bool may_refuse(const shape *size)
{
    const bool on_chip_only = backend.team == MBOPT_TEAM_WARP || backend.team == MBOPT_TEAM_CLUSTER;
    return on_chip_only && size->features * mbopt_max(size->classes, 4) > 3000;
}

static void check_rule(const shape *size, int number, mbopt_optimizer rule)
{
    table data = table_make(size->rows, size->features, size->classes, number);
    if (number % 7 >= 4)
        table_weigh(&data, number);
    mbopt_options options = method_number(number, size);
    options.optimizer = rule;
    mbopt_model *model;
    const mbopt_status status = try_fit(&data, &options, &model);
    if (rule == MBOPT_OPTIMIZER_SVRG && mbopt_asks_for_fused(&backend)) {
        ASSERT_FAILS(status, MBOPT_ERR_DEVICE, "use --engine cublas");
    } else if (status && may_refuse(size)) {
        ASSERT_FAILS(status, MBOPT_ERR_DEVICE, "fit in shared memory");
    } else {
        ASSERT_OK(status);
        reference expected = reference_train(&data, &options);
        if (!matches_reference(model, &expected))
            printf("method %d on %" PRId64 " x %" PRId64 ", %d classes, batch %" PRId64 " (%s)\n",
                   number, size->rows, size->features, size->classes, size->batch_size,
                   mbopt_model_summary(model)->detail);
        reference_free(&expected);
    }
    mbopt_model_free(model);
    table_free(&data);
}

static void check(const shape *size, int number)
{
    check_rule(size, number, method_number(number, size).optimizer);
}

static void test_awkward_shapes_with_short_last_batches(void)
{
    static const int64_t widths[] = {1, 3, 33, 785, 5000};
    static const int classes[] = {0, 2, 3, 37};
    int number = 0;
    for (int w = 0; w < 5; w++)
        for (int c = 0; c < 4; c++) {
            const int64_t rows = classes[c] == 37 ? 75 : 23;
            const bool large = widths[w] * classes[c] > 20000;
            check(&(shape){rows, widths[w], classes[c], rows / 2, large ? 3 : 7}, number++);
            check(&(shape){rows, widths[w], classes[c], 1, large ? 2 : 25}, number++);
        }
}

static void test_every_rule_with_every_loss(void)
{
    for (int number = 0; number < 48; number++)
        check(&(shape){29, 6, number % 3 ? 1 + number % 3 : 0, 8, 9}, number);
}

/* Many tiles to a step, several threads or blocks to a tile, and rings that wrap. */
static void test_large_batches(void)
{
    check(&(shape){3001, 28, 2, 1400, 4}, 0);
    check(&(shape){700, 301, 2, 333, 4}, 7);
    check(&(shape){600, 70, 10, 257, 4}, 14);
    check(&(shape){20011, 3, 0, MBOPT_FULL_BATCH, 3}, 1);
    check(&(shape){40, 5, 3, 1000, 3}, 2); /* with replacement, from fewer rows than a batch */
}

/* Past a second snapshot at least. The last shapes share steps or passes among threads and slabs.
 */
static void test_svrg(void)
{
    static const shape sizes[] = {{9, 6, 2, 1, 40},
                                  {23, 33, 0, 8, 15},
                                  {29, 7, 3, 10, 14},
                                  {12, 15, 6, 1, 30},
                                  {40, 3, 11, 16, 13}};
    for (int number = 0; number < 22; number++)
        check_rule(&sizes[number % 5], number, MBOPT_OPTIMIZER_SVRG);
    check_rule(&(shape){64, 3000, 3, 32, 6}, 4, MBOPT_OPTIMIZER_SVRG);
    check_rule(&(shape){3001, 28, 2, 1400, 8}, 7, MBOPT_OPTIMIZER_SVRG);
    check_rule(&(shape){66000, 2, 0, MBOPT_FULL_BATCH, 3}, 5, MBOPT_OPTIMIZER_SVRG);
}

/* Too wide for two rows to fit in any card's shared memory. */
static void test_very_wide_rows(void)
{
    check(&(shape){5, 40001, 2, 2, 3}, 22);
}

static void test_random_shapes(void)
{
    uint64_t seed = 2027;
    for (int number = 0; number < 24; number++) {
        const int classes = number % 4 ? 2 + (int)(pow(random_unit(&seed), 3.0) * 12) : 0;
        const int64_t rows = 30 + (int64_t)(random_unit(&seed) * 170);
        const int64_t features = (int64_t)exp2(random_unit(&seed) * 8);
        const int64_t batch_size = (int64_t)exp2(random_unit(&seed) * 8);
        check(&(shape){rows, features, classes, batch_size, 5}, 100 + number);
    }
}

/* A history cuts the run into chunks at every epoch. */
static void test_reruns_give_the_same_bits_wherever_chunks_fall(void)
{
    const shape sizes[] = {
        {300, 130, 2, 128, 8}, {90, 21, 5, 32, 40}, {19, 9, 0, 1, 60}, {7, 70, 4, 1, 23}};
    for (int i = 0; i < 4; i++) {
        table data = table_make(sizes[i].rows, sizes[i].features, sizes[i].classes, 1);
        mbopt_options options = method_number(14, &sizes[i]);
        mbopt_model *whole, *cut;
        ASSERT_OK(try_fit(&data, &options, &whole));
        options.history = true;
        ASSERT_OK(try_fit(&data, &options, &cut));
        CU_ASSERT(same_weights(whole, cut));
        ASSERT_NEAR(mbopt_model_summary(cut)->objective, mbopt_model_summary(whole)->objective,
                    0.0);
        mbopt_model_free(whole);
        mbopt_model_free(cut);
        table_free(&data);
    }
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("back ends", (CU_TestInfo[]){
                                      TEST(test_awkward_shapes_with_short_last_batches),
                                      TEST(test_every_rule_with_every_loss),
                                      TEST(test_large_batches),
                                      TEST(test_svrg),
                                      TEST(test_very_wide_rows),
                                      TEST(test_random_shapes),
                                      TEST(test_reruns_give_the_same_bits_wherever_chunks_fall),
                                      CU_TEST_INFO_NULL,
                                  });
}
