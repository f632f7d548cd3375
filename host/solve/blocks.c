#include "solve/blocks.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/kernels.h"
#include "data/card_rows.h"
#include "math/draw.h"

enum { PICKS_AT_ONCE = 128 };

/* A row is picked with a chance in proportion to its bend, and its weight makes up for that. */
typedef struct {
    mbopt_bends bends;
    double sure_bend; /* from which the chance is 1 */
    int64_t next;

    int count;
    mbopt_row_id ids[PICKS_AT_ONCE];
    float weights[PICKS_AT_ONCE];
    bool skipped; /* some row was left out */
} picker;

static picker picker_for(mbopt_bends bends, int64_t picks)
{
    const double sure =
        picks >= bends.rows.all ? 0.0 : bends.mean * (double)bends.rows.all / (double)picks;
    return (picker){bends, sure, .skipped = sure > 0.0 || bends.rows.step > 1};
}

static bool pick_more(picker *own, int most)
{
    const mbopt_bends *bends = &own->bends;
    const float sure = (float)own->sure_bend, share = 1.0f / (float)bends->rows.all;
    for (own->count = 0; own->next < bends->rows.count && own->count < most; own->next++) {
        const float bend = bends->values[own->next * bends->stride];
        own->ids[own->count] = bends->rows.first_row + own->next * bends->rows.step;
        own->weights[own->count] = (bend > sure ? bend : sure) * share;
        own->count +=
            bend >
            sure * 0x1p-32f * (float)mbopt_keyed_hash(bends->rows.first + own->next, 0x9e3779b9u);
    }
    return own->count > 0;
}

MBOPT_WIDE_LOOPS static mbopt_status unpack_picks(const mbopt_curvature *curvature, picker *picks,
                                                  int64_t width, float *tile)
{
    mbopt_row_view view;
    const mbopt_status status =
        mbopt_view_rows(&curvature->problem->rows, picks->ids, picks->count, &view);
    for (int i = 0; !status && i < picks->count; i++)
        mbopt_unpack_row(curvature->problem, &view.rows, picks->ids[i], curvature->centres,
                         tile + i * width);
    free(view.fetched);
    return status;
}

typedef struct {
    double sum, sum_of_squares;
} moments;

/* About the centres so far. */
MBOPT_WIDE_LOOPS static mbopt_status sum_dense(const mbopt_curvature *curvature, picker *picks,
                                               moments *sums, double *total)
{
    enum { TILE_FLOATS = 256 << 10 };
    const int64_t features = curvature->problem->rows.features;
    const int most = (int)mbopt_min(PICKS_AT_ONCE, mbopt_ceil_div(TILE_FLOATS, features + 1));
    float *tile = malloc((most * features + 1) * sizeof *tile);
    mbopt_status status = tile ? MBOPT_OK : MBOPT_NO_MEMORY_TO_SOLVE;
    while (!status && pick_more(picks, most)) {
        status = unpack_picks(curvature, picks, features, tile);
        for (int i = 0; !status && i < picks->count; i++) {
            const double weight = picks->weights[i];
            *total += weight;
            for (int64_t j = 0; j < features; j++) {
                const double x = tile[i * features + j];
                sums[j].sum += weight * x;
                sums[j].sum_of_squares += weight * x * x;
            }
        }
    }
    free(tile);
    return status;
}

/* About minus the offsets, which is what a missing entry counts as. */
static void sum_sparse(const mbopt_curvature *curvature, mbopt_bends bends, moments *sums,
                       double *total)
{
    const mbopt_problem *problem = curvature->problem;
    const mbopt_rows *rows = &problem->rows;
    const float *values = rows->values;
    for (int64_t j = 0; j < rows->features; j++)
        curvature->centres[j] = problem->offsets ? -problem->offsets[j] : 0.0f;
    for (int64_t i = 0; i < rows->count; i++) {
        const double weight = bends.values[i * bends.stride];
        *total += weight;
        for (int64_t e = rows->starts[i]; e < rows->starts[i + 1]; e++) {
            sums[rows->columns[e]].sum += weight * values[e];
            sums[rows->columns[e]].sum_of_squares += weight * values[e] * values[e];
        }
    }
}

/* A scaled feature may be 1 in rows that were all left out. */
static double unseen_spread(const mbopt_curvature *curvature, const picker *picks, int64_t wanted)
{
    return picks->skipped && curvature->options->scale != MBOPT_SCALE_NONE ? 0.5 / (double)wanted
                                                                           : 0.0;
}

mbopt_status mbopt_find_moments(mbopt_curvature *curvature, mbopt_bends bends, int64_t picks)
{
    const mbopt_problem *problem = curvature->problem;
    const bool sparse = problem->rows.starts;
    moments *sums = calloc(problem->rows.features + 1, sizeof *sums);
    if (!sums)
        return MBOPT_NO_MEMORY_TO_SOLVE;
    picker rows = picker_for(bends, sparse ? INT64_MAX : picks);
    moments *last = &sums[problem->rows.features]; /* the rows' weights add up here */
    mbopt_status status = MBOPT_OK;
    if (sparse)
        sum_sparse(curvature, bends, sums, &last->sum);
    else
        status = sum_dense(curvature, &rows, sums, &last->sum);
    if (!status)
        status = mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_DOUBLES, sums,
                                    2 * (problem->rows.features + 1));
    const double total = last->sum;
    const double least = unseen_spread(curvature, &rows, picks);
    for (int64_t j = 0; total > 0.0 && j < problem->rows.features; j++) {
        const double mean = problem->intercept ? sums[j].sum / total : 0.0;
        const double spread = sums[j].sum_of_squares / total - mean * mean;
        curvature->centres[j] += (float)mean;
        curvature->spreads[j] = (float)(spread > least ? spread : least);
    }
    free(sums);
    return status;
}

