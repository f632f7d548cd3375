/* A problem's rows, as the card reaches them. */
#pragma once

#include <optional>

#include "courier.h"

namespace mbopt {

/* A copy of the problem whose scaling is in device memory. So are any targets and weights, unless
 * they are to stay on the host. */
struct Source {
    Source(const mbopt_problem &on_host, cudaStream_t stream, bool only_scaling = false);

    /* The problem with row `first` as its row 0, and the same count. */
    mbopt_problem from_row(int64_t first) const;

    mbopt_problem problem;
    Buffer<float> scaling, targets, row_weights;
};

/* Where rows are kept: in the first of these that fits. Only packed ones can be stepped on, so the
 * others are packed a few at a time, as they are needed. */
enum class Home {
    PACKED,   // on the card, in the layout that engine.h describes
    AS_GIVEN, // on the card, with bytes as bytes; a caller's rows there are always left so
    HOST
};

class Rows {
public:
    /* Returns once they are ready. */
    Rows(const mbopt_problem &given, const mbopt_options &options, const Budget &budget,
         cudaStream_t stream);

    /* The most that slab() can give, for work on the stream that these were made with. */
    int64_t slab_limit() const;
    const float *slab(int64_t first, int64_t count);

    /* Queues pack_rows(), unless they are packed already. From the host, that is on their own
     * stream and outside any graph, with ids that the host can read now. */
    void pack(const RowList &list, float *place, cudaStream_t on);

    /* The least time that `count` of them take to reach the card. An estimate. */
    double transit_seconds(int64_t count) const;

    /* To follow a session's detail. */
    const char *describe() const;

    const mbopt_problem &given;
    Problem problem; // with no runs; its `rows` are null unless they are packed
    const Home home;

    /* The most bytes for any one kind of working buffer, so that all fit beside the rows. */
    int64_t portion = 0;

private:
    void upload_packed(int64_t transit_bytes);
    void upload_as_given();

    Source source;
    cudaStream_t stream;
    Buffer<float> packed;
    Buffer<char> as_given;
    std::optional<Courier> courier;
    GrowingBuffer<float> packed_slab;
};

/* These queue a copy of `outputs` lines of weights, which are padded only on the card. */
void upload_weights(const Problem &problem, float *to, const float *from, int64_t outputs,
                    cudaStream_t stream);

template <typename T>
void download_weights(const Problem &problem, T *to, const T *from, int64_t outputs,
                      cudaStream_t stream)
{
    const size_t bytes = (problem.features + 1) * sizeof(T);
    check(cudaMemcpy2DAsync(to, bytes, from, problem.width * sizeof(T), bytes, outputs,
                            cudaMemcpyDeviceToHost, stream),
          "fetching weights");
}

/* Packed rows up to this size are still in the L2 cache of a large card when they are read. */
constexpr int64_t STAGE_BYTES = 16 << 20;

} // namespace mbopt
