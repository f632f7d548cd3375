#include "sweep/settle.h"

#include <limits.h>

#include "core/error.h"
#include "sweep/gauge.h"
#include "sweep/validation.h"
#include "train/objective.h"

static mbopt_status find_end(const mbopt_study *study, const mbopt_squad *squad,
                             mbopt_member *member)
{
    const int last = squad->reached - 1;
    for (int point = squad->measured; point <= last; point++)
        if (!isfinite(member->objectives[point])) {
            member->end = point;
            return MBOPT_OK;
        }
    bool converged = false;
    mbopt_status status = MBOPT_OK;
    if (mbopt_squad_checks_at(squad, last)) {
        const mbopt_run run = {study->problem, &member->cell->plan, &member->cell->resolved,
                               .session = study->session};
        const double objective = member->objectives[last];
        status = mbopt_check_convergence(
            &run, mbopt_snapshot(study, squad, last, member->slot), objective,
            mbopt_squad_is_over(squad) ? objective : member->checked, &converged);
        member->checked = objective;
    }
    if (converged || member->given_up || mbopt_squad_is_over(squad))
        member->end = last;
    return status;
}

/* All that takes the member's weights, which only its own worker has. */
static mbopt_status judge(mbopt_study *study, const mbopt_squad *squad, mbopt_member *member)
{
    const mbopt_status status = find_end(study, squad, member);
    if (status || member->end == INT_MAX)
        return status;
    const float *zeros = study->validator->model->trained; /* step 0 has no snapshot */
    return mbopt_validate_run(
        study, member->end ? mbopt_snapshot(study, squad, member->end, member->slot) : zeros,
        mbopt_ends_diverged(member->objectives[member->end], study->start), &member->validation);
}

/* If the run overflowed at its end, its curve stops short of that. */
static bool finish(mbopt_study *study, const mbopt_squad *squad, mbopt_member *member)
{
    mbopt_curve *curve;
    if (!MBOPT_NEW(&study->findings->arena, curve, 1))
        return false;
    const int last = member->end;
    const double objective = member->objectives[last];
    const bool diverged = mbopt_ends_diverged(objective, study->start);
    if (diverged || member->arrival > last)
        member->arrival = INT_MAX;
    const bool arrived = member->arrival != INT_MAX;
    *curve = (mbopt_curve){last + (isfinite(objective) ? 1 : 0), squad->steps, squad->epochs,
                           member->objectives, member->exact};
    for (mbopt_sweep_run *run = member->run; run < member->run + squad->copies; run++)
        *run = (mbopt_sweep_run){
            .seed = run->seed,
            .diverged = diverged,
            .steps = squad->steps[last],
            .epochs = squad->epochs[last],
            .objective = isfinite(objective) ? objective : NAN,
            .steps_to_target = arrived ? squad->steps[member->arrival] : MBOPT_NEVER,
            .epochs_to_target = arrived ? squad->epochs[member->arrival] : NAN,
            .curve = curve,
            .validation = member->validation,
        };
    mbopt_count_finished(study, member->worker, squad->copies);
    return true;
}

static void count_arrival(const mbopt_study *study, const mbopt_squad *squad, mbopt_member *member)
{
    mbopt_arrived *arrived = member->arrived;
    member->counted = true;
    arrived->count += squad->copies;
    arrived->slowest = mbopt_max(arrived->slowest, squad->steps[member->arrival]);
    if (arrived->count == study->grid.seeds)
        member->cell->soonest = fmin(member->cell->soonest, (double)arrived->slowest);
}

static mbopt_status take_in(mbopt_study *study, mbopt_squad *squad)
{
    bool all_ended = true;
    for (mbopt_member *member = squad->members; member < squad->members + squad->member_count;
         member++) {
        if (member->end != INT_MAX && !mbopt_member_has_ended(member) &&
            !finish(study, squad, member))
            return MBOPT_NO_MEMORY;
        all_ended &= mbopt_member_has_ended(member);
        if (member->arrival != INT_MAX && !member->counted)
            count_arrival(study, squad, member);
    }
    squad->measured = squad->reached;
    if (all_ended) {
        squad->points = squad->reached;
        mbopt_squad_drop_snapshots(study, squad);
    }
    return MBOPT_OK;
}

mbopt_status mbopt_squads_settle(mbopt_study *study, mbopt_squad *const *squads, int count)
{
    mbopt_status status = mbopt_gauge(study, squads, count);
    for (int i = 0; i < count; i++)
        for (int j = 0; !status && j < squads[i]->member_count; j++)
            if (mbopt_member_is_in_hand(study, &squads[i]->members[j]))
                status = judge(study, squads[i], &squads[i]->members[j]);
    if (!status)
        status = mbopt_squads_share(study, squads, count);
    study->crew.own_ended = study->crew.others_ended = 0;
    for (int i = 0; !status && i < count; i++)
        status = take_in(study, squads[i]);
    return status;
}
