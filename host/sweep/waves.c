/* A wave goes in laps. In each, the workers step their shares, and then settle them together. Where
 * laps end depends on the squads alone, so every run is as long on any device or crew. */
#include "sweep/waves.h"

#include "sweep/deal.h"
#include "sweep/give_up.h"
#include "sweep/lap.h"
#include "sweep/settle.h"

enum { MOST_RUNS = 16384 };

/* Whether the squad, once it has `reached` points, cannot go on until they are settled. */
static bool is_held_up(const mbopt_squad *squad, int reached)
{
    const int pending = reached - squad->measured;
    return reached == squad->points || pending == squad->window ||
           (pending > 0 &&
            (reached - 1 == squad->shedding_point || mbopt_squad_checks_at(squad, reached - 1)));
}

/* Small batches keep level in rows, as a convoy needs, and large ones in steps. Either way, a squad
 * hears of another's arrival before that would have ended it. Returns whether any has steps. */
static bool plan_lap(mbopt_squad *squads, int count, double rows)
{
    enum { LARGE_BATCH = 1024 };
    bool moves = false;
    for (mbopt_squad *squad = squads; squad < squads + count; squad++) {
        const int64_t size = mbopt_min(squad->cohort.method.sampler.batch_size, LARGE_BATCH);
        const double steps = fmax(rows / (double)size, MBOPT_WINDOW);
        squad->lap_end = squad->reached;
        while (!is_held_up(squad, squad->lap_end) && (double)squad->steps[squad->lap_end] <= steps)
            squad->lap_end++;
        moves |= squad->lap_end > squad->reached;
    }
    return moves;
}

/* Lists the squads that have taken a whole lap. After a stop, a squad goes back to where it was
 * unless every worker has finished its share. */
static mbopt_status end_lap(mbopt_study *study, mbopt_squad *squads, int count, mbopt_squad **moved,
                            int *moved_count)
{
    int64_t behind[MBOPT_MOST_SQUADS];
    for (int i = 0; i < count; i++)
        behind[i] = squads[i].own_count && squads[i].reached < squads[i].lap_end;
    mbopt_status status = mbopt_crew_meet(&study->crew);
    if (!status && study->crew.stopped)
        status = mbopt_ranks_reduce(study->crew.ranks, MBOPT_MAX_INT64S, behind, count);
    *moved_count = 0;
    for (int i = 0; i < count; i++) {
        squads[i].reached = behind[i] ? squads[i].measured : squads[i].lap_end;
        if (squads[i].reached > squads[i].measured)
            moved[(*moved_count)++] = &squads[i];
    }
    return status;
}

/* Returns false once all the squads are over. */
static bool plan_next_lap(const mbopt_study *study, mbopt_squad *squads, int count, double *rows)
{
    bool all_over = true;
    for (mbopt_squad *squad = squads; squad < squads + count; squad++) {
        if (squad->model->until_arrival)
            mbopt_squad_give_up_early(study, squad);
        all_over &= mbopt_squad_is_over(squad);
    }
    while (!all_over && !plan_lap(squads, count, *rows))
        *rows *= 2.0;
    return !all_over;
}

static mbopt_status run_wave(mbopt_study *study, mbopt_squad *squads, int count, bool settles)
{
    mbopt_cohort cohorts[MBOPT_MOST_SQUADS];
    mbopt_squad *own[MBOPT_MOST_SQUADS], *pending[MBOPT_MOST_SQUADS];
    int own_count = 0, pending_count = 0;
    mbopt_status status = mbopt_squads_deal(study, squads, count);
    for (mbopt_squad *squad = squads; squad < squads + count; squad++) {
        if (squad->own_count) {
            cohorts[own_count] = squad->share;
            own[own_count++] = squad;
        }
        if (squad->points == 1) /* it has no steps to take */
            pending[pending_count++] = squad;
    }
    if (!status && own_count)
        status = study->session->backend->start(study->session, cohorts, own_count);
    for (double rows = settles ? 1.0 : INFINITY; !status;) {
        if (settles && pending_count)
            status = mbopt_squads_settle(study, pending, pending_count);
        if (status || study->crew.stopped || !plan_next_lap(study, squads, count, &rows))
            break;
        status = mbopt_lap_run(study, own, own_count);
        if (!status)
            status = end_lap(study, squads, count, pending, &pending_count);
    }
    return status;
}

mbopt_status mbopt_waves_run(mbopt_study *study, mbopt_squad *squads, int count, bool settles)
{
    mbopt_status status = mbopt_crew_meet(&study->crew);
    for (int first = 0, size = 0; !status && first < count && !study->crew.stopped; first += size) {
        int64_t bytes = 0, runs = 0;
        for (size = 0; size < MBOPT_MOST_SQUADS && first + size < count; size++) {
            bytes += mbopt_squad_bytes(study, &squads[first + size]);
            runs += squads[first + size].member_count;
            if (size > 0 && (bytes > study->memory || runs > MOST_RUNS))
                break;
        }
        study->findings->shown.waves++;
        status = run_wave(study, squads + first, size, settles);
    }
    return status;
}
