/* Shares of the rows on 1, 2 and 3 ranks give the model of one process, on the back end that the
 * command line names. Other tests hold that model to the float64 reference. */
#include <math.h>
#include <stdio.h>

#include "model/model.h"
#include "ranks/ranks.h"
#include "ranks/shares.h"

static mbopt_options backend;

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static mbopt_model *fit_on(mbopt_ranks *ranks, const sparse_table *data, bool sparse,
                           mbopt_options options)
{
    mbopt_data *share = share_of(data, sparse, ranks);
    mbopt_model *model;
    options.ranks = ranks;
    /* This spares a simulated card. But auto's path to the optimum depends on the device. */
    if (!ranks && options.optimizer != MBOPT_OPTIMIZER_AUTO)
        options.device = MBOPT_DEVICE_CPU;
    ASSERT_OK(mbopt_train(share, &options, &model));
    mbopt_data_free(share);
    return model;
}

static void check_alike(mbopt_ranks *ranks, const mbopt_model *alone, const mbopt_model *shared,
                        double tolerance)
{
    const mbopt_summary *expected = &alone->summary, *found = &shared->summary;
    if (!ASSERT_NEAR(distance_between(alone, shared), 0.0, tolerance))
        printf("%s at batch size %ld on %d ranks (%s)\n", found->optimizer, (long)found->batch_size,
               mbopt_ranks_count(ranks), found->detail);
    ASSERT_NEAR(found->objective, expected->objective, tolerance * expected->objective);
    CU_ASSERT(found->rows == expected->rows && shared->fingerprint == alone->fingerprint);
    bool same;
    ASSERT_OK(mbopt_ranks_compare(ranks, shared->weights,
                                  shared->outputs * shared->features * sizeof(float), &same));
    CU_ASSERT(same);
}

static void check_on(int count, const sparse_table *data, bool sparse, mbopt_options options,
                     double tolerance)
{
    mbopt_ranks *ranks = first_ranks(count);
    if (!ranks)
        return;
    mbopt_model *alone = fit_on(NULL, data, sparse, options);
    mbopt_model *shared = fit_on(ranks, data, sparse, options);
    check_alike(ranks, alone, shared, tolerance);
    mbopt_model_free(alone);
    mbopt_model_free(shared);
}

/* Consecutive numbers pair the rules, losses, samplings, scalings and sizes differently. */
static void check_number(int number, bool sparse)
{
    static const int classes[] = {2, 0, 3, 2, 11};
    static const int64_t batch_sizes[] = {1, 2, 7, 30, 3, MBOPT_FULL_BATCH, 5};
    sparse_table data =
        sparse_table_make(60 + number, sparse ? 150 : 1 + number % 37, classes[number % 5], number);
    if (number % 4 == 3)
        table_weigh(&data.dense, number);
    mbopt_options options = method("steps=25 l2=0.05 eps=0.05 schedule=cosine");
    options.optimizer = MBOPT_OPTIMIZER_SGD + number % 9;
    options.loss = !data.dense.classes ? MBOPT_LOSS_SQUARED
                   : number % 3        ? MBOPT_LOSS_LOGISTIC
                                       : MBOPT_LOSS_SQUARED_HINGE;
    options.batch_size = batch_sizes[number % 7];
    options.sampling = number / 2 % 4;
    options.scale = number % 11 % 2;
    options.l1 = number % 13 < 3 ? 0.003 : 0.0;
    options.lazy = sparse && number % 2 && options.l1 == 0.0;
    options.drop_last = number % 6 == 5;
    options.no_intercept = number % 17 == 4;
    options.average = number % 19 == 7;
    options.class_weight = data.dense.classes && number % 8 == 2 ? "balanced" : NULL;
    options.seed = number;
    check_on(number % 10 ? 2 + number / 3 % 2 : 1, &data, sparse, options, 2e-4);
    sparse_table_free(&data);
}

