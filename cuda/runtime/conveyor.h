/* Carries parcels of bytes to the card. While a stream works on one, the next is copied and the
 * host fills the one after that. */
#pragma once

#include <array>

#include "runtime/handles.h"

namespace mbopt {

class Conveyor {
public:
    explicit Conveyor(cudaStream_t stream) : stream(stream)
    {
    }

    /* Makes room for two parcels of this size on each side. To grow, it waits for the stream. */
    void reserve(int64_t bytes, const char *what);

    /* Where to write the next parcel. It waits until the last one there has left. */
    char *claim();

    /* Returns where the parcel will be, for the work that is queued before the next is sent. */
    char *send(int64_t bytes);

private:
    struct Slot {
        Pinned<char> on_host;
        Buffer<char> on_card;
        Event arrived;
    };

    cudaStream_t stream;
    Stream copier;
    Event vacated; // the stream has done with the slot whose turn it is
    std::array<Slot, 2> slots;
    int turn = 0;
    int64_t capacity = 0;
};

} // namespace mbopt
