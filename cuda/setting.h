/* What a session's cohorts on dense rows have in common. */
#pragma once

#include "cublas/blas.h"
#include "rows.h"
#include "runtime/exchange.h"

namespace mbopt {

struct Setting {
    const Card &card;
    Rows &rows;
    const mbopt_options &options;
    const Blas &blas;
    Exchange &exchange;
    cudaStream_t main_stream; // cuBLAS's, and that of every cohort that takes the whole card
    int cohorts;

    /* The most bytes for each of one cohort's working buffers. */
    int64_t portion() const
    {
        return rows.portion / cohorts;
    }
};

} // namespace mbopt
