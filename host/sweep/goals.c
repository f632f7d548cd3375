#include "sweep/goals.h"

#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "cpu/cpu.h"
#include "sweep/automatic.h"
#include "sweep/gauge.h"
#include "sweep/summary.h"
#include "train/devices.h"
#include "train/objective.h"

mbopt_status mbopt_goals_start(mbopt_study *study)
{
    for (mbopt_goal *goal = study->goals; goal < study->goals + study->grid.penalty_count; goal++) {
        goal->target = study->grid.target;
        goal->lowest = study->start;
        if (!MBOPT_NEW(&study->scratch, goal->lowest_weights, mbopt_weight_count(study->problem)))
            return MBOPT_NO_MEMORY;
    }
    return MBOPT_OK;
}

void mbopt_goal_note(const mbopt_study *study, mbopt_goal *goal, const float *weights,
                     double objective)
{
    if (objective < goal->lowest) {
        goal->lowest = objective;
        memcpy(goal->lowest_weights, weights, mbopt_weight_count(study->problem) * sizeof *weights);
    }
}

mbopt_status mbopt_goals_share_lowest(mbopt_study *study, bool with_weights)
{
    mbopt_crew *crew = &study->crew;
    double *lowest; /* [goals][workers] */
    if (!MBOPT_NEW(&study->scratch, lowest, (int64_t)study->grid.penalty_count * crew->count))
        return MBOPT_NO_MEMORY;
    for (int i = 0; i < study->grid.penalty_count * crew->count; i++) {
        lowest[i] = study->goals[i / crew->count].lowest;
        MBOPT_POST(crew, i % crew->count, lowest[i]);
    }
    const mbopt_status status = mbopt_crew_share(crew);
    for (int i = 0; !status && i < study->grid.penalty_count; i++, lowest += crew->count) {
        int best = 0;
        for (int worker = 1; worker < crew->count; worker++)
            best = lowest[worker] < lowest[best] ? worker : best;
        study->goals[i].lowest = lowest[best];
        if (with_weights)
            mbopt_crew_post(crew, best, study->goals[i].lowest_weights,
                            mbopt_snapshot_bytes(study, 1, 1));
    }
    return status ? status : mbopt_crew_share(crew);
}

static void name_rule(const mbopt_study *study, const char *rule)
{
    study->findings->shown.target_rule = study->grid.target == MBOPT_AUTO ? rule : "as given";
}

/* Sets a target `slack` above `objective`, in as few digits as that allows, and the anchor. */
static mbopt_status finish_goal(mbopt_study *study, mbopt_goal *goal, double objective,
                                double slack)
{
    const double exponent = floor(log10(fabs(slack) / 10.0));
    goal->optimum = goal->lowest;
    if (goal->target == MBOPT_AUTO)
        goal->target =
            slack == 0.0
                ? objective
                : mbopt_decimal(round(mbopt_decimal(objective + slack, -exponent)), exponent);
    if (!study->sample.session)
        return MBOPT_OK;
    const double began = mbopt_now();
    const double penalty =
        mbopt_penalty(study->problem, goal->lowest_weights, goal->l2, study->options.l1);
    const mbopt_status status =
        mbopt_anchor_set(study->session, &study->sample, goal->lowest_weights,
                         goal->lowest - penalty, &study->scratch, &goal->anchor);
    study->findings->shown.evaluation_seconds += mbopt_now() - began;
    return status;
}

/* Descent is counted from the intercept alone: from zero, most of it can be that trivial part. */
static mbopt_status objective_without_features(mbopt_study *study, double *objective)
{
    mbopt_problem bare = *study->problem;
    bare.rows = (mbopt_rows){bare.targets, .count = bare.rows.count}; /* none of which is read */
    bare.offsets = NULL;
    float *intercepts;
    if (!MBOPT_NEW(&study->scratch, intercepts, bare.outputs))
        return MBOPT_NO_MEMORY;
    mbopt_session *session;
    mbopt_status status =
        mbopt_session_open(&mbopt_cpu_backend, &bare, NULL, &study->options, &session);
    if (status)
        return status;
    mbopt_summary summary = {0};
    status = mbopt_auto_reference(study, &bare, session, 0.0, intercepts, &summary);
    *objective = summary.objective;
    session->backend->close(session);
    return status;
}

/* The last worker finds it, if a target needs it, while the first searches for an optimum. */
static mbopt_status post_bare_objective(mbopt_study *study, double *objective)
{
    const int last = study->crew.count - 1;
    MBOPT_POST(&study->crew, last, *objective);
    return study->grid.target == MBOPT_AUTO && study->crew.self == last
               ? objective_without_features(study, objective)
               : MBOPT_OK;
}

