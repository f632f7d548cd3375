/* What the engines need to know about a card in order to plan for it. */
#pragma once

#include <cstdint>
#include <string>

namespace mbopt {

struct Card {
    std::string name;
    int capability; // 90 for sm_90
    int multiprocessors;
    int64_t memory_bytes, l2_bytes;
    int shared_bytes; // the most that one block can opt in to
    double hertz, bytes_per_second;
    bool has_clusters, has_cooperative_launch;
};

/* At least 1; with no card to use, it fails and says why. */
int count_cards();

Card describe_card(int index);

} // namespace mbopt