static int cases(void)
{
    return backend.device == MBOPT_DEVICE_CPU ? 200 : 27;
}

static void test_every_rule_on_dense_rows(void)
{
    for (int number = 0; number < cases(); number++)
        check_number(number, false);
}

static void test_every_rule_on_sparse_rows(void)
{
    for (int number = 0; number < cases(); number++)
        check_number(number, true);
}

/* One of its batches lies across all three ranks, and others across two. */
static void test_lazy_rules_in_file_order(void)
{
    sparse_table data = sparse_table_make(90, 200, 2, 4);
    for (int size = 4; size < 60; size += 23) {
        mbopt_options options = method("optimizer=adam lazy sampling=cyclic l2=0.1 epochs=2");
        options.batch_size = size;
        check_on(3, &data, true, options, 2e-4);
    }
    sparse_table_free(&data);
}

static void test_auto_and_the_line_search(void)
{
    static const char *const methods[] = {"loss=logistic", "loss=logistic l1=0.01 scale=standard",
                                          "line-search epochs=10"};
    for (int number = 0; number < 6; number++) {
        sparse_table data = sparse_table_make(300, 12, 2 + number % 2, number);
        check_on(2 + number % 2, &data, number >= 3, method(methods[number % 3]), 2e-3);
        sparse_table_free(&data);
    }
}

static void test_auto_on_targets_far_from_zero(void)
{
    sparse_table data = sparse_table_make(200, 5, 0, 1);
    for (int i = 0; i < 200; i++)
        data.dense.y[i] += 5000.0f;
    check_on(3, &data, false, method("loss=squared"), 1e-4);
    sparse_table_free(&data);
}

/* Enough rows for threads to share a step, and for the curvature to be sampled. */
static void test_many_rows_on_several_threads(void)
{
    if (backend.device != MBOPT_DEVICE_CPU)
        return;
    sparse_table data = sparse_table_make(70000, 20, 3, 1);
    check_on(2, &data, false, method("threads=2"), 2e-3);
    check_on(3, &data, false, method("threads=2 optimizer=adam batch-size=30000 steps=7"), 2e-4);
    check_on(2, &data, false, method("threads=3 optimizer=svrg batch-size=full steps=4"), 2e-4);
    check_on(3, &data, true, method("optimizer=adam lazy batch-size=40000 steps=4"), 2e-4);
    sparse_table_free(&data);
}

static void test_classes_that_some_ranks_lack(void)
{
    sparse_table data = sparse_table_make(60, 4, 5, 1);
    for (int i = 0; i < 60; i++)
        data.dense.y[i] = 40.0f - 10.0f * floorf((float)i / 12.0f);
    mbopt_model *model = fit_on(first_ranks(3), &data, false, method("steps=3"));
    CU_ASSERT_EQUAL_FATAL(mbopt_model_classes(model), 5);
    CU_ASSERT_STRING_EQUAL(mbopt_model_class_name(model, 0), "0");
    CU_ASSERT_STRING_EQUAL(mbopt_model_class_name(model, 4), "40");
    check_on(3, &data, false, method("optimizer=sgd steps=9 batch-size=8"), 1e-4);
    mbopt_model_free(model);
    sparse_table_free(&data);
}

static mbopt_model *fit_and_validate(mbopt_ranks *ranks, const sparse_table *data)
{
    mbopt_options options = method("optimizer=adam batch-size=50 epochs=4 early-stopping");
    mbopt_data *share = share_of(data, false, ranks), *held_out;
    mbopt_model *model;
    options.ranks = ranks;
    ASSERT_OK(mbopt_data_hold_out(share, &options, 0.3, 5, &held_out));
    options.validation = held_out;
    ASSERT_OK(mbopt_train(share, &options, &model));
    mbopt_data_free(share);
    mbopt_data_free(held_out);
    return model;
}

