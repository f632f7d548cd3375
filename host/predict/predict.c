/* Scores, classes and probabilities. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "data/card_rows.h"
#include "predict/scores.h"

/* Fills `result`, of `row_bytes` a row, by way of the host if it is on a card. Without a visitor,
 * it gets the scores themselves. */
static mbopt_status predict(const mbopt_model *model, const mbopt_data *data, int64_t first,
                            int64_t count, mbopt_rows_visitor *visit, size_t row_bytes,
                            void *result)
{
    if (count == 0)
        return MBOPT_OK;
    int card = -1;
    mbopt_status status = data->rows.on_card ? mbopt_card()->locate(result, NULL, &card) : MBOPT_OK;
    void *on_host = card < 0 ? result : malloc(count * row_bytes);
    if (!on_host)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %" PRId64 " predictions", count);
    if (!status)
        status = visit ? mbopt_visit_rows(model, NULL, data, first, count, MBOPT_VISIT_SIDE_BY_SIDE,
                                          visit, on_host)
                       : mbopt_score_slab(model, NULL, data, first, count, on_host);
    if (on_host == result)
        return status;
    if (!status)
        status = mbopt_card()->copy(card, result, on_host, count * row_bytes);
    free(on_host);
    return status;
}

mbopt_status mbopt_predict_scores(const mbopt_model *model, const mbopt_data *data, int64_t first,
                                  int64_t count, float *scores)
{
    const mbopt_status status = mbopt_check_request(model, data, first, count, scores);
    return status
               ? status
               : predict(model, data, first, count, NULL, model->outputs * sizeof *scores, scores);
}

static void write_classes(const mbopt_model *model, const float *scores, int64_t offset,
                          int64_t count, void *all)
{
    int *classes = (int *)all + offset;
    const int outputs = model->outputs;
    for (int64_t i = 0; i < count; i++)
        classes[i] = mbopt_class_of(outputs, scores + i * outputs);
}

mbopt_status mbopt_predict_classes(const mbopt_model *model, const mbopt_data *data, int64_t first,
                                   int64_t count, int *classes)
{
    const mbopt_status status = mbopt_check_class_request(model, data, first, count, classes);
    return status ? status
                  : predict(model, data, first, count, write_classes, sizeof *classes, classes);
}

/* Two classes are a softmax over the scores 0 and z. */
static void write_probabilities(const mbopt_model *model, const float *scores, int64_t offset,
                                int64_t count, void *all)
{
    const int classes = model->classes.count, outputs = model->outputs;
    for (int64_t i = 0; i < count; i++) {
        float *shares = (float *)all + (offset + i) * classes;
        shares[0] = 0.0f;
        memcpy(shares + classes - outputs, scores + i * outputs, outputs * sizeof *scores);
        const float total = mbopt_softmax_shares(shares, classes);
        for (int k = 0; k < classes; k++)
            shares[k] /= total;
    }
}

mbopt_status mbopt_predict_probabilities(const mbopt_model *model, const mbopt_data *data,
                                         int64_t first, int64_t count, float *probabilities)
{
    const mbopt_status status = mbopt_check_request(model, data, first, count, probabilities);
    if (status)
        return status;
    if (model->options.loss != MBOPT_LOSS_LOGISTIC)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "only a model trained with --loss logistic gives probabilities");
    return predict(model, data, first, count, write_probabilities,
                   model->classes.count * sizeof *probabilities, probabilities);
}
