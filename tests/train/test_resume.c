/* A run that is broken anywhere, saved, loaded and resumed writes the file of an unbroken one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/model.h"
#include "support/bytes.h"
#include "support/harness.h"
#include "train/sparse_table.h"

enum { ROWS = 45, FEATURES = 40, MOST_FILE_BYTES = 1 << 18 };

static mbopt_options backend;

/* Waiting for the disk, over thousands of small files, would take ten times as long as the rest. */
int fsync(int fd)
{
    (void)fd;
    return 0;
}

typedef struct {
    char text[32];
} file_name;

static file_name checkpoint_name(int index)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "checkpoint-%d", index);
    return name;
}

typedef struct {
    int checkpoints;
    int64_t stop_at;
} witness;

static void on_checkpoint(const mbopt_model *model, void *context)
{
    witness *seen = context;
    CU_ASSERT(mbopt_model_save(model, checkpoint_name(seen->checkpoints++).text) == MBOPT_OK);
}

static bool on_progress(const mbopt_progress *progress, void *context)
{
    witness *seen = context;
    return progress->steps < seen->stop_at;
}

static mbopt_options options_with(const char *flags, const mbopt_data *validation)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, flags));
    options.validation = validation;
    return options;
}

static void train_into(const char *path, const mbopt_data *rows, const mbopt_options *options)
{
    mbopt_model *model;
    ASSERT_OK(mbopt_train(rows, options, &model));
    ASSERT_OK(mbopt_model_save(model, path));
    mbopt_model_free(model);
}

/* Leaves the result in "resumed". */
static mbopt_status resume(const char *path, const mbopt_data *rows, const mbopt_options *options)
{
    mbopt_model *checkpoint, *model;
    ASSERT_OK(mbopt_model_load(path, &checkpoint));
    const mbopt_status status = mbopt_resume(checkpoint, rows, options, &model);
    CU_ASSERT((status == MBOPT_OK) == (model != NULL));
    CU_ASSERT(!model || mbopt_model_save(model, "resumed") == MBOPT_OK);
    mbopt_model_free(checkpoint);
    mbopt_model_free(model);
    return status;
}

static void assert_unbroken(const char *path, const char *flags, const char *from)
{
    static char expected[MOST_FILE_BYTES], found[MOST_FILE_BYTES];
    const size_t size = load_bytes("unbroken", expected, sizeof expected);
    const bool same =
        load_bytes(path, found, sizeof found) == size && memcmp(found, expected, size) == 0;
    if (!same)
        printf("\n%s: differs, from %s\n", flags, from);
    CU_ASSERT(same);
}

/* From a checkpoint every so many steps, from a stop, and from the end. */
static void check_every_break(const mbopt_data *rows, const mbopt_data *validation,
                              const char *flags, int every)
{
    const mbopt_options plain = options_with(flags, validation);
    train_into("unbroken", rows, &plain);

    witness seen = {0};
    mbopt_options watched = plain;
    watched.context = &seen;
    watched.on_checkpoint = on_checkpoint;
    watched.checkpoint_every = every;
    watched.checkpoint_unit = MBOPT_UNIT_STEPS;
    train_into("checked", rows, &watched);
    assert_unbroken("checked", flags, "taking checkpoints");
    if (seen.checkpoints == 0)
        printf("\n%s: no checkpoint\n", flags);
    CU_ASSERT(seen.checkpoints > 0);
    for (int i = 0; i < seen.checkpoints; i++) {
        ASSERT_OK(resume(checkpoint_name(i).text, rows, &plain));
        assert_unbroken("resumed", flags, checkpoint_name(i).text);
    }

    watched.on_progress = on_progress;
    seen = (witness){.stop_at = 0};
    train_into("resumed", rows, &watched);
    for (seen.stop_at = every; seen.stop_at <= INT64_C(2) * every; seen.stop_at += every)
        ASSERT_OK(resume("resumed", rows, &watched));
    ASSERT_OK(resume("resumed", rows, &plain));
    assert_unbroken("resumed", flags, "three stops");
    ASSERT_OK(resume("unbroken", rows, &plain));
    assert_unbroken("resumed", flags, "its end");
}

