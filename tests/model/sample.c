#include "sample.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/harness.h"

static void fill(uint64_t *state, float *values, int64_t count)
{
    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)(random_unit(state) - 0.5);
}

mbopt_model *sample_model(uint64_t *state, int64_t features, int classes, bool has_velocity,
                          bool has_squares)
{
    const int outputs = classes > 2 ? classes : 1;
    mbopt_model *model;
    ASSERT_OK(mbopt_model_create(features, outputs, has_velocity, has_squares, &model));
    fill(state, model->shift, features);
    fill(state, model->scale, features);
    fill(state, model->trained, outputs * (features + 1));
    fill(state, model->velocity, outputs * (features + 1));
    fill(state, model->squares, outputs * (features + 1));
    mbopt_model_unscale(model);

    model->classes = (mbopt_classes){classes, calloc(classes + 1, sizeof(char *))};
    for (int k = 0; k < classes; k++)
        CU_ASSERT_FATAL(asprintf(&model->classes.names[k], "c%d", k) > 0);
    model->options = MBOPT_OPTIONS_INIT;
    model->options.loss = classes ? MBOPT_LOSS_LOGISTIC : MBOPT_LOSS_HUBER;
    model->requested = model->options;
    model->index_base = 1;
    model->rows = 37;
    return model;
}

mbopt_model *small_model(void)
{
    uint64_t state = 1;
    return sample_model(&state, 3, 2, false, false);
}

small_file read_small_file(const char *path)
{
    small_file file = {0};
    file.size = load_bytes(path, file.bytes, sizeof file.bytes);
    return file;
}
