/* What the engines need to know about a card in order to plan for it. */
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace mbopt {

struct Card {
    using Uuid = std::array<int64_t, 2>;

    std::string name;
    Uuid uuid;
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

/* The card whose memory holds `pointer`, or -1 if that is the host's. */
int card_holding(const void *pointer);

/* The same, but the host's memory is a usage error about the argument `name`. */
int require_device_pointer(const void *pointer, const std::string &name);

} // namespace mbopt
