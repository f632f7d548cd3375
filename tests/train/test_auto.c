/* `auto` and the line search, held to exact optima on whichever back end the command line names. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/harness.h"
#include "train/optimum.h"
#include "train/sparse_table.h"

static mbopt_options backend;
static char remarks[2048];

static void keep_remark(const char *text, void *context)
{
    (void)context;
    snprintf(remarks + strlen(remarks), sizeof remarks - strlen(remarks), "%s\n", text);
}

static mbopt_options with(const char *flags)
{
    mbopt_options options = backend;
    options.l2 = 1e-4;
    options.on_remark = keep_remark;
    remarks[0] = '\0';
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

enum {
    WILD_SCALES = 1,
    FAR_OFFSETS = 2,
    TWINS = 4, /* a near-duplicate column whose difference matters, a duplicate, and a constant */
    SORTED = 8,
    RARE = 16,
    ALL_TROUBLES = 31
};

static double random_normal(uint64_t *seed)
{
    return sqrt(-2.0 * log(1.0 - random_unit(seed))) * cos(2.0 * M_PI * random_unit(seed));
}

/* Rows come from their labels, so that those may be sorted or rare. */
static table troubled_table(int64_t rows, int64_t features, int classes, int troubles,
                            uint64_t seed)
{
    table data = table_make(rows, features, classes, seed);
    for (int64_t i = 0; i < rows; i++) {
        const int64_t place = troubles & SORTED ? i : i * 7919 % rows;
        const double signal = classes
                                  ? place >= (troubles & RARE ? rows - 1 - rows / 1000 : rows / 2)
                                  : 2.0 * (double)place / (double)rows;
        const double common = random_normal(&seed);
        data.y[i] = (float)signal;
        double x[3] = {0};
        for (int64_t j = 0; j < features; j++) {
            double value = random_normal(&seed) + common + signal * (double)(j % 3) / 2.0;
            if (troubles & TWINS && j >= 1 && j <= 3)
                value = j == 1 ? x[0] + 0.01 * (signal + value) : j == 2 ? x[0] : 7.0;
            x[j < 2 ? j : 2] = value;
            value += troubles & FAR_OFFSETS ? 1e4 * (double)(j % 3 - 1) : 0.0;
            data.x[i * features + j] =
                (float)(value *
                        (troubles & WILD_SCALES ? pow(10.0, (double)(j % 5 * 3 - 6)) : 1.0));
        }
    }
    return data;
}

/* It must come within `allowed`, and within --tol if it says that it has converged. */
static bool check(const table *data, const mbopt_options *options, double allowed)
{
    mbopt_model *model;
    ASSERT_OK(try_fit(data, options, &model));
    const mbopt_summary *summary = mbopt_model_summary(model);
    const double optimum = exact_optimum(data, options),
                 objective = objective_of(data, options, model);
    const bool converged = summary->converged;
    if (!ASSERT_NEAR(objective / optimum - 1.0, 0.0, converged ? 5e-4 : allowed) ||
        !ASSERT_NEAR(summary->objective / objective, 1.0, 2e-4))
        printf("loss %d, l2 %g, l1 %g, scale %d on %" PRId64 " x %" PRId64 ": converged %d\n",
               options->loss, options->l2, options->l1, options->scale, data->rows, data->features,
               converged);
    mbopt_model_free(model);
    return converged;
}

static int few_on_a_card(int count)
{
    return backend.device == MBOPT_DEVICE_CUDA ? count / 10 : count;
}

static void test_troubled_problems_reach_their_optimum(void)
{
    static const int64_t shapes[][2] = {{20, 5}, {20, 45}, {300, 12}, {60, 30}, {2000, 6}};
    static const mbopt_loss losses[] = {MBOPT_LOSS_LOGISTIC, MBOPT_LOSS_SQUARED,
                                        MBOPT_LOSS_SQUARED_HINGE};
    static const double penalties[] = {1e-4, 1e-7, 10.0, 1e-6, 1e-2, 1e-4, 1e-7};
    const int count = few_on_a_card(160);
    int converged = 0;
    for (int number = 0; number < count; number++) {
        mbopt_options options = with("");
        options.loss = losses[number % 3];
        options.l2 = penalties[number % 7];
        table data = troubled_table(shapes[number % 5][0], shapes[number % 5][1],
                                    number % 3 == 1 ? 0 : 2, number * 11 & ALL_TROUBLES, number);
        converged += check(&data, &options, 1e-3);
        table_free(&data);
    }
    CU_ASSERT(converged >= count * 19 / 20); /* float32 cannot prove every optimum */
}

