/* mbopt_sweep(): gives each worker a study and a device, and draws conclusions from their runs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "math/loss.h"
#include "sweep/alike.h"
#include "sweep/automatic.h"
#include "sweep/cards.h"
#include "sweep/cells.h"
#include "sweep/critical.h"
#include "sweep/goals.h"
#include "sweep/grid.h"
#include "sweep/rounds.h"
#include "sweep/solo.h"
#include "sweep/summary.h"
#include "sweep/validation.h"
#include "train/devices.h"
#include "train/objective.h"
#include "train/share.h"
#include "train/unused.h"

static mbopt_status open_device(mbopt_study *study, mbopt_ranks *job)
{
    mbopt_workload workload = {0};
    for (const mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++) {
        const mbopt_cohort cohort = {cell->plan.method, &cell->plan.tuning, cell->shown.rate_count,
                                     cell->shown.full ? 1 : study->grid.seeds};
        mbopt_workload_add(&workload, study->problem, &cohort, mbopt_cell_likely_steps(cell),
                           &study->options);
    }
    mbopt_options placed = study->options;
    placed.ranks = job;
    mbopt_options for_sample = placed;
    const bool samples = study->sample.problem.rows.count < study->problem->rows.count &&
                         !study->grid.exact_curves && !mbopt_auto_is_all(&study->grid);
    if (samples && placed.device_memory != MBOPT_AUTO) { /* the two sessions divide the cap */
        for_sample.device_memory = placed.device_memory / 4;
        placed.device_memory -= for_sample.device_memory;
    }
    mbopt_status status =
        mbopt_device_open(study->problem, &workload, NULL, &placed, &study->session);
    if (!status && samples)
        status = mbopt_session_open(study->session->backend, &study->sample.problem, NULL,
                                    &for_sample, &study->sample.session);
    if (status)
        return status;
    mbopt_findings *findings = study->findings;
    snprintf(findings->detail, sizeof findings->detail, "%s", study->session->detail);
    findings->on_cuda = study->session->backend != mbopt_cpu_backend_for(study->problem);
    /* A card also holds batches, draws and second copies of snapshots, which no squad counts. */
    study->memory = mbopt_min(mbopt_memory_limit() / 8, study->session->free_bytes / 4);
    if (samples) /* its session holds only copies of snapshots */
        study->memory = mbopt_min(study->memory, study->sample.session->free_bytes / 2);
    if (study->grid.memory != MBOPT_AUTO)
        study->memory = study->grid.memory;
    return MBOPT_OK;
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
    mbopt_crew *crew = &study->crew;
    mbopt_sweep_result *result = &study->findings->shown;
    result->train_seconds = mbopt_now() - crew->began;
    result->runs = crew->finished_runs;
    result->unfinished_runs = crew->runs - crew->finished_runs;
    const mbopt_sweep_series **list;
    if (!MBOPT_NEW(&study->findings->arena, list, study->cell_count / study->batch_count))
        return MBOPT_NO_MEMORY;
    result->series = list;
    mbopt_status status = mbopt_goals_share_lowest(study, false);
    for (int i = 0; !status && i < study->cell_count; i += study->batch_count) {
        status = conclude_series(study, &study->cells[i], &list[result->series_count]);
        result->series_count += list[result->series_count] != NULL;
    }
    mbopt_choose_series(result);
    MBOPT_POST(crew, 0, result->prepare_seconds);
    MBOPT_POST(crew, 0, result->train_seconds);
    MBOPT_POST(crew, 0, result->evaluation_seconds);
    if (!status)
        status = mbopt_crew_share(crew);
    result->stopped = crew->stopped;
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

/* All that a worker does before it joins the crew. The ranks of `job` open devices together. */
static mbopt_status open_study(mbopt_study *study, mbopt_ranks *job)
{
    study->crew.options = &study->options;
    study->findings = calloc(1, sizeof *study->findings);
    if (!study->findings || !keep_lent_options(&study->findings->arena, &study->options))
        return MBOPT_NO_MEMORY;
    mbopt_remark_on_unused(&study->options, study->grid.optimizers, study->grid.optimizer_count);
    if (study->grid.optimizer_count > 1 && study->grid.rates[0] == MBOPT_AUTO &&
        !mbopt_grid_chooses_rates(&study->grid))
        mbopt_remark(&study->options, "beside auto no rate is searched for: each optimizer runs as "
                                      "train would run it, with no --lr");
    study->start = mbopt_objective_at_zero(study->problem);
    mbopt_status status =
        mbopt_sample_draw(study->problem, &study->scratch, &study->sample.problem);
    if (!status)
        status = mbopt_cells_make(study);
    return status ? status : open_device(study, job);
}

/* Leaves the findings. */
static void close_study(mbopt_study *study)
{
    if (study->sample.session)
        study->sample.session->backend->close(study->sample.session);
    if (study->session)
        study->session->backend->close(study->session);
    mbopt_arena_free(&study->scratch);
    mbopt_crew_free(&study->crew);
}

