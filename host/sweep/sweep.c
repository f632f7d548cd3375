/* mbopt_sweep(): runs the grid, widens it until every best rate is inside, and draws conclusions.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "math/loss.h"
#include "sweep/automatic.h"
#include "sweep/cells.h"
#include "sweep/critical.h"
#include "sweep/goals.h"
#include "sweep/grid.h"
#include "sweep/solo.h"
#include "sweep/summary.h"
#include "sweep/validation.h"
#include "sweep/waves.h"
#include "train/devices.h"
#include "train/objective.h"
#include "train/prepare.h"
#include "train/unused.h"

bool mbopt_study_goes_on(mbopt_study *study)
{
    const mbopt_options *options = &study->options;
    bool *stopped = &study->findings->shown.stopped;
    const mbopt_progress progress = {.seconds = mbopt_now() - study->began,
                                     .objective = NAN,
                                     .validation = MBOPT_NOT_VALIDATED,
                                     .finished_runs = study->finished_runs,
                                     .runs = study->runs};
    if (!*stopped && options->on_progress && !options->on_progress(&progress, options->context)) {
        *stopped = true;
        study->stopped_at = mbopt_now();
    }
    return !*stopped;
}

static mbopt_status open_device(mbopt_study *study)
{
    enum { LIKELY_SHARE_OF_LIMIT = 10 };
    mbopt_workload workload = {0};
    for (const mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++) {
        const mbopt_cohort cohort = {cell->plan.method, &cell->plan.tuning, cell->shown.rate_count,
                                     cell->shown.full ? 1 : study->grid.seeds};
        const int64_t steps = cell->plan.method.timetable.planned_steps;
        mbopt_workload_add(&workload, study->problem, &cohort,
                           cell->until_arrival ? steps / LIKELY_SHARE_OF_LIMIT : steps,
                           &study->options);
    }
    mbopt_status status =
        mbopt_device_open(study->problem, &workload, NULL, &study->options, &study->session);
    if (status)
        return status;
    mbopt_findings *findings = study->findings;
    snprintf(findings->detail, sizeof findings->detail, "%s", study->session->detail);
    findings->shown.device = study->session->backend->device;
    findings->shown.detail = findings->detail;
    /* A card also holds batches, draws and second copies of snapshots, which no squad counts. */
    study->memory = mbopt_min(mbopt_memory_limit() / 8, study->session->free_bytes / 4);
    if (study->grid.memory != MBOPT_AUTO)
        study->memory = study->grid.memory;
    if (study->sample.problem.rows.count < study->problem->rows.count &&
        !study->grid.exact_curves && !mbopt_auto_is_all(&study->grid))
        status = mbopt_session_open(study->session->backend, &study->sample.problem, NULL,
                                    &study->options, &study->sample.session);
    return status;
}

/* Runs of a fixed length can set their own goals, if all their snapshots can be kept until then. */
static bool can_set_own_goals(const mbopt_study *study, const mbopt_squad *squads, int count)
{
    for (const mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++)
        if (cell->until_arrival || cell->plan.stops_at_tol)
            return false;
    int64_t bytes = 0;
    for (int i = 0; i < count && bytes <= study->memory; i++)
        bytes += mbopt_squad_snapshot_bytes(study, &squads[i], squads[i].points);
    return bytes <= study->memory;
}

static mbopt_status run_then_set_goals(mbopt_study *study, mbopt_squad *squads, int count)
{
    mbopt_squad **ended;
    if (!MBOPT_NEW(&study->scratch, ended, count))
        return MBOPT_NO_MEMORY;
    for (int i = 0; i < count; i++)
        squads[i].window = squads[i].points;
    const int64_t lone_runs = study->finished_runs;
    mbopt_status status = mbopt_waves_run(study, squads, count, false);
    int ended_count = 0;
    for (int i = 0; i < count; i++)
        if (mbopt_squad_is_over(&squads[i]))
            ended[ended_count++] = &squads[i];
    study->finished_runs = lone_runs; /* settling counts the rest again */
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

static mbopt_status run_rounds(mbopt_study *study)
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
        const bool stopped = study->findings->shown.stopped;
        for (int i = 0; !status && i < study->cell_count; i++) {
            status = mbopt_cell_summarise(study, &study->cells[i]);
            if (!status && !stopped)
                status = mbopt_cell_widen(study, &study->cells[i]);
        }
        if (status || stopped)
            return status;
    }
}

