/* Sparse rows, held to the dense float64 reference on whichever back end the command line names. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/harness.h"
#include "train/sparse_table.h"
#include "train/upkeep.h"

static mbopt_options backend;

/* A card may be simulated, and then takes its time. */
static int64_t long_run(int64_t steps)
{
    return backend.device == MBOPT_DEVICE_CUDA ? steps / 8 : steps;
}

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    options.eps_place = MBOPT_EPS_OUTSIDE;
    ASSERT_OK(
        set_flags(&options, "l2=0.05 beta1=0.8 beta2=0.95 eps=0.05 weight-decay=0.3 delta=1.5"));
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static mbopt_model *fit_sparse(const sparse_table *data, const mbopt_options *options)
{
    mbopt_model *model;
    ASSERT_OK(mbopt_train(data->rows, options, &model));
    CU_ASSERT_PTR_NOT_NULL(strstr(mbopt_model_summary(model)->detail, "sparse"));
    return model;
}

static void check(const sparse_table *data, const mbopt_options *options)
{
    mbopt_model *model = fit_sparse(data, options);
    reference expected = reference_train(&data->dense, options);
    if (!matches_reference(model, &expected))
        printf("%s%s on %" PRId64 " x %" PRId64 ", %d classes, batch %" PRId64
               ", scale %d, l2 %g (%s)\n",
               mbopt_model_summary(model)->optimizer, options->lazy ? ", lazy," : "",
               data->dense.rows, data->dense.features, data->dense.classes, options->batch_size,
               options->scale, options->l2, mbopt_model_summary(model)->detail);
    reference_free(&expected);
    mbopt_model_free(model);
}

/* Consecutive numbers pair the rules, losses, samplings, scalings and shapes differently. */
static void check_number(int number, bool lazy)
{
    static const int classes[] = {2, 0, 3, 2, 7, 0, 19};
    static const int64_t batch_sizes[] = {1, 3, 1, 16, 70, 2, 5, 1, MBOPT_FULL_BATCH};
    static const mbopt_loss losses[] = {MBOPT_LOSS_LOGISTIC, MBOPT_LOSS_SQUARED_HINGE,
                                        MBOPT_LOSS_LOGISTIC, MBOPT_LOSS_SQUARED, MBOPT_LOSS_HUBER};
    sparse_table data = sparse_table_make(83, 90 + number % 50 * 11, classes[number % 7], number);
    if (number % 19 < 6)
        table_weigh(&data.dense, number);
    ASSERT_OK(mbopt_data_set_weights(data.rows, data.dense.weights, data.dense.rows));
    mbopt_options options = method("lr=0.02");
    options.optimizer =
        lazy ? MBOPT_OPTIMIZER_ADAGRAD + number % 4 : MBOPT_OPTIMIZER_SGD + number % 8;
    if (!lazy && number % 19 < 2)
        options.optimizer = MBOPT_OPTIMIZER_SVRG;
    options.loss = data.dense.classes ? losses[number % 3] : losses[3 + number / 7 % 2];
    options.batch_size = batch_sizes[number % 9];
    options.sampling = number % 11 % 5;
    options.block_rows = 2;
    options.window_blocks = 5;
    options.schedule = MBOPT_SCHEDULE_CONSTANT + number % 13 % 4;
    options.scale = number / 8 % 3;
    options.no_intercept = number % 17 == 4;
    options.drop_last = number % 6 == 5;
    options.seed = 0x123456789u * number;
    options.steps = options.batch_size > 16 ? 6 : long_run(400);
    options.lazy = lazy;
    options.l1 = number % 23 < 4 ? 0.003 : 0.0;
    if (number % 5 == 0)
        options.l2 = 0.0;
    if (options.scale != MBOPT_SCALE_RANGE) /* the rows are then much longer */
        options.lr /= (double)data.dense.features * 4.0;
    else if (number % 3 == 0) /* and so is one of these */
        options.lr /= (double)data.dense.features / 4.0;
    if (lazy && options.scale == MBOPT_SCALE_STANDARD) /* lazy steps would leave out the centring */
        options.no_intercept = true;
    check(&data, &options);
    sparse_table_free(&data);
}

static void test_every_rule_gives_the_dense_result(void)
{
    for (int number = 0; number < long_run(256); number++)
        check_number(number, false);
}