static void test_the_same_rows_are_held_out(void)
{
    sparse_table data = sparse_table_make(300, 6, 3, 2);
    mbopt_model *alone = fit_and_validate(NULL, &data);
    mbopt_model *shared = fit_and_validate(first_ranks(3), &data);
    check_alike(first_ranks(3), alone, shared, 1e-4);
    CU_ASSERT_EQUAL(shared->summary.validation_rows, 90);
    ASSERT_NEAR(shared->summary.validation.loss, alone->summary.validation.loss, 1e-5);
    ASSERT_NEAR(shared->summary.validation.accuracy, alone->summary.validation.accuracy, 1e-12);
    mbopt_model_free(alone);
    mbopt_model_free(shared);
    sparse_table_free(&data);
}

static bool stop_in_second_epoch(const mbopt_progress *progress, void *context)
{
    (void)context;
    return progress->epochs < 1.5;
}

/* Only the last rank asks to stop, and only the first wants a history. */
static void test_a_run_resumes_on_other_ranks(void)
{
    static const char *const rules[] = {"optimizer=nesterov", "optimizer=svrg", "optimizer=sgd",
                                        "optimizer=adam lazy"};
    mbopt_ranks *three = first_ranks(3), *two = first_ranks(2);
    sparse_table data = sparse_table_make(80, 90, 2, 1);
    for (int number = 0; number < 8; number++) {
        const bool sparse = number >= 4;
        mbopt_options options = method("batch-size=6 epochs=5 eps=0.05");
        ASSERT_OK(set_flags(&options, rules[number % 4]));
        mbopt_model *unbroken = fit_on(NULL, &data, sparse, options), *resumed;
        mbopt_options stopping = options;
        stopping.history = mbopt_ranks_self(three) == 0;
        stopping.on_progress = mbopt_ranks_self(three) == 2 ? stop_in_second_epoch : NULL;
        mbopt_model *stopped = fit_on(three, &data, sparse, stopping);
        CU_ASSERT(stopped->summary.stopped && stopped->summary.steps < unbroken->summary.steps);

        mbopt_data *share = share_of(&data, sparse, two); /* the last rank goes on alone */
        options.ranks = two;
        ASSERT_OK(mbopt_resume(stopped, share, &options, &resumed));
        check_alike(two, unbroken, resumed, 2e-4);
        mbopt_data_free(share);
        mbopt_model_free(unbroken);
        mbopt_model_free(stopped);
        mbopt_model_free(resumed);
    }
    sparse_table_free(&data);
}

static mbopt_model *fit_twice(mbopt_ranks *ranks, const sparse_table *data)
{
    mbopt_options options = method("loss=squared optimizer=adam batch-size=9 epochs=1");
    mbopt_model *first = fit_on(ranks, data, false, options), *next;
    mbopt_data *share = share_of(data, false, ranks);
    options.ranks = ranks;
    ASSERT_OK(mbopt_train_more(first, share, &options, &next));
    mbopt_data_free(share);
    mbopt_model_free(first);
    return next;
}

static void test_training_further(void)
{
    sparse_table data = sparse_table_make(70, 5, 0, 1);
    mbopt_model *alone = fit_twice(NULL, &data), *shared = fit_twice(first_ranks(3), &data);
    check_alike(first_ranks(3), alone, shared, 2e-4);
    mbopt_model_free(alone);
    mbopt_model_free(shared);
    sparse_table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite_on_ranks("ranks", (CU_TestInfo[]){
                                           TEST(test_every_rule_on_dense_rows),
                                           TEST(test_every_rule_on_sparse_rows),
                                           TEST(test_lazy_rules_in_file_order),
                                           TEST(test_auto_and_the_line_search),
                                           TEST(test_auto_on_targets_far_from_zero),
                                           TEST(test_many_rows_on_several_threads),
                                           TEST(test_classes_that_some_ranks_lack),
                                           TEST(test_the_same_rows_are_held_out),
                                           TEST(test_a_run_resumes_on_other_ranks),
                                           TEST(test_training_further),
                                           CU_TEST_INFO_NULL,
                                       });
}
