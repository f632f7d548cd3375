/* The training loop's decisions: lengths, schedules, stopping, divergence and callbacks. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/harness.h"
#include "train/fit.h"

typedef struct {
    char remarks[4096];
    int objectives;
    mbopt_progress with_objective[16];
    int64_t stop_at;
} record;

static void keep_remark(const char *text, void *context)
{
    record *seen = context;
    const size_t used = strlen(seen->remarks);
    snprintf(seen->remarks + used, sizeof seen->remarks - used, "%s\n", text);
}

static bool keep_progress(const mbopt_progress *progress, void *context)
{
    record *seen = context;
    if (!isnan(progress->objective) && seen->objectives < 16)
        seen->with_objective[seen->objectives++] = *progress;
    return !seen->stop_at || progress->steps < seen->stop_at;
}

static mbopt_model *watch(const table *data, const char *flags, bool history, record *seen)
{
    mbopt_options options = options_from(flags);
    options.on_remark = keep_remark;
    options.on_progress = keep_progress;
    options.context = seen;
    options.history = history;
    mbopt_model *model;
    ASSERT_OK(try_fit(data, &options, &model));
    return model;
}

static void test_lengths_in_steps_and_epochs(void)
{
    const struct {
        const char *flags;
        int64_t steps, accesses;
    } cases[] = {
        {"batch-size=7 epochs=4", 24, 148},
        {"batch-size=7 epochs=4 drop-last", 20, 140},
        {"batch-size=7 epochs=4 sampling=replace", 22, 154},
        {"batch-size=7 epochs=4 sampling=subset", 22, 154},
        {"batch-size=7 epochs=0.5", 3, 21},
        {"batch-size=7 steps=8", 8, 51},
        {"batch-size=7 steps=8 epochs=1", 6, 37},
        {"batch-size=7 steps=0", 0, 0},
        {"batch-size=50 epochs=3 drop-last", 3, 111},
        {"batch-size=50 epochs=3 sampling=replace", 3, 150},
        {"batch-size=full epochs=3 sampling=replace", 3, 111},
        {"optimizer=sgd lr=1e-6 batch-size=7", 600, 3700},
    };
    table data = table_make(37, 6, 2, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_model *model = fit(&data, cases[i].flags);
        ASSERT_NEAR(mbopt_model_summary(model)->steps, cases[i].steps, 0.0);
        ASSERT_NEAR(mbopt_model_summary(model)->epochs * 37.0, cases[i].accesses, 1e-9);
        CU_ASSERT(!mbopt_model_summary(model)->converged);
        mbopt_model_free(model);
    }
    const mbopt_options endless = options_from("steps=1e15 batch-size=1e6 sampling=replace");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&data, &endless, &model), MBOPT_ERR_USAGE, "past the limit");
    table_free(&data);
}

/* Far from its target the Huber slope is -1, so the intercept is the sum of the rates. */
static void test_schedules_by_hand(void)
{
    const struct {
        const char *flags;
        double sum;
    } cases[] = {
        {"steps=4", 4.0},
        {"steps=3 schedule=inv-sqrt", 1.0 + M_SQRT1_2 + 0.57735027},
        {"steps=4 schedule=linear", 1.0 + 0.75 + 0.5 + 0.25},
        {"steps=3 schedule=cosine", 1.0 + 0.75 + 0.25},
        {"steps=8 schedule=plateau", 7.0 + 0.5},
        {"steps=3 schedule=inv decay-steps=2", 1.0 + 2.0 / 3.0 + 0.5},
        {"steps=5 schedule=step decay-steps=2 decay-factor=0.5", 1.0 + 1.0 + 0.5 + 0.5 + 0.25},
        {"steps=6 schedule=step", 2.0 + 0.2 + 0.02},
        {"steps=7 schedule=restarts decay-steps=2", 1.0 + 0.5 + 1.0 + 0.5 + 1.0 + 0.75 + 0.5},
        {"steps=5 warmup=4", 0.25 + 0.5 + 0.75 + 1.0 + 1.0},
    };
    const table data = {1, 1, 0, (float[]){0.0f}, (float[]){1000.0f}, NULL};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char flags[128];
        snprintf(flags, sizeof flags, "loss=huber optimizer=sgd lr=1 %s", cases[i].flags);
        mbopt_model *model = fit(&data, flags);
        ASSERT_NEAR(mbopt_model_intercept(model)[0], cases[i].sum, 1e-6);
        mbopt_model_free(model);
    }
}