static void test_lazy_rules_follow_their_formula(void)
{
    for (int number = 0; number < long_run(96); number++)
        check_number(number, true);
}

static void check_flags(const sparse_table *data, const char *flags, int64_t steps)
{
    mbopt_options options = method(flags);
    options.steps = steps;
    check(data, &options);
}

/* 0.9^20000 is 1e-915; the others make the factor 0, and negative. */
static void test_a_scale_factor_that_would_underflow(void)
{
    sparse_table data = sparse_table_make(60, 300, 2, 1);
    check_flags(&data, "optimizer=sgd batch-size=1 lr=0.1 l2=1", long_run(20000));
    check_flags(&data, "optimizer=sgd batch-size=2 lr=0.125 l2=8", 50);
    check_flags(&data, "optimizer=sgd batch-size=1 lr=0.125 l2=12", 100);
    check_flags(&data, "optimizer=sgd batch-size=2 lr=0.002 l2=40 scale=standard", long_run(4000));
    sparse_table_free(&data);
}

/* Many windows of drift, and a penalty too slight for a float32 factor to hold. */
static void test_long_runs(void)
{
    sparse_table data = sparse_table_make(200, 400, 0, 2);
    static const char *const methods[] = {
        "optimizer=sgd lr=0.01 l2=1e-5",
        "optimizer=momentum lr=0.002 l2=1e-3 beta1=0.9",
        "optimizer=nesterov lr=0.002 l2=1e-2 schedule=cosine",
        "optimizer=momentum-ema lr=0.0002 l2=0.1 schedule=linear scale=standard",
        "optimizer=rmsprop lr=0.001 l2=0",
    };
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        mbopt_options options = method(methods[i]);
        ASSERT_OK(set_flags(&options, "loss=squared batch-size=1"));
        options.steps = long_run(12000);
        check(&data, &options);
    }
    sparse_table_free(&data);
}

/* Several threads or blocks to a step, and more rows than a float32 sum takes. */
static void test_large_batches(void)
{
    sparse_table wide = sparse_table_make(700, 6000, 3, 4),
                 tall = sparse_table_make(20011, 40, 2, 6);
    check_flags(&wide, "optimizer=sgd batch-size=200 lr=0.3", 6);
    check_flags(&wide, "optimizer=nesterov batch-size=150 lr=0.001 scale=standard", 20);
    check_flags(&wide, "optimizer=adam batch-size=300 lr=0.001 scale=standard", 5);
    check_flags(&wide, "optimizer=adamw batch-size=300 lr=0.01 lazy", 5);
    check_flags(&tall, "optimizer=momentum batch-size=full lr=0.3", 2);
    check_flags(&tall, "optimizer=adagrad batch-size=full lr=0.1 lazy", 2);
    sparse_table_free(&wide);
    sparse_table_free(&tall);
}

/* The optimum is that of 1,500 steps of the reference's full-batch momentum. */
static void test_lazy_rules_keep_the_optimum(void)
{
    static const char *const methods[] = {
        "optimizer=adam batch-size=4 lr=0.01",
        "optimizer=momentum batch-size=2 lr=0.01 l1=0.003",
        "optimizer=svrg batch-size=2 lr=0.05 l1=0.003",
        "optimizer=adagrad batch-size=8 lr=0.2 sampling=cyclic",
        "optimizer=rmsprop batch-size=8 lr=0.005 sampling=replace beta2=0.999",
        "optimizer=adam batch-size=8 lr=0.003 scale=standard l2=1",
    };
    sparse_table data = sparse_table_make(64, 150, 2, 3);
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        mbopt_options options = method(methods[i]), exact = options;
        ASSERT_OK(set_flags(&options, "lazy schedule=linear epochs=150"));
        ASSERT_OK(
            set_flags(&exact, "optimizer=momentum batch-size=full lr=0.05 beta1=0.9 steps=1500"));
        reference best = reference_train(&data.dense, &exact);
        mbopt_model *model = fit_sparse(&data, &options);
        ASSERT_NEAR(mbopt_model_summary(model)->objective, best.objective, 3e-3 * best.objective);
        mbopt_model_free(model);
        reference_free(&best);
    }
    sparse_table_free(&data);
}

