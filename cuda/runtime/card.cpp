#include "runtime/card.h"

#include <cstring>

#include "runtime/check.h"

namespace mbopt {

int count_cards()
{
    int count = 0, driver = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count > 0)
        return count;
    cudaGetLastError();
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        throw Failure(MBOPT_ERR_DEVICE, "no NVIDIA driver is installed");
    throw Failure(MBOPT_ERR_DEVICE, cudaGetErrorString(error ? error : cudaErrorNoDevice));
}

Card describe_card(int index)
{
    const int count = count_cards();
    if (index < 0 || index >= count)
        throw Failure(MBOPT_ERR_DEVICE, "there is no cuda:" + std::to_string(index) +
                                            "; the last card is cuda:" + std::to_string(count - 1));
    cudaDeviceProp properties;
    int core_kilohertz, memory_kilohertz;
    check(cudaGetDeviceProperties(&properties, index), "describing a card");
    check(cudaDeviceGetAttribute(&core_kilohertz, cudaDevAttrClockRate, index),
          "describing a card");
    check(cudaDeviceGetAttribute(&memory_kilohertz, cudaDevAttrMemoryClockRate, index),
          "describing a card");

    Card card;
    card.name = properties.name;
    memcpy(card.uuid.data(), &properties.uuid, sizeof card.uuid);
    card.capability = 10 * properties.major + properties.minor;
    card.multiprocessors = properties.multiProcessorCount;
    card.memory_bytes = static_cast<int64_t>(properties.totalGlobalMem);
    card.l2_bytes = properties.l2CacheSize;
    card.shared_bytes = static_cast<int>(properties.sharedMemPerBlockOptin);
    card.hertz = 1e3 * core_kilohertz;
    card.bytes_per_second = 2e3 * memory_kilohertz * properties.memoryBusWidth / 8;
    card.has_clusters = properties.clusterLaunch;
    card.has_cooperative_launch = properties.cooperativeLaunch;
    return card;
}

int card_holding(const void *pointer)
{
    count_cards(); // which says what is missing, if anything is
    cudaPointerAttributes attributes;
    check(cudaPointerGetAttributes(&attributes, pointer), "asking where memory lies");
    const bool on_card =
        attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
    return on_card ? attributes.device : -1;
}

int require_device_pointer(const void *pointer, const std::string &name)
{
    const int card = card_holding(pointer);
    if (card < 0)
        throw Failure(MBOPT_ERR_USAGE, name + " is not in device memory, as it was said to be");
    return card;
}

} // namespace mbopt