static const char *pick(uint64_t *state, const char *const *words)
{
    int count = 0;
    while (words[count])
        count++;
    return words[(int)(random_unit(state) * count)];
}

#define PICK(state, ...) pick(state, (const char *const[]){__VA_ARGS__, NULL})

/* With one or two rows a batch, sparse steps leave most features pending. */
static void test_every_rule_schedule_and_sampling(void)
{
    static const char *const rules[] = {"sgd",      "momentum", "momentum-ema",
                                        "nesterov", "adagrad",  "rmsprop",
                                        "adam",     "adamw",    "svrg"};
    static const char *const schedules[] = {"constant", "inv-sqrt", "linear",   "cosine",
                                            "inv",      "step",     "restarts", "plateau"};
    static const char *const samplings[] = {"shuffle", "cyclic", "replace", "subset",
                                            "blocks block-rows=4 window-blocks=3"};
    uint64_t state = 1;
    for (int trial = 0; trial < 108; trial++) {
        const int classes = (int[]){2, 0, 3, 2, 5}[trial % 5];
        sparse_table data = sparse_table_make(ROWS, FEATURES, classes, trial);
        if (random_unit(&state) < 0.3) {
            table_weigh(&data.dense, trial);
            ASSERT_OK(mbopt_data_set_weights(data.rows, data.dense.weights, ROWS));
        }
        char flags[400];
        int length = snprintf(flags, sizeof flags,
                              "optimizer=%s schedule=%s sampling=%s loss=%s steps=70 lr=0.002",
                              rules[trial % 9], schedules[trial % 8], samplings[trial / 2 % 5],
                              classes ? "logistic" : "huber");
        const char *extras[5];
        extras[0] = PICK(&state, "batch-size=2", "batch-size=2 drop-last", "batch-size=1",
                         "batch-size=16 warmup=30");
        extras[1] = PICK(&state, "l2=0.01", "l2=0.01", "l2=0", "l1=0.01");
        extras[2] = PICK(&state, "scale=range", "scale=standard", "no-intercept");
        extras[3] = PICK(&state, "", "", "lazy");
        extras[4] = PICK(&state, "", "", "average", "tol=1e-3");
        for (int i = 0; i < 5; i++)
            length += snprintf(flags + length, sizeof flags - length, " %s", extras[i]);
        mbopt_data *dense = wrap(&data.dense);
        check_every_break(trial / 9 % 3 ? data.rows : dense, NULL, flags, 25);
        mbopt_data_free(dense);
        sparse_table_free(&data);
    }
}

