#include "sweep/squad.h"

#include <limits.h>

#include "core/error.h"
#include "core/memory.h"
#include "sweep/cells.h"

enum {
    MOST_MEMBERS = 4096,
    /* The weights, the rule's state, gradients, a pick for an exact pass, and a card's padding. */
    WORKING_COPIES = 10,
    BYTES_PER_SEED = 256 << 10 /* a tile of rows */
};

int64_t mbopt_snapshot_bytes(const mbopt_study *study, int64_t runs, int points)
{
    return mbopt_weight_count(study->problem) * runs * points * (int64_t)sizeof(float);
}

int64_t mbopt_squad_bytes(const mbopt_study *study, const mbopt_squad *squad)
{
    const int64_t anchors = squad->cohort.method.anchor_period
                                ? study->problem->rows.count * study->problem->outputs
                                : 0;
    return mbopt_snapshot_bytes(study, squad->member_count, WORKING_COPIES + MBOPT_WINDOW) +
           anchors * squad->member_count * (int64_t)sizeof(float) +
           (int64_t)squad->cohort.seeds * BYTES_PER_SEED;
}

void mbopt_squad_drop_snapshots(const mbopt_study *study, mbopt_squad *squad)
{
    mbopt_pages_free(squad->snapshots,
                     mbopt_snapshot_bytes(study, squad->own_count, squad->window));
    squad->snapshots = NULL;
}

static int64_t point_after(const mbopt_plan *plan, int64_t steps)
{
    const int64_t planned = plan->method.timetable.planned_steps;
    return mbopt_min(mbopt_next_point(steps),
                     plan->stops_at_tol ? mbopt_next_check(steps, planned) : planned);
}

bool mbopt_squad_checks_at(const mbopt_squad *squad, int point)
{
    const mbopt_plan *plan = &squad->model->plan;
    return plan->stops_at_tol && point > 0 &&
           squad->steps[point] ==
               mbopt_next_check(squad->steps[point - 1], plan->method.timetable.planned_steps);
}

static bool list_points(mbopt_arena *arena, mbopt_squad *squad)
{
    const mbopt_plan *plan = &squad->model->plan;
    squad->points = 1;
    for (int64_t steps = 0; steps < plan->method.timetable.planned_steps; squad->points++)
        steps = point_after(plan, steps);
    if (!MBOPT_NEW(arena, squad->steps, squad->points) ||
        !MBOPT_NEW(arena, squad->epochs, squad->points))
        return false;
    for (int i = 1; i < squad->points; i++) {
        squad->steps[i] = point_after(plan, squad->steps[i - 1]);
        squad->epochs[i] = mbopt_epochs_after(&plan->method, squad->steps[i]);
    }
    return true;
}

/* A rate that is waiting for a squad. */
typedef struct {
    mbopt_cell *cell;
    mbopt_tuning tuning;
    mbopt_sweep_run *runs; /* one a seed */
    mbopt_arrived arrived;
} entry;

static bool fill_squad(mbopt_study *study, mbopt_squad *squad, entry *entries, int first_seed)
{
    mbopt_arena *kept = &study->findings->arena;
    const int tuning_count = squad->cohort.tuning_count;
    mbopt_tuning *tunings;
    squad->member_count = squad->cohort.seeds * tuning_count;
    squad->cohort.method.sampler.seed += first_seed;
    squad->measured = squad->reached = 1;
    squad->window = MBOPT_WINDOW;
    if (!list_points(kept, squad) || !MBOPT_NEW(&study->scratch, tunings, tuning_count) ||
        !MBOPT_NEW(&study->scratch, squad->members, squad->member_count))
        return false;
    squad->cohort.tunings = tunings;
    for (int i = 0; i < squad->member_count; i++) {
        entry *own = &entries[i % tuning_count];
        mbopt_member *member = &squad->members[i];
        *member = (mbopt_member){
            own->cell,          &own->arrived,  own->runs + first_seed + i / tuning_count,
            .arrival = INT_MAX, .end = INT_MAX, .checked = study->start};
        if (!MBOPT_NEW(kept, member->objectives, squad->points) ||
            !MBOPT_NEW(kept, member->exact, squad->points))
            return false;
        member->objectives[0] = study->start;
        member->exact[0] = true;
        tunings[i % tuning_count] = own->tuning;
    }
    return true;
}