/* Settles the figures in which workers can differ. */
static mbopt_status join_crew(mbopt_study *study)
{
    mbopt_crew *crew = &study->crew;
    mbopt_findings *findings = study->findings;
    if (!MBOPT_NEW(&findings->arena, findings->worker_runs, crew->count))
        return MBOPT_NO_MEMORY;
    MBOPT_POST(crew, 0, study->start);
    MBOPT_POST(crew, 0, findings->on_cuda);
    MBOPT_POST(crew, 0, findings->detail);
    mbopt_cells_post_rates(study);
    const mbopt_status status = mbopt_crew_share(crew);
    findings->shown.device = findings->on_cuda ? "cuda" : "cpu";
    findings->shown.detail = findings->detail;
    findings->shown.workers = crew->count;
    findings->shown.worker_runs = findings->worker_runs;
    return status ? status : mbopt_ranks_least(crew->ranks, &study->memory);
}

static mbopt_status run_study(mbopt_study *study)
{
    mbopt_status status = join_crew(study);
    study->findings->shown.prepare_seconds = mbopt_now() - study->crew.began;
    study->crew.began = mbopt_now();
    if (!status)
        status = mbopt_rounds_run(study);
    return status ? status : conclude(study);
}

typedef struct {
    mbopt_study *first;       /* which is open already */
    const mbopt_study *blank; /* as that was before */
    int threads;              /* of the host, for them all */
} card_studies;

static mbopt_status run_on_card(mbopt_study *study, int threads)
{
    study->session->crew_threads = (int)mbopt_max(1, threads / study->crew.count);
    if (study->sample.session)
        study->sample.session->crew_threads = study->session->crew_threads;
    return run_study(study);
}

static mbopt_status study_on_card(void *context, int card, mbopt_ranks *ranks)
{
    const card_studies *studies = context;
    if (mbopt_ranks_self(ranks) == 0) {
        mbopt_crew_seat(&studies->first->crew, ranks);
        return run_on_card(studies->first, studies->threads);
    }
    mbopt_study own = *studies->blank;
    mbopt_crew_seat(&own.crew, ranks);
    own.options.device = MBOPT_DEVICE_CUDA;
    own.options.device_index = card;
    own.options.on_progress = NULL;
    own.options.on_remark = NULL;
    mbopt_status status = open_study(&own, NULL);
    if (!status)
        status = run_on_card(&own, studies->threads);
    close_study(&own);
    mbopt_sweep_free((mbopt_sweep_result *)own.findings);
    return status;
}

/* A process that is alone and has chosen CUDA takes all its cards, unless one was named. */
static mbopt_status open_and_run(mbopt_study *study)
{
    const mbopt_study blank = *study;
    int cards[MBOPT_MOST_CARDS], count = 1;
    mbopt_status status = open_study(study, study->crew.ranks);
    if (!status && study->findings->on_cuda && !study->crew.ranks &&
        study->options.device_index == MBOPT_AUTO)
        status = mbopt_cards_list(cards, &count);
    if (status)
        return status;
    card_studies studies = {study, &blank, mbopt_thread_limit(study->options.threads)};
    return count > 1 ? mbopt_cards_work(cards, count, study_on_card, &studies) : run_study(study);
}

static mbopt_status sweep_data(mbopt_study *study, const mbopt_data *data)
{
    mbopt_prepared prepared;
    study->problem = &prepared.problem;
    study->validator = &prepared.validator;
    mbopt_status status = mbopt_prepare(data, &study->options, NULL, false, &prepared);
    if (!status)
        status = mbopt_sweeps_are_alike(study->crew.ranks, data, &prepared, &study->options,
                                        &study->grid);
    if (!status)
        status = open_and_run(study);
    close_study(study);
    mbopt_prepared_free(&prepared);
    study->problem = NULL;
    study->validator = NULL;
    return status;
}

mbopt_status mbopt_sweep(const mbopt_data *data, const mbopt_options *options,
                         const mbopt_grid *grid, mbopt_sweep_result **result)
{
    if (result)
        *result = NULL;
    mbopt_study study = {.crew.began = mbopt_now()};
    mbopt_status status = mbopt_grid_import(options, grid, &study.options, &study.grid);
    if (!data || !result)
        status = mbopt_fail(MBOPT_ERR_USAGE, "mbopt_sweep needs data, and a place for the result");
    if (!status)
        status = mbopt_agree_on_options(&study.options);
    /* To the rest of the library, ranks in the options mean that the rows are a share. */
    mbopt_ranks *ranks = study.options.ranks;
    study.options.ranks = NULL;
    mbopt_crew_seat(&study.crew, ranks);
    if (!status)
        status = sweep_data(&study, data);
    status = mbopt_ranks_agree(ranks, status);
    if (status || !result)
        mbopt_sweep_free((mbopt_sweep_result *)study.findings);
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
