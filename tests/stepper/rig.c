#include "stepper/rig.h"

#include <stdlib.h>
#include <string.h>

#include "math/halves.h"
#include "stepper/job.h"

#if WITH_CUDA
#include <cuda_runtime_api.h>
#define CUDA(call) CU_ASSERT_EQUAL_FATAL(call, cudaSuccess)
#else
#define CUDA(call) CU_FAIL_FATAL("this build has no CUDA")
#endif

enum { GUARD_BYTES = 256, GUARD = 0xa5, MOST_BUFFERS = 1024 };

mbopt_stepper_options rig_options;
void *rig_stream;

static struct {
    char *start;
    size_t front, bytes;
} buffers[MOST_BUFFERS];
static int buffer_count;

static bool on_card(void)
{
    return WITH_CUDA && rig_options.memory == MBOPT_MEMORY_DEVICE;
}

int run_stepper_suite(int argc, char **argv, const char *name, CU_TestInfo *tests)
{
    const mbopt_options backend = backend_from(argc, argv);
    rig_options = MBOPT_STEPPER_OPTIONS_INIT;
    rig_options.simd = backend.simd;
#if WITH_CUDA
    if (backend.device == MBOPT_DEVICE_CUDA) {
        rig_options.memory = MBOPT_MEMORY_DEVICE;
        if (cudaStreamCreateWithFlags((cudaStream_t *)&rig_stream, cudaStreamNonBlocking))
            return EXIT_FAILURE;
    }
#endif
    return run_suite(name, tests);
}

void copy_bytes(void *to, const void *from, size_t bytes)
{
    if (!on_card()) {
        memcpy(to, from, bytes);
        return;
    }
    CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, rig_stream));
    CUDA(cudaStreamSynchronize(rig_stream));
}

static void *host_room(size_t bytes)
{
    void *room = aligned_alloc(GUARD_BYTES, mbopt_round_up((int64_t)bytes + 1, GUARD_BYTES));
    if (!room)
        abort();
    return room;
}

void *new_buffer(int64_t count, mbopt_dtype dtype, int offset)
{
    const size_t front = GUARD_BYTES + offset * mbopt_dtype_bytes(dtype);
    const size_t bytes = count * mbopt_dtype_bytes(dtype), total = front + bytes + GUARD_BYTES;
    CU_ASSERT_FATAL(buffer_count < MOST_BUFFERS);
    char *image = host_room(total), *start = image;
    memset(image, GUARD, total);
    memset(image + front, 0, bytes);
    if (on_card()) {
        start = NULL;
        CUDA(cudaMalloc((void **)&start, total));
        copy_bytes(start, image, total);
        free(image);
    }
    buffers[buffer_count].start = start;
    buffers[buffer_count].front = front;
    buffers[buffer_count++].bytes = bytes;
    return start + front;
}

void free_buffers(void)
{
    unsigned char expected[GUARD_BYTES], found[GUARD_BYTES];
    memset(expected, GUARD, sizeof expected);
    while (buffer_count) {
        char *start = buffers[--buffer_count].start, *inside = start + buffers[buffer_count].front;
        const char *const zones[] = {inside - GUARD_BYTES, inside + buffers[buffer_count].bytes};
        for (int i = 0; i < 2; i++) {
            copy_bytes(found, zones[i], GUARD_BYTES);
            CU_ASSERT(!memcmp(found, expected, GUARD_BYTES));
        }
        if (on_card()) {
            CUDA(cudaFree(start));
        } else {
            free(start);
        }
    }
}

mbopt_param new_param(const char *name, int64_t count, mbopt_dtype dtype,
                      mbopt_dtype gradient_dtype)
{
    return (mbopt_param){.name = name,
                         .weights = new_buffer(count, dtype, 0),
                         .gradient = new_buffer(count, gradient_dtype, 0),
                         .count = count,
                         .dtype = dtype,
                         .gradient_dtype = gradient_dtype};
}

void put(void *buffer, mbopt_dtype dtype, const float *values, int64_t count)
{
    uint16_t *bits = host_room(count * sizeof *bits);
    if (dtype != MBOPT_DTYPE_F32)
        mbopt_narrow(dtype, values, bits, (int)count);
    copy_bytes(buffer, dtype == MBOPT_DTYPE_F32 ? (const void *)values : bits,
               count * mbopt_dtype_bytes(dtype));
    free(bits);
}

void get(const void *buffer, mbopt_dtype dtype, float *values, int64_t count)
{
    uint16_t *bits = host_room(count * sizeof *bits);
    copy_bytes(dtype == MBOPT_DTYPE_F32 ? (void *)values : bits, buffer,
               count * mbopt_dtype_bytes(dtype));
    if (dtype != MBOPT_DTYPE_F32)
        mbopt_widen(dtype, bits, values, (int)count);
    free(bits);
}

void fill(void *buffer, mbopt_dtype dtype, float value, int64_t count)
{
    float *values = host_room(count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
    put(buffer, dtype, values, count);
    free(values);
}

bool all_near(const void *buffer, mbopt_dtype dtype, int64_t count, double value, double tolerance)
{
    float *values = host_room(count * sizeof *values);
    get(buffer, dtype, values, count);
    int64_t i = 0;
    while (i < count && fabs(values[i] - value) <= tolerance)
        i++;
    if (i < count)
        printf("\nelement %lld is %.9g, not %.9g\n", (long long)i, values[i], value);
    free(values);
    return i == count;
}

mbopt_status try_stepper(const char *flags, const mbopt_param *params, int64_t count,
                         const mbopt_stepper_options *options, mbopt_stepper **stepper)
{
    const mbopt_options rule = options_from(flags);
    const mbopt_param_group group = {&rule, params, count};
    return mbopt_stepper_create(&group, 1, options, rig_stream, stepper);
}

mbopt_stepper *new_stepper(const char *flags, const mbopt_param *params, int64_t count,
                           const mbopt_stepper_options *options)
{
    mbopt_stepper *stepper;
    ASSERT_OK(try_stepper(flags, params, count, options, &stepper));
    return stepper;
}

mbopt_stepper_info info_of(const mbopt_stepper *stepper)
{
    mbopt_stepper_info info = {.size = sizeof info};
    ASSERT_OK(mbopt_stepper_describe(stepper, rig_stream, &info));
    return info;
}

replay new_replay(mbopt_stepper *stepper, bool captured)
{
    replay step = {stepper, NULL};
    if (captured && on_card()) {
#if WITH_CUDA
        cudaGraph_t graph;
        CUDA(cudaStreamBeginCapture(rig_stream, cudaStreamCaptureModeGlobal));
        ASSERT_OK(mbopt_stepper_step(stepper, rig_stream));
        CUDA(cudaStreamEndCapture(rig_stream, &graph));
        CUDA(cudaGraphInstantiate((cudaGraphExec_t *)&step.graph, graph, 0));
        CUDA(cudaGraphDestroy(graph));
#endif
    }
    return step;
}

void run_replay(replay step)
{
    if (step.graph) {
        CUDA(cudaGraphLaunch(step.graph, rig_stream));
    } else {
        ASSERT_OK(mbopt_stepper_step(step.stepper, rig_stream));
    }
}

void free_replay(replay step)
{
    if (step.graph) {
        CUDA(cudaGraphExecDestroy(step.graph));
    }
    mbopt_stepper_free(step.stepper);
}
