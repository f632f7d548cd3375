#include "library/tours.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "data/data.h"
#include "train/fit.h"

#define INPUT(name) TEST_FIXTURES "/inputs/" name
#define THREE_CLASSES TEST_FIXTURES "/conformance/three.svm"

static void fold(uint32_t *digest, const void *bytes, size_t size)
{
    *digest = crc32_z(*digest, bytes, size);
}

static void fold_model(uint32_t *digest, const mbopt_model *model)
{
    fold(digest, mbopt_model_weights(model),
         mbopt_model_outputs(model) * mbopt_model_features(model) * sizeof(float));
    for (int i = 0; i < mbopt_model_classes(model); i++)
        fold(digest, mbopt_model_class_name(model, i), strlen(mbopt_model_class_name(model, i)));
}

static const char *this_threads_file(void)
{
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "%d.safetensors", gettid());
    return name;
}

/* On the CPU, unless the flags say otherwise. */
static mbopt_status parse_flags(const char *flags, mbopt_options *options)
{
    *options = MBOPT_OPTIONS_INIT;
    options->device = MBOPT_DEVICE_CPU;
    return set_flags(options, flags);
}

static mbopt_status train(const char *path, const char *labels, const char *flags, uint32_t *digest)
{
    mbopt_options options;
    mbopt_data *data = NULL;
    mbopt_model *model = NULL;
    mbopt_status status = parse_flags(flags, &options);
    if (!status)
        status = mbopt_data_read(path, labels, NULL, &data);
    if (!status)
        status = mbopt_train(data, &options, &model);
    if (!status)
        fold_model(digest, model);
    mbopt_model_free(model);
    mbopt_data_free(data);
    return status;
}

static mbopt_status read_text(const char *path, uint32_t *digest)
{
    return train(path, NULL, "steps=2", digest);
}

static mbopt_status read_array(const char *path, uint32_t *digest)
{
    const char *labels =
        strstr(path, ".npy") ? INPUT("clean-y.npy") : INPUT("tiny-labels-idx1-ubyte");
    return train(path, labels, "steps=2", digest);
}

static mbopt_status fold_batch(const mbopt_data *batch, void *digest)
{
    fold(digest, batch->rows.values, mbopt_entry_count(&batch->rows) * sizeof(float));
    return MBOPT_OK;
}

/* Through a saved model, which carries a table's recipe. */
static mbopt_status stream(const char *path, uint32_t *digest)
{
    mbopt_options options;
    mbopt_read_options reading = MBOPT_READ_OPTIONS_INIT;
    mbopt_data *data = NULL;
    mbopt_model *model = NULL, *loaded = NULL;
    mbopt_status status = parse_flags("steps=2", &options);
    if (!status)
        status = mbopt_data_read(path, NULL, NULL, &data);
    if (!status)
        status = mbopt_train(data, &options, &model);
    if (!status)
        status = mbopt_model_save(model, this_threads_file());
    if (!status)
        status = mbopt_model_load(this_threads_file(), &loaded);
    reading.model = loaded;
    if (!status)
        status = mbopt_data_stream(path, &reading, fold_batch, digest);
    mbopt_model_free(loaded);
    mbopt_model_free(model);
    mbopt_data_free(data);
    return status;
}

static mbopt_status read_sparsely(const char *path, uint32_t *digest)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.storage = MBOPT_STORAGE_SPARSE;
    mbopt_data *data;
    const mbopt_status status = mbopt_data_read_with(path, &options, &data);
    if (!status)
        fold(digest, data->rows.values, mbopt_entry_count(&data->rows) * sizeof(float));
    mbopt_data_free(data);
    return status;
}

static mbopt_status read_a_share(const char *path, mbopt_read_options options, uint32_t *digest)
{
    options.share = 1;
    options.shares = 2;
    mbopt_data *data;
    const mbopt_status status = mbopt_data_read_with(path, &options, &data);
    if (!status) {
        fold(digest, &data->file_digest, sizeof data->file_digest);
        fold_batch(data, digest);
    }
    mbopt_data_free(data);
    return status;
}