static mbopt_status search_for_optimum(mbopt_study *study, mbopt_goal *goal)
{
    float *weights = calloc(mbopt_weight_count(study->problem), sizeof *weights);
    if (!weights)
        return MBOPT_NO_MEMORY;
    mbopt_summary summary;
    const mbopt_status status =
        mbopt_auto_reference(study, study->problem, study->session, goal->l2, weights, &summary);
    mbopt_goal_note(study, goal, weights, summary.objective);
    goal->converged = summary.converged;
    free(weights);
    return status;
}

/* The workers take the goals in turn. */
static mbopt_status search_for_optima(mbopt_study *study)
{
    mbopt_crew *crew = &study->crew;
    mbopt_status status = MBOPT_OK;
    for (int i = 0; !status && i < study->grid.penalty_count; i++) {
        mbopt_goal *goal = &study->goals[i];
        if (!goal->searched && i % crew->count == crew->self && mbopt_crew_goes_on(crew))
            status = search_for_optimum(study, goal);
        MBOPT_POST(crew, i % crew->count, goal->converged);
    }
    return status;
}

mbopt_status mbopt_goals_from_optimum(mbopt_study *study)
{
    const bool given = study->grid.target != MBOPT_AUTO;
    double bare = study->start;
    name_rule(study, "99% of the way from the intercept alone to the optimum");
    mbopt_status status = post_bare_objective(study, &bare);
    if (!status && (!given || study->sample.session))
        status = search_for_optima(study);
    if (!status)
        status = mbopt_goals_share_lowest(study, study->sample.session != NULL);
    if (study->crew.stopped && !study->crew.finished_runs)
        return status;
    for (int i = 0; !status && i < study->grid.penalty_count; i++) {
        mbopt_goal *goal = &study->goals[i];
        if (!given && !goal->converged)
            study->findings->shown.target_rule = "99% of the way from the intercept alone to where "
                                                 "train ends, which may be short of the optimum";
        /* The optimum itself is known only to about a part in a thousand. */
        const double slack = fmax(0.01 * (bare - goal->lowest), 1e-3 * goal->lowest);
        status = finish_goal(study, goal, goal->lowest, slack);
    }
    return status;
}

/* Sets each cell's entry to its lowest median objective at the end, among the squads' rates. */
static void find_lowest_ends(const mbopt_study *study, const mbopt_squad *squad, double *ends,
                             double *lowest)
{
    const int tunings = squad->cohort.tuning_count;
    for (int tuning = 0; tuning < tunings; tuning++) {
        for (int seed = 0; seed < squad->cohort.seeds; seed++)
            ends[seed] = squad->members[seed * tunings + tuning].objectives[squad->points - 1];
        double *own = &lowest[squad->members[tuning].cell - study->cells];
        *own = fmin(*own, mbopt_spread_of(ends, squad->cohort.seeds).median);
    }
}

mbopt_status mbopt_goals_from_runs(mbopt_study *study, mbopt_squad *const *squads, int count)
{
    name_rule(study,
              "just above what every batch size reached, leaving out any that fell far behind");
    double bare = study->start;
    mbopt_status status = post_bare_objective(study, &bare);
    if (!status)
        status = mbopt_gauge_ends(study, squads, count);
    if (!status)
        status = mbopt_squads_share(study, squads, count);
    if (!status)
        status = mbopt_goals_share_lowest(study, study->sample.session != NULL);
    if (status)
        return status;
    double *ends, *lowest;
    if (!MBOPT_NEW(&study->scratch, ends, study->grid.seeds) ||
        !MBOPT_NEW(&study->scratch, lowest, study->cell_count))
        return MBOPT_NO_MEMORY;
    for (int i = 0; i < study->cell_count; i++) {
        const mbopt_sweep_rate *finished = study->cells[i].shown.best; /* if its runs went alone */
        lowest[i] = finished ? fmin(finished->objective, study->start) : study->start;
    }
    for (int i = 0; i < count; i++)
        find_lowest_ends(study, squads[i], ends, lowest);

    const int cells = study->cell_count / study->grid.penalty_count;
    for (int i = 0; !status && i < study->grid.penalty_count; i++, lowest += cells) {
        double best = study->start, shared = 0.0;
        for (int j = 0; j < cells; j++)
            best = fmin(best, lowest[j]);
        const double top = best < bare ? bare : study->start;
        for (int j = 0; j < cells; j++)
            if (lowest[j] <= best + 0.1 * (top - best))
                shared = fmax(shared, lowest[j]);
        /* If no run has descended, none should seem to have arrived. */
        const double descent = top - shared;
        status = finish_goal(study, &study->goals[i], shared,
                             descent > 0.0 ? 0.01 * fmin(descent, shared) : -0.01 * shared);
    }
    return status;
}
