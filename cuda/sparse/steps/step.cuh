/* The products that make up one team's step. See lists/sums.cuh. */
#pragma once

#include "math/loss.h"
#include "sparse/lists/sums.cuh"
#include "sparse/steps/cells.cuh"

namespace mbopt::sparse {

/* One step of one team. */
struct Batch {
    const Staged &staged;
    Moment now;
    uint32_t first_key;
    const Label *labels;
    const mbopt_row_id *ids;
    float *slopes;
};

/* Where svrg keeps the first of the team's anchors for a row. */
__device__ inline const float *anchors_of(const Job &job, mbopt_row_id row)
{
    return job.anchors + (int64_t{row} * team_count(job) + team_index()) * job.plan.columns.count;
}

/* What a row's slope counts as in the gradient. */
__device__ inline float counted_slope(const Job &job, const Batch &batch, int64_t slot, int column,
                                      float slope)
{
    slope *= batch.labels[slot].weight;
    return job.anchors ? slope - anchors_of(job, batch.ids[slot])[column] : slope;
}

/* Each row's score, and its slope unless softmax needs the other scores first. */
template <mbopt_upkeep UPKEEP>
struct ScoreProduct {
    static constexpr bool KEYED = false;

    __device__ ScoreProduct(const Strand &strand, const Batch &batch)
        : strand(strand), problem(strand.job.problem), batch(batch),
          scale(UPKEEP == MBOPT_UPKEEP_SCALED ? strand.scaling(batch.now.in_leg).before : 1.0f)
    {
    }

    __device__ Term term(int64_t place) const
    {
        const KeyedList &list = batch.staged.by_row;
        const uint32_t feature = list.keys[place] - batch.first_key;
        const auto extra = static_cast<int>(feature - problem.features);
        const float value = list.entries[place].value;
        return {feature, extra < 0 ? value : mbopt_extra_in_score(extra, problem.intercept, value),
                extra == strand.job.plan.extras - 1, 0};
    }

    __device__ float factor(uint32_t feature) const
    {
        if (UPKEEP == MBOPT_UPKEEP_DRIFT)
            return strand.load_drifted(feature, batch.now.in_window).w;
        return *strand.place(feature) * (feature < problem.features ? scale : 1.0f);
    }

    __device__ void finish(uint32_t slot, float score) const
    {
        float &slope = line_of(batch.slopes, slot, strand.job.plan.columns.count)[strand.column];
        if (mbopt_loss_is_softmax(problem.loss, problem.outputs)) {
            slope = score;
            return;
        }
        const float y = mbopt_output_target(problem.loss, batch.labels[slot].target,
                                            strand.about.output, problem.outputs);
        slope = counted_slope(strand.job, batch, slot, strand.column,
                              mbopt_loss_slope(problem.loss, score, y, problem.delta));
    }

    const Strand strand;
    const Problem &problem;
    const Batch &batch;
    const float scale;
};

/* Each feature's gradient, and its update unless every weight is about to take the step. */
template <mbopt_upkeep UPKEEP>
struct UpdateProduct {
    static constexpr bool KEYED = true;

    __device__ UpdateProduct(const Strand &strand, const Batch &batch)
        : strand(strand), job(strand.job), batch(batch), slopes(batch.slopes + strand.column),
          step(job.steps[batch.now.in_leg]),
          gain(UPKEEP == MBOPT_UPKEEP_SCALED ? strand.scaling(batch.now.in_leg).gain : 0.0f)
    {
    }

    __device__ Term term(int64_t place) const
    {
        const KeyedList &list = batch.staged.by_feature;
        const uint32_t key = list.keys[place];
        const auto extra = static_cast<int>(key - batch.first_key - job.problem.features);
        const Entry entry = list.entries[place];
        return {entry.index,
                extra < 0 ? entry.value
                          : mbopt_extra_in_gradient(extra, job.problem.intercept, entry.value,
                                                    job.problem.offset_squares),
                list.keys[place + 1] != key, key};
    }

    __device__ float factor(uint32_t slot) const
    {
        return *line_of(slopes, slot, job.plan.columns.count);
    }

    __device__ void finish(uint32_t key, float sum) const
    {
        const uint32_t feature = key - batch.first_key, features = job.problem.features;
        if (UPKEEP == MBOPT_UPKEEP_EVERY)
            strand.note(feature) = sum;
        else if (UPKEEP == MBOPT_UPKEEP_SCALED && feature < features)
            *strand.place(feature) += gain * sum;
        else
            apply_rule(feature, feature != features + MBOPT_INTERCEPT, sum);
    }

    __device__ void apply_rule(uint32_t feature, bool penalised, float sum) const
    {
        const mbopt_optimizer kind =
            UPKEEP == MBOPT_UPKEEP_SCALED ? MBOPT_OPTIMIZER_SGD : job.rule.kind;
        const mbopt_tuning tuning = strand.about.tuning;
        Cell cell = UPKEEP == MBOPT_UPKEEP_DRIFT ? strand.load_drifted(feature, batch.now.in_window)
                                                 : strand.load(feature);
        if (UPKEEP == MBOPT_UPKEEP_LAZY) /* no rarity leaves no penalty, as the intercept needs */
            cell.w = mbopt_rule_apply_lazily(kind, job.rule, tuning, &step,
                                             job.rarities ? job.rarities[feature] : 0.0f, cell.w,
                                             sum, &cell.v, &cell.r);
        else
            cell.w = mbopt_rule_apply(kind, &job.rule, tuning, &step, penalised, cell.w, sum,
                                      &cell.v, &cell.r);
        strand.store(feature, cell);
        if (UPKEEP == MBOPT_UPKEEP_DRIFT)
            strand.reached(feature) = batch.now.in_window + 1;
    }

    const Strand strand;
    const Job &job;
    const Batch &batch;
    const float *const slopes;
    const mbopt_step step;
    const float gain;
};

/* Each feature's gradient over a part of the batch. */
struct PoolProduct : UpdateProduct<MBOPT_UPKEEP_EVERY> {
    using UpdateProduct::UpdateProduct;

    __device__ void finish(uint32_t key, float sum) const
    {
        const uint32_t feature = key - batch.first_key;
        strand.pooled(feature) += sum;
        if (job.pool.marks && strand.column == 0)
            strand.pool_mark(feature) = 1.0f;
    }
};

/* The sum of offset * weight, as one segment with an entry for every feature. */
struct OffsetProduct {
    static constexpr bool KEYED = false;

    __device__ Term term(int64_t place) const
    {
        return {static_cast<uint32_t>(place), strand.job.problem.offsets[place], false, 0};
    }

    __device__ float factor(uint32_t feature) const
    {
        return *strand.place(feature);
    }

    __device__ void finish(uint32_t, float sum) const
    {
        *strand.place(strand.job.problem.features + MBOPT_OFFSET_SCORE) = sum;
    }

    const Strand strand;
};

} // namespace mbopt::sparse
