#include "solve/space.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/threads.h"
#include "math/loss.h"

enum { CHUNK = 16 << 10 };

mbopt_status mbopt_space_open(const mbopt_problem *problem, const mbopt_options *options,
                              mbopt_space *space)
{
    *space = (mbopt_space){
        .outputs = problem->outputs,
        .features = problem->rows.features,
        .coupled = mbopt_loss_is_softmax(problem->loss, problem->outputs),
        .chunks = (int)mbopt_ceil_div(problem->rows.features, CHUNK) + 1,
        .threads = (int)mbopt_min(mbopt_thread_limit(options->threads),
                                  1 + mbopt_weight_count(problem) / CHUNK),
    };
    const int64_t parts = (int64_t)space->outputs * space->chunks;
    space->partial = calloc(parts + space->outputs, sizeof *space->partial);
    if (!space->partial)
        return MBOPT_NO_MEMORY_TO_SOLVE;
    space->sums = space->partial + parts;
    return MBOPT_OK;
}

static mbopt_sums join(mbopt_sums x, mbopt_sums y)
{
    return (mbopt_sums){x.a + y.a, x.b + y.b, fmax(x.largest, y.largest)};
}

static mbopt_part part_at(const mbopt_space *space, int output, int64_t chunk)
{
    const int64_t line = output * (space->features + 1), intercept = line + space->features;
    if (chunk == space->chunks - 1)
        return (mbopt_part){output, intercept, intercept + 1, line, false};
    const int64_t first = line + chunk * CHUNK;
    return (mbopt_part){output, first, mbopt_min(first + CHUNK, intercept), line, true};
}

mbopt_sums mbopt_space_sweep(const mbopt_space *space, mbopt_part_work *work, const void *context)
{
    const int64_t chunks = space->chunks;
#pragma omp parallel for num_threads(space->threads)
    for (int64_t i = 0; i < space->outputs * chunks; i++)
        space->partial[i] = work(context, part_at(space, (int)(i / chunks), i % chunks));
    mbopt_sums total = {0};
    for (int k = 0; k < space->outputs; k++) {
        space->sums[k] = (mbopt_sums){0};
        for (int64_t i = k * chunks; i < (k + 1) * chunks; i++)
            space->sums[k] = join(space->sums[k], space->partial[i]);
        total = join(total, space->sums[k]);
    }
    for (int k = 0; space->coupled && k < space->outputs; k++)
        space->sums[k] = total;
    return total;
}

void mbopt_space_centre(const mbopt_space *space, float *vector)
{
    enum { PIECE = 512 };
    const int64_t width = space->features + 1;
#pragma omp parallel for num_threads(space->threads)
    for (int64_t first = 0; first < width; first += PIECE) {
        const int64_t count = mbopt_min(PIECE, width - first);
        float sums[PIECE] = {0};
        for (int k = 0; k < space->outputs; k++)
            for (int64_t j = 0; j < count; j++)
                sums[j] += vector[k * width + first + j];
        const float share = 1.0f / (float)space->outputs;
        for (int k = 0; k < space->outputs; k++)
            for (int64_t j = 0; j < count; j++)
                vector[k * width + first + j] -= share * sums[j];
    }
}
