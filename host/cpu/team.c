#include "cpu/team.h"

#include <string.h>

enum {
    LINE_FLOATS = 16,
    FEWEST_COLUMNS = 256 /* shorter pieces of a row are slow to fetch */
};

/* Measured on one machine, and on the slow side: its cores do not always share a cache. */
static const double MEETING_SECONDS = 0.3e-6, SECONDS_PER_THREAD_MET = 0.03e-6;
static const double SECONDS_PER_FLOAT_SWAPPED = 0.4e-9, SECONDS_PER_WEIGHT = 0.25e-9;

static int column_tile_rows(const mbopt_problem *problem, int size)
{
    const int64_t widest = mbopt_ceil_div(problem->rows.features, size) + 2 * LINE_FLOATS;
    /* Twice the usual for one output, since every tile costs a meeting. */
    return mbopt_tile_rows(widest,
                           problem->outputs == 1 ? 2 * MBOPT_L1_TILE_FLOATS : MBOPT_L2_TILE_FLOATS);
}

static double step_seconds(const mbopt_problem *problem, int64_t batch_size, int size,
                           mbopt_sharing sharing)
{
    const double weights = (double)(problem->rows.features + 1) * problem->outputs;
    const double row = mbopt_cpu_row_seconds(problem), update = SECONDS_PER_WEIGHT * weights;
    const double meeting = size == 1 ? 0.0 : MEETING_SECONDS + SECONDS_PER_THREAD_MET * size;
    const double swap = SECONDS_PER_FLOAT_SWAPPED * (size - 1);
    if (sharing == MBOPT_SHARE_COLUMNS) {
        if (size == 1 || problem->rows.features < (int64_t)size * FEWEST_COLUMNS)
            return INFINITY;
        const int64_t tiles = mbopt_ceil_div(batch_size, column_tile_rows(problem, size));
        /* The hardware's prefetcher runs on past each piece of a row, which wastes bandwidth. */
        const double waste = 0.04e-9 * (double)problem->rows.features;
        return (double)batch_size * ((row + waste) / size + swap * problem->outputs) +
               (double)tiles * meeting + update / size;
    }
    if (size > batch_size)
        return INFINITY;
    const double rows = (double)mbopt_ceil_div(batch_size, size) * row;
    if (sharing == MBOPT_SHARE_ROWS_WITH_COPIES)
        return rows + meeting + 2.0 * swap * weights + update;
    return rows + 2.0 * meeting + (4.0 * swap * weights + update) / size;
}

mbopt_team_plan mbopt_team_of(const mbopt_problem *problem, int64_t batch_size, int size)
{
    mbopt_team_plan best = {size, MBOPT_SHARE_ROWS, INFINITY};
    const int last = problem->ranks ? MBOPT_SHARE_ROWS : MBOPT_SHARE_COLUMNS;
    batch_size = mbopt_ceil_div(batch_size, mbopt_ranks_count(problem->ranks));
    for (int sharing = MBOPT_SHARE_ROWS; sharing <= last; sharing++) {
        const double seconds = 20e-9 + step_seconds(problem, batch_size, size, sharing);
        if (seconds < best.step_seconds)
            best = (mbopt_team_plan){size, sharing, seconds};
    }
    return best;
}

mbopt_team_plan mbopt_team_choose(const mbopt_problem *problem, int64_t batch_size, int limit)
{
    mbopt_team_plan best = mbopt_team_of(problem, batch_size, 1);
    for (int size = 2; size <= limit; size++) {
        const mbopt_team_plan plan = mbopt_team_of(problem, batch_size, size);
        if (plan.step_seconds < best.step_seconds)
            best = plan;
    }
    return best;
}

static int64_t first_column(const mbopt_cpu_model *whole, const mbopt_cpu_team *team, int member)
{
    if (team->sharing != MBOPT_SHARE_COLUMNS)
        return 0;
    return mbopt_ceil_div(whole->width, LINE_FLOATS) * member / team->size * LINE_FLOATS;
}

/* The last member has the intercept. */
static void narrow_to_columns(mbopt_cpu_model *model, const mbopt_cpu_team *team, int lanes)
{
    const int64_t first = first_column(model, team, team->member);
    mbopt_rows *rows = &model->problem.rows;
    model->tile_rows = column_tile_rows(&model->problem, team->size);
    if (team->member < team->size - 1) {
        model->width = rows->features = first_column(model, team, team->member + 1);
        model->bias += lanes;
    }
    rows->values = (const char *)rows->values + first * mbopt_element_bytes(rows->element);
    rows->features -= first;
    model->width -= first;
    model->shift += first;
    model->scale += first;
}

/* Copies `columns` columns of the weights and the rule's state. */
static void copy_state(const mbopt_cpu_model *to, int64_t to_first, const mbopt_cpu_model *from,
                       int64_t from_first, int64_t columns)
{
    const size_t bytes = columns * sizeof(float);
    for (int k = 0; k < to->problem.outputs; k++) {
        const int64_t there = k * to->width + to_first, here = k * from->width + from_first;
        memcpy(to->weights + there, from->weights + here, bytes);
        memcpy(to->velocity + there, from->velocity + here, bytes);
        memcpy(to->squares + there, from->squares + here, bytes);
    }
}

/* Columns are copied out too. Stepped in place, the hardware's prefetcher would keep running on
 * into the neighbour's, and taking its cache lines. */
void mbopt_member_steps(const mbopt_workspace *workspace, const mbopt_method *method,
                        const mbopt_cpu_team *team, int64_t first, int64_t count)
{
    const mbopt_cpu_model *whole = &workspace->model;
    const bool has_columns = team->sharing == MBOPT_SHARE_COLUMNS;
    const int64_t column = first_column(whole, team, team->member);
    mbopt_cpu_model own = *whole;
    if (has_columns)
        narrow_to_columns(&own, team, workspace->kernels->lanes);
    if (has_columns || (team->sharing == MBOPT_SHARE_ROWS_WITH_COPIES && team->member > 0)) {
        own.weights = team->scratch[team->member].copy;
        own.velocity = own.weights + own.problem.outputs * own.width;
        own.squares = own.velocity + own.problem.outputs * own.width;
        copy_state(&own, 0, whole, column, own.width);
    }
    workspace->kernels->steps(&own, method, team, first, count);
    if (has_columns)
        copy_state(whole, column, &own, 0, own.width);
}
