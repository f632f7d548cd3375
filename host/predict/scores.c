#include "predict/scores.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "data/card_rows.h"
#include "data/finite.h"
#include "train/problem.h"

enum { SLAB_SCORES = 1 << 20, SCORES_WORTH_A_THREAD = 1 << 15 };

mbopt_status mbopt_check_request(const mbopt_model *model, const mbopt_data *data, int64_t first,
                                 int64_t count, const void *result)
{
    if (!model || !data || !result)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "prediction needs a model, data and a place for the result");
    if (first < 0 || count < 0 || count > data->rows.count - first)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s has %" PRId64 " rows, not %" PRId64 " from row %" PRId64, data->name,
                          data->rows.count, count, first);
    return mbopt_model_check_data(model, data->name, data);
}

mbopt_status mbopt_check_class_request(const mbopt_model *model, const mbopt_data *data,
                                       int64_t first, int64_t count, const void *result)
{
    const mbopt_status status = mbopt_check_request(model, data, first, count, result);
    if (status || model->classes.count > 0)
        return status;
    return mbopt_fail(MBOPT_ERR_USAGE, "a regression model has no classes");
}

/* Dense rows take the weights as trained: in the data's own units, float32 would lose digits to a
 * large offset. */
static mbopt_status score_rows(const mbopt_model *model, const mbopt_options *hardware,
                               mbopt_rows rows, float *scores)
{
    const mbopt_problem problem = mbopt_model_problem(model, &model->options, rows, NULL);
    if (rows.on_card)
        return mbopt_card()->scores(&problem, model->trained, scores);
    if (!rows.starts)
        return mbopt_cpu_scores(&problem, hardware, model->trained, scores);
    mbopt_cpu_sparse_scores(&rows, hardware, model->outputs, model->weights, model->features,
                            model->origins, scores);
    return MBOPT_OK;
}

mbopt_status mbopt_score_slab(const mbopt_model *model, const mbopt_options *hardware,
                              const mbopt_data *data, int64_t first, int64_t count, float *scores)
{
    mbopt_options defaults = MBOPT_OPTIONS_INIT;
    defaults.threads = data->threads;
    mbopt_status status = score_rows(model, hardware ? hardware : &defaults,
                                     mbopt_rows_from(&data->rows, first, count), scores);
    if (status || mbopt_floats_are_finite(scores, count * model->outputs))
        return status;
    for (int64_t i = 0; !status && i < count * model->outputs; i++) {
        if (isfinite(scores[i]))
            continue;
        const int64_t row = first + i / model->outputs;
        status = mbopt_data_check_finite(data, row, 1);
        if (!status)
            status = mbopt_fail(MBOPT_ERR_DATA,
                                "%s: row %" PRId64 " has values so large that its score overflows",
                                data->name, data->rows_before + row + 1);
    }
    return status;
}

mbopt_status mbopt_visit_rows(const mbopt_model *model, const mbopt_options *hardware,
                              const mbopt_data *data, int64_t first, int64_t count,
                              mbopt_visiting visiting, mbopt_rows_visitor *visit, void *result)
{
    const int64_t slab = mbopt_min(count + 1, mbopt_ceil_div(SLAB_SCORES, model->outputs));
    float *scores = malloc(slab * model->outputs * sizeof *scores);
    if (!scores)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the scores of %" PRId64 " rows", slab);
    const int threads = visiting == MBOPT_VISIT_IN_ORDER ? 1 : mbopt_thread_limit(data->threads);
    mbopt_status status = MBOPT_OK;
    for (int64_t done = 0; done < count; done += slab) {
        const int64_t rows = mbopt_min(slab, count - done);
        status = mbopt_score_slab(model, hardware, data, first + done, rows, scores);
        if (status)
            break;
        const int parts =
            (int)mbopt_min(threads, mbopt_ceil_div(rows * model->outputs, SCORES_WORTH_A_THREAD));
#pragma omp parallel for num_threads(parts)
        for (int part = 0; part < parts; part++) {
            const int64_t begin = rows * part / parts, end = rows * (part + 1) / parts;
            visit(model, scores + begin * model->outputs, done + begin, end - begin, result);
        }
    }
    free(scores);
    return status;
}
