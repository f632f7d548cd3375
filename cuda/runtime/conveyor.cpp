#include "runtime/conveyor.h"

namespace mbopt {

static constexpr const char *DOING = "sending rows to the card";

void Conveyor::reserve(int64_t bytes, const char *what)
{
    if (bytes <= capacity)
        return;
    wait(stream, DOING); // which has itself waited for every copy
    capacity = 0;
    slots = {};
    copier = create_stream();
    vacated = create_event();
    for (Slot &slot : slots) {
        slot.on_card = allocate<char>(bytes, what);
        slot.on_host = allocate_pinned<char>(bytes, what);
        slot.arrived = create_event();
    }
    capacity = bytes;
}

char *Conveyor::claim()
{
    wait_for_event(slots[turn].arrived.get(), DOING);
    return slots[turn].on_host.get();
}

char *Conveyor::send(int64_t bytes)
{
    const Slot &slot = slots[turn];
    turn ^= 1;
    check(cudaStreamWaitEvent(copier.get(), vacated.get()), DOING);
    check(cudaEventRecord(vacated.get(), stream), DOING);
    copy_async(slot.on_card.get(), slot.on_host.get(), bytes, cudaMemcpyHostToDevice, copier.get());
    check(cudaEventRecord(slot.arrived.get(), copier.get()), DOING);
    check(cudaStreamWaitEvent(stream, slot.arrived.get()), DOING);
    return slot.on_card.get();
}

} // namespace mbopt
