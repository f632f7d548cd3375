#include "train/fit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/kernels.h"
#include "support/harness.h"

mbopt_status set_flags(mbopt_options *options, const char *flags)
{
    char text[512], *rest;
    snprintf(text, sizeof text, "%s", flags);
    mbopt_status status = MBOPT_OK;
    for (char *flag = strtok_r(text, " ", &rest); flag && !status;
         flag = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&flag, "=");
        status = mbopt_options_set(options, name, flag);
    }
    return status;
}

mbopt_options options_from(const char *flags)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.device = MBOPT_DEVICE_CPU;
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

mbopt_options backend_from(int argc, char **argv)
{
    mbopt_options backend = MBOPT_OPTIONS_INIT;
    for (int i = 1; i < argc; i++)
        if (set_flags(&backend, argv[i])) {
            puts(mbopt_last_error());
            exit(EXIT_FAILURE);
        }
    mbopt_device_info card = {.size = sizeof card};
    if (backend.device == MBOPT_DEVICE_CUDA) {
        require_cuda();
        mbopt_device_describe(MBOPT_DEVICE_CUDA, 0, &card);
    }
    if ((backend.team == MBOPT_TEAM_CLUSTER && card.capability < 90) ||
        !mbopt_cpu_kernels_for(backend.simd)) {
        puts("this machine lacks the clusters or the instruction set");
        exit(TEST_SKIP_STATUS);
    }
    return backend;
}

mbopt_data *wrap(const table *data)
{
    mbopt_data *rows;
    ASSERT_OK(
        mbopt_data_from_dense(data->x, data->rows, data->features, data->features, data->y, &rows));
    ASSERT_OK(mbopt_data_set_weights(rows, data->weights, data->rows));
    return rows;
}

mbopt_status try_fit(const table *data, const mbopt_options *options, mbopt_model **model)
{
    mbopt_data *rows = wrap(data);
    const mbopt_status status = mbopt_train(rows, options, model);
    mbopt_data_free(rows);
    return status;
}

mbopt_model *fit(const table *data, const char *flags)
{
    const mbopt_options options = options_from(flags);
    mbopt_model *model;
    ASSERT_OK(try_fit(data, &options, &model));
    return model;
}

bool same_weights(const mbopt_model *a, const mbopt_model *b)
{
    const size_t bytes = mbopt_model_outputs(a) * sizeof(float);
    return !memcmp(mbopt_model_weights(a), mbopt_model_weights(b),
                   mbopt_model_features(a) * bytes) &&
           !memcmp(mbopt_model_intercept(a), mbopt_model_intercept(b), bytes);
}
