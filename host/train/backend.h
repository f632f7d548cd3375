/* The boundary between the one training loop and the devices. */
#pragma once

#include "data/rows.h"
#include "math/batch.h"
#include "math/schedule.h"
#include "mbopt.h"
#include "ranks/ranks.h"

/* What is fitted. In a dense row, feature j counts as (x[j] - shift[j]) * scale[j]. Sparse rows are
 * scaled already, and it counts as x[j] - offsets[j], whether or not the row has an entry there. */
typedef struct {
    mbopt_rows rows;
    const float *shift, *scale;
    const float *targets;
    int outputs;
    bool intercept;
    mbopt_loss loss;
    float delta;
    float target_offset; /* has been taken from every target, and belongs to the intercept */

    const float *row_weights; /* with a mean of 1; NULL if they are all equal */
    double mean_weight;       /* before they were scaled to that */

    const float *offsets;   /* NULL if they are all 0, as they are without an intercept */
    double offset_squares;  /* their sum */
    const uint32_t *counts; /* of the sparse rows that have each feature */
    int64_t longest_row;    /* in entries */

    /* NULL unless `rows` are one rank's share, from `first_row`, of `all_rows`. The sampler then
     * draws from all of those. A step sums the gradient of this rank's members of its batch, which
     * may be none, adds the other ranks' sums, and applies the whole; so does svrg's anchoring.
     * Other passes give means over the share alone. `counts` and `longest_row` are of all rows. */
    mbopt_ranks *ranks;
    int64_t first_row, all_rows, all_entries;
    double all_at_zero, all_squared_targets; /* means, kept so that asking takes no exchange */
} mbopt_problem;

MBOPT_INLINE int64_t mbopt_all_rows(const mbopt_problem *problem)
{
    return problem->ranks ? problem->all_rows : problem->rows.count;
}

MBOPT_INLINE int64_t mbopt_all_entries(const mbopt_problem *problem)
{
    return problem->ranks ? problem->all_entries : mbopt_entry_count(&problem->rows);
}

/* The part of a batch in file order that the problem has, by the numbers of its own rows. */
MBOPT_INLINE mbopt_batch mbopt_own_stretch(const mbopt_problem *problem, mbopt_batch batch)
{
    const int64_t first = batch.first - problem->first_row, rows = problem->rows.count;
    batch.first = mbopt_min(mbopt_max(first, 0), rows);
    batch.count = mbopt_min(mbopt_max(first + batch.count, 0), rows) - batch.first;
    return batch;
}

/* The same as the next, amid steps, where nothing votes. */
MBOPT_INLINE void mbopt_mean_amid_steps(const mbopt_problem *problem, float *means, int64_t count)
{
    const mbopt_ranks *ranks = problem->ranks;
    if (!ranks)
        return;
    for (int64_t i = 0; i < count; i++)
        means[i] = (float)(means[i] * ((double)problem->rows.count / (double)problem->all_rows));
    ranks->wire->reduce(ranks->link, MBOPT_ADD_FLOATS, means, count);
}

/* Replaces means over the problem's rows by those over every rank's. Only for the host's code. */
MBOPT_INLINE mbopt_status mbopt_mean_of_ranks(const mbopt_problem *problem, double *means,
                                              int64_t count)
{
    return mbopt_ranks_mean(problem->ranks, problem->rows.count, problem->all_rows, means, count);
}

/* How it is fitted: with the problem and a tuning, this fixes every step. */
typedef struct {
    mbopt_sampler sampler;
    mbopt_timetable timetable;
    mbopt_rule rule;
    bool lazy;             /* see train/upkeep.h */
    int64_t anchor_period; /* in steps; 0 unless the rule is svrg */
} mbopt_method;

/* Before such a step, the back end passes over all the rows. It keeps each row's weighted slopes as
 * its *anchors*, and their mean gradient as the rule's v. Steps take the anchors from the slopes.
 */
MBOPT_INLINE bool mbopt_anchors_at(const mbopt_method *method, int64_t step)
{
    return method->anchor_period && step % method->anchor_period == 0;
}

