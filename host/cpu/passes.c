/* Threads for the passes that describe the data or score it. Each takes one run of the rows. */
#include <inttypes.h>

#include "core/error.h"
#include "core/memory.h"
#include "cpu/cpu.h"
#include "cpu/workspace.h"

/* One thread's figures, within memory that has room for all of them. */
static mbopt_cpu_columns columns_of(void *pages, int64_t width, int thread, bool moments)
{
    double *sums = (double *)pages + 3 * width * thread;
    float *extremes = (float *)(sums + 2 * width);
    return (mbopt_cpu_columns){extremes, extremes + width, moments ? sums : NULL, sums + width};
}

static mbopt_column merge_column(const mbopt_workspace *workspace, void *pages, int64_t j,
                                 bool moments)
{
    const mbopt_rows *rows = &workspace->model.problem.rows;
    mbopt_column column = {.lowest = INFINITY, .highest = -INFINITY};
    double offset = 0.0, squared_offset = 0.0;
    for (int thread = 0; thread < workspace->threads; thread++) {
        const mbopt_cpu_columns part = columns_of(pages, workspace->model.width, thread, moments);
        column.lowest = fminf(column.lowest, part.lowest[j]);
        column.highest = fmaxf(column.highest, part.highest[j]);
        if (moments) {
            offset += part.sum[j] / (double)rows->count;
            squared_offset += part.sum_of_squares[j] / (double)rows->count;
        }
    }
    column.mean = mbopt_row_value(rows, 0, j) + offset;
    column.variance = fmax(0.0, squared_offset - offset * offset);
    return column;
}

/* Returns false if a value is not finite. */
static bool survey_share(const mbopt_workspace *workspace, int thread, mbopt_bystander bystander,
                         const mbopt_cpu_columns *part)
{
    const mbopt_cpu_model *model = &workspace->model;
    for (int64_t j = 0; j < model->width; j++) {
        part->lowest[j] = INFINITY;
        part->highest[j] = -INFINITY;
    }
    bool finite = true;
    const int64_t end = mbopt_share_start(workspace, thread + 1);
    for (int64_t first = mbopt_share_start(workspace, thread), stop; first < end; first = stop) {
        stop = mbopt_bystander_stop(bystander, &model->problem.rows, first, end);
        finite &=
            workspace->kernels->columns(model, &workspace->scratch[thread], first, stop, part);
        mbopt_bystander_show(bystander, first, stop);
    }
    return finite;
}

mbopt_status mbopt_cpu_survey(const mbopt_rows *rows, const mbopt_options *options, bool moments,
                              mbopt_bystander bystander, mbopt_column *columns, bool *all_finite)
{
    const mbopt_problem unscaled = {.rows = *rows, .outputs = 1};
    mbopt_workspace workspace;
    const mbopt_status status = mbopt_workspace_open(&unscaled, 1, options, 0, &workspace);
    if (status)
        return status;
    const int threads = workspace.threads;
    const int64_t width = workspace.model.width;
    const size_t bytes = 3 * width * threads * sizeof(double);
    void *pages = mbopt_pages_alloc(bytes);
    if (!pages) {
        mbopt_workspace_close(&workspace);
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to scale %" PRId64 " features",
                          rows->features);
    }

    bool finite = true;
#pragma omp parallel for num_threads(threads) reduction(&& : finite)
    for (int thread = 0; thread < threads; thread++) {
        const mbopt_cpu_columns part = columns_of(pages, width, thread, moments);
        finite = survey_share(&workspace, thread, bystander, &part) && finite;
    }
    *all_finite = finite;
    for (int64_t j = 0; j < rows->features; j++)
        columns[j] = merge_column(&workspace, pages, j, moments);

    mbopt_pages_free(pages, bytes);
    mbopt_workspace_close(&workspace);
    return MBOPT_OK;
}

mbopt_status mbopt_cpu_squared_norms(const mbopt_problem *problem, const mbopt_options *options,
                                     double *mean, double *largest)
{
    mbopt_problem rows_alone = *problem;
    rows_alone.outputs = 1;
    mbopt_workspace workspace;
    const mbopt_status status = mbopt_workspace_open(&rows_alone, 1, options, 0, &workspace);
    if (status)
        return status;
    *mean = *largest = 0.0;
#pragma omp parallel for ordered num_threads(workspace.threads)
    for (int thread = 0; thread < workspace.threads; thread++) {
        double sum, most;
        workspace.kernels->squared_norms(&workspace.model, &workspace.scratch[thread],
                                         mbopt_share_start(&workspace, thread),
                                         mbopt_share_start(&workspace, thread + 1), &sum, &most);
#pragma omp ordered
        {
            *mean += sum / (double)problem->rows.count;
            *largest = fmax(*largest, most);
        }
    }
    mbopt_workspace_close(&workspace);
    return MBOPT_OK;
}

mbopt_status mbopt_cpu_scores(const mbopt_problem *problem, const mbopt_options *options,
                              const float *weights, float *scores)
{
    mbopt_workspace workspace;
    const mbopt_status status = mbopt_workspace_open(problem, 1, options, 0, &workspace);
    if (status)
        return status;
    mbopt_copy_weights(problem, workspace.model.weights, workspace.model.width, weights,
                       problem->rows.features + 1);
#pragma omp parallel for num_threads(workspace.threads)
    for (int thread = 0; thread < workspace.threads; thread++) {
        const int64_t first = mbopt_share_start(&workspace, thread);
        workspace.kernels->scores(&workspace.model, &workspace.scratch[thread], first,
                                  mbopt_share_start(&workspace, thread + 1),
                                  scores + first * problem->outputs);
    }
    mbopt_workspace_close(&workspace);
    return MBOPT_OK;
}
