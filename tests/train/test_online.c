/* Runs that do not start from nothing, on whichever back end the command line names. */
#include <math.h>

#include "support/harness.h"
#include "train/fit.h"

static mbopt_options backend;

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static table part_of(const table *data, int64_t first, int64_t count)
{
    return (table){count,           data->features,
                   data->classes,   data->x + first * data->features,
                   data->y + first, NULL};
}

static mbopt_status try_more(const mbopt_model *model, table data, const mbopt_options *options,
                             mbopt_model **next)
{
    mbopt_data *rows = wrap(&data);
    const mbopt_status status = mbopt_train_more(model, rows, options, next);
    mbopt_data_free(rows);
    return status;
}

/* Replaces *model. */
static void train_more(mbopt_model **model, table data, const mbopt_options *options)
{
    mbopt_model *next;
    ASSERT_OK(try_more(*model, data, options, &next));
    mbopt_model_free(*model);
    *model = next;
}

static void expect_weights(const mbopt_model *model, const mbopt_model *expected)
{
    for (int64_t j = 0; j < mbopt_model_outputs(model) * mbopt_model_features(model); j++)
        ASSERT_NEAR(mbopt_model_weights(model)[j], mbopt_model_weights(expected)[j], 2e-6);
    for (int k = 0; k < mbopt_model_outputs(model); k++)
        ASSERT_NEAR(mbopt_model_intercept(model)[k], mbopt_model_intercept(expected)[k], 2e-5);
}

/* A first call of no steps fixes the scaling on all the rows. The pieces then make one epoch. */
static void test_pieces_in_turn_are_one_run_under_every_rule(void)
{
    table data = table_make(60, 7, 3, 1);
    for (int rule = MBOPT_OPTIMIZER_SGD; rule <= MBOPT_OPTIMIZER_ADAMW; rule++) {
        mbopt_options options = method("lr=0.02 eps=0.01 batch-size=5 sampling=cyclic warmup=6");
        options.optimizer = rule;
        options.schedule = (mbopt_schedule[]){MBOPT_SCHEDULE_INV_SQRT, MBOPT_SCHEDULE_INV,
                                              MBOPT_SCHEDULE_STEP}[rule % 3];
        options.decay_steps = 5;
        mbopt_model *whole, *pieces;
        options.epochs = 1.0;
        ASSERT_OK(try_fit(&data, &options, &whole));
        options.epochs = 0.0;
        ASSERT_OK(try_fit(&data, &options, &pieces));
        options.epochs = MBOPT_AUTO;
        train_more(&pieces, part_of(&data, 0, 20), &options);
        train_more(&pieces, part_of(&data, 20, 10), &options);

        ASSERT_OK(mbopt_model_save(pieces, "half.model"));
        mbopt_model_free(pieces);
        ASSERT_OK(mbopt_model_load("half.model", &pieces));
        train_more(&pieces, part_of(&data, 30, 30), &options);
        expect_weights(pieces, whole);
        mbopt_model_free(whole);
        mbopt_model_free(pieces);
    }
    table_free(&data);
}

static void test_a_stream_with_no_options_learns(void)
{
    table data = table_make(1200, 10, 2, 2);
    const table first = part_of(&data, 0, 6);
    const mbopt_options options = method("steps=1");
    mbopt_model *model;
    ASSERT_OK(try_fit(&first, &options, &model));
    for (int64_t row = 0; row < data.rows; row += 200)
        train_more(&model, part_of(&data, row, 200), NULL);
    mbopt_data *rows = wrap(&data);
    mbopt_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(mbopt_evaluate(model, rows, &metrics));
    CU_ASSERT(metrics.accuracy > 0.9);
    mbopt_data_free(rows);
    mbopt_model_free(model);
    table_free(&data);
}

static double loss_on(const table *data, const mbopt_model *model)
{
    mbopt_data *rows = wrap(data);
    mbopt_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(mbopt_evaluate(model, rows, &metrics));
    mbopt_data_free(rows);
    return metrics.loss;
}

static void test_more_rows_of_the_same_do_no_harm_at_any_size_of_piece(void)
{
    const char *flags[] = {"loss=squared", "loss=huber optimizer=rmsprop", "optimizer=sgd", ""};
    for (int number = 0; number < 4; number++) {
        table data = table_make(1500, 4, number < 2 ? 0 : 2, number);
        for (int64_t i = 0; number < 2 && i < data.rows; i++)
            data.y[i] += 100.0f;
        const table first = part_of(&data, 0, 1000);
        const mbopt_options options = options_from(flags[number]);
        for (int64_t size = 1; size <= 100; size *= 10) {
            mbopt_model *model;
            ASSERT_OK(try_fit(&first, &options, &model));
            const double before = loss_on(&data, model);
            for (int piece = 0; piece < 5; piece++) {
                train_more(&model, part_of(&data, 1000 + piece * size, size), NULL);
                CU_ASSERT(loss_on(&data, model) < 1.05 * before);
            }
            mbopt_model_free(model);
        }
        table_free(&data);
    }
}

/* By hand: z = 2 x + 1 = (21, 41) misses y by (1, -1), so the loss is 1/2. Range scaling makes x
 * (0, 1), with a weight of 20 and an intercept of 21. Their gradients are -1/2 and 0. */