/* A history cuts the run into chunks at every epoch, and reads the weights there. */
static void test_no_bit_depends_on_where_chunks_fall(void)
{
    static const char *const methods[] = {
        "optimizer=sgd lr=0.002 l2=30 scale=standard", "optimizer=momentum lr=0.01 schedule=linear",
        "optimizer=adam lr=0.01 scale=standard", "optimizer=adam lr=0.01 lazy scale=standard"};
    for (int i = 0; i < 4; i++) {
        sparse_table data = sparse_table_make(37, 400, 2 + i % 2, i);
        mbopt_options options = method(methods[i]);
        ASSERT_OK(set_flags(&options, "batch-size=2 steps=150"));
        mbopt_model *whole = fit_sparse(&data, &options);
        options.history = true;
        mbopt_model *cut = fit_sparse(&data, &options);
        CU_ASSERT(same_weights(whole, cut));
        mbopt_model_free(whole);
        mbopt_model_free(cut);
        sparse_table_free(&data);
    }
}

/* In file order, two runs of an epoch are one of two epochs. */
static void test_training_further_takes_up_the_state(void)
{
    static const char *const methods[] = {"optimizer=sgd", "optimizer=nesterov", "optimizer=adam"};
    sparse_table data = sparse_table_make(40, 300, 3, 1);
    for (int i = 0; i < 6; i++) {
        mbopt_options options = method(methods[i / 2]);
        ASSERT_OK(set_flags(&options, "lr=0.001 batch-size=2 sampling=cyclic steps=20"));
        options.scale = i % 2 ? MBOPT_SCALE_STANDARD : MBOPT_SCALE_RANGE;
        mbopt_model *first = fit_sparse(&data, &options), *second;
        ASSERT_OK(mbopt_train_more(first, data.rows, &options, &second));
        options.steps = 40;
        reference expected = reference_train(&data.dense, &options);
        matches_reference(second, &expected);
        reference_free(&expected);
        mbopt_model_free(first);
        mbopt_model_free(second);
    }
    sparse_table_free(&data);
}

static void test_each_run_of_a_sweep_is_the_run_alone(void)
{
    static const mbopt_optimizer rules[] = {MBOPT_OPTIMIZER_SGD, MBOPT_OPTIMIZER_MOMENTUM,
                                            MBOPT_OPTIMIZER_ADAM};
    static const double rates[] = {1e-4, 3e-4, 5e-4, 1e-3, 2e-3}, penalties[] = {0.0, 0.5};
    for (int number = 0; number < 3; number++) {
        sparse_table data = sparse_table_make(50, 300, number == 1 ? 3 : 2, number);
        mbopt_options options = method("batch-size=3 steps=24");
        options.l2 = MBOPT_AUTO;
        options.scale = number == 1 ? MBOPT_SCALE_RANGE : MBOPT_SCALE_STANDARD;
        options.no_intercept = options.lazy = number == 2;
        mbopt_grid grid = MBOPT_GRID_INIT;
        grid.optimizers = rules, grid.optimizer_count = 3;
        grid.rates = rates, grid.rate_count = number ? 2 : 5;
        grid.penalties = penalties, grid.penalty_count = 2;
        grid.seeds = 2, grid.target = 0.0;
        mbopt_sweep_result *result;
        ASSERT_OK(mbopt_sweep(data.rows, &options, &grid, &result));
        CU_ASSERT_EQUAL(result->runs, 12 * grid.rate_count);
        for (int64_t i = 0; i < result->runs; i++) {
            const mbopt_sweep_series *series = result->series[i % 6];
            const mbopt_sweep_rate *rate = series->batches[0]->rates[i / 12];
            ASSERT_OK(mbopt_options_set(&options, "optimizer", series->optimizer));
            options.l2 = series->l2, options.lr = rate->lr, options.seed = i / 6 % 2;
            reference expected = reference_train(&data.dense, &options);
            ASSERT_NEAR(rate->runs[options.seed]->objective, expected.objective,
                        1e-4 * expected.objective);
            reference_free(&expected);
        }
        mbopt_sweep_free(result);
        sparse_table_free(&data);
    }
}

