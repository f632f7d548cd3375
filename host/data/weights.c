#include "data/weights.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "data/card_rows.h"
#include "data/labels.h"

#define ALLOWED "a weight is a number from 0 up that fits a float32"

static mbopt_status make_room(const mbopt_data *data, const char *source, int64_t count,
                              float **weights)
{
    if (count != data->rows.count)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has %" PRId64 " rows, but %s has %" PRId64 " weights",
                          data->name, data->rows.count, source, count);
    *weights = malloc(count * sizeof **weights);
    return *weights ? MBOPT_OK
                    : mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the weights", source);
}

static mbopt_status check_values(const char *source, const float *weights, int64_t count)
{
    bool any = false;
    for (int64_t i = 0; i < count; i++) {
        if (!(weights[i] >= 0.0f && isfinite(weights[i])))
            return mbopt_fail(MBOPT_ERR_DATA, "%s: row %" PRId64 " has the weight %g; " ALLOWED,
                              source, i + 1, weights[i]);
        any |= weights[i] > 0.0f;
    }
    return any ? MBOPT_OK : mbopt_fail(MBOPT_ERR_DATA, "%s: every weight is 0", source);
}

/* The data keeps `weights` if they are sound; otherwise they are freed. */
static mbopt_status adopt(mbopt_data *data, const char *source, float *weights)
{
    const mbopt_status status =
        weights ? check_values(source, weights, data->rows.count) : MBOPT_OK;
    free(status ? weights : data->weights);
    if (!status)
        data->weights = weights;
    return status;
}

mbopt_status mbopt_weights_from_labels(const mbopt_labels *numbers, mbopt_data *data)
{
    const mbopt_label *unfit = &numbers->first_unfit;
    if (unfit->place)
        return mbopt_fail(MBOPT_ERR_DATA, "%s: %s %" PRId64 " has the weight '%s'; " ALLOWED,
                          numbers->source, numbers->unit, unfit->place,
                          mbopt_label_name_of(unfit).text);
    float *weights;
    const mbopt_status status = make_room(data, numbers->source, numbers->count, &weights);
    if (status)
        return status;
    mbopt_labels_values(numbers, weights);
    return adopt(data, numbers->source, weights);
}

mbopt_status mbopt_data_set_weights(mbopt_data *data, const float *weights, int64_t count)
{
    static const char source[] = "the array of weights";
    if (!data)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_set_weights needs data");
    float *own = NULL;
    mbopt_status status = weights ? make_room(data, source, count, &own) : MBOPT_OK;
    if (own && data->rows.on_card)
        status = mbopt_card()->copy(data->rows.card, own, weights, count * sizeof *own);
    else if (own)
        memcpy(own, weights, count * sizeof *own);
    if (!status)
        return adopt(data, source, own);
    free(own);
    return status;
}
