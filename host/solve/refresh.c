#include "solve/refresh.h"

#include "cpu/kernels.h"
#include "solve/blocks.h"
#include "train/devices.h"

enum {
    FEWEST_PICKS = 1024,
    PICKS_PER_FEATURE = 3,
    ROWS_PER_PICK = 16,
    MOST_BENDS = 16 << 20,
    SMALL_FACTORS = 32 << 20, /* bytes */
    LIKELY_PASSES = 16        /* that whole blocks save, even on an easy problem */
};
static const double GROWTH = 1.5, MOST_GROWTH = 64.0;

mbopt_status mbopt_refresher_open(const mbopt_walk *walk, mbopt_refresher *refresher)
{
    const mbopt_run *run = walk->run;
    const bool on_cpu = run->session->backend == mbopt_cpu_backend_for(run->problem);
    *refresher =
        (mbopt_refresher){.pass_seconds = mbopt_pass_seconds(run->problem, on_cpu), .growth = 1.0};
    return mbopt_curvature_open(run->problem, run->options, &refresher->curvature);
}

static mbopt_effort effort_at(const mbopt_problem *problem, double growth, bool whole)
{
    const mbopt_rows *rows = &problem->rows;
    const int64_t wanted = mbopt_max(FEWEST_PICKS, whole ? PICKS_PER_FEATURE * rows->features : 0);
    const int64_t picks = (int64_t)(growth * (double)wanted);
    int64_t step = mbopt_all_rows(problem) / (ROWS_PER_PICK * picks);
    if (whole)
        step = mbopt_max(step, mbopt_all_rows(problem) * problem->outputs / MOST_BENDS);
    /* Labels that come round in turn, in twos, threes or fives, would hide from some steps. */
    while (step > 1 && (step % 2 == 0 || step % 3 == 0 || step % 5 == 0))
        step--;
    return (mbopt_effort){rows->starts ? 1 : mbopt_max(step, 1), picks, whole};
}

static double effort_seconds(const mbopt_problem *problem, mbopt_effort effort)
{
    const double order = (double)problem->rows.features + 1.0;
    const double rows = (double)mbopt_all_rows(problem) / (double)effort.row_step;
    const double picks = fmin((double)effort.picks, rows);
    const double bends = 1.5 * mbopt_pass_seconds(problem, true) / (double)effort.row_step +
                         rows * problem->outputs * 5e-9 +
                         (problem->rows.starts ? 0.0 : picks * order * 1e-9);
    const double block =
        picks * order * (0.5e-9 + order * 0.01e-9) + order * order * order * 0.008e-9;
    return bends + effort.whole * problem->outputs * block;
}

bool mbopt_may_be_whole(const mbopt_walk *walk)
{
    const mbopt_problem *problem = walk->run->problem;
    const mbopt_rows *rows = &problem->rows;
    if (walk->run->options->l1 > 0.0 || rows->features >= MBOPT_MOST_FACTOR_ORDER)
        return false;
    const int64_t bytes = 8 * mbopt_triangle_size(rows->features + 1) * problem->outputs;
    return bytes <= SMALL_FACTORS + mbopt_all_entries(problem) &&
           (!rows->starts ||
            mbopt_all_rows(problem) * problem->outputs <= MOST_BENDS + mbopt_all_entries(problem));
}

mbopt_status mbopt_refresh(mbopt_refresher *refresher, mbopt_walk *walk, mbopt_urgency urgency)
{
    const mbopt_problem *problem = walk->run->problem;
    if (urgency == MBOPT_REFRESH_IF_DUE && walk->passes < refresher->due)
        return MBOPT_OK;
    const double paid = (double)(walk->passes + LIKELY_PASSES) * refresher->pass_seconds;
    const bool was_whole = refresher->curvature.factors;
    const bool whole =
        was_whole || urgency == MBOPT_REFRESH_WHOLE ||
        (mbopt_may_be_whole(walk) && effort_seconds(problem, effort_at(problem, 1.0, true)) < paid);
    if (!mbopt_walk_affords(walk, 2 + whole))
        return MBOPT_OK;
    if (whole && !was_whole)
        refresher->growth = 1.0;
    const mbopt_effort effort = effort_at(problem, refresher->growth, whole);
    walk->passes += 1 + whole;
    refresher->due = walk->passes + 3 +
                     (int64_t)fmax(effort_seconds(problem, effort) / refresher->pass_seconds,
                                   (whole ? 1.0 : 2.0) * refresher->growth);
    refresher->steps = walk->steps;
    refresher->loss = walk->here.loss;
    if (urgency != MBOPT_REFRESH_NOW)
        refresher->growth = fmin(refresher->growth * GROWTH, MOST_GROWTH);
    return mbopt_curvature_find(&refresher->curvature, walk->here.weights, walk->smoothing, effort);
}
