/* How a cohort's steps on sparse rows are spread over the card. */
#pragma once

#include <string>

#include "runtime/card.h"
#include "sparse/allowance.h"
#include "sparse/lists/list.h"
#include "train/upkeep.h"

namespace mbopt::sparse {

/* A team steps some of one seed's runs. It is one block, or `members` of a cooperative grid. */
struct Plan {
    mbopt_upkeep upkeep;
    int extras; // weights beside the features': the intercept, and any that offsets need
    int seeds;  // that step together, in one *turn*; it divides the cohort's
    int teams_per_seed;
    Columns columns; // of one team
    bool grid;
    int members, threads;
    int tiles;             // that each batch is cut into
    int offset_tiles;      // that the offsets are, if every step scores them
    int64_t longest_whole; // see Cut
    bool streams;          // its batches come from the host
    bool in_pieces;        // each is then staged a piece at a time
    int64_t slots;         // of a batch, or of a piece
    double entries;        // expected in those, with the extras
    double step_seconds;   // an estimate, for all the turns
    bool takes_turns;      // with other cohorts, on the whole card; else it runs beside them
};

/* The tiles that a team's meeting has room for. */
MBOPT_INLINE int64_t most_tiles(const Plan &plan)
{
    return mbopt_max(plan.tiles, plan.offset_tiles);
}

/* What a batch or a piece counts as in a stage. On a rank, its slots may outnumber its entries. */
inline int64_t bulk(const Plan &plan)
{
    return mbopt_max(static_cast<int64_t>(plan.entries), plan.slots);
}

/* The plan expected to be fastest, when `cohorts` share the card. A step of one turn has about the
 * usual entries at most, unless one batch has more. */
Plan choose_plan(const Card &card, const mbopt_problem &problem, const mbopt_cohort &cohort,
                 int cohorts, const Allowance &allowance, mbopt_team team);

std::string describe(const Plan &plan);

} // namespace mbopt::sparse
