/* Validation figures, and early stopping. */
#include <math.h>

#include "support/harness.h"
#include "train/fit.h"

enum { MOST_POINTS = 200 };

typedef struct {
    mbopt_progress points[MOST_POINTS];
    int count;
} history;

static bool note_point(const mbopt_progress *progress, void *context)
{
    history *own = context;
    if (!isnan(progress->validation.loss) && own->count < MOST_POINTS)
        own->points[own->count++] = *progress;
    return true;
}

/* Few rows for their features, with some wrong labels, so that training overfits. The rest are for
 * validation. */
typedef struct {
    table whole, training;
    mbopt_data *validation;
} problem;

static problem problem_make(int classes, uint64_t seed)
{
    enum { ROWS = 200, TRAINING = 40, FEATURES = 30 };
    problem made = {.whole = table_make(ROWS, FEATURES, classes, seed)};
    for (int i = 0; classes && i < TRAINING; i += 6)
        made.whole.y[i] = (float)(((int)made.whole.y[i] + 1) % classes);
    made.training = made.whole;
    made.training.rows = TRAINING;
    ASSERT_OK(mbopt_data_from_dense(made.whole.x + TRAINING * FEATURES, ROWS - TRAINING, FEATURES,
                                    FEATURES, made.whole.y + TRAINING, &made.validation));
    return made;
}

static void problem_free(problem *own)
{
    mbopt_data_free(own->validation);
    table_free(&own->whole);
}

static mbopt_model *fit_watched(const problem *own, mbopt_options options, history *seen)
{
    seen->count = 0;
    options.validation = own->validation;
    options.on_progress = note_point;
    options.context = seen;
    mbopt_model *model;
    ASSERT_OK(try_fit(&own->training, &options, &model));
    return model;
}

/* A run with no validation that ends after `steps`, and how it does on the validation rows. */
static mbopt_model *check_point(const problem *own, const char *flags, int64_t steps,
                                mbopt_validation figures)
{
    mbopt_options options = options_from(flags);
    options.steps = steps;
    mbopt_model *model;
    mbopt_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(try_fit(&own->training, &options, &model));
    ASSERT_OK(mbopt_evaluate(model, own->validation, &metrics));
    CU_ASSERT(isnan(mbopt_model_summary(model)->validation.loss));
    ASSERT_NEAR(figures.loss, metrics.loss, 0.0);
    CU_ASSERT(own->whole.classes ? figures.accuracy == metrics.accuracy && isnan(figures.rmse)
                                 : figures.rmse == metrics.rmse && isnan(figures.accuracy));
    return model;
}

static void test_each_epoch_has_the_figures_of_its_model(void)
{
    const char *flags[] = {"loss=huber delta=0.3 scale=standard lr=0.01 batch-size=16 epochs=3.5",
                           "loss=hinge no-intercept lr=0.01 batch-size=16 epochs=3.5",
                           "lr=0.01 batch-size=16 epochs=3.5"};
    for (int i = 0; i < 3; i++) {
        problem own = problem_make(i ? i + 1 : 0, i);
        mbopt_options options = options_from(flags[i]);
        options.history = true;
        history seen;
        mbopt_model_free(fit_watched(&own, options, &seen));
        CU_ASSERT_EQUAL_FATAL(seen.count, 5);
        for (const mbopt_progress *point = seen.points; point < seen.points + 5; point++)
            mbopt_model_free(check_point(&own, flags[i], point->steps, point->validation));

        mbopt_model *model = fit_watched(&own, options_from(flags[i]), &seen);
        mbopt_model *plain =
            check_point(&own, flags[i], 11, mbopt_model_summary(model)->validation);
        CU_ASSERT(same_weights(model, plain));
        mbopt_model_free(model);
        mbopt_model_free(plain);
        problem_free(&own);
    }
}