/* The rate comes from the rows' lengths and top eigenvalue, and `converged` from a gradient. */
static void test_derived_settings_and_scores_are_those_of_dense_rows(void)
{
    for (int number = 0; number < 4; number++) {
        sparse_table data = sparse_table_make(70, 120, number % 2 ? 4 : 2, number);
        mbopt_options options = backend;
        ASSERT_OK(set_flags(&options, "optimizer=nesterov batch-size=full l2=3 tol=1e-4"));
        options.scale = number < 2 ? MBOPT_SCALE_STANDARD : MBOPT_SCALE_RANGE;
        mbopt_model *sparse = fit_sparse(&data, &options), *dense;
        options.device = MBOPT_DEVICE_CPU;
        options.engine = MBOPT_ENGINE_AUTO, options.team = MBOPT_TEAM_AUTO;
        ASSERT_OK(try_fit(&data.dense, &options, &dense));
        const mbopt_summary *got = mbopt_model_summary(sparse),
                            *wanted = mbopt_model_summary(dense);
        ASSERT_NEAR(got->lr, wanted->lr, 1e-4 * wanted->lr);
        CU_ASSERT_EQUAL(got->converged, wanted->converged);
        CU_ASSERT_EQUAL(got->steps, wanted->steps);

        float scores[2][60 * 4];
        mbopt_data *rows = wrap(&data.dense);
        ASSERT_OK(mbopt_predict_scores(sparse, data.rows, 10, 60, scores[0]));
        ASSERT_OK(mbopt_predict_scores(sparse, rows, 10, 60, scores[1]));
        for (int i = 0; i < 60 * mbopt_model_outputs(sparse); i++)
            ASSERT_NEAR(scores[0][i], scores[1][i], 1e-5);
        mbopt_data_free(rows);
        mbopt_model_free(sparse);
        mbopt_model_free(dense);
        sparse_table_free(&data);
    }
}

static void note_advice(const char *text, void *advised)
{
    *(bool *)advised |= strstr(text, "--lazy") != NULL;
}

static void test_a_slow_exact_run_says_so(void)
{
    static const char *const methods[] = {"optimizer=adam", "optimizer=adam lazy", "optimizer=sgd"};
    sparse_table data = sparse_table_make(100, 30000, 2, 0);
    for (int i = 0; i < 3; i++) {
        bool advised = false;
        mbopt_options options = method(methods[i]);
        ASSERT_OK(set_flags(&options, "lr=0.01 batch-size=1 steps=1"));
        options.on_remark = note_advice;
        options.context = &advised;
        mbopt_model_free(fit_sparse(&data, &options));
        CU_ASSERT_EQUAL(advised, i == 0);
    }
    sparse_table_free(&data);
}

/* Of 37 rows, a batch of 7 misses two given ones with chance (30 / 37)(29 / 36). */
static void test_the_chance_to_be_in_a_batch(void)
{
    mbopt_sampler sampler = mbopt_sampler_make(MBOPT_SAMPLING_SUBSET, 0, 37, 7, false);
    ASSERT_NEAR(mbopt_batch_chance(&sampler, 7, 1), 7.0 / 37.0, 1e-15);
    ASSERT_NEAR(mbopt_batch_chance(&sampler, 7, 2), 1.0 - 30.0 / 37.0 * 29.0 / 36.0, 1e-15);
    ASSERT_NEAR(mbopt_batch_chance(&sampler, 7, 37), 1.0, 1e-15);
    sampler.kind = MBOPT_SAMPLING_REPLACE;
    ASSERT_NEAR(mbopt_batch_chance(&sampler, 7, 2), 1.0 - pow(35.0 / 37.0, 7.0), 1e-15);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("sparse rows",
                     (CU_TestInfo[]){
                         TEST(test_every_rule_gives_the_dense_result),
                         TEST(test_lazy_rules_follow_their_formula),
                         TEST(test_a_scale_factor_that_would_underflow),
                         TEST(test_long_runs),
                         TEST(test_large_batches),
                         TEST(test_lazy_rules_keep_the_optimum),
                         TEST(test_no_bit_depends_on_where_chunks_fall),
                         TEST(test_training_further_takes_up_the_state),
                         TEST(test_each_run_of_a_sweep_is_the_run_alone),
                         TEST(test_derived_settings_and_scores_are_those_of_dense_rows),
                         TEST(test_a_slow_exact_run_says_so),
                         TEST(test_the_chance_to_be_in_a_batch),
                         CU_TEST_INFO_NULL,
                     });
}