/* The next such step after `step`, or `end` if that comes first. */
MBOPT_INLINE int64_t mbopt_next_anchoring(const mbopt_method *method, int64_t step, int64_t end)
{
    return method->anchor_period ? mbopt_min(mbopt_round_up(step + 1, method->anchor_period), end)
                                 : end;
}

/* Runs that keep in step: each tuning under each seed, counting up from the sampler's own. The runs
 * of one seed share their batches. A single run is a cohort of one. */
typedef struct {
    mbopt_method method;
    const mbopt_tuning *tunings;
    int tuning_count, seeds;
} mbopt_cohort;

/* Host arrays of [outputs][features + 1], with the intercept last. */
typedef struct {
    float *weights, *velocity, *squares;
} mbopt_state;

enum { MBOPT_STATE_ARRAYS = 3 };

/* A run on sparse rows as a back end holds it, with the steps that it still owes: math/absence.h.
 * The first index is of the weights, velocity and squares. What the upkeep lacks is NULL. */
typedef struct {
    float *lines[MBOPT_STATE_ARRAYS]; /* [features][outputs], under a scale factor or drift */
    float *extras;                    /* [MBOPT_STATE_ARRAYS][MBOPT_EXTRA_WEIGHTS][outputs] */
    int32_t *marks;                   /* [features]: the step of the window that each has reached */
    double scale;
} mbopt_pending;

MBOPT_INLINE float mbopt_row_weight(const mbopt_problem *problem, int64_t row)
{
    return problem->row_weights ? problem->row_weights[row] : 1.0f;
}

MBOPT_INLINE int64_t mbopt_weight_count(const mbopt_problem *problem)
{
    return problem->outputs * (problem->rows.features + 1);
}

/* Some of one cohort's steps: from step `first` to each of the rising step counts in `stops`. */
typedef struct {
    int cohort;
    int64_t first;
    const int64_t *stops;
    int stop_count;
    float *snapshots; /* receives [stops][seeds][tunings] sets of weights, unless it is NULL */
    bool finite;      /* without those, receives whether all the cohort's weights still are */
    /* Nobody will look again at the runs of the cohort's last so many tunings, which are never all
     * of them. The back end may stop stepping those, and leave their snapshots as they are. */
    int spare_tunings;
} mbopt_leg;

MBOPT_INLINE bool mbopt_asks_for_fused(const mbopt_options *options)
{
    return options->engine == MBOPT_ENGINE_FUSED || options->team != MBOPT_TEAM_AUTO ||
           options->split != MBOPT_SPLIT_AUTO;
}

/* Short enough for a progress bar, Ctrl-C and a display's watchdog. */
#define MBOPT_CHUNK_SECONDS 0.05

/* A guess at how fast rows are gathered on the host and reach a card. */
#define MBOPT_UPLOAD_BYTES_PER_SECOND 10e9

typedef struct {
    int64_t chunk_steps; /* the longest leg: about MBOPT_CHUNK_SECONDS */
    /* It forms a convoy with the cohort before it: they read the same rows in the same order, and
     * read them only once if their legs end at about the same position. */
    bool follows;
} mbopt_pace;

/* Means over all the rows, without the penalty, for each of at most 32 sets of weights. */
typedef struct {
    const float *weights;
    int count;
    float smoothing; /* the hinge's `delta` in this pass; 0 for any other loss */
    double *losses;
    double *gradients;      /* laid out as the weights are */
    double *second_moments; /* the squared lengths of the rows' gradients; may be NULL */
} mbopt_pass;

MBOPT_INLINE float mbopt_pass_delta(const mbopt_pass *pass, float own)
{
    return pass->smoothing > 0.0f ? pass->smoothing : own;
}

typedef struct mbopt_backend mbopt_backend;

