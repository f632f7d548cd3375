#include "sweep/rounds.h"

#include "core/error.h"
#include "sweep/automatic.h"
#include "sweep/cells.h"
#include "sweep/goals.h"
#include "sweep/settle.h"
#include "sweep/summary.h"
#include "sweep/waves.h"

/* Runs of a fixed length can set their own goals, if all their snapshots can be kept until then. */
static bool can_set_own_goals(const mbopt_study *study, const mbopt_squad *squads, int count)
{
    for (const mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++)
        if (cell->until_arrival || cell->plan.stops_at_tol)
            return false;
    int64_t bytes = 0;
    for (int i = 0; i < count && bytes <= study->memory; i++)
        bytes += mbopt_snapshot_bytes(study, squads[i].member_count, squads[i].points);
    return bytes <= study->memory;
}

static mbopt_status run_then_set_goals(mbopt_study *study, mbopt_squad *squads, int count)
{
    mbopt_squad **ended;
    if (!MBOPT_NEW(&study->scratch, ended, count))
        return MBOPT_NO_MEMORY;
    for (int i = 0; i < count; i++)
        squads[i].window = squads[i].points;
    mbopt_status status = mbopt_waves_run(study, squads, count, false);
    int ended_count = 0;
    for (int i = 0; i < count; i++)
        if (mbopt_squad_is_over(&squads[i]))
            ended[ended_count++] = &squads[i];
    if (!status)
        status = mbopt_goals_from_runs(study, ended, ended_count);
    return status ? status : mbopt_squads_settle(study, ended, ended_count);
}

static mbopt_status set_goals_then_run(mbopt_study *study, mbopt_squad *squads, int count)
{
    const mbopt_status status = mbopt_goals_from_optimum(study);
    return status ? status : mbopt_waves_run(study, squads, count, true);
}

static mbopt_status run_first_round(mbopt_study *study, mbopt_squad *squads, int count)
{
    mbopt_status status = mbopt_goals_start(study);
    if (!status)
        status = mbopt_auto_take_runs(study);
    if (!status)
        status = can_set_own_goals(study, squads, count) ? run_then_set_goals(study, squads, count)
                                                         : set_goals_then_run(study, squads, count);
    return status ? status : mbopt_auto_find_arrivals(study);
}

mbopt_status mbopt_rounds_run(mbopt_study *study)
{
    for (bool first = true;; first = false) {
        mbopt_squad *squads;
        int count = 0;
        mbopt_status status = mbopt_squads_form(study, &squads, &count);
        if (status || (count == 0 && !first))
            return status;
        status = first ? run_first_round(study, squads, count)
                       : mbopt_waves_run(study, squads, count, true);
        for (int i = 0; i < count; i++)
            mbopt_squad_drop_snapshots(study, &squads[i]);
        const bool stopped = study->crew.stopped;
        for (int i = 0; !status && i < study->cell_count; i++) {
            status = mbopt_cell_summarise(study, &study->cells[i]);
            if (!status && !stopped)
                status = mbopt_cell_widen(study, &study->cells[i]);
        }
        if (status || stopped)
            return status;
    }
}