/* Appends squads for entries that share a plan. As many as fit stay together, rates first. */
static bool divide(mbopt_study *study, entry *entries, int count, mbopt_squad *squads,
                   int *squad_count)
{
    const mbopt_cell *model = entries[0].cell;
    const bool seedless = model->plan.method.sampler.kind == MBOPT_SAMPLING_CYCLIC;
    const int seeds = seedless ? 1 : study->grid.seeds;
    const int64_t run_bytes = mbopt_squad_bytes(
        study, &(mbopt_squad){.cohort.method = model->plan.method, .member_count = 1});
    const int most_tunings =
        (int)mbopt_max(1, mbopt_min(study->memory / run_bytes, mbopt_min(count, MOST_MEMBERS)));
    const int most_seeds =
        (int)mbopt_max(1, mbopt_min(study->memory / (most_tunings * run_bytes + BYTES_PER_SEED),
                                    MOST_MEMBERS / most_tunings));
    for (int first = 0; first < count; first += most_tunings)
        for (int seed = 0; seed < seeds; seed += most_seeds, ++*squad_count) {
            if (!squads)
                continue;
            squads[*squad_count] = (mbopt_squad){{model->plan.method, NULL,
                                                  (int)mbopt_min(most_tunings, count - first),
                                                  (int)mbopt_min(most_seeds, seeds - seed)},
                                                 model,
                                                 .copies = seedless ? study->grid.seeds : 1};
            if (!fill_squad(study, &squads[*squad_count], entries + first, seed))
                return false;
        }
    return true;
}

/* Cells that differ only in their penalty can share a squad. */
mbopt_status mbopt_squads_form(mbopt_study *study, mbopt_squad **squads, int *count)
{
    const int plans = study->cell_count / study->grid.penalty_count;
    int rates = 0, *starts;
    for (int i = 0; i < study->cell_count; i++)
        rates += study->cells[i].shown.rate_count;
    entry *entries;
    if (!MBOPT_NEW(&study->scratch, entries, rates) ||
        !MBOPT_NEW(&study->scratch, starts, plans + 1))
        return MBOPT_NO_MEMORY;
    for (int plan = 0, next = 0; plan < plans; starts[++plan] = next)
        for (int i = plan; i < study->cell_count; i += plans) {
            mbopt_cell *cell = &study->cells[i];
            for (int j = 0; j < cell->shown.rate_count; j++) {
                if (cell->rates[j]->runs)
                    continue;
                entries[next] =
                    (entry){cell, {(float)cell->rates[j]->lr, cell->plan.tuning.l2}, .runs = NULL};
                if (!mbopt_rate_add_runs(study, cell->rates[j], &entries[next++].runs))
                    return MBOPT_NO_MEMORY;
            }
        }

    *squads = NULL;
    for (int pass = 0; pass < 2; pass++) { /* the first only counts */
        if (pass && !MBOPT_NEW(&study->scratch, *squads, *count))
            return MBOPT_NO_MEMORY;
        *count = 0;
        for (int plan = 0; plan < plans; plan++)
            if (starts[plan + 1] > starts[plan] &&
                !divide(study, entries + starts[plan], starts[plan + 1] - starts[plan], *squads,
                        count))
                return MBOPT_NO_MEMORY;
    }
    return MBOPT_OK;
}

mbopt_status mbopt_squads_share(mbopt_study *study, mbopt_squad *const *squads, int count)
{
    mbopt_crew *crew = &study->crew;
    for (int i = 0; i < count; i++) {
        const int64_t first = squads[i]->measured, pending = squads[i]->reached - first;
        for (int j = 0; j < squads[i]->member_count; j++) {
            mbopt_member *member = &squads[i]->members[j];
            if (mbopt_member_has_ended(member))
                continue;
            mbopt_crew_post(crew, member->worker, member->objectives + first,
                            pending * (int64_t)sizeof(double));
            mbopt_crew_post(crew, member->worker, member->exact + first, pending);
            MBOPT_POST(crew, member->worker, member->arrival);
            MBOPT_POST(crew, member->worker, member->end);
            MBOPT_POST(crew, member->worker, member->validation);
        }
    }
    return mbopt_crew_share(crew);
}