static mbopt_status share_and_convert(const char *path, uint32_t *digest)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.element = MBOPT_ELEMENT_FLOAT32;
    if (strstr(path, ".npy")) {
        options.labels_path = INPUT("clean-y.npy");
        options.storage = MBOPT_STORAGE_SPARSE;
    }
    mbopt_status status = read_a_share(path, options, digest);
    if (!status)
        status = mbopt_data_convert(path, &options, this_threads_file(), NULL, NULL);
    return status ? status : read_a_share(this_threads_file(), MBOPT_READ_OPTIONS_INIT, digest);
}

/* A row too long to be sorted on the stack. */
static mbopt_status sort_a_row(const char *unused, uint32_t *digest)
{
    (void)unused;
    enum { COUNT = 2000 };
    int32_t columns[COUNT];
    float values[COUNT];
    for (int k = 0; k < COUNT; k++) {
        columns[k] = COUNT - 1 - k;
        values[k] = (float)k + 1;
    }
    mbopt_data *data;
    const mbopt_status status = mbopt_data_from_csr((int64_t[]){0, COUNT}, columns, values, 1,
                                                    COUNT, NULL, MBOPT_MEMORY_HOST, &data);
    if (!status)
        fold(digest, data->rows.values, sizeof values);
    mbopt_data_free(data);
    return status;
}

static mbopt_status train_with(const char *flags, uint32_t *digest)
{
    return train(THREE_CLASSES, NULL, flags, digest);
}

static mbopt_status train_on_a_part(const char *path, const mbopt_read_options *reading,
                                    const char *flags, uint32_t *digest)
{
    mbopt_options options;
    mbopt_data *data = NULL, *held_out = NULL;
    mbopt_model *model = NULL;
    mbopt_status status = parse_flags(flags, &options);
    options.class_weight = reading ? "1:3" : NULL;
    if (!status)
        status = mbopt_data_read_with(path, reading, &data);
    if (!status)
        status = mbopt_data_hold_out(data, &options, 0.3, 0, &held_out);
    options.validation = held_out;
    if (!status)
        status = mbopt_train(data, &options, &model);
    if (!status)
        fold_model(digest, model);
    mbopt_model_free(model);
    mbopt_data_free(held_out);
    mbopt_data_free(data);
    return status;
}

static mbopt_status train_sparsely(const char *flags, uint32_t *digest)
{
    mbopt_read_options reading = MBOPT_READ_OPTIONS_INIT;
    reading.storage = MBOPT_STORAGE_SPARSE;
    return train_on_a_part(THREE_CLASSES, &reading, flags, digest);
}

static mbopt_status validate(const char *flags, uint32_t *digest)
{
    return train_on_a_part(THREE_CLASSES, NULL, flags, digest);
}

/* The labels serve as the rows' weights too. */
static mbopt_status weigh(const char *flags, uint32_t *digest)
{
    mbopt_read_options reading = MBOPT_READ_OPTIONS_INIT;
    reading.labels_path = reading.weights_path = INPUT("tiny-labels-idx1-ubyte");
    return train_on_a_part(INPUT("tiny-images-idx3-ubyte"), &reading, flags, digest);
}

/* Under `auto`, it compares penalties by validation. */
static mbopt_status sweep(const char *flags, uint32_t *digest)
{
    static const double penalties[] = {0.1, 1.0};
    mbopt_options options;
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = 2;
    if (strstr(flags, "optimizer=auto")) {
        grid.penalties = penalties;
        grid.penalty_count = 2;
    }
    mbopt_data *data = NULL;
    mbopt_sweep_result *result = NULL;
    mbopt_status status = parse_flags(flags, &options);
    if (!status)
        status = mbopt_data_read(THREE_CLASSES, NULL, NULL, &data);
    options.validation = grid.penalties ? data : NULL;
    if (!status)
        status = mbopt_sweep(data, &options, &grid, &result);
    if (!status) {
        fold(digest, &result->runs, sizeof result->runs);
        fold(digest, &result->series[0]->lowest, sizeof(double));
    }
    mbopt_sweep_free(result);
    mbopt_data_free(data);
    return status;
}

