/* One run on one card: its memory, its engine, and the calls of the back-end table. */
#pragma once

#include "cublas/blas.h"

namespace mbopt {

/* The session's card must be current for every call, and when it is destroyed. */
class Session : public mbopt_session {
public:
    Session(const Card &card, const mbopt_problem &problem, const mbopt_method &method,
            const mbopt_options &options);

    /* Returns whether every weight is still finite. */
    bool run(int64_t first, int64_t count);
    double mean_loss();
    void fetch(const mbopt_state &host);

    const int card_index;

private:
    void start_engine(const Card &card, const mbopt_options &options);
    void allocate_draws(int64_t slots, double step_seconds);
    void wait(const char *doing);

    const mbopt_method &method;
    const Stream stream;
    const Blas blas;
    Job job = {};
    Buffer<float> rows, state, scores;
    int64_t scored_rows; // at a time, for the loss
    Buffer<double> loss_sums;
    Buffer<int> overflow;
    Buffer<mbopt_row_id> ids;
    Buffer<mbopt_step> steps;
    std::unique_ptr<Engine> stepper;
};

} // namespace mbopt