static void test_auto_and_the_line_search_from_every_step(void)
{
    static const struct {
        const char *flags;
        int classes, every;
    } cases[] = {{"", 2, 1},
                 {"l1=0.003", 3, 3},
                 {"loss=hinge l2=0.01", 3, 1},
                 {"loss=hinge l2=1e-5", 2, 12},
                 {"loss=squared-hinge l2=1e-6 epochs=60", 2, 6},
                 {"loss=squared epochs=20.5", 0, 1},
                 {"epochs=3", 3, 1},
                 {"line-search steps=6", 2, 1},
                 {"line-search lr=30 epochs=25", 3, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sparse_table data = sparse_table_make(90, 12, cases[i].classes, i);
        for (int row = 0; cases[i].classes == 0 && row < 90; row++)
            data.dense.y[row] += 1e5f; /* so far that the targets are moved */
        mbopt_data *dense = wrap(&data.dense);
        check_every_break(dense, NULL, cases[i].flags, cases[i].every);
        check_every_break(data.rows, NULL, cases[i].flags, 2 * cases[i].every);
        mbopt_data_free(dense);
        sparse_table_free(&data);
    }
}

static void test_early_stopping_remembers_its_best(void)
{
    table data = table_make(ROWS, FEATURES, 2, 3), other = table_make(20, FEATURES, 2, 4);
    mbopt_data *rows = wrap(&data), *validation = wrap(&other);
    check_every_break(rows, validation, "lr=0.1 batch-size=8 epochs=50 patience=3", 4);
    check_every_break(rows, validation, "lr=0.1 batch-size=8 steps=20 average-from=1 patience=9",
                      7);
    check_every_break(rows, validation, "patience=3", 1);
    const mbopt_options swapped = options_with("patience=3", rows);
    ASSERT_FAILS(resume("unbroken", rows, &swapped), MBOPT_ERR_DATA, "the validation rows are not");
    mbopt_data_free(rows);
    mbopt_data_free(validation);
    table_free(&data);
    table_free(&other);
}

static void test_a_finished_run_can_be_made_longer(void)
{
    static const char *const cases[][4] = {
        {"optimizer=momentum lr=0.01 batch-size=2", "steps=37", "epochs=3", NULL},
        {"optimizer=svrg batch-size=2", "steps=50", "steps=100", NULL},
        {"lr=0.1 batch-size=8 patience=4", "steps=9", "steps=200", NULL},
        {"lr=0.1 batch-size=8 average-from=1", "steps=9", "steps=20", NULL},
        {"lr=0.1 schedule=step decay-steps=3", "steps=0", "steps=9", NULL},
        {"line-search lr=50", "epochs=8", "epochs=30", NULL},
        {"lr=0.1", "steps=9", "steps=8", "already at step 9"},
        {"lr=0.1 schedule=cosine", "steps=9", "steps=12", "cosine schedule"},
        {"optimizer=adagrad", "steps=9", "steps=12", "plateau schedule"},
        {"lr=0.1 schedule=step", "steps=9", "steps=12", "--decay-steps 3"},
        {"lr=0.1 average", "steps=9", "steps=12", "which iterates are averaged"},
        {"", "epochs=2", "epochs=20", "auto chose its method"}};
    sparse_table data = sparse_table_make(ROWS, FEATURES, 2, 1);
    sparse_table other = sparse_table_make(20, FEATURES, 2, 2);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_options shorter = options_with(cases[i][0], other.rows), longer = shorter;
        ASSERT_OK(set_flags(&shorter, cases[i][1]));
        ASSERT_OK(set_flags(&longer, cases[i][2]));
        train_into("short", data.rows, &shorter);
        if (cases[i][3]) {
            ASSERT_FAILS(resume("short", data.rows, &longer), MBOPT_ERR_USAGE, cases[i][3]);
            continue;
        }
        train_into("unbroken", data.rows, &longer);
        ASSERT_OK(resume("short", data.rows, &longer));
        assert_unbroken("resumed", cases[i][0], cases[i][1]);
    }
    sparse_table_free(&data);
    sparse_table_free(&other);
}

static void test_a_warm_run_resumes_as_one(void)
{
    table data = table_make(ROWS, 5, 3, 8);
    mbopt_data *rows = wrap(&data);
    mbopt_options options =
        options_with("optimizer=adam schedule=inv-sqrt batch-size=4 steps=9 l2=0.01", NULL);
    mbopt_model *first, *more;
    witness seen = {0};
    ASSERT_OK(mbopt_train(rows, &options, &first));
    options.on_checkpoint = on_checkpoint;
    options.context = &seen;
    options.checkpoint_unit = MBOPT_UNIT_EPOCHS;
    options.steps = 30;
    ASSERT_OK(mbopt_train_more(first, rows, &options, &more));
    ASSERT_OK(mbopt_model_save(more, "unbroken"));
    CU_ASSERT(seen.checkpoints == 2); /* an epoch has 12 steps */
    options.on_checkpoint = NULL;
    ASSERT_OK(resume("checkpoint-1", rows, &options));
    assert_unbroken("resumed", "a warm run", "epoch 2");
    mbopt_model_free(first);
    mbopt_model_free(more);
    mbopt_data_free(rows);
    table_free(&data);
}