static void test_early_stopping_keeps_the_best_weights(void)
{
    static const char flags[] = "optimizer=adam lr=0.03 batch-size=10 l2=0";
    for (int patience = 1; patience <= 6; patience++) {
        problem own = problem_make(2 + patience % 2, patience);
        mbopt_options options = options_from(flags);
        options.early_stopping = patience == 5;
        options.patience = patience == 5 ? MBOPT_AUTO : patience;
        history seen;
        mbopt_model *model = fit_watched(&own, options, &seen);
        const mbopt_summary *summary = mbopt_model_summary(model);
        int best = 0;
        for (int i = 1; i < seen.count; i++) {
            CU_ASSERT(i - best <= patience);
            best = seen.points[i].validation.loss < seen.points[best].validation.loss ? i : best;
        }
        CU_ASSERT(summary->stopped_early && !summary->converged && !summary->stopped);
        CU_ASSERT(summary->kept_epochs == best && summary->epochs == best + patience);
        mbopt_model *plain = check_point(&own, flags, summary->kept_steps, summary->validation);
        CU_ASSERT(same_weights(model, plain));
        ASSERT_NEAR(summary->objective, mbopt_model_summary(plain)->objective, 1e-7);
        mbopt_model_free(model);
        mbopt_model_free(plain);
        problem_free(&own);
    }
}

static void test_weights_from_before_convergence_have_not_converged(void)
{
    problem own = problem_make(2, 1);
    mbopt_options options = options_from("optimizer=nesterov lr=0.1 l2=0.01 steps=20000 tol=0.01");
    history seen;
    mbopt_model *last = fit_watched(&own, options, &seen);
    options.patience = 100000;
    mbopt_model *best = fit_watched(&own, options, &seen);
    const mbopt_summary *plain = mbopt_model_summary(last), *summary = mbopt_model_summary(best);
    CU_ASSERT(plain->converged && plain->kept_steps == plain->steps);
    CU_ASSERT(!summary->converged && !summary->stopped_early && summary->steps == plain->steps);
    CU_ASSERT(summary->validation.loss < plain->validation.loss);
    mbopt_model_free(last);
    mbopt_model_free(best);
    problem_free(&own);
}

static void test_rows_that_do_not_suit_are_refused(void)
{
    table data = table_make(20, 3, 2, 1);
    table others[] = {table_make(9, 4, 2, 2), table_make(9, 3, 3, 3), table_make(9, 3, 2, 4)};
    const char *causes[] = {"validation data has 4 features", "not seen in training", "x[1][2]"};
    others[2].x[5] = NAN;
    mbopt_options options = options_from("early-stopping");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_USAGE, "set `validation`");
    for (int i = 0; i < 3; i++) {
        mbopt_data *rows = wrap(&others[i]);
        options.validation = rows;
        ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DATA, causes[i]);
        mbopt_data_free(rows);
        table_free(&others[i]);
    }
    table_free(&data);
}

/* Among these rates, scores overflow before weights do, and after. */
static void test_divergence_is_not_blamed_on_the_validation_rows(void)
{
    problem own = problem_make(0, 5);
    mbopt_options options = options_from("loss=squared optimizer=sgd patience=1000 steps=500");
    options.validation = own.validation;
    for (int rate = 1; rate <= 20; rate++) {
        mbopt_model *model;
        options.lr = rate;
        ASSERT_FAILS(try_fit(&own.training, &options, &model), MBOPT_ERR_DIVERGED, "try --lr");
    }
    problem_free(&own);
}

int main(void)
{
    return run_suite("validation",
                     (CU_TestInfo[]){
                         TEST(test_each_epoch_has_the_figures_of_its_model),
                         TEST(test_early_stopping_keeps_the_best_weights),
                         TEST(test_weights_from_before_convergence_have_not_converged),
                         TEST(test_rows_that_do_not_suit_are_refused),
                         TEST(test_divergence_is_not_blamed_on_the_validation_rows),
                         CU_TEST_INFO_NULL,
                     });
}
