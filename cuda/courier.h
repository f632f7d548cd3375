/* Brings dense rows from the host, bytes as bytes, while the card works on earlier ones. */
#pragma once

#include "kernels/launchers.h"
#include "runtime/conveyor.h"

namespace mbopt {

class Courier {
public:
    /* `source` has its scaling on the card and the rest on the host. It must outlive this. */
    Courier(const mbopt_problem &source, int64_t parcel_rows, int threads, cudaStream_t stream);

    /* In a parcel. */
    static int64_t row_bytes(const mbopt_problem &source);

    /* As pack_rows(), with ids that the host can read. Without any, the rows count from `first`. It
     * returns once the last has been gathered. */
    void pack(const mbopt_row_id *ids, int64_t first, int64_t count, int64_t width, float *packed);

private:
    const mbopt_problem &source;
    const int64_t parcel_rows;
    const int threads;
    cudaStream_t stream;
    Conveyor conveyor;
};

} // namespace mbopt
