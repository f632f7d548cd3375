#include "train/sparse_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "data/finite.h"
#include "data/trimmer.h"
#include "train/scaling.h"

enum { ENTRIES_TO_WAKE = 64 << 10 };

typedef struct {
    float lowest, highest; /* of its entries */
    uint32_t count;
} column_tally;

/* The sums are about a value near the column's, so that a far offset costs no digits. */
typedef struct {
    double sum, sum_of_squares;
    float origin;
} column_moments;

static mbopt_status no_memory(const mbopt_rows *rows)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to scale %" PRId64 " features", rows->features);
}

static int threads_for(const mbopt_rows *rows, const mbopt_options *options)
{
    return (int)mbopt_min(mbopt_thread_limit(options->threads),
                          1 + mbopt_entry_count(rows) / ENTRIES_TO_WAKE);
}

/* Returns false if a value is not finite. */
static bool tally_entries(const mbopt_rows *rows, int64_t first, int64_t end, column_tally *tallies)
{
    const float *values = rows->values;
    int infinite = 0;
    for (int64_t e = first; e < end; e++) {
        column_tally *tally = &tallies[rows->columns[e]];
        const float x = values[e];
        tally->lowest = x < tally->lowest ? x : tally->lowest;
        tally->highest = x > tally->highest ? x : tally->highest;
        tally->count++;
        infinite |= !isfinite(x);
    }
    return !infinite;
}

static bool tally_rows(const mbopt_rows *rows, int64_t first, int64_t end,
                       mbopt_bystander bystander, column_tally *tallies)
{
    for (int64_t j = 0; j < rows->features; j++)
        tallies[j] = (column_tally){INFINITY, -INFINITY, 0};
    bool finite = true;
    for (int64_t stop; first < end; first = stop) {
        stop = mbopt_bystander_stop(bystander, rows, first, end);
        finite &= tally_entries(rows, rows->starts[first], rows->starts[stop], tallies);
        mbopt_bystander_show(bystander, first, stop);
    }
    return finite;
}

/* Each thread has tallies of its own, which end up in the first's. */
static bool tally_columns(const mbopt_rows *rows, int threads, mbopt_bystander bystander,
                          column_tally *tallies)
{
    bool finite = true;
#pragma omp parallel for num_threads(threads) reduction(&& : finite)
    for (int thread = 0; thread < threads; thread++)
        finite =
            tally_rows(rows, rows->count * thread / threads, rows->count * (thread + 1) / threads,
                       bystander, tallies + thread * rows->features) &&
            finite;
    for (int64_t i = rows->features; i < threads * rows->features; i += rows->features)
        for (int64_t j = 0; j < rows->features; j++) {
            const column_tally a = tallies[j], b = tallies[i + j];
            tallies[j] =
                (column_tally){a.lowest < b.lowest ? a.lowest : b.lowest,
                               a.highest > b.highest ? a.highest : b.highest, a.count + b.count};
        }
    return finite;
}

static void sum_moments(const mbopt_rows *rows, const column_tally *tallies,
                        column_moments *moments)
{
    const float *values = rows->values;
    for (int64_t j = 0; j < rows->features; j++)
        moments[j].origin = tallies[j].count == rows->count ? tallies[j].lowest : 0.0f;
    for (int64_t e = rows->starts[0]; e < rows->starts[rows->count]; e++) {
        column_moments *own = &moments[rows->columns[e]];
        const double offset = (double)values[e] - own->origin;
        own->sum += offset;
        own->sum_of_squares += offset * offset;
    }
}

static mbopt_column column_of(column_tally tally, column_moments moments, int64_t rows)
{
    const bool has_zeros = tally.count < rows;
    const double offset = moments.sum / (double)rows;
    const double variance = moments.sum_of_squares / (double)rows - offset * offset;
    return (mbopt_column){has_zeros && tally.lowest > 0.0f ? 0.0f : tally.lowest,
                          has_zeros && tally.highest < 0.0f ? 0.0f : tally.highest,
                          moments.origin + offset, variance > 0.0 ? variance : 0.0};
}

