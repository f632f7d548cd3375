/* A problem's rows, as the card reaches them. */
#pragma once

#include "engine.h"
#include "runtime/handles.h"

namespace mbopt {

/* A copy of the problem whose scaling, and any targets and weights, are in device memory. */
struct Source {
    Source(const mbopt_problem &on_host, cudaStream_t stream);

    /* The problem with row `first` as its row 0, and the same count. */
    mbopt_problem from_row(int64_t first) const;

    mbopt_problem problem;
    Buffer<float> scaling, targets, row_weights;
};

/* Rows from the host are packed once, in the layout that engine.h describes. A caller's rows on the
 * card are borrowed: they stay as they are, and a few at a time are packed as they are needed. */
class Rows {
public:
    /* Returns once they are ready. */
    Rows(const mbopt_problem &given, cudaStream_t stream);

    /* The most that slab() can give, for work on the stream that these were made with. */
    int64_t slab_limit() const;
    const float *slab(int64_t first, int64_t count);

    /* Null unless they are borrowed. */
    const mbopt_problem *borrowed() const;

    Problem problem = {}; // with no runs; its `rows` are null if they are borrowed

private:
    void upload();

    Source source;
    cudaStream_t stream;
    Buffer<float> packed;
    GrowingBuffer<float> packed_slab;
};

/* These queue a copy of `outputs` lines of weights, which are padded only on the card. */
void upload_weights(const Problem &problem, float *to, const float *from, int64_t outputs,
                    cudaStream_t stream);
void download_weights(const Problem &problem, float *to, const float *from, int64_t outputs,
                      cudaStream_t stream);

/* Packed rows up to this size are still in the L2 cache of a large card when they are read. */
constexpr int64_t STAGE_BYTES = 16 << 20;

} // namespace mbopt