/* Each back end's session begins with this. */
typedef struct {
    const mbopt_backend *backend;
    int64_t free_bytes; /* on the device, beside the rows */
    bool streams;       /* the rows do not fit the device, and are sent at each use */
    int64_t busy_seeds; /* legs with this many seeds between them fill the device */
    const char *engine; /* of the first cohort; NULL until one has started */
    char detail[320];
    const mbopt_pace *paces; /* of each cohort */
    int crew_threads; /* set by a sweep over several cards: this one's part of the host's threads */
} mbopt_session;

/* Every call returns once the device has finished. */
struct mbopt_backend {
    const char *device;

    /* Gets the rows ready on the device. `problem` must outlive the session. */
    mbopt_status (*open)(const mbopt_problem *problem, const mbopt_options *options,
                         mbopt_session **session);
    /* Starts these cohorts from zero weights, in place of any earlier ones. They are copied. */
    mbopt_status (*start)(mbopt_session *session, const mbopt_cohort *cohorts, int count);
    /* Runs one leg of each of some cohorts, side by side. They are listed in order. */
    mbopt_status (*run)(mbopt_session *session, mbopt_leg *legs, int count);
    /* Copy those arrays of `state` that are not NULL, into the first run or out of it. */
    mbopt_status (*load)(mbopt_session *session, const mbopt_state *state);
    mbopt_status (*fetch)(mbopt_session *session, const mbopt_state *state);
    /* The mean loss over all the rows, for each of `count` sets of weights, in one pass. */
    mbopt_status (*mean_losses)(mbopt_session *session, const float *weights, int64_t count,
                                double *losses);
    mbopt_status (*gradients)(mbopt_session *session, const mbopt_pass *pass);
    void (*close)(mbopt_session *session);

    /* Only for a single run on sparse rows. The second follows a `load`, and makes `step` the next.
     * If `pending` is NULL, the weights that were loaded owe nothing. */
    mbopt_status (*fetch_pending)(mbopt_session *session, mbopt_pending *pending);
    mbopt_status (*seek)(mbopt_session *session, int64_t step, const mbopt_pending *pending);
};

/* What the host needs of a caller's device memory. See data/card_rows.h and cpu/cpu.h. */
typedef struct {
    /* The card that holds `pointer`. The host's memory gives -1, or an error if there is a `name`.
     */
    mbopt_status (*locate)(const void *pointer, const char *name, int *card);
    mbopt_status (*copy)(int card, void *to, const void *from, size_t bytes);
    mbopt_status (*pick)(const mbopt_rows *rows, const mbopt_row_id *ids, int64_t count, float *to);
    /* *unfit_row is the first with a value that is not finite, or else the number of rows. */
    mbopt_status (*survey)(const mbopt_rows *rows, mbopt_column *columns, int64_t *unfit_row);
    mbopt_status (*squared_norms)(const mbopt_problem *problem, double *mean, double *largest);
    mbopt_status (*scores)(const mbopt_problem *problem, const float *weights, float *scores);
} mbopt_card_access;

/* Divides `items`, which move about `bytes`, among as many of `threads` as that repays. */
typedef void mbopt_share_out(int threads, int64_t items, int64_t bytes,
                             void (*work)(int64_t first, int64_t end, void *context),
                             void *context);

/* What the CUDA module exports, under the name MBOPT_CUDA_SYMBOL. */
typedef struct {
    int version; /* MBOPT_CUDA_INTERFACE; raise that when anything in this header changes */
    /* Comes first, and tells the module where its error messages go and how to use threads. */
    void (*attach)(void (*set_error)(const char *format, ...), mbopt_share_out *share_out);
    mbopt_status (*device_count)(int *count);
    mbopt_status (*describe)(int index, mbopt_device_info *info);
    /* Queues one step's batch on the caller's stream. */
    mbopt_status (*sample)(const mbopt_sampler *sampler, int64_t step, mbopt_row_id *ids,
                           void *stream);
    mbopt_backend backend;
    mbopt_card_access access;
} mbopt_cuda_module;

#define MBOPT_CUDA_SYMBOL "mbopt_cuda"
#define MBOPT_CUDA_INTERFACE 13
