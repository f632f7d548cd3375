#include "sweep/lap.h"

#include "core/error.h"
#include "core/memory.h"

enum { MOST_STOPS = 32 };

static bool is_done(const mbopt_squad *squad)
{
    return squad->reached == squad->lap_end;
}

/* The legs of one call to the back end. */
typedef struct {
    mbopt_leg legs[MBOPT_MOST_SQUADS];
    int64_t stops[MBOPT_MOST_SQUADS][MOST_STOPS];
    int leg_count;
    int64_t seeds;
    int64_t ending_runs; /* that take their last steps in these legs */
} stage;

static int64_t furthest_step(const mbopt_squad *squad, const mbopt_pace *pace)
{
    const int64_t reached = mbopt_min(squad->lap_end, squad->reached + MOST_STOPS);
    return mbopt_min(squad->steps[reached - 1], squad->steps_taken + pace->chunk_steps);
}

static int count_spare_tunings(const mbopt_study *study, const mbopt_squad *squad)
{
    const int tunings = squad->share.tuning_count;
    int64_t last_wanted = 0;
    for (int i = 0; i < squad->member_count; i++)
        if (mbopt_member_is_in_hand(study, &squad->members[i]))
            last_wanted = mbopt_max(last_wanted, squad->members[i].slot % tunings);
    return tunings - 1 - (int)last_wanted;
}

/* Moves the squad on to step `end`. A leg that ends between points fills the next point's snapshot,
 * which a later leg overwrites. */
static bool add_leg(const mbopt_study *study, mbopt_squad *squad, int index, int64_t end,
                    stage *next)
{
    if (!squad->snapshots)
        squad->snapshots =
            mbopt_pages_alloc(mbopt_snapshot_bytes(study, squad->own_count, squad->window));
    if (!squad->snapshots)
        return false;
    int64_t *stops = next->stops[index];
    mbopt_leg *leg = &next->legs[next->leg_count++];
    *leg = (mbopt_leg){index, squad->steps_taken, stops,
                       .snapshots = mbopt_snapshot(study, squad, squad->reached, 0),
                       .spare_tunings = count_spare_tunings(study, squad)};
    while (squad->steps_taken < end) {
        squad->steps_taken = stops[leg->stop_count++] =
            mbopt_min(squad->steps[squad->reached], end);
        squad->reached += squad->steps_taken == squad->steps[squad->reached];
    }
    for (int i = 0; mbopt_squad_is_over(squad) && i < squad->member_count; i++)
        next->ending_runs += mbopt_member_is_in_hand(study, &squad->members[i]) ? squad->copies : 0;
    return true;
}

/* The squads of a convoy, from `first` to `end`, all go as far as the one that can go least far. */
static bool add_convoy(const mbopt_study *study, mbopt_squad *const *squads, int first, int end,
                       stage *next)
{
    int64_t furthest[MBOPT_MOST_SQUADS], position = INT64_MAX;
    for (int i = first; i < end; i++) {
        if (is_done(squads[i]))
            continue;
        furthest[i] = furthest_step(squads[i], &study->session->paces[i]);
        if (end - first > 1)
            position = mbopt_min(position,
                                 mbopt_position_of(&squads[i]->share.method.sampler, furthest[i]));
    }
    const int earlier_legs = next->leg_count;
    for (int i = first; i < end; i++) {
        if (is_done(squads[i]))
            continue;
        const int64_t step = end - first > 1
                                 ? mbopt_step_from(&squads[i]->share.method.sampler, position)
                                 : furthest[i];
        if (step > squads[i]->steps_taken && !add_leg(study, squads[i], i, step, next))
            return false;
    }
    next->seeds += next->leg_count > earlier_legs ? squads[first]->share.seeds : 0;
    return true;
}

static int nearest_its_end(const mbopt_session *session, mbopt_squad *const *squads, int count)
{
    int nearest = 0;
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        const int64_t left = squads[i]->steps[squads[i]->lap_end - 1] - squads[i]->steps_taken;
        const double chunks = (double)left / (double)session->paces[i].chunk_steps;
        if (!is_done(squads[i]) && chunks < least) {
            least = chunks;
            nearest = i;
        }
    }
    return nearest;
}

/* Only as many squads go at once as fill the device, and with them the one nearest its end, so that
 * runs finish all along the sweep. */
mbopt_status mbopt_lap_run(mbopt_study *study, mbopt_squad *const *squads, int count)
{
    mbopt_session *session = study->session;
    mbopt_status status = MBOPT_OK;
    while (!status && mbopt_crew_goes_on(&study->crew)) {
        stage next = {0};
        const int nearest = nearest_its_end(session, squads, count);
        for (int first = 0, end = 1; first < count; first = end++) {
            while (end < count && session->paces[end].follows)
                end++;
            const bool goes =
                next.seeds < session->busy_seeds || (first <= nearest && nearest < end);
            if (goes && !add_convoy(study, squads, first, end, &next))
                return MBOPT_NO_MEMORY;
        }
        if (next.leg_count == 0)
            break;
        status = session->backend->run(session, next.legs, next.leg_count);
        study->crew.own_ended += next.ending_runs;
    }
    return status;
}