static void test_defaults_stand_for_what_the_manual_says(void)
{
    const char *pairs[][2] = {
        {"epochs=2 C=0.25", "epochs=2 l2=0.01"}, /* on 400 rows */
        {"epochs=2 lr=0.01",
         "epochs=2 lr=0.01 optimizer=adam batch-size=128 schedule=constant l2=1e-4"},
        {"epochs=2 lr=0.01 optimizer=rmsprop",
         "epochs=2 lr=0.01 optimizer=rmsprop beta2=0.9 eps-place=inside"},
        {"epochs=2 optimizer=sgd batch-size=999",
         "epochs=2 optimizer=sgd batch-size=full schedule=plateau"},
    };
    table data = table_make(400, 6, 2, 2);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        mbopt_model *short_form = fit(&data, pairs[i][0]), *long_form = fit(&data, pairs[i][1]);
        CU_ASSERT(same_weights(short_form, long_form));
        mbopt_model_free(short_form);
        mbopt_model_free(long_form);
    }
    table_free(&data);
}

/* One feature of variance 1 after scaling: the ridge optimum is (var y - cov^2 / (1 + l2)) / 2. */
static void test_a_run_that_says_it_converged_is_at_the_optimum(void)
{
    table data = table_make(3000, 1, 0, 3);
    double mean_x = 0.0, mean_y = 0.0, var_x = 0.0, var_y = 0.0, covariance = 0.0;
    for (int i = 0; i < 3000; i++) {
        data.y[i] += 5.0f * data.x[i];
        mean_x += data.x[i] / 3000.0;
        mean_y += data.y[i] / 3000.0;
    }
    for (int i = 0; i < 3000; i++) {
        var_x += pow(data.x[i] - mean_x, 2.0) / 3000.0;
        var_y += pow(data.y[i] - mean_y, 2.0) / 3000.0;
        covariance += (data.x[i] - mean_x) * (data.y[i] - mean_y) / 3000.0;
    }
    const double optimum = (var_y - covariance * covariance / var_x / 1.1) / 2.0;
    const char *flags[] = {"loss=squared scale=standard l2=0.1",
                           "loss=squared scale=standard l2=0.1 optimizer=sgd batch-size=full"};
    for (int i = 0; i < 2; i++) {
        mbopt_model *model = fit(&data, flags[i]);
        CU_ASSERT(mbopt_model_summary(model)->converged);
        CU_ASSERT(i == 0 || mbopt_model_summary(model)->epochs < 100);
        ASSERT_NEAR(mbopt_model_summary(model)->objective, optimum, 5e-4 * optimum);
        mbopt_model_free(model);
    }
    for (int i = 0; i < 3000; i++)
        data.y[i] *= 0x1p-40f;
    mbopt_model *tiny = fit(&data, flags[0]);
    ASSERT_NEAR(mbopt_model_summary(tiny)->objective * 0x1p80, optimum, 5e-4 * optimum);
    mbopt_model_free(tiny);
    table_free(&data);
}

static void test_a_derived_rate_descends_for_every_rule_and_batch(void)
{
    const int64_t batch_sizes[] = {1, 16, 100, MBOPT_FULL_BATCH}; /* 100 leaves one row over */
    for (int trial = 0; trial < 64; trial++) {
        table data = table_make(201, 12, trial < 32 ? 0 : 3, trial);
        mbopt_options options = options_from(trial < 32 ? "loss=squared scale=none" : "");
        options.optimizer = MBOPT_OPTIMIZER_SGD + trial % 8;
        options.batch_size = batch_sizes[trial / 8 % 4];
        double objective[2];
        for (int trained = 0; trained < 2; trained++) {
            mbopt_model *model;
            options.epochs = 30 * trained;
            ASSERT_OK(try_fit(&data, &options, &model));
            objective[trained] = mbopt_model_summary(model)->objective;
            mbopt_model_free(model);
        }
        CU_ASSERT(objective[1] < 0.7 * objective[0]);
        table_free(&data);
    }
}

static void test_a_crawling_bouncing_or_frozen_run_says_that_it_fell_short(void)
{
    const char *flags[] = {"optimizer=sgd lr=1e-12",
                           "optimizer=sgd lr=1e-5",
                           "optimizer=sgd lr=0.3 batch-size=1",
                           "optimizer=sgd lr=0.01 schedule=step decay-steps=3",
                           "optimizer=sgd lr=0.3 batch-size=1 sampling=cyclic",
                           "lr=1e-8 schedule=linear"};
    table data = table_make(300, 2, 0, 4);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        char text[96];
        record seen = {0};
        snprintf(text, sizeof text, "loss=squared %s", flags[i]);
        mbopt_model *model = watch(&data, text, false, &seen);
        CU_ASSERT(!mbopt_model_summary(model)->converged && strstr(seen.remarks, "short of --tol"));
        mbopt_model_free(model);
    }
    table_free(&data);
}

