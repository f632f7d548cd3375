#include "solve/machine.h"

#include "math/draw.h"
#include "math/loss.h"
#include "solve/blocks.h"

/* A row's place in the dual. The squared hinge has no cap, but a pull of its own towards 0. */
typedef struct {
    float y, cap, pull;
} terms;

MBOPT_INLINE terms terms_of(const mbopt_machine_rows *rows, int output, int64_t i)
{
    const mbopt_problem *problem = rows->problem;
    const float y =
        mbopt_output_target(problem->loss, problem->targets[i], output, problem->outputs);
    const float cost = mbopt_row_weight(problem, i) * rows->cost;
    return problem->loss == MBOPT_LOSS_HINGE || cost == 0.0f ? (terms){y, cost, 0.0f}
                                                             : (terms){y, INFINITY, 0.5f / cost};
}

/* A dense row is left in `row`. */
MBOPT_INLINE float score_of(const mbopt_machine_rows *rows, const mbopt_machine *machine, int64_t i,
                            float *row)
{
    const mbopt_rows *source = &rows->problem->rows;
    const float *sums = machine->sums, *values = source->values;
    float dot = 0.0f;
    if (!source->starts) {
        mbopt_unpack_row(rows->problem, source, i, rows->centres, row);
#pragma omp simd reduction(+ : dot) simdlen(16)
        for (int64_t j = 0; j < source->features; j++)
            dot += row[j] * sums[j];
        return dot + (float)machine->intercept;
    }
    for (int64_t e = source->starts[i]; e < source->starts[i + 1]; e++)
        dot += values[e] * sums[source->columns[e]];
    return (float)(dot + machine->intercept - machine->overlap +
                   machine->imbalance * (rows->centre_squares - rows->overlaps[i]));
}

MBOPT_INLINE void add_row(const mbopt_machine_rows *rows, mbopt_machine *machine, int64_t i,
                          const float *row, float factor)
{
    const mbopt_rows *source = &rows->problem->rows;
    const float *values = source->values;
    float *restrict sums = machine->sums;
    if (source->starts) {
        for (int64_t e = source->starts[i]; e < source->starts[i + 1]; e++)
            sums[source->columns[e]] += factor * values[e];
    } else {
        for (int64_t j = 0; j < source->features; j++)
            sums[j] += factor * row[j];
    }
    machine->imbalance += factor;
    machine->overlap += (double)factor * rows->overlaps[i];
    machine->intercept += (double)factor * rows->stiffness;
}

void mbopt_machine_rows_measure(mbopt_machine_rows *rows, float *lengths, float *overlaps,
                                float *row)
{
    static const double STIFFNESS = 0.1; /* over a row's mean squared length */
    const mbopt_rows *source = &rows->problem->rows;
    double total = 0.0;
    for (int64_t j = 0; source->starts && j < source->features; j++)
        rows->centre_squares += (double)rows->sparse_centres[j] * rows->sparse_centres[j];
    for (int64_t i = 0; i < source->count; i++) {
        double squares = 0.0, overlap = 0.0;
        if (!source->starts)
            mbopt_unpack_row(rows->problem, source, i, rows->centres, row);
        const float *x = source->starts ? (const float *)source->values + source->starts[i] : row;
        const int64_t length = mbopt_row_length(source, i);
#pragma omp simd reduction(+ : squares)
        for (int64_t e = 0; e < length; e++)
            squares += (double)x[e] * x[e];
        for (int64_t e = 0; source->starts && e < length; e++)
            overlap += (double)x[e] * rows->sparse_centres[mbopt_entry_column(source, i, e)];
        total += lengths[i] = (float)fmax(squares - 2.0 * overlap + rows->centre_squares, 1e-30);
        overlaps[i] = (float)overlap;
    }
    rows->lengths = lengths;
    rows->overlaps = overlaps;
    rows->stiffness = (float)(rows->problem->intercept * STIFFNESS * total / (double)source->count);
}

MBOPT_INLINE void ask_for_row(const mbopt_machine_rows *rows, const mbopt_machine *machine,
                              int64_t soon, int64_t later)
{
    const mbopt_rows *source = &rows->problem->rows;
    __builtin_prefetch(machine->multipliers + soon);
    __builtin_prefetch(rows->problem->targets + soon);
    if (!source->starts) {
        __builtin_prefetch(mbopt_row_start(source, soon));
        return;
    }
    __builtin_prefetch(source->starts + later);
    __builtin_prefetch(source->columns + source->starts[soon]);
    __builtin_prefetch((const float *)source->values + source->starts[soon]);
}

/* In a random order. Drops each row that is held at a bound by more than `hold`, and then sets that
 * to the most that any row was out of place. Returns how many rows are left. */