/* The float64 reference never stops. */
static void test_it_moves_between_devices_and_storages(void)
{
    static const char *const rules[] = {"sgd", "nesterov", "adagrad", "adam", "svrg"};
    for (int trial = 0; trial < 20; trial++) {
        sparse_table data = sparse_table_make(ROWS, FEATURES, 3, trial);
        mbopt_data *stores[] = {wrap(&data.dense), data.rows};
        mbopt_options options = options_with("lr=0.01 l2=0.01 batch-size=2 steps=27 beta1=0.9 "
                                             "beta2=0.99 eps=1e-6 eps-place=outside "
                                             "schedule=inv-sqrt",
                                             NULL);
        ASSERT_OK(mbopt_options_set(&options, "optimizer", rules[trial % 5]));
        options.scale = trial % 3 ? MBOPT_SCALE_RANGE : MBOPT_SCALE_STANDARD;
        mbopt_model *first, *model;
        options.device = trial % 2 ? backend.device : MBOPT_DEVICE_CPU;
        ASSERT_OK(mbopt_train(stores[trial / 2 % 2], &options, &first));
        options.device = trial % 2 ? MBOPT_DEVICE_CPU : backend.device;
        options.steps = 60;
        ASSERT_OK(mbopt_resume(first, stores[trial / 4 % 2], &options, &model));
        reference expected = reference_train(&data.dense, &options);
        CU_ASSERT(matches_reference(model, &expected));
        reference_free(&expected);
        mbopt_model_free(first);
        mbopt_model_free(model);
        mbopt_data_free(stores[0]);
        sparse_table_free(&data);
    }
}

static void test_auto_reaches_the_optimum_after_a_move(void)
{
    static const char *const losses[] = {"loss=logistic l2=0.01", "loss=hinge l2=0.01"};
    sparse_table data = sparse_table_make(90, 12, 2, 1);
    mbopt_data *dense = wrap(&data.dense);
    for (int i = 0; i < 2; i++) {
        mbopt_options options = options_with(losses[i], NULL);
        mbopt_model *unbroken, *stopped, *moved;
        ASSERT_OK(mbopt_train(dense, &options, &unbroken));
        const mbopt_summary *expected = mbopt_model_summary(unbroken);
        options.on_progress = on_progress;
        options.context = &(witness){.stop_at = expected->steps - 2};
        ASSERT_OK(mbopt_train(dense, &options, &stopped));
        mbopt_run_info info = {.size = sizeof info};
        ASSERT_OK(mbopt_model_describe_run(stopped, &info));
        CU_ASSERT(!info.finished && info.steps > expected->mini_batch_steps);
        options.on_progress = NULL;
        options.device = MBOPT_DEVICE_CPU;
        ASSERT_OK(mbopt_resume(stopped, data.rows, &options, &moved));
        CU_ASSERT(mbopt_model_summary(moved)->converged);
        ASSERT_NEAR(mbopt_model_summary(moved)->objective / expected->objective, 1.0, 5e-4);
        mbopt_model_free(unbroken);
        mbopt_model_free(stopped);
        mbopt_model_free(moved);
    }
    mbopt_data_free(dense);
    sparse_table_free(&data);
}

