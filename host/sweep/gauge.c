#include "sweep/gauge.h"

#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "sweep/goals.h"
#include "train/objective.h"

/* An estimated bend may be too large by this many of the sample's typical errors. Fewer are allowed
 * for near an exact point, since the error changes slowly along a run. */
static const double ERRORS_BESIDE_EXACT = 2.0, ERRORS_PER_POINT = 0.75, MOST_ERRORS = 4.0;
/* The typical error, in the logarithm, counts as seen this often before any exact point is. */
static const double FIRST_ERROR = 0.3, FIRST_ERROR_COUNT = 2.0;
static const double LEAST_RATIO = 0.1, MOST_RATIO = 4.0;

/* One run's pending points. */
typedef struct {
    const mbopt_squad *squad;
    mbopt_member *member;
    mbopt_estimate *estimates; /* from the first pending point; with the penalty in the tangent */
    int pick;                  /* the point to take exactly next, or 0 */
} stretch;

static void record_exact(const mbopt_study *study, const stretch *run, int point, double loss)
{
    mbopt_member *member = run->member;
    mbopt_goal *goal = member->cell->goal;
    const float *weights = mbopt_snapshot(study, run->squad, point, run->member->slot);
    const double objective =
        loss + mbopt_penalty(study->problem, weights, goal->l2, study->options.l1);
    member->objectives[point] = objective;
    member->exact[point] = true;
    mbopt_goal_note(study, goal, weights, objective);
}

/* Takes every run's pick in one pass, and says how many there were. */
static mbopt_status take_picks(const mbopt_study *study, const stretch *runs, int64_t count,
                               int64_t *picks)
{
    const int64_t size = mbopt_weight_count(study->problem);
    *picks = 0;
    for (int64_t i = 0; i < count; i++)
        *picks += runs[i].pick > 0;
    if (*picks == 0)
        return MBOPT_OK;
    double *losses = calloc(*picks, sizeof *losses + size * sizeof(float));
    if (!losses)
        return MBOPT_NO_MEMORY;
    float *weights = (float *)(losses + *picks);
    for (int64_t i = 0, next = 0; i < count; i++)
        if (runs[i].pick)
            memcpy(weights + size * next++,
                   mbopt_snapshot(study, runs[i].squad, runs[i].pick, runs[i].member->slot),
                   size * sizeof *weights);
    const mbopt_status status =
        study->session->backend->mean_losses(study->session, weights, *picks, losses);
    for (int64_t i = 0, next = 0; !status && i < count; i++)
        if (runs[i].pick)
            record_exact(study, &runs[i], runs[i].pick, losses[next++]);
    free(losses);
    return status;
}

/* This worker's runs that have not ended, or NULL. */
static stretch *list_runs(const mbopt_study *study, mbopt_arena *arena, mbopt_squad *const *squads,
                          int squad_count, int64_t *count)
{
    int64_t members = 0;
    for (int i = 0; i < squad_count; i++)
        members += squads[i]->own_count;
    stretch *runs;
    *count = 0;
    if (!MBOPT_NEW(arena, runs, members))
        return NULL;
    for (int i = 0; i < squad_count; i++)
        for (int j = 0; j < squads[i]->member_count; j++)
            if (mbopt_member_is_in_hand(study, &squads[i]->members[j]))
                runs[(*count)++] = (stretch){squads[i], .member = &squads[i]->members[j]};
    return runs;
}

