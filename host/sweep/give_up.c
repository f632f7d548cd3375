#include "sweep/give_up.h"

#include <limits.h>

#include "sweep/cells.h"
#include "sweep/grid.h"

static void bring_end_closer(const mbopt_study *study, mbopt_squad *squad)
{
    bool all_arrived = true;
    for (int i = 0; i < squad->member_count; i++)
        all_arrived &= squad->members[i].arrival != INT_MAX;
    double enough = 0.0;
    for (int tuning = 0; !all_arrived && tuning < squad->cohort.tuning_count; tuning++)
        enough = fmax(enough, mbopt_cell_enough_steps(study, squad->members[tuning].cell));
    /* At least one more point, since the last must be exact. */
    while (squad->points > squad->reached + 1 && (double)squad->steps[squad->points - 2] >= enough)
        squad->points--;
}

/* A rate's distances from the optimum, under all the seeds, while its runs doubled in length. */
typedef struct {
    double least, mean;
    bool has_arrived; /* under any seed */
} gaps;

enum { POINTS_PER_DOUBLING = 8 };

static gaps gaps_before(const mbopt_squad *squad, int tuning, int end)
{
    gaps found = {INFINITY, 0.0, false};
    for (int i = tuning; i < squad->member_count; i += squad->cohort.tuning_count) {
        const mbopt_member *member = &squad->members[i];
        found.has_arrived |= member->arrival != INT_MAX;
        for (int point = end - POINTS_PER_DOUBLING; point < end; point++) {
            const double gap = member->objectives[point] - member->cell->goal->optimum;
            found.least = fmin(found.least, gap);
            found.mean += gap / (POINTS_PER_DOUBLING * squad->cohort.seeds);
        }
    }
    return found;
}

/* Noise holds it far from the target: it has stopped falling, and the rate below it is ahead. */
static bool is_too_high(const mbopt_squad *squad, int tuning)
{
    const mbopt_goal *goal = squad->members[tuning].cell->goal;
    const gaps now = gaps_before(squad, tuning, squad->reached);
    return !now.has_arrived && goal->optimum < goal->target &&
           now.least > 2.0 * (goal->target - goal->optimum) &&
           now.mean > 0.8 * gaps_before(squad, tuning, squad->reached - POINTS_PER_DOUBLING).mean &&
           now.mean > 1.2 * gaps_before(squad, tuning - 1, squad->reached).mean;
}

static bool has_any_ended(const mbopt_squad *squad, int tuning)
{
    bool ended = false;
    for (int i = tuning; i < squad->member_count; i += squad->cohort.tuning_count)
        ended |= mbopt_member_has_ended(&squad->members[i]);
    return ended;
}

/* From the highest down, and only while each goes, since a back end can leave out only its last. */
static void shed_high_rates(mbopt_squad *squad)
{
    const int tunings = squad->cohort.tuning_count;
    for (int tuning = tunings - 1; tuning > 0; tuning--) {
        if (has_any_ended(squad, tuning))
            continue;
        if (squad->members[tuning].cell != squad->members[tuning - 1].cell ||
            has_any_ended(squad, tuning - 1) || !is_too_high(squad, tuning))
            return;
        for (int i = tuning; i < squad->member_count; i += tunings)
            squad->members[i].given_up = true;
        squad->shedding_point = squad->reached;
    }
}

void mbopt_squad_give_up_early(const mbopt_study *study, mbopt_squad *squad)
{
    enum { FEWEST_STEPS = 1000 }; /* before that, a high rate may still be swinging into place */
    bring_end_closer(study, squad);
    if (mbopt_grid_chooses_rates(&study->grid) && !mbopt_squad_is_over(squad) &&
        squad->steps[squad->reached - 1] >= FEWEST_STEPS)
        shed_high_rates(squad);
}