/* A checksum does not vouch for numbers that say where to read and write. */
static void test_state_that_no_run_leaves_is_refused(void)
{
    static const char *const cases[][2] = {
        {"optimizer=momentum batch-size=1 steps=20", "resume.pending.marks"},
        {"optimizer=sgd batch-size=1 steps=10 average", "resume.average.stride"},
        {"optimizer=sgd batch-size=1 steps=20", "resume.run.steps"},
        {"tol=1e-9", "resume.solver.pair_count"},
        {"tol=1e-9", "resume.solver.next_pair"},
        {"tol=1e-9", "resume.walk.passes"}};
    sparse_table data = sparse_table_make(ROWS, FEATURES, 2, 2);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_options options = options_with(cases[i][0], NULL);
        options.on_progress = on_progress;
        options.context = &(witness){.stop_at = 6};
        mbopt_model *model, *next;
        ASSERT_OK(mbopt_train(data.rows, &options, &model));
        for (const mbopt_tensor *held = model->stash.tensors;
             held < model->stash.tensors + model->stash.count; held++)
            if (strcmp(held->name, cases[i][1]) == 0)
                memset(held->values, 0x7f, mbopt_tensor_type_bytes(held->type));
        ASSERT_FAILS(mbopt_resume(model, data.rows, &options, &next), MBOPT_ERR_DATA, "no valid");
        mbopt_model_free(model);
    }
    sparse_table_free(&data);
}

static void assert_other_data(const table *data, const char *difference)
{
    mbopt_data *rows = wrap(data);
    ASSERT_FAILS(resume("first", rows, NULL), MBOPT_ERR_DATA, difference);
    mbopt_data_free(rows);
}

static void test_other_data_and_options_are_refused_by_name(void)
{
    table data = table_make(500, 6, 2, 5);
    mbopt_data *rows = wrap(&data);
    const mbopt_options first = options_with("lr=0.1 steps=5", NULL);
    train_into("first", rows, &first);
    static const char *const clashes[][2] = {{"lr=0.2", "--lr 0.1, and cannot go on with --lr 0.2"},
                                             {"batch-size=5", "--batch-size 128, and"},
                                             {"optimizer=sgd", "--optimizer adam, and"},
                                             {"C=2", "-C auto, and"},
                                             {"drop-last", "without --drop-last"}};
    for (size_t i = 0; i < sizeof clashes / sizeof *clashes; i++) {
        mbopt_options options = first;
        ASSERT_OK(set_flags(&options, clashes[i][0]));
        ASSERT_FAILS(resume("first", rows, &options), MBOPT_ERR_USAGE, clashes[i][1]);
    }
    const mbopt_options spelt_out = options_with("lr=0.1 steps=5 optimizer=adam l2=1e-4", NULL);
    ASSERT_OK(resume("first", rows, &spelt_out));
    mbopt_data_free(rows);

    uint64_t state = 2;
    for (int trial = 0; trial < 20; trial++) {
        float *x = &data.x[(int)(random_unit(&state) * 500 * 6)];
        const float was = *x;
        *x = nextafterf(was, INFINITY);
        assert_other_data(&data, "its feature values differ");
        *x = was;
    }
    table other = data;
    other.rows--;
    assert_other_data(&other, "499 rows to train on, not 500");
    other = data;
    other.features--;
    assert_other_data(&other, "5 features");
    table_weigh(&data, 1);
    assert_other_data(&data, "its row weights differ");
    const float first_label = data.y[0];
    for (int i = 0; data.y[0] == first_label; i++)
        data.y[0] = data.y[i];
    assert_other_data(&data, "its labels differ");
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    CU_TestInfo tests[] = {TEST(test_every_rule_schedule_and_sampling),
                           TEST(test_auto_and_the_line_search_from_every_step),
                           TEST(test_early_stopping_remembers_its_best),
                           TEST(test_a_finished_run_can_be_made_longer),
                           TEST(test_a_warm_run_resumes_as_one),
                           TEST(test_it_moves_between_devices_and_storages),
                           TEST(test_auto_reaches_the_optimum_after_a_move),
                           TEST(test_state_that_no_run_leaves_is_refused),
                           TEST(test_other_data_and_options_are_refused_by_name),
                           CU_TEST_INFO_NULL};
    return run_suite("resume", tests);
}
