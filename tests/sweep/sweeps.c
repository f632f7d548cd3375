#include "sweep/sweeps.h"

#include <math.h>

mbopt_sweep_result *sweep(const table *data, const mbopt_options *options, const mbopt_grid *grid)
{
    mbopt_data *rows = wrap(data);
    mbopt_sweep_result *result;
    const mbopt_status status = mbopt_sweep(rows, options, grid, &result);
    mbopt_data_free(rows);
    ASSERT_OK(status);
    return result;
}

leaf leaf_at(const mbopt_sweep_result *result, int index)
{
    for (int s = 0; s < result->series_count; s++) {
        const mbopt_sweep_series *series = result->series[s];
        for (int b = 0; b < series->batch_count; b++) {
            const mbopt_sweep_batch *batch = series->batches[b];
            for (int r = 0; r < batch->rate_count; index -= batch->rates[r++]->run_count)
                if (index < batch->rates[r]->run_count)
                    return (leaf){series, batch, batch->rates[r], batch->rates[r]->runs[index]};
        }
    }
    return (leaf){0};
}

mbopt_options options_of(const leaf *at, const mbopt_options *options)
{
    mbopt_options own = *options;
    ASSERT_OK(mbopt_options_set(&own, "optimizer", at->series->optimizer));
    ASSERT_OK(mbopt_options_set(&own, "sampling", at->series->sampling));
    own.l2 = at->series->l2;
    own.batch_size = at->batch->full ? MBOPT_FULL_BATCH : at->batch->batch_size;
    own.drop_last = at->batch->drop_last;
    own.lr = at->rate->lr;
    own.seed = at->run->seed;
    return own;
}

double trained_objective(const table *data, const mbopt_options *options)
{
    mbopt_model *model;
    const mbopt_status status = try_fit(data, options, &model);
    if (status == MBOPT_ERR_DIVERGED)
        return NAN;
    ASSERT_OK(status);
    const double objective = mbopt_model_summary(model)->objective;
    mbopt_model_free(model);
    return objective;
}

static void assert_same_figure(double a, double b)
{
    if (!isnan(a) || !isnan(b))
        ASSERT_NEAR(a, b, 1e-3 * fabs(b));
}

void assert_same_runs(const mbopt_sweep_result *a, const mbopt_sweep_result *b)
{
    CU_ASSERT_FATAL(a->runs == b->runs && a->runs > 0);
    CU_ASSERT_STRING_EQUAL(a->target_rule, b->target_rule);
    leaf one, other;
    for (int i = 0; (one = leaf_at(a, i)).run && (other = leaf_at(b, i)).run; i++) {
        CU_ASSERT(one.rate->lr == other.rate->lr && one.run->seed == other.run->seed);
        CU_ASSERT_EQUAL(one.rate == one.batch->best, other.rate == other.batch->best);
        CU_ASSERT_EQUAL(one.run->steps, other.run->steps);
        CU_ASSERT_EQUAL(one.run->steps_to_target, other.run->steps_to_target);
        CU_ASSERT_EQUAL_FATAL(one.run->curve->count, other.run->curve->count);
        for (int point = 0; point < one.run->curve->count; point++)
            assert_same_figure(one.run->curve->objectives[point],
                               other.run->curve->objectives[point]);
        assert_same_figure(one.run->objective, other.run->objective);
        assert_same_figure(one.run->validation.loss, other.run->validation.loss);
        assert_same_figure(one.series->target, other.series->target);
        assert_same_figure(one.series->lowest, other.series->lowest);
    }
}

void assert_all_worked(const mbopt_sweep_result *result, int workers)
{
    CU_ASSERT_EQUAL_FATAL(result->workers, workers);
    int64_t runs = 0;
    for (int i = 0; i < workers; i++) {
        CU_ASSERT(result->worker_runs[i] > 0);
        runs += result->worker_runs[i];
    }
    CU_ASSERT_EQUAL(runs, result->runs);
}

bool stop_at_nth_call(const mbopt_progress *progress, void *calls_left)
{
    (void)progress;
    return (*(int *)calls_left)-- > 0;
}
