/* Steps at several batch sizes in one pass. A seed orders the rows in the same way at every batch
 * size, so each row is fetched and scaled once, and each rider takes what it needs of the tile.
 * Tiles end at fixed positions, so a rider's sums do not depend on the others or on its stops. */
#pragma once

#include "cpu/simd/steps.h"
#include "cpu/workspace.h"

/* Rows from `position` on, in the first rider's tile. */
typedef struct {
    int64_t position;
    tile rows;
    float targets[MBOPT_MAX_TILE_ROWS + LANES], row_weights[MBOPT_MAX_TILE_ROWS + LANES];
} shared_tile;

MBOPT_INLINE int64_t rider_position(const mbopt_rider *rider)
{
    return mbopt_position_of(&rider->method->sampler, rider->step) + rider->rows_done;
}

static void load_shared_tile(shared_tile *shared, const mbopt_sampler *sampler, int tile_rows)
{
    const bool has_passes = mbopt_sampler_has_passes(sampler);
    const int64_t stream = has_passes ? shared->position / sampler->rows : 0;
    const int64_t first = shared->position - stream * sampler->rows;
    const int drawn = (int)mbopt_min(2 * tile_rows, has_passes ? sampler->rows - first : INT64_MAX);
    mbopt_row_id ids[2 * MBOPT_MAX_TILE_ROWS];
    draw_rows(sampler, stream, first, drawn, ids);

    tile *rows = &shared->rows;
    const float *targets = rows->model->problem.targets;
    rows->count = (int)mbopt_min(tile_rows - first % tile_rows, drawn);
    for (int i = 0; i < rows->count; i++) {
        const mbopt_row_id coming = ids[mbopt_min(i + rows->count, drawn - 1)];
        assign_row(rows, i, ids[i], coming);
        __builtin_prefetch(targets + coming);
        shared->targets[i] = targets[ids[i]];
    }
    ask_for_row_weights(&rows->model->problem, ids + rows->count, drawn - rows->count);
    gather_row_weights(&rows->model->problem, ids, rows->count, shared->row_weights);
    pack_tile(rows);
}

/* `own` is the rider's view of the tile. Returns whether the rider has now reached its stop. */
static bool take_from_tile(mbopt_rider *rider, shared_tile *shared, tile *own)
{
    const mbopt_cpu_model *model = rider->model;
    const mbopt_method *method = rider->method;
    float *gradient = rider->scratch->gradient;
    for (int64_t first; (first = rider_position(rider) - shared->position) < shared->rows.count;) {
        const int64_t batch_size = mbopt_batch_at(&method->sampler, rider->step).count;
        own->count = (int)mbopt_min(batch_size - rider->rows_done, shared->rows.count - first);
        own->packed = shared->rows.packed + first * model->width;
        wide_scores(own, 0, &shared->rows.asking);
        slopes_tile(model, shared->targets + first,
                    model->problem.row_weights ? shared->row_weights + first : NULL, own->count,
                    rider->scratch->scores);
        wide_gradient(own, rider->rows_done > 0, gradient, &shared->rows.asking);
        rider->rows_done += own->count;
        if (rider->rows_done < batch_size)
            break;
        update_range(model, &method->rule,
                     mbopt_step_at(&method->timetable, rider->step, batch_size), 0,
                     model->problem.outputs * model->width, gradient);
        rider->rows_done = 0;
        if (++rider->step == rider->stop)
            return true;
    }
    return false;
}

static void ride(mbopt_rider *riders, int count)
{
    const unsigned before = flush_subnormals();
    const mbopt_cpu_model *lead = riders[0].model;
    const int tile_rows = mbopt_tile_rows(lead->width, MBOPT_L2_TILE_FLOATS);
    shared_tile shared = {.rows = tile_start(lead, riders[0].scratch, (prefetch_plan){0})};
    tile views[MBOPT_MOST_RIDERS];
    int outputs = 0;
    for (int i = 0; i < count; i++) {
        views[i] = tile_start(riders[i].model, riders[i].scratch, (prefetch_plan){0});
        outputs += riders[i].step < riders[i].stop ? riders[i].model->problem.outputs : 0;
    }
    for (bool stopped = false; !stopped;) {
        shared.position = INT64_MAX;
        for (int i = 0; i < count; i++)
            if (riders[i].step < riders[i].stop)
                shared.position = mbopt_min(shared.position, rider_position(&riders[i]));
        load_shared_tile(&shared, &riders[0].method->sampler, tile_rows);
        shared.rows.asking = expect_rows(lead, shared.rows.coming, shared.rows.count, 2 * outputs);
        for (int i = 0; i < count; i++)
            if (riders[i].step < riders[i].stop)
                stopped |= take_from_tile(&riders[i], &shared, &views[i]);
    }
    restore_subnormals(before);
}