static mbopt_status predict(const mbopt_model *model, const mbopt_data *data, uint32_t *digest)
{
    struct {
        float scores[3], probabilities[3];
        int class;
    } found = {0};
    mbopt_metrics metrics = {.size = sizeof metrics};
    mbopt_status status = mbopt_predict_scores(model, data, 0, 1, found.scores);
    if (!status)
        status = mbopt_predict_probabilities(model, data, 0, 1, found.probabilities);
    if (!status)
        status = mbopt_predict_classes(model, data, 0, 1, &found.class);
    if (!status)
        status = mbopt_evaluate(model, data, &metrics);
    mbopt_class_metrics *by_class = NULL;
    if (!status)
        status = mbopt_evaluate_classes(model, data, &by_class);
    if (!status)
        fold(digest, by_class->cells, by_class->cell_count * sizeof *by_class->cells);
    mbopt_class_metrics_free(by_class);
    fold(digest, &found, sizeof found);
    fold(digest, &metrics.loss, sizeof metrics.loss);
    return status;
}

static mbopt_status keep_and_use_a_model(const char *flags, uint32_t *digest)
{
    const float x[] = {0, 1, 2, 0, 1, 3, 1, 1, 3, 0, 0, 4}, y[] = {1, 2, 3, 1, 2, 3};
    mbopt_options options;
    mbopt_data *data = NULL;
    mbopt_model *trained = NULL, *loaded = NULL;
    mbopt_status status = parse_flags(flags, &options);
    if (!status)
        status = mbopt_data_from_dense(x, 6, 2, 2, y, &data);
    if (!status)
        status = mbopt_train(data, &options, &trained);
    if (!status)
        status = mbopt_model_save(trained, this_threads_file());
    if (!status)
        status = mbopt_model_load(this_threads_file(), &loaded);
    if (!status)
        status = predict(loaded, data, digest);
    if (!status)
        fold_model(digest, loaded);
    mbopt_model_free(loaded);
    mbopt_model_free(trained);
    mbopt_data_free(data);
    return status;
}

static mbopt_status learn_online(const char *flags, uint32_t *digest)
{
    const int64_t starts[] = {0, 1, 3, 4};
    const int32_t columns[] = {1, 0, 1, 0};
    const float values[] = {1, 2, -1, 3}, y[] = {1, 2, 1}, classes[] = {3, 1, 2};
    const float weights[3][2] = {{0.5f, 0}, {0, 1}, {-1, 0}};
    mbopt_options options;
    mbopt_data *data = NULL;
    mbopt_model *first = NULL, *next = NULL;
    mbopt_status status = parse_flags(flags, &options);
    options.initial_weights = &weights[0][0];
    options.classes = classes;
    options.class_count = 3;
    if (!status)
        status = mbopt_data_from_csr(starts, columns, values, 3, 2, y, MBOPT_MEMORY_HOST, &data);
    if (!status)
        status = mbopt_train(data, &options, &first);
    if (!status)
        status = mbopt_train_more(first, data, NULL, &next);
    if (!status)
        fold_model(digest, next);
    mbopt_model_free(next);
    mbopt_model_free(first);
    mbopt_data_free(data);
    return status;
}

static void note_checkpoint(const mbopt_model *checkpoint, void *digest)
{
    fold_model(digest, checkpoint);
}

static bool goes_on_to_step_3(const mbopt_progress *progress, void *unused)
{
    (void)unused;
    return progress->steps < 3;
}

static mbopt_status stop_and_resume(const char *flags, uint32_t *digest)
{
    mbopt_read_options reading = MBOPT_READ_OPTIONS_INIT;
    reading.storage = MBOPT_STORAGE_SPARSE;
    mbopt_options options;
    mbopt_data *data = NULL;
    mbopt_model *stopped = NULL, *resumed = NULL;
    mbopt_status status = parse_flags(flags, &options);
    options.on_progress = goes_on_to_step_3;
    options.on_checkpoint = note_checkpoint;
    options.checkpoint_unit = MBOPT_UNIT_STEPS;
    options.context = digest;
    if (!status)
        status = mbopt_data_read_with(THREE_CLASSES, &reading, &data);
    if (!status)
        status = mbopt_train(data, &options, &stopped);
    options.on_checkpoint = NULL;
    if (!status)
        status = mbopt_resume(stopped, data, &options, &resumed);
    if (!status)
        fold_model(digest, resumed);
    mbopt_model_free(resumed);
    mbopt_model_free(stopped);
    mbopt_data_free(data);
    return status;
}

