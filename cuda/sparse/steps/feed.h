/* A *feed* draws a cohort's batches, and brings them to its stage. */
#pragma once

#include "sparse/courier.h"
#include "sparse/steps/stage.h"

namespace mbopt::sparse {

/* Some whole steps, or a piece of one. */
struct Load {
    Staged staged;
    int64_t first, end; // the step that it begins in, and that the next load does
};

class Feed {
public:
    virtual ~Feed() = default;

    /* Begins a turn of a leg, from the method's seed, and fills in each step's rate. */
    virtual void begin(const mbopt_method &method, int64_t first, int64_t end) = 0;

    /* Queues the staging of the next load, in place of the last. */
    virtual Load next() = 0;
};

struct FeedSetting {
    const Rows &rows;
    const Job &job;
    const mbopt_sampler &sampler;
    Stage &stage;
    mbopt_step *steps;
    int64_t chunk_steps;
};

/* From the card's rows. */
std::unique_ptr<Feed> make_card_feed(const FeedSetting &setting);

/* From the host's. The courier works on the stage's stream. */
std::unique_ptr<Feed> make_host_feed(const FeedSetting &setting, Courier &courier);

} // namespace mbopt::sparse