/* One pass gives the losses at all of a squad's pending points: on the sample, if there is one. */
static mbopt_status estimate_squad(const mbopt_study *study, mbopt_arena *arena, stretch *runs,
                                   int64_t count)
{
    const mbopt_squad *squad = runs[0].squad;
    const mbopt_sample *sample = &study->sample;
    mbopt_session *session = sample->session ? sample->session : study->session;
    const int64_t pending = squad->reached - squad->measured;
    double *losses;
    mbopt_estimate *estimates;
    if (!MBOPT_NEW(arena, losses, pending * squad->own_count) ||
        !MBOPT_NEW(arena, estimates, pending * count))
        return MBOPT_NO_MEMORY;
    const mbopt_status status =
        pending ? session->backend->mean_losses(session, squad->snapshots,
                                                pending * squad->own_count, losses)
                : MBOPT_OK;
    for (int64_t i = 0; !status && i < count; i++) {
        const mbopt_goal *goal = runs[i].member->cell->goal;
        runs[i].estimates = estimates + i * pending;
        for (int j = 0; j < pending; j++) {
            const double loss = losses[j * squad->own_count + runs[i].member->slot];
            const float *weights =
                mbopt_snapshot(study, squad, squad->measured + j, runs[i].member->slot);
            if (!sample->session) {
                record_exact(study, &runs[i], squad->measured + j, loss);
                continue;
            }
            runs[i].estimates[j] = mbopt_estimate_loss(sample, &goal->anchor, weights, loss);
            runs[i].estimates[j].tangent +=
                mbopt_penalty(study->problem, weights, goal->l2, study->options.l1);
        }
    }
    return status;
}

/* The true bend over the estimated one at an exact pending point, or NaN if it shows nothing. */
static double ratio_at(const stretch *run, int point)
{
    const mbopt_estimate estimate = run->estimates[point - run->squad->measured];
    const double objective = run->member->objectives[point];
    if (!run->member->exact[point] || !(estimate.bend > 1e-5 * objective))
        return NAN;
    return fmin(fmax((objective - estimate.tangent) / estimate.bend, LEAST_RATIO), MOST_RATIO);
}

/* Errors are far larger where rare features carry the gap, so they are learnt, near the target. */
static void learn_error(const mbopt_study *study, const stretch *run, double *lessons)
{
    const int point = run->pick;
    const mbopt_goal *goal = run->member->cell->goal;
    const double ratio = ratio_at(run, point);
    const double tangent = run->estimates[point - run->squad->measured].tangent;
    if (isnan(ratio) || run->member->objectives[point] - tangent > 3.0 * (goal->target - tangent))
        return;
    lessons[2 * (goal - study->goals)] += log(ratio) * log(ratio);
    lessons[2 * (goal - study->goals) + 1]++;
}

/* Every worker learns from the picks of all, so that the next are those that one would make alone.
 * `picks` becomes their total. */
static mbopt_status learn_errors(mbopt_study *study, const stretch *runs, int64_t count,
                                 int64_t *picks)
{
    const int64_t last = 2 * (int64_t)study->grid.penalty_count;
    double *lessons = calloc(last + 1, sizeof *lessons);
    if (!lessons)
        return MBOPT_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        if (runs[i].pick)
            learn_error(study, &runs[i], lessons);
    lessons[last] = (double)*picks;
    const mbopt_status status =
        mbopt_ranks_reduce(study->crew.ranks, MBOPT_ADD_DOUBLES, lessons, last + 1);
    for (int64_t i = 0; i < study->grid.penalty_count; i++) {
        study->goals[i].squared_errors += lessons[2 * i];
        study->goals[i].error_count += (int64_t)lessons[2 * i + 1];
    }
    *picks = (int64_t)lessons[last];
    free(lessons);
    return status;
}

static double typical_error(const mbopt_goal *goal)
{
    return sqrt((goal->squared_errors + FIRST_ERROR_COUNT * FIRST_ERROR * FIRST_ERROR) /
                ((double)goal->error_count + FIRST_ERROR_COUNT));
}

/* Corrects the estimate at a point by the nearest exact one, and returns the least it could be. */
static double correct(const stretch *run, int point)
{
    mbopt_member *member = run->member;
    const int first = run->squad->measured, end = run->squad->reached;
    double ratio = member->bend_point ? member->bend_ratio : 1.0;
    double distance = member->bend_point ? (double)(point - member->bend_point) : INFINITY;
    for (int other = first; other < end && other - point < distance; other++)
        if (member->exact[other] && abs(other - point) < distance && !isnan(ratio_at(run, other))) {
            ratio = ratio_at(run, other);
            distance = abs(other - point);
        }
    const mbopt_estimate estimate = run->estimates[point - first];
    const double errors = fmin(ERRORS_BESIDE_EXACT + ERRORS_PER_POINT * distance, MOST_ERRORS);
    const double objective = estimate.tangent + ratio * estimate.bend;
    member->objectives[point] = objective < 0.0 ? 0.0 : objective;
    /* A ratio above 1 may come from a rare row that has just been stepped on, and may not last. */
    return estimate.tangent +
           fmin(ratio, 1.0) * estimate.bend * exp(-errors * typical_error(member->cell->goal));
}

