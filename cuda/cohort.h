/* One cohort on a card: its state, its draws and its engine. */
#pragma once

#include "cublas/anchors.h"
#include "cublas/blas.h"
#include "rows.h"

namespace mbopt {

/* What a session's cohorts have in common. */
struct Setting {
    const Card &card;
    Rows &rows;
    const mbopt_options &options;
    const Blas &blas;
    cudaStream_t main_stream; // cuBLAS's, and that of every cohort that takes the whole card
    int cohorts;
};

class Cohort {
public:
    /* Returns once it is ready for its first step. */
    Cohort(const Setting &setting, const mbopt_cohort &cohort, cudaStream_t side_stream);

    /* A leg has three parts, so that each can be done for every cohort before the next: making
     * room may wait for the whole card, and finishing waits for the leg. */
    void make_room(const mbopt_leg &leg);
    void queue(const mbopt_leg &leg);
    void finish(mbopt_leg &leg);

    /* The first run's, in either direction. */
    void copy_state(const mbopt_state &host, cudaMemcpyKind kind) const;

    const char *engine = nullptr;
    std::string detail;
    int64_t chunk_steps = 0;

private:
    void allocate_job(const Job &shape, const mbopt_cohort &cohort, int64_t slots,
                      double step_seconds);

    const mbopt_method method;
    const int seeds;
    const int64_t most_ids;
    cudaStream_t stream = nullptr;
    Job job = {};
    Buffer<float> state;
    Buffer<mbopt_tuning> tunings;
    Buffer<int> overflow;
    Buffer<mbopt_row_id> ids;
    Buffer<mbopt_step> steps;
    GrowingBuffer<float> snapshot_room;
    float *snapshots = nullptr;       // of the leg that is queued
    std::unique_ptr<Anchors> anchors; // null unless the rule is svrg
    std::unique_ptr<Engine> stepper;
};

} // namespace mbopt