/* The rows that hold up the margin lie inside it by only a few roundings of float32. */
static void test_the_squared_hinge_separates_rows_under_a_slight_penalty(void)
{
    const mbopt_options options = with("loss=squared-hinge l2=1e-7");
    for (int seed = 0; seed < (backend.device == MBOPT_DEVICE_CUDA ? 1 : 100); seed++) {
        table data = troubled_table(60, 30, 2, seed * 11 & ALL_TROUBLES, seed);
        check(&data, &options, 4e-3);
        table_free(&data);
    }
}

static void test_the_hinge_and_l1_reach_theirs(void)
{
    static const char *const objectives[] = {"loss=hinge",         "l1=1e-2",
                                             "l1=1e-3 l2=0",       "loss=hinge l2=0.01",
                                             "loss=hinge l1=1e-3", "loss=squared l1=1e-2 l2=0",
                                             "loss=hinge l2=1e-6"};
    for (int number = 0; number < few_on_a_card(42); number++) {
        const mbopt_options options = with(objectives[number % 7]);
        table data = troubled_table(number % 3 ? 200 : 24, number % 3 ? 9 : 30,
                                    number % 7 == 5 ? 0 : 2, number * 5 & ALL_TROUBLES, number);
        check(&data, &options, 1e-2);
        table_free(&data);
    }
}

/*  On large problems of this shape, smoothing the hinge would take thousands of epochs.  */
static void test_a_wide_hinge_goes_through_the_dual(void)
{
    static const char *const objectives[] = {"loss=hinge", "loss=hinge scale=standard l2=0.1",
                                             "loss=squared-hinge no-intercept"};
    for (int number = 0; number < 3; number++) {
        sparse_table data = sparse_table_make(40, 50, 2, 2 * number + 1);
        mbopt_options options = with(objectives[number]);
        options.device = MBOPT_DEVICE_CPU;
        mbopt_model *model;
        ASSERT_OK(mbopt_train(data.rows, &options, &model));
        const mbopt_summary *summary = mbopt_model_summary(model);
        CU_ASSERT_STRING_EQUAL(summary->finish, "dual-cd");
        ASSERT_NEAR(summary->objective / exact_optimum(&data.dense, &options), 1.0, 5e-4);
        mbopt_model_free(model);
        sparse_table_free(&data);
    }
}

static void test_targets_of_any_size_and_unscaled_columns(void)
{
    static const double units[][2] = {{1e6, 0.0}, {1e-6, 0.0}, {1e-6, 1e-5}, {30.0, 1e6}};
    for (int number = 0; number < 8; number++) {
        table data = troubled_table(
            200, 7, 0, number < 4 ? TWINS | SORTED : WILD_SCALES | FAR_OFFSETS, number);
        for (int64_t i = 0; i < data.rows; i++)
            data.y[i] = (float)(data.y[i] * units[number % 4][0] + units[number % 4][1]);
        const mbopt_options options = with(number < 4 ? "loss=squared" : "loss=squared scale=none");
        CU_ASSERT(check(&data, &options, 1e-3));
        table_free(&data);
    }
}

/* Against 4,000 full-batch steps of the reference. The columns that l1 drops must be the same. */
static void test_many_classes_weights_and_sparse_rows(void)
{
    static const char *const objectives[] = {"l2=0.01", "l2=0.3 scale=standard",
                                             "l2=0.01 l1=0.01 loss=squared-hinge"};
    for (int number = 0; number < 3; number++) {
        sparse_table data = sparse_table_make(48, 25 + 20 * number, 4, number);
        table_weigh(&data.dense, number);
        ASSERT_OK(mbopt_data_set_weights(data.rows, data.dense.weights, data.dense.rows));
        mbopt_options options = with(objectives[number]), slow = options;
        ASSERT_OK(
            set_flags(&slow, "optimizer=momentum beta1=0.9 lr=0.02 batch-size=full steps=4000"));
        reference best = reference_train(&data.dense, &slow);
        mbopt_model *models[2];
        options.engine = MBOPT_ENGINE_AUTO;
        ASSERT_OK(mbopt_train(data.rows, &options, &models[0]));
        ASSERT_OK(try_fit(&data.dense, &options, &models[1]));
        for (int i = 0; i < 2; i++) {
            CU_ASSERT(mbopt_model_summary(models[i])->converged);
            ASSERT_NEAR(mbopt_model_summary(models[i])->objective, best.objective,
                        5e-4 * best.objective);
            int64_t nonzero = 0;
            for (int64_t j = 0; j < 4 * (data.dense.features + 1); j++)
                nonzero += (j + 1) % (data.dense.features + 1) && best.weights[j] != 0.0;
            if (options.l1 > 0.0)
                ASSERT_NEAR((double)mbopt_model_summary(models[i])->nonzero_weights,
                            (double)nonzero, 2.0);
            mbopt_model_free(models[i]);
        }
        reference_free(&best);
        sparse_table_free(&data);
    }
}