/* The likely arrival comes first, since knowing it settles most of the points before it. */
static void pick_next(stretch *run)
{
    mbopt_member *member = run->member;
    const mbopt_squad *squad = run->squad;
    const double target = member->cell->goal->target;
    const int last = squad->reached - 1;
    int likely = 0, doubtful = 0;
    if (member->objectives[0] <= target)
        member->arrival = 0;
    for (int point = squad->measured; point <= last; point++) {
        if (member->exact[point]) {
            if (member->objectives[point] <= target && point < member->arrival)
                member->arrival = point;
            continue;
        }
        if (!(correct(run, point) <= target) || point > member->arrival)
            continue;
        if (!likely && member->objectives[point] <= target)
            likely = point;
        if (!doubtful || member->objectives[point] < member->objectives[doubtful])
            doubtful = point;
    }
    run->pick = likely ? likely : doubtful;
    const bool decides =
        member->given_up || mbopt_squad_is_over(squad) || mbopt_squad_checks_at(squad, last);
    if (decides && !member->exact[last] && isfinite(member->objectives[last]))
        run->pick = last;
}

static mbopt_status gauge_runs(mbopt_study *study, mbopt_arena *arena, stretch *runs, int64_t count)
{
    mbopt_status status = MBOPT_OK;
    for (int64_t first = 0, end = 0; !status && first < count; first = end) {
        while (end < count && runs[end].squad == runs[first].squad)
            end++;
        status = estimate_squad(study, arena, runs + first, end - first);
    }
    for (int64_t i = 0; study->sample.session && i < count; i++) /* which may be exact already */
        runs[i].pick = runs[i].squad->reached - 1;
    for (int64_t picks = 1; !status;) {
        if (study->sample.session)
            status = learn_errors(study, runs, count, &picks);
        if (status || picks == 0)
            break;
        for (int64_t i = 0; i < count; i++)
            pick_next(&runs[i]);
        status = take_picks(study, runs, count, &picks);
    }
    for (int64_t i = 0; !status && study->sample.session && i < count; i++)
        for (int point = runs[i].squad->measured; point < runs[i].squad->reached; point++)
            if (!isnan(ratio_at(&runs[i], point))) {
                runs[i].member->bend_ratio = ratio_at(&runs[i], point);
                runs[i].member->bend_point = point;
            }
    return status;
}

static mbopt_status gauge_ends(const mbopt_study *study, stretch *runs, int64_t count)
{
    int64_t picks;
    for (int64_t i = 0; i < count; i++)
        runs[i].pick = runs[i].squad->reached - 1;
    return take_picks(study, runs, count, &picks);
}

static mbopt_status gauge(mbopt_study *study, mbopt_squad *const *squads, int squad_count,
                          bool only_ends)
{
    const double began = mbopt_now();
    mbopt_arena arena = {0};
    int64_t count;
    stretch *runs = list_runs(study, &arena, squads, squad_count, &count);
    const mbopt_status status = !runs       ? MBOPT_NO_MEMORY
                                : only_ends ? gauge_ends(study, runs, count)
                                            : gauge_runs(study, &arena, runs, count);
    mbopt_arena_free(&arena);
    study->findings->shown.evaluation_seconds += mbopt_now() - began;
    return status;
}

mbopt_status mbopt_gauge_ends(mbopt_study *study, mbopt_squad *const *squads, int count)
{
    return gauge(study, squads, count, true);
}

mbopt_status mbopt_gauge(mbopt_study *study, mbopt_squad *const *squads, int count)
{
    return gauge(study, squads, count, false);
}