static mbopt_status step_alone(const char *flags, uint32_t *digest)
{
    float weights[3] = {1, 2, 3}, gradient[6] = {1, -1, 2, 3, 0, -2};
    uint16_t halves[3] = {0x3f80, 0x4000, 0x4040};
    const mbopt_param params[] = {
        {"dense", weights, gradient, 3, MBOPT_DTYPE_F32, MBOPT_DTYPE_F32, NULL},
        {NULL, halves, gradient + 3, 3, MBOPT_DTYPE_BF16, MBOPT_DTYPE_F32, NULL},
    };
    mbopt_options options;
    const mbopt_param_group groups[] = {{&options, &params[0], 1}, {&options, &params[1], 1}};
    mbopt_stepper_options settings = MBOPT_STEPPER_OPTIONS_INIT;
    settings.clip_norm = 1;
    mbopt_stepper *stepper = NULL;
    mbopt_status status = parse_flags(flags, &options);
    if (!status)
        status = mbopt_stepper_create(groups, 2, &settings, NULL, &stepper);
    if (!status)
        status = mbopt_stepper_step(stepper, NULL);
    if (!status)
        status = mbopt_stepper_save(stepper, this_threads_file(), NULL);
    if (!status)
        status = mbopt_stepper_load(stepper, this_threads_file(), NULL);
    if (!status)
        status = mbopt_stepper_step(stepper, NULL);
    fold(digest, weights, sizeof weights);
    fold(digest, halves, sizeof halves);
    mbopt_stepper_free(stepper);
    return status;
}

const tour tours[] = {
    {"stream CSV", stream, INPUT("mixed.csv")},
    {"read", read_text, INPUT("label-spellings.svm")},
    {"read", read_text, INPUT("unsorted.svm")},
    {"read", read_text, INPUT("clean.svm.gz")},
    {"read", read_text, INPUT("clean.svm.bz2")},
    /* Not xz: libarchive 3.6 crashes as it cleans up after liblzma has failed to start. */
    {"read", read_text, INPUT("clean.svm.zst")},
    {"read", read_array, INPUT("float64-x.npy")},
    {"read", read_array, INPUT("fortran-x.npy")},
    {"read", read_array, INPUT("tiny-images-idx3-ubyte")},
    {"read", read_sparsely, INPUT("float64-x.npy")},
    {"convert", share_and_convert, INPUT("mixed.csv")},
    {"convert", share_and_convert, INPUT("clean.svm.gz")},
    {"convert", share_and_convert, INPUT("fortran-x.npy")},
    {"csr", sort_a_row, ""},
    {"train", train_with, "threads=1"},
    {"train", train_with, "loss=squared scale=standard optimizer=momentum epochs=2 threads=2"},
    {"train", train_with, "loss=hinge l2=0.1 threads=1"},
    {"train", train_with, "line-search steps=2 threads=1"},
    {"sparse", train_sparsely, "scale=standard l2=0.1 threads=1"},
    {"sparse", train_sparsely, "optimizer=svrg batch-size=1 steps=2 threads=1"},
    {"train", validate, "lr=0.5 epochs=4 average patience=1 threads=1"},
    {"train", weigh, "optimizer=svrg steps=2 threads=1"},
    {"sweep", sweep, "epochs=2 threads=1"},
    {"sweep", sweep, "optimizer=auto steps=3 threads=1"},
    {"model", keep_and_use_a_model, "steps=5"},
    {"online", learn_online, "steps=2"},
    {"resume", stop_and_resume, "threads=1"},
    {"resume", stop_and_resume, "optimizer=svrg batch-size=5 average steps=4 threads=1"},
    {"stepper", step_alone, "lr=0.1"},
    {0},
};

const tour card_tours[] = {
    {"train", train_with, "device=cuda engine=fused steps=2"},
    {"train", train_with, "device=cuda engine=cublas steps=2"},
    {"train", weigh, "device=cuda optimizer=svrg steps=2"},
    {"sweep", sweep, "device=cuda engine=fused batch-size=8 lr=0.1 steps=2"},
    {"online", learn_online, "device=cuda engine=fused steps=2"},
    {"resume", stop_and_resume, "device=cuda optimizer=svrg batch-size=5 steps=4"},
    {0},
};
