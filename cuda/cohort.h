/* One cohort on a card: its state, its draws and its engine. */
#pragma once

#include "cublas/anchors.h"
#include "cublas/members.h"
#include "staged_engine.h"

namespace mbopt {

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
    void start_fused(const mbopt_cohort &cohort, double rival_seconds, cudaStream_t side_stream);
    void start_cublas(const mbopt_cohort &cohort, const Job &shape, int64_t slots,
                      double step_seconds);
    void allocate_job(const Job &shape, const mbopt_cohort &cohort, int64_t slots,
                      double step_seconds);
    bool can_stage() const;
    std::unique_ptr<Engine> staged(const EngineMaker &make) const;
    void draw(int64_t first, int64_t count);

    const Setting setting;
    const mbopt_method method;
    const int seeds;
    cudaStream_t stream = nullptr;
    Job job = {};
    Pinned<mbopt_row_id> host_ids; // in place of `ids`, for rows that stream
    Buffer<float> state;
    Buffer<mbopt_tuning> tunings;
    Buffer<int> overflow;
    Buffer<mbopt_row_id> ids;
    Buffer<mbopt_step> steps;
    GrowingBuffer<float> snapshot_room;
    float *snapshots = nullptr;       // of the leg that is queued
    std::unique_ptr<Anchors> anchors; // null unless the rule is svrg
    std::unique_ptr<Members> members; // null unless there are ranks
    std::unique_ptr<Engine> stepper;
};

} // namespace mbopt
