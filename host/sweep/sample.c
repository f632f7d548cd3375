#include "sweep/sample.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "data/card_rows.h"
#include "math/draw.h"

/* A run has about as many points as the share, so estimating them all costs about one pass. */
enum { SHARE = 80, FEWEST_ROWS = 512, MOST_ROWS = 4096 };

static mbopt_status copy_dense(const mbopt_rows *rows, mbopt_row_id *ids, int64_t count,
                               mbopt_arena *arena, mbopt_rows *copy)
{
    const int64_t row_bytes = mbopt_row_bytes(rows);
    char *values;
    if (!MBOPT_NEW(arena, values, count * row_bytes))
        return MBOPT_NO_MEMORY;
    mbopt_row_view view;
    const mbopt_status status = mbopt_view_rows(rows, ids, count, &view);
    if (status)
        return status;
    for (int64_t i = 0; i < count; i++)
        memcpy(values + i * row_bytes, mbopt_row_start(&view.rows, ids[i]), row_bytes);
    free(view.fetched);
    *copy = (mbopt_rows){values, rows->element, count, rows->features, .stride = rows->features};
    return MBOPT_OK;
}

static mbopt_status copy_sparse(const mbopt_rows *rows, const mbopt_row_id *ids, int64_t count,
                                mbopt_arena *arena, mbopt_rows *copy)
{
    int64_t *starts;
    int32_t *columns;
    float *values;
    if (!MBOPT_NEW(arena, starts, count + 1))
        return MBOPT_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + mbopt_row_length(rows, ids[i]);
    if (!MBOPT_NEW(arena, columns, starts[count]) || !MBOPT_NEW(arena, values, starts[count]))
        return MBOPT_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        for (int64_t e = starts[i]; e < starts[i + 1]; e++) {
            columns[e] = (int32_t)mbopt_entry_column(rows, ids[i], e - starts[i]);
            values[e] = mbopt_entry_value(rows, ids[i], e - starts[i]);
        }
    *copy = (mbopt_rows){values,         MBOPT_FLOAT32,    count,
                         rows->features, .starts = starts, .columns = columns};
    return MBOPT_OK;
}

/* No run has this order, so none has trained on these rows more than on others. */
static void pick_evenly(int64_t rows, int64_t count, mbopt_row_id *ids)
{
    const mbopt_sampler order = mbopt_sampler_make(MBOPT_SAMPLING_SUBSET, 0, rows, count, false);
    const mbopt_random key = mbopt_philox(0, UINT64_MAX);
    for (int64_t i = 0; i < count; i++)
        ids[i] = mbopt_draw(&order, &key, i);
}

/* One row from each equal share of the total weight. The picks then count alike, and a few heavy
 * rows cannot be missed. */
static void pick_by_weight(const mbopt_problem *problem, int64_t count, mbopt_row_id *ids)
{
    const int64_t rows = problem->rows.count;
    double passed = problem->row_weights[0];
    for (int64_t i = 0, row = 0; i < count; i++) {
        const double place = (double)i + mbopt_philox(0, UINT64_MAX - i).word[0] * 0x1p-32;
        while (row < rows - 1 && passed <= place * (double)rows / (double)count)
            passed += problem->row_weights[++row];
        ids[i] = row;
    }
}

mbopt_status mbopt_sample_draw(const mbopt_problem *problem, mbopt_arena *arena,
                               mbopt_problem *sample)
{
    const mbopt_rows *rows = &problem->rows;
    *sample = *problem;
    if (rows->count <= MOST_ROWS)
        return MBOPT_OK;
    const int64_t count = mbopt_min(mbopt_max(rows->count / SHARE, FEWEST_ROWS), MOST_ROWS);
    float *targets;
    mbopt_row_id ids[MOST_ROWS];
    if (!MBOPT_NEW(arena, targets, count))
        return MBOPT_NO_MEMORY;

    if (problem->row_weights)
        pick_by_weight(problem, count, ids);
    else
        pick_evenly(rows->count, count, ids);
    for (int64_t i = 0; i < count; i++)
        targets[i] = problem->targets[ids[i]];
    sample->row_weights = NULL;
    sample->targets = targets;
    return rows->starts ? copy_sparse(rows, ids, count, arena, &sample->rows)
                        : copy_dense(rows, ids, count, arena, &sample->rows);
}

static double dot(const mbopt_sample *sample, const double *gradient, const float *weights)
{
    const int64_t count = mbopt_weight_count(&sample->problem);
    double sum = 0.0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (int64_t j = 0; j < count; j++)
        sum += gradient[j] * weights[j];
    return sum;
}

mbopt_status mbopt_anchor_set(mbopt_session *whole, const mbopt_sample *sample,
                              const float *weights, double loss, mbopt_arena *arena,
                              mbopt_anchor *anchor)
{
    if (!MBOPT_NEW(arena, anchor->whole_gradient, mbopt_weight_count(&sample->problem)) ||
        !MBOPT_NEW(arena, anchor->sample_gradient, mbopt_weight_count(&sample->problem)))
        return MBOPT_NO_MEMORY;
    double sample_loss = 0.0, unused;
    mbopt_status status = whole->backend->gradients(
        whole, &(mbopt_pass){weights, 1, 0.0f, &unused, anchor->whole_gradient, NULL});
    if (!status)
        status = whole->backend->gradients(
            sample->session,
            &(mbopt_pass){weights, 1, 0.0f, &sample_loss, anchor->sample_gradient, NULL});
    anchor->whole_at_zero = loss - dot(sample, anchor->whole_gradient, weights);
    anchor->sample_at_zero = sample_loss - dot(sample, anchor->sample_gradient, weights);
    return status;
}

mbopt_estimate mbopt_estimate_loss(const mbopt_sample *sample, const mbopt_anchor *anchor,
                                   const float *weights, double sample_loss)
{
    return (mbopt_estimate){
        anchor->whole_at_zero + dot(sample, anchor->whole_gradient, weights),
        sample_loss - anchor->sample_at_zero - dot(sample, anchor->sample_gradient, weights),
    };
}