MBOPT_WIDE_LOOPS static int64_t sweep(const mbopt_machine_rows *rows,
                                      const mbopt_machine_scratch *scratch, mbopt_machine *machine,
                                      int64_t count, float *hold)
{
    mbopt_row_id *active = scratch->active;
    const uint32_t key = mbopt_philox(rows->seed, (uint64_t)machine->sweeps++).word[0];
    for (int64_t n = count - 1; n > 0; n--) {
        const int64_t other = (int64_t)((uint64_t)mbopt_keyed_hash(n, key) * (n + 1) >> 32);
        const mbopt_row_id id = active[other];
        active[other] = active[n];
        active[n] = id;
    }
    int64_t kept = 0;
    float worst = 0.0f;
    for (int64_t n = 0; n < count; n++) {
        const int64_t i = active[n];
        ask_for_row(rows, machine, active[mbopt_min(n + 4, count - 1)],
                    active[mbopt_min(n + 8, count - 1)]);
        const terms own = terms_of(rows, machine->output, i);
        const float a = machine->multipliers[i];
        const float slope = own.y * score_of(rows, machine, i, scratch->row) - 1.0f + own.pull * a;
        const float wanted = a - slope / (rows->lengths[i] + rows->stiffness + own.pull);
        const float next = wanted < 0.0f ? 0.0f : wanted > own.cap ? own.cap : wanted;
        active[kept] = i;
        kept += next != a || fabsf(slope) <= *hold;
        if (next == a)
            continue;
        worst = fabsf(slope) > worst ? fabsf(slope) : worst;
        machine->multipliers[i] = next;
        add_row(rows, machine, i, scratch->row, own.y * (next - a));
    }
    machine->intercept += rows->stiffness * machine->imbalance;
    machine->visits += (double)count;
    *hold = worst;
    return kept;
}

MBOPT_INLINE float weight_of(const mbopt_machine_rows *rows, const mbopt_machine *machine,
                             int64_t j)
{
    return machine->sums[j] -
           (rows->sparse_centres ? (float)machine->imbalance * rows->sparse_centres[j] : 0.0f);
}

/* The rows that hold up the margin end a hair either side of it. Where there is little other loss,
 * stretching the weights to put them all outside lowers the objective. */
MBOPT_WIDE_LOOPS static void take_stock(const mbopt_machine_rows *rows, float *row,
                                        mbopt_machine *machine)
{
    enum { STRETCHES = 4 };
    static const float stretches[STRETCHES] = {1.0f, 1.00002f, 1.0001f, 1.001f};
    const mbopt_problem *problem = rows->problem;
    double losses[STRETCHES] = {0}, gain = 0.0, squares = 0.0;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        const terms own = terms_of(rows, machine->output, i);
        const float z = score_of(rows, machine, i, row), a = machine->multipliers[i];
        gain += a - 0.5 * own.pull * a * a;
        for (int n = 0; own.y * z < 1.0f && n < STRETCHES; n++)
            losses[n] += mbopt_row_weight(problem, i) *
                         mbopt_loss_value(problem->loss, stretches[n] * z, own.y, 0.0f);
    }
#pragma omp simd reduction(+ : squares)
    for (int64_t j = 0; j < problem->rows.features; j++)
        squares += (double)weight_of(rows, machine, j) * weight_of(rows, machine, j);
    machine->objective = INFINITY;
    for (int n = 0; n < STRETCHES; n++) {
        const double objective = losses[n] / (double)problem->rows.count +
                                 0.5 * rows->l2 * stretches[n] * stretches[n] * squares;
        machine->stretch = objective < machine->objective ? stretches[n] : machine->stretch;
        machine->objective = fmin(machine->objective, objective);
    }
    /* The bound has the best intercept times the imbalance, and that is taken to lie within 1/2. */
    const double debt = problem->intercept *
                        (machine->intercept * machine->imbalance + 0.5 * fabs(machine->imbalance));
    machine->dual = rows->l2 * (gain - 0.5 * squares - debt);
    machine->visits += (double)problem->rows.count;
}

void mbopt_machine_round(const mbopt_machine_rows *rows, const mbopt_machine_scratch *scratch,
                         mbopt_machine *machine)
{
    enum { PASSES = 3, MOST_SWEEPS = 200 };
    int64_t count = rows->problem->rows.count;
    const double enough = machine->visits + PASSES * (double)count;
    for (int64_t i = 0; i < count; i++)
        scratch->active[i] = i;
    float hold = machine->sweeps > 0.0 ? (float)machine->hold : INFINITY;
    for (int n = 0; n < MOST_SWEEPS && machine->visits < enough && hold > 1e-7f; n++) {
        count = sweep(rows, scratch, machine, count, &hold);
        machine->hold = n == 0 ? fmaxf(hold, 1e-4f) : machine->hold;
    }
    take_stock(rows, scratch->row, machine);
}

void mbopt_machine_weights(const mbopt_machine_rows *rows, const mbopt_machine *machine,
                           float *weights)
{
    const int64_t features = rows->problem->rows.features;
    const float stretch = (float)machine->stretch;
    double moved = 0.0;
#pragma omp simd reduction(+ : moved)
    for (int64_t j = 0; j < features; j++) {
        weights[j] = stretch * weight_of(rows, machine, j);
        moved += (double)weights[j] * rows->centres[j];
    }
    weights[features] = (float)(stretch * machine->intercept - moved);
}