static void test_separable_rows_without_a_penalty_end_with_a_remark(void)
{
    static const char *const losses[] = {"l2=0", "l2=0 loss=hinge", "l2=0 loss=squared-hinge"};
    table data = troubled_table(20, 40, 2, 0, 1);
    for (int i = 0; i < 3; i++) {
        const mbopt_options options = with(losses[i]);
        mbopt_model *model;
        ASSERT_OK(try_fit(&data, &options, &model));
        CU_ASSERT_PTR_NOT_NULL(strstr(remarks, "separable"));
        ASSERT_NEAR(objective_of(&data, &options, model), 0.0, 0.5 / 20); /* so no row is wrong */
        CU_ASSERT(i > 0 || !mbopt_model_summary(model)->converged);
        mbopt_model_free(model);
    }
    table_free(&data);
}

/* With these settings, Adam divides by the size of a gradient long gone. */
static void test_it_outlives_mini_batch_steps_that_go_wrong(void)
{
    table data = troubled_table(300, 5, 0, SORTED, 3);
    data.y[0] = 1e6f;
    const mbopt_options options =
        with("loss=squared batch-size=1 sampling=cyclic beta2=0 beta1=0.999 schedule=constant");
    CU_ASSERT(check(&data, &options, 0.0));
    CU_ASSERT_PTR_NOT_NULL(strstr(remarks, "start from zero"));
    table_free(&data);
}

static void test_a_given_length_is_kept_and_judged_truly(void)
{
    table data = troubled_table(64, 80, 2, TWINS, 2);
    for (int epochs = 8; epochs < few_on_a_card(130); epochs *= 2) {
        mbopt_options options = with("l2=1e-6");
        options.epochs = epochs;
        const bool converged = check(&data, &options, INFINITY);
        CU_ASSERT(converged ? epochs > 8 : epochs < 128);
        mbopt_model *model;
        ASSERT_OK(try_fit(&data, &options, &model));
        ASSERT_NEAR(mbopt_model_summary(model)->epochs, epochs, 0.0);
        mbopt_model_free(model);
    }
    table_free(&data);
}

/* By hand: with one row x = 2, y = 1, the objective is (2 w - 1)^2 / 2, and its curvature 4. From a
 * rate of 1, the first that passes is 1/4, which lands on the optimum after 1 + 3 passes. */
static void test_the_line_search_halves_the_rate_until_the_fall_is_enough(void)
{
    const table data = {1, 1, 0, (float[]){2.0f}, .y = (float[]){1.0f}};
    const mbopt_options options =
        with("line-search loss=squared scale=none no-intercept l2=0 lr=1 steps=1");
    mbopt_model *model;
    ASSERT_OK(try_fit(&data, &options, &model));
    ASSERT_NEAR(mbopt_model_weights(model)[0], 0.5, 0.0);
    ASSERT_NEAR(mbopt_model_summary(model)->epochs, 4.0, 0.0);
    mbopt_model_free(model);
}

static bool note_rise(const mbopt_progress *progress, void *lowest)
{
    CU_ASSERT(progress->objective <= *(double *)lowest);
    *(double *)lowest = progress->objective;
    return true;
}

static void test_the_line_search_only_descends_and_needs_full_batches(void)
{
    static const char *const methods[] = {
        "line-search l2=0.1", "line-search l2=0.1 l1=0.01 batch-size=500",
        "line-search l2=0.1 lr=1000 epochs=900 tol=5e-4 optimizer=sgd"};
    table data = troubled_table(100, 6, 2, 0, 4);
    for (int i = 0; i < 3; i++) {
        double lowest = INFINITY;
        mbopt_options options = with(methods[i]);
        options.history = true, options.on_progress = note_rise, options.context = &lowest;
        CU_ASSERT(check(&data, &options, 0.0));
    }
    mbopt_model *model;
    mbopt_options options = with("line-search batch-size=32");
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_USAGE, "need not point downhill");
    options = with("line-search optimizer=adam");
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_USAGE, "no optimizer but sgd");
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("auto",
                     (CU_TestInfo[]){
                         TEST(test_troubled_problems_reach_their_optimum),
                         TEST(test_the_squared_hinge_separates_rows_under_a_slight_penalty),
                         TEST(test_the_hinge_and_l1_reach_theirs),
                         TEST(test_a_wide_hinge_goes_through_the_dual),
                         TEST(test_targets_of_any_size_and_unscaled_columns),
                         TEST(test_many_classes_weights_and_sparse_rows),
                         TEST(test_separable_rows_without_a_penalty_end_with_a_remark),
                         TEST(test_it_outlives_mini_batch_steps_that_go_wrong),
                         TEST(test_a_given_length_is_kept_and_judged_truly),
                         TEST(test_the_line_search_halves_the_rate_until_the_fall_is_enough),
                         TEST(test_the_line_search_only_descends_and_needs_full_batches),
                         CU_TEST_INFO_NULL,
                     });
}
