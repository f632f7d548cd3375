#include "model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/option_value.h"
#include "core/sized.h"

mbopt_status mbopt_model_create(int64_t features, int outputs, bool has_velocity, bool has_squares,
                                mbopt_model **model)
{
    const size_t row_bytes = (features + 1) * sizeof(float);
    mbopt_model *made = *model = calloc(1, sizeof *made);
    if (!made)
        goto no_memory;
    made->features = features;
    made->outputs = outputs;
    made->shift = calloc(1, row_bytes);
    made->scale = calloc(1, row_bytes);
    made->trained = calloc(outputs, row_bytes);
    made->velocity = has_velocity ? calloc(outputs, row_bytes) : NULL;
    made->squares = has_squares ? calloc(outputs, row_bytes) : NULL;
    made->weights = calloc(outputs, row_bytes);
    made->intercept = calloc(outputs, sizeof(float));
    made->origins = calloc(outputs, sizeof(double));
    if (made->origins && made->shift && made->scale && made->trained && made->weights &&
        made->intercept && (made->velocity || !has_velocity) && (made->squares || !has_squares))
        return MBOPT_OK;

no_memory:
    mbopt_model_free(made);
    *model = NULL;
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for a model of %d x %" PRId64 " weights",
                      outputs, features);
}

void mbopt_model_free(mbopt_model *model)
{
    if (!model)
        return;
    mbopt_classes_free(&model->classes);
    mbopt_recipe_release(model->recipe);
    mbopt_stash_clear(&model->stash);
    free(model->class_weight);
    free(model->shift);
    free(model->scale);
    free(model->trained);
    free(model->velocity);
    free(model->squares);
    free(model->weights);
    free(model->intercept);
    free(model->origins);
    free(model);
}

mbopt_status mbopt_model_keep_text(mbopt_model *model, mbopt_options *options)
{
    if (!options->class_weight)
        return MBOPT_OK;
    options->class_weight = model->class_weight = strdup(options->class_weight);
    return model->class_weight ? MBOPT_OK
                               : mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the class weights");
}

void mbopt_model_keep_request(mbopt_model *model, const mbopt_options *options)
{
    model->requested = MBOPT_OPTIONS_INIT;
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++) {
        char room[MBOPT_OPTION_TEXT_BYTES];
        if (!option->placement)
            mbopt_option_parse(option, mbopt_option_format(option, options, room),
                               &model->requested);
    }
    model->requested.class_weight = model->class_weight;
}

int64_t mbopt_outputs_for(int64_t classes)
{
    return classes > 2 ? classes : 1;
}

mbopt_status mbopt_model_check_features(const mbopt_model *model, const char *name,
                                        int64_t features)
{
    if (features == model->features)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA, "%s has %" PRId64 " features, but the model has %" PRId64,
                      name, features, model->features);
}

static mbopt_excerpt feature_excerpt(const mbopt_recipe *recipe, int32_t feature)
{
    return mbopt_excerpt_of(recipe->feature_names[feature], strlen(recipe->feature_names[feature]));
}

mbopt_status mbopt_model_check_data(const mbopt_model *model, const char *name,
                                    const mbopt_data *data)
{
    const mbopt_status status = mbopt_model_check_features(model, name, data->rows.features);
    if (status != MBOPT_OK || !model->recipe || !data->recipe)
        return status;
    const int32_t feature = mbopt_recipe_first_difference(model->recipe, data->recipe);
    if (feature < 0)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s has the feature '%s' where the model has '%s'; read it with the model, "
                      "or `like` the training rows, so that its columns are matched",
                      name, feature_excerpt(data->recipe, feature).text,
                      feature_excerpt(model->recipe, feature).text);
}

/* From the rounded weights, so that their rounding cancels against the shifts. */
void mbopt_model_find_origins(mbopt_model *model)
{
    const int64_t features = model->features;
    for (int k = 0; k < model->outputs; k++) {
        const float *weights = model->weights + k * features;
        double shifted = 0.0;
#pragma omp simd reduction(+ : shifted)
        for (int64_t j = 0; j < features; j++)
            shifted += (double)weights[j] * model->shift[j];
        model->origins[k] = model->trained[k * (features + 1) + features] - shifted;
    }
}

void mbopt_model_unscale(mbopt_model *model)
{
    const int64_t features = model->features;
    for (int k = 0; k < model->outputs; k++)
        for (int64_t j = 0; j < features; j++)
            model->weights[k * features + j] =
                model->trained[k * (features + 1) + j] * model->scale[j];
    mbopt_model_find_origins(model);
    for (int k = 0; k < model->outputs; k++)
        model->intercept[k] = (float)model->origins[k];
}

int64_t mbopt_model_features(const mbopt_model *model)
{
    return model->features;
}

int mbopt_model_outputs(const mbopt_model *model)
{
    return model->outputs;
}

int mbopt_model_classes(const mbopt_model *model)
{
    return model->classes.count;
}

int mbopt_model_index_base(const mbopt_model *model)
{
    return model->index_base;
}

mbopt_status mbopt_model_options(const mbopt_model *model, mbopt_options *options)
{
    if (!model)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_model_options needs a model");
    const mbopt_status status = mbopt_sized_check_output(options, "mbopt_options");
    if (status == MBOPT_OK)
        mbopt_sized_export(options, &model->requested);
    return status;
}

const float *mbopt_model_weights(const mbopt_model *model)
{
    return model->weights;
}

const float *mbopt_model_intercept(const mbopt_model *model)
{
    return model->intercept;
}

const char *mbopt_model_class_name(const mbopt_model *model, int index)
{
    return index >= 0 && index < model->classes.count ? model->classes.names[index] : NULL;
}

const char *mbopt_model_feature_name(const mbopt_model *model, int64_t index)
{
    const bool has_name = model->recipe && index >= 0 && index < model->features;
    return has_name ? model->recipe->feature_names[index] : NULL;
}

const mbopt_summary *mbopt_model_summary(const mbopt_model *model)
{
    return model->summary.device ? &model->summary : NULL;
}
