/* One cohort on sparse rows: its weights, and the launches that take it through a leg. */
#pragma once

#include "sparse/passes.h"
#include "sparse/steps/stage.h"

namespace mbopt::sparse {

class Cohort {
public:
    /* It works on the stage's stream, which under svrg must be that of the passes. Returns once it
     * is ready for its first step. */
    Cohort(const Rows &rows, Passes &passes, const mbopt_cohort &cohort, const Plan &plan,
           int cohorts, Stage &stage);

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
    void allocate_draws();
    void prepare_upkeep(const mbopt_cohort &cohort);
    void warm_up();

    int64_t anchors_per_turn() const;
    Job job_of_turn(int turn) const;
    void draw_turn(int turn, int64_t first, int64_t count);
    void queue_turn(int turn, const mbopt_leg &leg);
    int64_t end_of_stage(int64_t first, int64_t count) const;
    void enter_window(int64_t step);
    void set_anchors(const Job &own, Moment now);
    Moment moment(int64_t step, int64_t stage_start) const;

    void load(const float *from, int64_t field);
    void fetch(const mbopt_state &to);
    void restore_intercepts(float *weights, int64_t count) const;
    std::vector<float> download_cells() const;

    const Rows &rows;
    Passes &passes;
    const mbopt_method method;
    Stage &stage;
    cudaStream_t stream;
    const int turns;
    const bool repeats; // every step has the same batch
    int64_t stage_steps = 0;
    Job job = {};

    Buffer<Column> columns;
    Buffer<float> cells, slopes, shared_sums;
    Buffer<unsigned> arrivals;
    Buffer<int> overflow;

    Draws draws = {};
    Lines lines = {};
    Buffer<mbopt_row_id> ids;
    Buffer<mbopt_step> steps;
    Buffer<int64_t> places;
    Buffer<Label> labels;
    GrowingBuffer<char> scan_room;
    std::vector<int64_t> step_starts; // of the turn that was drawn last

    Buffer<double> scales;
    Buffer<Scaling> scalings;
    Buffer<bool> folds;
    Buffer<mbopt_drift> drifts;
    Buffer<float> rate_factors, rarities, anchors, anchor_weights;
    int64_t tabled_window = -1; // its first step

    int64_t leg_start = 0, leg_end = 0;
    GrowingBuffer<float> transit; // snapshots, or the first run's state
    float *snapshots = nullptr;   // of the leg that is queued
};

} // namespace mbopt::sparse
