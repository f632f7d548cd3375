/* The two products on a tile, by whichever kernels suit the number of outputs. */
#pragma once

#include "cpu/simd/few_outputs.h"
#include "cpu/simd/many_outputs.h"
#include "cpu/simd/unpacked.h"

MBOPT_INLINE bool has_many_outputs(const mbopt_cpu_model *model)
{
    return model->problem.outputs > FEW_OUTPUTS;
}

/* With many outputs, this many are scored while the rows are packed: enough to hide the packing,
 * and such that the rest make whole blocks if they can. */
MBOPT_INLINE int outputs_while_packing(const mbopt_cpu_model *model)
{
    const int outputs = model->problem.outputs, odd = outputs % WIDE_OUTPUTS;
    return outputs <= FEW_OUTPUTS ? outputs : odd > 0 && odd <= FEW_OUTPUTS ? odd : FEW_OUTPUTS - 1;
}

/* A tile that gets `products` products: its scores, and perhaps its gradient. */
MBOPT_INLINE tile start_products(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                                 int products)
{
    const prefetch_plan between_blocks = {.lookahead = model->tile_rows, .spread = true};
    const prefetch_plan within_blocks =
        plan_prefetch(model, products == 1 ? 2 * BLOCK : model->tile_rows, products > 1);
    tile rows =
        tile_start(model, scratch, has_many_outputs(model) ? between_blocks : within_blocks);
    rows.products = products;
    return rows;
}

/* Scores the assigned rows, and packs what their gradient will need. */
MBOPT_INLINE void score_tile(tile *rows)
{
    if (rows->model->problem.outputs == 1 && (rows->products == 1 || has_long_rows(rows->model))) {
        score_unpacked(rows);
        return;
    }
    const int first = outputs_while_packing(rows->model);
    pack_and_score(rows, first);
    if (!has_many_outputs(rows->model))
        return;
    const int sweeps = rows->products * rows->model->problem.outputs - first;
    rows->asking = expect_rows(rows->model, rows->coming, rows->count, sweeps);
    wide_scores(rows, first, &rows->asking);
}

/* Sums slope times row over the tile, into `gradient` or, if it `adds`, onto it. */
MBOPT_INLINE void gradient_tile(tile *rows, bool adds, float *gradient)
{
    if (has_many_outputs(rows->model))
        wide_gradient(rows, adds, gradient, &rows->asking);
    else if (has_long_rows(rows->model))
        gradient_of_unpacked(rows, adds, gradient);
    else
        gradient_of_few(rows, adds, gradient);
}
