#include "cpu/sparse/cost.h"

#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/workspace.h"

static const double ROW_SECONDS = 25e-9, SEARCH_SECONDS = 25e-9, MEETING_SECONDS = 400e-9;

mbopt_sparse_model mbopt_sparse_shape(const mbopt_problem *problem, int runs, int vector_lanes)
{
    enum { BRIEF_ROW = 24 };
    const int outputs = runs * problem->outputs;
    const int lanes = outputs == 1 ? 1 : outputs <= 8 ? 4 : vector_lanes;
    /* Emptying the float32 sums costs a visit to every line. */
    const int64_t rows_per_visit = mbopt_ceil_div(
        problem->rows.features, 1 + mbopt_entry_count(&problem->rows) / problem->rows.count);
    return (mbopt_sparse_model){
        .shape = {.problem = mbopt_side_by_side(problem, runs), .run_outputs = problem->outputs},
        .lanes = lanes,
        .pitch = (int)mbopt_round_up(outputs, lanes),
        .has_brief_rows = mbopt_entry_count(&problem->rows) < BRIEF_ROW * problem->rows.count,
        .short_rows = mbopt_round_up(mbopt_max(MBOPT_SHORT_SUM_ROWS, 8 * rows_per_visit),
                                     MBOPT_MAX_TILE_ROWS),
    };
}

int mbopt_sparse_runs_in_line(const mbopt_problem *problem)
{
    enum { LINE_OUTPUTS = 16 };
    return (int)mbopt_max(1, LINE_OUTPUTS / problem->outputs);
}

static double entry_seconds(mbopt_upkeep upkeep, int outputs)
{
    const double products = 1e-9 + 0.1e-9 * outputs;
    return upkeep == MBOPT_UPKEEP_DRIFT || upkeep == MBOPT_UPKEEP_LAZY ? 4.0 * products : products;
}

static double feature_seconds(mbopt_upkeep upkeep, int outputs)
{
    return upkeep == MBOPT_UPKEEP_EVERY ? 0.25e-9 * outputs : 0.0;
}

static double team_seconds(const mbopt_problem *problem, const mbopt_sampler *sampler,
                           mbopt_upkeep upkeep, int outputs, int size)
{
    const double rows = (double)sampler->batch_size;
    const double shared =
        mbopt_entries_per_step(problem, sampler) * entry_seconds(upkeep, outputs) +
        (double)problem->rows.features * feature_seconds(upkeep, outputs);
    const double meetings = ceil(rows / MBOPT_MAX_TILE_ROWS) * MEETING_SECONDS * sqrt(size - 1);
    return shared / size + rows * (ROW_SECONDS + (size > 1) * SEARCH_SECONDS) + meetings;
}

mbopt_sparse_grouping mbopt_sparse_grouping_choose(const mbopt_problem *problem,
                                                   const mbopt_cohort *cohort, mbopt_upkeep upkeep,
                                                   int64_t all_seeds, int threads)
{
    const mbopt_sampler *sampler = &cohort->method.sampler;

    /* Each tuning has its own table of drifts. */
    const int most_runs = upkeep == MBOPT_UPKEEP_DRIFT ? 1 : mbopt_sparse_runs_in_line(problem);
    const int groups = (int)mbopt_ceil_div(cohort->tuning_count, most_runs);
    const int outputs = (int)mbopt_ceil_div(cohort->tuning_count, groups) * problem->outputs;
    const double all_groups = (double)groups * cohort->seeds;
    mbopt_sparse_grouping best = {upkeep, groups, 1,
                                  ceil(all_groups / threads) *
                                      team_seconds(problem, sampler, upkeep, outputs, 1)};
    for (int size = 2; !problem->ranks && size <= threads && all_seeds * groups < threads; size++) {
        const double seconds = all_groups * team_seconds(problem, sampler, upkeep, outputs, size);
        if (seconds < 0.9 * best.step_seconds)
            best = (mbopt_sparse_grouping){upkeep, groups, size, seconds};
    }
    return best;
}

double mbopt_cpu_sparse_step_seconds(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                     mbopt_upkeep upkeep, const mbopt_options *options)
{
    return mbopt_sparse_grouping_choose(problem, cohort, upkeep, cohort->seeds,
                                        mbopt_thread_limit(options->threads))
        .step_seconds;
}

/* A feature that is in many of a batch's rows stays in the cache, and is stepped only once. */
static double feature_work(const mbopt_sparse_model *model, const mbopt_sampler *sampler, int64_t j)
{
    const mbopt_problem *problem = &model->shape.problem;
    const double entries =
        (double)problem->counts[j] * (double)sampler->batch_size / (double)sampler->rows;
    const double common = entry_seconds(MBOPT_UPKEEP_SCALED, problem->outputs);
    return entries * common + fmin(entries, 1.0) * entry_seconds(model->upkeep, problem->outputs) +
           feature_seconds(model->upkeep, problem->outputs);
}

void mbopt_sparse_share_features(const mbopt_sparse_model *model, const mbopt_method *method,
                                 int members, int64_t *bounds)
{
    const int64_t features = model->shape.problem.rows.features;
    double total = 0.0, sum = 0.0;
    for (int64_t j = 0; members > 1 && j < features; j++)
        total += feature_work(model, &method->sampler, j);
    int64_t j = 0;
    for (int member = 0; member < members; member++) {
        /* Whole cache lines, so that no two members write to one. */
        for (; j < features && (sum < total * member / members || j % 16); j++)
            sum += feature_work(model, &method->sampler, j);
        bounds[member] = j;
    }
    bounds[members] = features;
}
