/* One column of a team's weights, and how they are read and written under each upkeep. Other
 * threads write them in the same launch, so no pointer to them is __restrict__. */
#pragma once

#include "sparse/steps/job.h"

namespace mbopt::sparse {

struct Cell {
    float w, v, r;
};

class Strand {
public:
    /* `team` is counted within the turn, and `column` within the team. */
    __device__ Strand(const Job &job, int team, int part_of_seed, int column)
        : job(job), about(job.columns[part_of_seed * job.plan.columns.count + column]), team(team),
          column(column), weights(job.cells.weights + team * job.cells.team_pitch + column)
    {
    }

    __device__ float *place(uint32_t feature) const
    {
        return line_of(weights, feature, job.cells.feature_pitch);
    }

    __device__ float &note(uint32_t feature) const
    {
        return place(feature)[job.cells.note];
    }

    __device__ int &reached(uint32_t feature) const
    {
        return reinterpret_cast<int &>(note(feature));
    }

    __device__ Cell load(uint32_t feature) const
    {
        const float *own = place(feature);
        return {*own, job.cells.velocity ? own[job.cells.velocity] : 0.0f,
                job.cells.squares ? own[job.cells.squares] : 0.0f};
    }

    __device__ void store(uint32_t feature, const Cell &cell) const
    {
        float *own = place(feature);
        *own = cell.w;
        if (job.cells.velocity)
            own[job.cells.velocity] = cell.v;
        if (job.cells.squares)
            own[job.cells.squares] = cell.r;
    }

    /* A drifting rule has at most one state, so it stands here as both. This has no branches. */
    __device__ Cell load_drifted(uint32_t feature, int now) const
    {
        const float *own = place(feature);
        const int from = reached(feature);
        const float w = *own, s = own[job.cells.velocity + job.cells.squares];
        const mbopt_drift *table = job.drifts + int64_t{about.run} * (job.levels << job.levels);
        const bool behind = from < now;
        float later_s = s;
        const float later_w =
            mbopt_drift_between(table, job.levels, behind ? from : now ^ 1, now, w, &later_s);
        return behind ? Cell{later_w, later_s, later_s} : Cell{w, s, s};
    }

    __device__ const Scaling &scaling(int step) const
    {
        return job.scalings[int64_t{step} * job.tunings + about.run];
    }

    __device__ float &pooled(uint32_t feature) const
    {
        return job.pool.sums[line_in_pool(feature) * job.plan.columns.count + column];
    }

    __device__ float &pool_mark(uint32_t feature) const
    {
        return job.pool.marks[line_in_pool(feature)];
    }

    const Job &job;
    const Column about;
    const int team, column;

private:
    __device__ int64_t line_in_pool(uint32_t feature) const
    {
        return team * (int64_t{job.problem.features} + job.plan.extras) + feature;
    }

    float *const weights;
};

} // namespace mbopt::sparse