mbopt_status mbopt_sparse_survey(const mbopt_data *data, const mbopt_problem *problem,
                                 const mbopt_options *options, mbopt_bystander bystander,
                                 float *shift, float *scale, mbopt_sparse_rows *memory)
{
    enum { ENTRIES_PER_TALLY = 32 }; /* so that the threads' tallies stay small beside the rows */
    const mbopt_rows *rows = &data->rows;
    const int64_t features = rows->features;
    const int threads = (int)mbopt_min(
        threads_for(rows, options), 1 + mbopt_entry_count(rows) / (ENTRIES_PER_TALLY * features));
    const bool standard = options->scale == MBOPT_SCALE_STANDARD;
    const size_t tally_bytes = threads * features * sizeof(column_tally);
    const size_t moment_bytes = (standard ? features : 1) * sizeof(column_moments);
    column_tally *tallies = mbopt_pages_alloc(tally_bytes);
    column_moments *moments = mbopt_pages_alloc(moment_bytes);
    memory->counts = malloc(features * sizeof *memory->counts);
    mbopt_status status = tallies && moments && memory->counts ? MBOPT_OK : no_memory(rows);
    if (!status && !tally_columns(rows, threads, bystander, tallies))
        status = mbopt_data_check_finite(data, 0, rows->count);
    if (!status && standard)
        sum_moments(rows, tallies, moments);
    for (int64_t first = 0; !status && first < features; first += MBOPT_COLUMNS_AT_ONCE) {
        mbopt_column columns[MBOPT_COLUMNS_AT_ONCE];
        const int count = (int)mbopt_min(features - first, MBOPT_COLUMNS_AT_ONCE);
        for (int64_t j = first; j < first + count; j++) {
            columns[j - first] = column_of(tallies[j], moments[standard ? j : 0], rows->count);
            memory->counts[j] = tallies[j].count;
        }
        status =
            mbopt_scale_columns(problem, options, columns, count, shift + first, scale + first);
    }
    if (!status)
        status = mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_UINT32S, memory->counts, features);
    mbopt_pages_free(tallies, tally_bytes);
    mbopt_pages_free(moments, moment_bytes);
    return status;
}

/* A column with an entry in every row is shifted where it lies. Any other's shift is an offset. */
static mbopt_status find_offsets(mbopt_problem *problem, mbopt_sparse_rows *memory, bool *shifts)
{
    for (int64_t j = 0; j < problem->rows.features; j++) {
        if (problem->shift[j] == 0.0f)
            continue;
        if (memory->counts[j] == mbopt_all_rows(problem)) {
            *shifts = true;
            continue;
        }
        if (!memory->offsets)
            problem->offsets = memory->offsets = calloc(problem->rows.features, sizeof(float));
        if (!memory->offsets)
            return no_memory(&problem->rows);
        memory->offsets[j] = problem->shift[j] * problem->scale[j];
        problem->offset_squares += (double)memory->offsets[j] * memory->offsets[j];
    }
    return MBOPT_OK;
}

static void scale_values(const mbopt_problem *problem, bool shifts, int threads, float *scaled)
{
    const mbopt_rows *rows = &problem->rows;
    const float *values = rows->values;
    const int64_t all_rows = mbopt_all_rows(problem);
#pragma omp parallel for num_threads(threads)
    for (int64_t e = rows->starts[0]; e < rows->starts[rows->count]; e++) {
        const int32_t j = rows->columns[e];
        const float shift = shifts && problem->counts[j] == all_rows ? problem->shift[j] : 0.0f;
        scaled[e] = (values[e] - shift) * problem->scale[j];
    }
}

mbopt_status mbopt_sparse_scale(mbopt_problem *problem, const mbopt_options *options,
                                mbopt_trimmer *trimmer, mbopt_sparse_rows *memory)
{
    mbopt_rows *rows = &problem->rows;
    problem->counts = memory->counts;
    for (int64_t i = 0; i < rows->count; i++)
        problem->longest_row = mbopt_max(problem->longest_row, mbopt_row_length(rows, i));
    bool shifts = false, scales = false;
    mbopt_status status =
        mbopt_ranks_reduce(problem->ranks, MBOPT_MAX_INT64S, &problem->longest_row, 1);
    if (!status)
        status = find_offsets(problem, memory, &shifts);
    if (status)
        return status;
    for (int64_t j = 0; j < rows->features; j++)
        scales |= problem->scale[j] != 1.0f;
    if (shifts || scales) {
        memory->value_bytes = (rows->starts[rows->count] + 1) * sizeof(float);
        void *pages = NULL;
        if (!mbopt_rows_outgrow_memory(rows))
            pages = mbopt_pages_alloc(memory->value_bytes);
        else if ((status = mbopt_scratch_pages(memory->value_bytes, &pages)))
            return status;
        else
            mbopt_trimmer_watch(trimmer, pages, memory->value_bytes);
        if (!(memory->values = pages))
            return no_memory(rows);
        scale_values(problem, shifts, threads_for(rows, options), memory->values);
        rows->values = memory->values;
    }
    problem->shift = problem->scale = NULL;
    return MBOPT_OK;
}

void mbopt_sparse_rows_free(mbopt_sparse_rows *memory)
{
    mbopt_pages_free(memory->values, memory->value_bytes);
    free(memory->offsets);
    free(memory->counts);
}