/* Leaves *made NULL if none of the cells has a finished run. */
static mbopt_status conclude_series(mbopt_study *study, mbopt_cell *cells,
                                    const mbopt_sweep_series **made)
{
    mbopt_sweep_series *series;
    const mbopt_sweep_batch **batches;
    if (!MBOPT_NEW(&study->findings->arena, series, 1) ||
        !MBOPT_NEW(&study->findings->arena, batches, study->batch_count))
        return MBOPT_NO_MEMORY;
    const mbopt_goal *goal = cells->goal;
    const mbopt_options *named = cells->lone_runs ? &cells->asked : &cells->resolved;
    *series = (mbopt_sweep_series){
        .optimizer = mbopt_option_choice("optimizer", named->optimizer),
        .sampling = mbopt_option_choice("sampling", cells->asked.sampling),
        .l2 = goal->l2,
        .target = goal->target,
        .start = study->start,
        .lowest = goal->lowest,
        .batches = batches,
    };
    for (int i = 0; i < study->batch_count; i++)
        if (cells[i].shown.rate_count)
            batches[series->batch_count++] = &cells[i].shown;
    if (series->batch_count == 0)
        return MBOPT_OK;
    *made = series;
    mbopt_fit_critical_batch(series);
    const mbopt_status status = mbopt_choose_in_series(study, cells, series);
    return status ? status : mbopt_series_solo(study, cells, series);
}

static mbopt_status conclude(mbopt_study *study)
{
    mbopt_sweep_result *result = &study->findings->shown;
    result->train_seconds = mbopt_now() - study->began;
    result->runs = study->finished_runs;
    result->unfinished_runs = study->runs - study->finished_runs;
    const mbopt_sweep_series **list;
    if (!MBOPT_NEW(&study->findings->arena, list, study->cell_count / study->batch_count))
        return MBOPT_NO_MEMORY;
    result->series = list;
    mbopt_status status = MBOPT_OK;
    for (int i = 0; !status && i < study->cell_count; i += study->batch_count) {
        status = conclude_series(study, &study->cells[i], &list[result->series_count]);
        result->series_count += list[result->series_count] != NULL;
    }
    mbopt_choose_series(result);
    return status;
}

/* The recommended options will point to these copies. */
static bool keep_lent_options(mbopt_arena *arena, mbopt_options *options)
{
    if (options->classes && mbopt_loss_classifies(options->loss)) {
        float *classes;
        if (!MBOPT_NEW(arena, classes, options->class_count))
            return false;
        options->classes =
            memcpy(classes, options->classes, options->class_count * sizeof *classes);
    }
    if (options->class_weight) {
        const int64_t bytes = (int64_t)strlen(options->class_weight) + 1;
        char *text;
        if (!MBOPT_NEW(arena, text, bytes))
            return false;
        options->class_weight = memcpy(text, options->class_weight, bytes);
    }
    return true;
}

static mbopt_status run_study(mbopt_study *study)
{
    mbopt_remark_on_unused(&study->options, study->grid.optimizers, study->grid.optimizer_count);
    if (study->grid.optimizer_count > 1 && study->grid.rates[0] == MBOPT_AUTO &&
        !mbopt_grid_chooses_rates(&study->grid))
        mbopt_remark(&study->options, "beside auto no rate is searched for: each optimizer runs as "
                                      "train would run it, with no --lr");
    if (!keep_lent_options(&study->findings->arena, &study->options))
        return MBOPT_NO_MEMORY;
    study->start = mbopt_objective_at_zero(study->problem);
    mbopt_status status =
        mbopt_sample_draw(study->problem, &study->scratch, &study->sample.problem);
    if (!status)
        status = mbopt_cells_make(study);
    if (!status)
        status = open_device(study);
    if (status)
        return status;
    study->findings->shown.prepare_seconds = mbopt_now() - study->began;
    study->began = mbopt_now();
    status = run_rounds(study);
    return status ? status : conclude(study);
}

mbopt_status mbopt_sweep(const mbopt_data *data, const mbopt_options *options,
                         const mbopt_grid *grid, mbopt_sweep_result **result)
{
    if (result)
        *result = NULL;
    if (!data || !result)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_sweep needs data, and a place for the result");
    mbopt_study study = {.began = mbopt_now()};
    mbopt_status status = mbopt_grid_import(options, grid, &study.options, &study.grid);
    if (status)
        return status;
    study.findings = calloc(1, sizeof *study.findings);
    if (!study.findings)
        return MBOPT_NO_MEMORY;

    mbopt_prepared prepared;
    study.problem = &prepared.problem;
    study.validator = &prepared.validator;
    status = mbopt_prepare(data, &study.options, NULL, false, &prepared);
    if (!status)
        status = run_study(&study);
    if (study.sample.session)
        study.sample.session->backend->close(study.sample.session);
    if (study.session)
        study.session->backend->close(study.session);
    mbopt_prepared_free(&prepared);
    mbopt_arena_free(&study.scratch);
    if (status)
        mbopt_sweep_free(&study.findings->shown);
    else
        *result = &study.findings->shown;
    return status;
}

void mbopt_sweep_free(mbopt_sweep_result *result)
{
    mbopt_findings *findings = (mbopt_findings *)result;
    if (findings)
        mbopt_arena_free(&findings->arena);
    free(findings);
}