/* Adds up the picked rows' outer products, with the intercept last. */
MBOPT_WIDE_LOOPS static mbopt_status sum_products(const mbopt_curvature *curvature,
                                                  const mbopt_cpu_kernels *kernels, picker *picks,
                                                  int64_t width, float *tile, double *triangle)
{
    const int64_t features = curvature->problem->rows.features;
    mbopt_status status = MBOPT_OK;
    while (!status && pick_more(picks, PICKS_AT_ONCE)) {
        status = unpack_picks(curvature, picks, width, tile);
        for (int i = 0; i < picks->count; i++) {
            const float root = sqrtf(picks->weights[i]);
            float *x = tile + i * width;
            x[features] = (float)curvature->problem->intercept;
            for (int64_t j = 0; j <= features; j++)
                x[j] *= root;
        }
        kernels->add_outer_products(tile, picks->count, width, features + 1, triangle);
    }
    return status;
}

/* A feature that the picks have all but missed is given half of what the moments say. */
static void finish_diagonal(const mbopt_curvature *curvature, int output, bool skipped,
                            double *triangle)
{
    const int64_t features = curvature->problem->rows.features;
    for (int64_t j = 0; j <= features; j++) {
        double *entry = triangle + mbopt_triangle_size(j) + j;
        if (j < features && skipped)
            *entry =
                fmax(*entry, 0.5 * fmin(curvature->spreads[j], 1e-3) * curvature->levels[output]);
        if (j < features)
            *entry += curvature->options->l2;
        if (*entry == 0.0)
            *entry = 1.0;
    }
}

/* One try at the factors that are still `wanted`, a flag for each output. */
typedef struct {
    mbopt_curvature *curvature;
    const mbopt_cpu_kernels *kernels;
    mbopt_bends bends;
    int64_t picks, order, width;
    int threads;
    float *tiles;
    bool *wanted;
} factoring;

static picker picker_of(const factoring *work, int output)
{
    mbopt_bends bends = work->bends;
    bends.values += output;
    bends.mean = work->curvature->levels[output];
    return picker_for(bends, work->picks);
}

static double *triangle_of(const factoring *work, int output)
{
    return work->curvature->factors + output * mbopt_triangle_size(work->order);
}

/* Unless it `multiplies`, they are only cleared. */
static mbopt_status sum_triangles(const factoring *work, bool multiplies)
{
    const mbopt_problem *problem = work->curvature->problem;
    const int64_t size = mbopt_triangle_size(work->order);
    _Atomic mbopt_status status = MBOPT_OK;
#pragma omp parallel for schedule(dynamic) num_threads(work->threads)
    for (int k = 0; k < problem->outputs; k++) {
        if (!work->wanted[k])
            continue;
        picker rows = picker_of(work, k);
        float *tile = work->tiles + omp_get_thread_num() * work->width * PICKS_AT_ONCE;
        memset(triangle_of(work, k), 0, size * sizeof(double));
        if (!status && multiplies)
            status = sum_products(work->curvature, work->kernels, &rows, work->width, tile,
                                  triangle_of(work, k));
    }
    for (int k = 0; !status && k < problem->outputs; k++)
        if (work->wanted[k])
            status =
                mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_DOUBLES, triangle_of(work, k), size);
    return status;
}

/* Returns whether any is still wanted. */
static bool factorise_triangles(const factoring *work, double lift)
{
    bool weak = false, fails = false;
#pragma omp parallel for schedule(dynamic) num_threads(work->threads) reduction(|| : weak, fails)
    for (int k = 0; k < work->curvature->problem->outputs; k++) {
        if (!work->wanted[k])
            continue;
        finish_diagonal(work->curvature, k, picker_of(work, k).skipped, triangle_of(work, k));
        const double least = work->kernels->factorise(triangle_of(work, k), work->order, lift);
        work->wanted[k] = !(least > -0.5 * lift) && lift < 1.0;
        weak = weak || !(least > lift);
        fails = fails || work->wanted[k];
    }
    work->curvature->is_weak |= weak;
    return fails;
}

/* The sums are float32, so their rounding can leave a pivot below zero unless it is lifted. */
mbopt_status mbopt_find_factors(mbopt_curvature *curvature, mbopt_bends bends, int64_t picks)
{
    const mbopt_problem *problem = curvature->problem;
    const int outputs = problem->outputs;
    const int64_t order = problem->rows.features + 1;
    const int64_t width = mbopt_round_up(order, MBOPT_OUTER_PRODUCT_PADDING);
    /* A card's rows are fetched by the calling thread, which gets the message if that fails. */
    const int threads =
        problem->rows.on_card
            ? 1
            : (int)mbopt_min(mbopt_thread_limit(curvature->options->threads), outputs);
    if (!curvature->factors)
        curvature->factors = malloc(outputs * mbopt_triangle_size(order) * sizeof(double));
    const factoring work = {curvature,
                            mbopt_cpu_kernels_for(curvature->options->simd),
                            bends,
                            picks,
                            order,
                            width,
                            threads,
                            calloc(threads * width, PICKS_AT_ONCE * sizeof(float)),
                            malloc(outputs * sizeof(bool))};
    mbopt_status status =
        curvature->factors && work.tiles && work.wanted ? MBOPT_OK : MBOPT_NO_MEMORY_TO_SOLVE;
    if (!status)
        memset(work.wanted, true, outputs * sizeof(bool));
    curvature->is_weak = false;
    for (double lift = 1e-6; !status; lift *= 8.0) {
        status = sum_triangles(&work, lift < 1.0);
        if (status || !factorise_triangles(&work, lift))
            break;
    }
    free(work.tiles);
    free(work.wanted);
    return status;
}
