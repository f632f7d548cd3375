#include "data/weights.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "data/card_rows.h"
#include "data/labels.h"

#define ALLOWED "a weight is a number from 0 up that fits a float32"

static mbopt_status make_room(const char *source, int64_t count, float **weights)
{
    *weights = malloc(count * sizeof **weights);
    return *weights ? MBOPT_OK
                    : mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the weights", source);
}

mbopt_status mbopt_weights_check(const char *source, const float *weights, int64_t count,
                                 int64_t before, bool *has_positive)
{
    for (int64_t i = 0; i < count; i++) {
        if (!(weights[i] >= 0.0f && isfinite(weights[i])))
            return mbopt_fail(MBOPT_ERR_DATA, "%s: row %" PRId64 " has the weight %g; " ALLOWED,
                              source, before + i + 1, weights[i]);
        *has_positive |= weights[i] > 0.0f;
    }
    return MBOPT_OK;
}

mbopt_status mbopt_weights_check_any(const char *source, bool has_positive)
{
    return has_positive ? MBOPT_OK : mbopt_fail(MBOPT_ERR_DATA, "%s: every weight is 0", source);
}

mbopt_status mbopt_weights_of_numbers(const mbopt_labels *numbers, int64_t before, float **weights,
                                      bool *has_positive)
{
    const mbopt_label *unfit = &numbers->first_unfit;
    if (unfit->place)
        return mbopt_fail(MBOPT_ERR_DATA, "%s: %s %" PRId64 " has the weight '%s'; " ALLOWED,
                          numbers->source, numbers->unit, unfit->place,
                          mbopt_label_name_of(unfit).text);
    const mbopt_status status = make_room(numbers->source, numbers->count, weights);
    if (status)
        return status;
    mbopt_labels_values(numbers, *weights);
    return mbopt_weights_check(numbers->source, *weights, numbers->count, before, has_positive);
}

static mbopt_status copy_weights(const mbopt_data *data, const float *weights, int64_t count,
                                 float **own)
{
    static const char source[] = "the array of weights";
    if (count != data->rows.count)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has %" PRId64 " rows, but %s has %" PRId64 " weights",
                          data->name, data->rows.count, source, count);
    mbopt_status status = make_room(source, count, own);
    if (!status && data->rows.on_card)
        status = mbopt_card()->copy(data->rows.card, *own, weights, count * sizeof **own);
    else if (!status)
        memcpy(*own, weights, count * sizeof **own);
    bool has_positive = false;
    if (!status)
        status = mbopt_weights_check(source, *own, count, 0, &has_positive);
    return status ? status : mbopt_weights_check_any(source, has_positive);
}

mbopt_status mbopt_data_set_weights(mbopt_data *data, const float *weights, int64_t count)
{
    if (!data)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_set_weights needs data");
    float *own = NULL;
    const mbopt_status status = weights ? copy_weights(data, weights, count, &own) : MBOPT_OK;
    free(status ? own : data->weights);
    if (!status)
        data->weights = own;
    return status;
}