/* With y = 1 and only an intercept, a step multiplies the residual by 1 - lr. */
static void test_divergence_is_ten_times_the_start(void)
{
    const table data = {1, 1, 0, (float[]){0.0f}, (float[]){1.0f}, NULL};
    record seen = {0};
    mbopt_model *model = watch(&data, "loss=squared optimizer=sgd lr=4 steps=1", false, &seen);
    ASSERT_NEAR(mbopt_model_summary(model)->objective, 4.5, 0.0);
    CU_ASSERT(strstr(seen.remarks, "above its start") != NULL);
    mbopt_model_free(model);

    mbopt_options options = options_from("loss=squared optimizer=sgd lr=4.5 steps=1");
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DIVERGED, "rose from 0.5 to 6.125");
    CU_ASSERT(model == NULL);
    options.steps = INT64_C(1) << 45; /* days, unless it stops early */
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DIVERGED, "try --lr 0.45");
}

static void test_history_has_the_objective_of_each_epoch(void)
{
    table data = table_make(37, 6, 3, 5);
    record seen = {0};
    mbopt_model_free(watch(&data, "lr=0.1 batch-size=7 epochs=3", true, &seen));
    CU_ASSERT_FATAL(seen.objectives == 4);
    ASSERT_NEAR(seen.with_objective[0].objective, log(3.0), 1e-6);
    mbopt_model *shorter = fit(&data, "lr=0.1 batch-size=7 epochs=2");
    ASSERT_NEAR(seen.with_objective[2].epochs, 2.0, 0.0);
    ASSERT_NEAR(seen.with_objective[2].objective, mbopt_model_summary(shorter)->objective, 0.0);

    record open_ended = {0}; /* its checks fall in the middle of epochs */
    mbopt_model_free(watch(&data, "lr=1e-3 batch-size=7", true, &open_ended));
    for (int epoch = 0; epoch < 16; epoch++)
        ASSERT_NEAR(open_ended.with_objective[epoch].epochs, epoch, 0.0);

    record stopper = {.stop_at = 12};
    mbopt_model *stopped = watch(&data, "lr=0.1 batch-size=7 epochs=50", true, &stopper);
    CU_ASSERT(mbopt_model_summary(stopped)->stopped && same_weights(stopped, shorter));
    mbopt_model_free(stopped);
    mbopt_model_free(shorter);
    table_free(&data);
}

static void test_auto_says_what_it_chose(void)
{
    table data = table_make(37, 6, 2, 6);
    record seen = {0};
    mbopt_model_free(watch(&data, "device=auto", false, &seen));
    CU_ASSERT(strstr(seen.remarks, "chose the CPU") && strstr(seen.remarks, "chose adam"));
    const mbopt_options missing = options_from("device=cuda:99");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&data, &missing, &model), MBOPT_ERR_DEVICE, "");
    table_free(&data);
}

static void test_remarks_name_unused_options_and_lossy_intercepts(void)
{
    table data = table_make(37, 2, 2, 7);
    record plain = {0}, unused = {0}, offset = {0};
    mbopt_model_free(
        watch(&data, "optimizer=adamw lr=0.1 epochs=2 beta1=0.5 weight-decay=0.1", false, &plain));
    CU_ASSERT_STRING_EQUAL(plain.remarks, "");
    mbopt_model_free(
        watch(&data, "optimizer=sgd lr=0.1 epochs=2 beta1=0.5 weight-decay=0.1", false, &unused));
    CU_ASSERT(strstr(unused.remarks, "--beta1 has no effect") &&
              strstr(unused.remarks, "--weight-decay has"));
    for (int i = 0; i < 37; i++)
        data.x[2 * i] = 1.7e9f + 1024.0f * data.y[i];
    mbopt_model_free(watch(&data, "epochs=20", false, &offset));
    CU_ASSERT(strstr(offset.remarks, "far from zero") != NULL);
    table_free(&data);
}

int main(void)
{
    return run_suite("training",
                     (CU_TestInfo[]){
                         TEST(test_lengths_in_steps_and_epochs),
                         TEST(test_schedules_by_hand),
                         TEST(test_defaults_stand_for_what_the_manual_says),
                         TEST(test_a_run_that_says_it_converged_is_at_the_optimum),
                         TEST(test_a_derived_rate_descends_for_every_rule_and_batch),
                         TEST(test_a_crawling_bouncing_or_frozen_run_says_that_it_fell_short),
                         TEST(test_divergence_is_ten_times_the_start),
                         TEST(test_history_has_the_objective_of_each_epoch),
                         TEST(test_auto_says_what_it_chose),
                         TEST(test_remarks_name_unused_options_and_lossy_intercepts),
                         CU_TEST_INFO_NULL,
                     });
}