static void test_initial_weights_are_in_the_units_of_the_data(void)
{
    const table data = {2, 1, 0, (float[]){10, 20}, (float[]){20, 42}, NULL};
    mbopt_options options = method("loss=squared optimizer=sgd lr=1 l2=0 steps=0");
    options.initial_weights = (float[]){2};
    options.initial_intercept = (float[]){1};
    for (options.steps = 0; options.steps < 2; options.steps++) {
        mbopt_model *model;
        ASSERT_OK(try_fit(&data, &options, &model));
        ASSERT_NEAR(mbopt_model_weights(model)[0], options.steps ? 2.05 : 2.0, 1e-6);
        ASSERT_NEAR(mbopt_model_intercept(model)[0], options.steps ? 0.5 : 1.0, 1e-5);
        ASSERT_NEAR(mbopt_model_summary(model)->objective, options.steps ? 0.3125 : 0.5, 1e-5);
        mbopt_model_free(model);
    }
}

/* It starts 1e4 times above the objective at zero, and does not end there by its own fault. */
static void test_a_poor_start_is_not_divergence(void)
{
    const table data = {2, 1, 0, (float[]){-1, 1}, (float[]){-1, 1}, NULL};
    mbopt_options options = method("loss=squared optimizer=sgd lr=0.01 steps=1");
    options.initial_weights = (float[]){101};
    mbopt_model *model;
    ASSERT_OK(try_fit(&data, &options, &model));
    ASSERT_NEAR(mbopt_model_weights(model)[0], 100.0, 1e-3);
    mbopt_model_free(model);
}

static void test_a_class_list_covers_classes_that_come_later(void)
{
    const table first = {2, 1, 3, (float[]){0, 1}, (float[]){5, 5}, NULL};
    const table later = {2, 1, 3, (float[]){0, 1}, (float[]){-1, 30}, NULL};
    mbopt_options options = method("optimizer=sgd lr=1 steps=50");
    options.classes = (float[]){30, -1, 5};
    options.class_count = 3;
    mbopt_model *model, *next;
    ASSERT_OK(try_fit(&first, &options, &model));
    CU_ASSERT_STRING_EQUAL(mbopt_model_class_name(model, 0), "-1");
    CU_ASSERT_STRING_EQUAL(mbopt_model_class_name(model, 2), "30");
    train_more(&model, later, &options);
    mbopt_data *rows = wrap(&later);
    int classes[2];
    ASSERT_OK(mbopt_predict_classes(model, rows, 0, 2, classes));
    CU_ASSERT(classes[0] == 0 && classes[1] == 2);
    ASSERT_FAILS(try_more(model, (table){1, 1, 3, first.x, (float[]){7}, NULL}, NULL, &next),
                 MBOPT_ERR_DATA, "the label '7'");
    mbopt_data_free(rows);
    mbopt_model_free(model);
}

static void test_what_does_not_fit_is_refused(void)
{
    table data = table_make(20, 3, 2, 3);
    mbopt_options options = method("steps=1");
    mbopt_model *model, *next;
    ASSERT_OK(try_fit(&data, &options, &model));
    ASSERT_FAILS(try_more(model, (table){10, 2, 2, data.x, data.y, NULL}, NULL, &next),
                 MBOPT_ERR_DATA, "has 2 features");
    options = method("loss=hinge");
    ASSERT_FAILS(try_more(model, data, &options, &next), MBOPT_ERR_USAGE, "the loss logistic");
    options = method("no-intercept");
    ASSERT_FAILS(try_more(model, data, &options, &next), MBOPT_ERR_USAGE, "has an intercept");
    options.initial_intercept = (float[]){1};
    ASSERT_FAILS(try_fit(&data, &options, &next), MBOPT_ERR_USAGE, "no_intercept is set");
    options = method("");
    options.initial_weights = (float[]){0, NAN, 0};
    ASSERT_FAILS(try_fit(&data, &options, &next), MBOPT_ERR_USAGE, "not finite");
    ASSERT_FAILS(mbopt_sweep_check(&options, NULL), MBOPT_ERR_USAGE, "starts from zero");
    options = method("");
    options.classes = (float[]){0, 1, 0};
    ASSERT_FAILS(try_fit(&data, &options, &next), MBOPT_ERR_USAGE, "needs from 2");
    options.class_count = 3;
    ASSERT_FAILS(try_fit(&data, &options, &next), MBOPT_ERR_USAGE, "has 0 twice");
    data.x[4] = INFINITY;
    ASSERT_FAILS(try_more(model, data, NULL, &next), MBOPT_ERR_DATA, "x[1][1] is inf");
    CU_ASSERT_PTR_NULL(next);
    mbopt_model_free(model);
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("online", (CU_TestInfo[]){
                                   TEST(test_pieces_in_turn_are_one_run_under_every_rule),
                                   TEST(test_a_stream_with_no_options_learns),
                                   TEST(test_more_rows_of_the_same_do_no_harm_at_any_size_of_piece),
                                   TEST(test_initial_weights_are_in_the_units_of_the_data),
                                   TEST(test_a_poor_start_is_not_divergence),
                                   TEST(test_a_class_list_covers_classes_that_come_later),
                                   TEST(test_what_does_not_fit_is_refused),
                                   CU_TEST_INFO_NULL,
                               });
}
