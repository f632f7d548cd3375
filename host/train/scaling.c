#include "train/scaling.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "cpu/cpu.h"
#include "data/card_rows.h"
#include "data/finite.h"

/* Kept where neither it nor a weight times it leaves float32's normal range. */
static float reciprocal(double size)
{
    return size > 0.0 ? (float)fmin(fmax(1.0 / size, FLT_MIN), 1e32) : 1.0f;
}

static void scale_column(const mbopt_options *options, const mbopt_column *column, float *shift,
                         float *scale)
{
    *shift = 0.0f;
    *scale = 1.0f;
    if (options->scale == MBOPT_SCALE_RANGE) {
        if (!options->no_intercept)
            *shift = fminf(fmaxf(0.0f, column->lowest), column->highest);
        *scale =
            reciprocal(fmax((double)column->highest - *shift, (double)*shift - column->lowest));
    } else if (options->scale == MBOPT_SCALE_STANDARD) {
        if (!options->no_intercept)
            *shift = (float)column->mean;
        *scale = reciprocal(sqrt(column->variance));
    }
}

static mbopt_status unite_extremes(mbopt_ranks *ranks, mbopt_column *columns, int count)
{
    double extremes[MBOPT_COLUMNS_AT_ONCE][2];
    for (int j = 0; j < count; j++) {
        extremes[j][0] = -columns[j].lowest;
        extremes[j][1] = columns[j].highest;
    }
    const mbopt_status status = mbopt_ranks_reduce(ranks, MBOPT_MAX_DOUBLES, extremes, 2 * count);
    for (int j = 0; j < count; j++) {
        columns[j].lowest = (float)-extremes[j][0];
        columns[j].highest = (float)extremes[j][1];
    }
    return status;
}

/* Means are taken above the lowest value, so that a constant column has exactly no variance. */
static mbopt_status unite_moments(const mbopt_problem *problem, mbopt_column *columns, int count)
{
    double figures[MBOPT_COLUMNS_AT_ONCE];
    for (int j = 0; j < count; j++)
        figures[j] = columns[j].mean - columns[j].lowest;
    mbopt_status status = mbopt_mean_of_ranks(problem, figures, count);
    for (int j = 0; j < count; j++) {
        const double mean = columns[j].lowest + figures[j], offset = columns[j].mean - mean;
        columns[j].mean = mean;
        figures[j] = columns[j].variance + offset * offset;
    }
    if (!status)
        status = mbopt_mean_of_ranks(problem, figures, count);
    for (int j = 0; j < count; j++)
        columns[j].variance = figures[j];
    return status;
}

mbopt_status mbopt_scale_columns(const mbopt_problem *problem, const mbopt_options *options,
                                 mbopt_column *columns, int count, float *shift, float *scale)
{
    mbopt_status status =
        problem->ranks ? unite_extremes(problem->ranks, columns, count) : MBOPT_OK;
    if (!status && problem->ranks && options->scale == MBOPT_SCALE_STANDARD)
        status = unite_moments(problem, columns, count);
    for (int j = 0; j < count; j++)
        scale_column(options, &columns[j], &shift[j], &scale[j]);
    return status;
}

static mbopt_status survey(const mbopt_data *data, const mbopt_options *options,
                           mbopt_bystander bystander, mbopt_column *columns)
{
    const mbopt_rows *rows = &data->rows;
    bool finite = true;
    int64_t suspect = 0; /* the first row that may not be finite */
    const mbopt_status status =
        rows->on_card ? mbopt_card()->survey(rows, columns, &suspect)
                      : mbopt_cpu_survey(rows, options, options->scale == MBOPT_SCALE_STANDARD,
                                         bystander, columns, &finite);
    if (status || (!rows->on_card && finite))
        return status;
    return mbopt_data_check_finite(data, suspect, rows->count - suspect);
}

mbopt_status mbopt_scaling_find(const mbopt_data *data, const mbopt_problem *problem,
                                const mbopt_options *options, mbopt_bystander bystander,
                                float *shift, float *scale)
{
    const int64_t features = data->rows.features;
    mbopt_column *columns = calloc(features + 1, sizeof *columns);
    if (!columns)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to scale %" PRId64 " features", features);
    mbopt_status status = survey(data, options, bystander, columns);
    for (int64_t j = 0; !status && j < features; j += MBOPT_COLUMNS_AT_ONCE)
        status = mbopt_scale_columns(problem, options, columns + j,
                                     (int)mbopt_min(features - j, MBOPT_COLUMNS_AT_ONCE), shift + j,
                                     scale + j);
    free(columns);
    return status;
}
