/* One cohort on sparse rows: its weights, and the launches that take it through a leg. */
#pragma once

#include "runtime/exchange.h"
#include "sparse/passes.h"
#include "sparse/steps/feed.h"

namespace mbopt::sparse {

/* What the cohorts of a session share. */
struct Setting {
    const Rows &rows;
    const Allowance &allowance;
    const Budget &budget;
    Passes &passes;
    Courier &courier;
    Exchange &exchange;
    int cohorts;
};

class Cohort {
public:
    /* It works on the stage's stream, which must be the session's own for svrg, or to stream.
     * Returns once it is ready for its first step. */
    Cohort(const Setting &setting, const mbopt_cohort &cohort, const Plan &plan, Stage &stage);

    /* As for dense rows: a leg has three parts, and only the second leaves the card busy. */
    void make_room(const mbopt_leg &leg);
    void queue(const mbopt_leg &leg);
    void finish(mbopt_leg &leg);

    /* The first run's: out of it at any time, or into it before its first step or a seek. */
    void copy_state(const mbopt_state &host, cudaMemcpyKind kind);

    /* As in train/backend.h. */
    void fetch_pending(mbopt_pending &pending) const;
    void seek(int64_t step, const mbopt_pending *pending);

    const char *const engine = "fused";
    std::string detail;
    int64_t chunk_steps = 0;

private:
    void allocate_weights(const mbopt_cohort &cohort);
    void allocate_anchors(int64_t spare_bytes);
    void allocate_pool();
    void prepare_upkeep(const mbopt_cohort &cohort);
    void warm_up();

    int64_t anchors_per_turn() const;
    Job job_of_turn(int turn) const;
    void begin_turn(int turn);
    void queue_turn(int turn, const mbopt_leg &leg);
    void take_pooled_step(const Job &own, int64_t step, Load &load);
    void clear_pool();
    void enter_window(int64_t step);
    const double *pass_for_anchors(const Job &own, Moment now);
    void set_anchors(const Job &own, Moment now);
    Moment moment(int64_t step, int64_t stage_start) const;

    void load(const float *from, int64_t field);
    void fetch(const mbopt_state &to);
    void restore_intercepts(float *weights, int64_t count) const;
    std::vector<float> download_cells() const;

    const Rows &rows;
    Passes &passes;
    Exchange &exchange;
    const mbopt_method method;
    cudaStream_t stream;
    const int turns;
    Job job = {};

    Buffer<Column> columns;
    Buffer<float> cells, slopes, shared_sums, pool;
    Buffer<unsigned> arrivals;
    Buffer<int> overflow;

    Buffer<mbopt_step> steps;
    std::unique_ptr<Feed> feed;

    Buffer<double> scales;
    Buffer<Scaling> scalings;
    Buffer<bool> folds;
    Buffer<mbopt_drift> drifts;
    Buffer<float> rate_factors, rarities, anchors, anchor_weights;
    Pinned<float> host_anchors; // in their place, if the card has no room; kernels read these too
    int64_t tabled_window = -1; // its first step

    int64_t leg_start = 0, leg_end = 0;
    GrowingBuffer<float> transit; // snapshots, or the first run's state
    float *snapshots = nullptr;   // of the leg that is queued
};

} // namespace mbopt::sparse
