/* What a caller who uses CUDA itself relies on: the sampler in its memory, and its current card. */
#include <cuda_runtime_api.h>
#include <string.h>

#include "library/batches.h"
#include "support/harness.h"
#include "train/sparse_table.h"

#define ASSERT_CUDA(call) CU_ASSERT_EQUAL_FATAL(call, cudaSuccess)

typedef struct {
    uint32_t *ids;
    cudaStream_t stream;
} buffer;

enum { BUFFER_BYTES = (LONGEST_BATCH + 1) * sizeof(uint32_t) };

static buffer buffer_make(void)
{
    buffer made;
    ASSERT_CUDA(cudaMalloc((void **)&made.ids, BUFFER_BYTES));
    ASSERT_CUDA(cudaStreamCreateWithFlags(&made.stream, cudaStreamNonBlocking));
    return made;
}

static void buffer_free(buffer on_card)
{
    ASSERT_CUDA(cudaFree(on_card.ids));
    ASSERT_CUDA(cudaStreamDestroy(on_card.stream));
}

static void queue_batch(buffer on_card, const mbopt_options *options, int64_t step)
{
    ASSERT_CUDA(cudaMemsetAsync(on_card.ids, 0xff, BUFFER_BYTES, on_card.stream));
    ASSERT_OK(mbopt_draw_batch(options, BATCH_CASE_ROWS, step, MBOPT_MEMORY_DEVICE, on_card.stream,
                               on_card.ids, NULL));
}

/* Nothing past the batch may be written, either. */
static void assert_holds_batch(buffer on_card, const mbopt_options *options, int64_t step)
{
    uint32_t expected[LONGEST_BATCH + 1], found[LONGEST_BATCH + 1];
    memset(expected, 0xff, BUFFER_BYTES);
    ASSERT_OK(
        mbopt_draw_batch(options, BATCH_CASE_ROWS, step, MBOPT_MEMORY_HOST, NULL, expected, NULL));
    ASSERT_CUDA(
        cudaMemcpyAsync(found, on_card.ids, BUFFER_BYTES, cudaMemcpyDeviceToHost, on_card.stream));
    ASSERT_CUDA(cudaStreamSynchronize(on_card.stream));
    CU_ASSERT(memcmp(found, expected, BUFFER_BYTES) == 0);
}

static void test_the_card_draws_what_the_host_draws(void)
{
    const int64_t steps[] = {0, 3, INT64_C(1) << 40};
    const buffer on_card = buffer_make();
    for (int i = 0; i < 3 * BATCH_CASES; i++) {
        const mbopt_options options = batch_case(i / 3);
        queue_batch(on_card, &options, steps[i % 3]);
        assert_holds_batch(on_card, &options, steps[i % 3]);
    }
    buffer_free(on_card);
}

/* An allocation or a wait would break the capture. */
static void test_a_graph_captures_one_launch(void)
{
    const buffer on_card = buffer_make();
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    size_t nodes;
    ASSERT_CUDA(cudaStreamBeginCapture(on_card.stream, cudaStreamCaptureModeGlobal));
    queue_batch(on_card, NULL, 7);
    ASSERT_CUDA(cudaStreamEndCapture(on_card.stream, &graph));
    ASSERT_CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
    CU_ASSERT_EQUAL(nodes, 2); /* with the memset */
    ASSERT_CUDA(cudaGraphInstantiate(&replay, graph, 0));
    ASSERT_CUDA(cudaGraphLaunch(replay, on_card.stream));
    assert_holds_batch(on_card, NULL, 7);
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
    buffer_free(on_card);
}

static void test_host_memory_is_refused(void)
{
    uint32_t ids[4];
    ASSERT_FAILS(mbopt_draw_batch(NULL, 4, 0, MBOPT_MEMORY_DEVICE, NULL, ids, NULL),
                 MBOPT_ERR_USAGE, "row_ids is not in device memory");
    ASSERT_CUDA(cudaGetLastError());
}

static void assert_current(int card)
{
    int current;
    ASSERT_CUDA(cudaGetDevice(&current));
    CU_ASSERT_EQUAL(current, card);
}

static void train_and_predict_in_place(buffer on_card)
{
    const float x[] = {0, 1, 2, 3}, y[] = {0, 0, 1, 1};
    const mbopt_options options = options_from("device=auto steps=2");
    mbopt_data *data;
    mbopt_model *model;
    int classes[4];
    ASSERT_CUDA(cudaMemcpyAsync(on_card.ids, x, sizeof x, cudaMemcpyHostToDevice, on_card.stream));
    ASSERT_CUDA(cudaStreamSynchronize(on_card.stream));
    ASSERT_OK(mbopt_data_from_device((const float *)on_card.ids, 4, 1, 1, y, &data));
    ASSERT_OK(mbopt_train(data, &options, &model));
    ASSERT_OK(mbopt_predict_classes(model, data, 0, 4, classes));
    mbopt_model_free(model);
    mbopt_data_free(data);
}

static void test_the_current_card_stays(void)
{
    int cards;
    ASSERT_OK(mbopt_cuda_device_count(&cards));
    table data = table_make(20, 3, 2, 1);
    mbopt_options options = options_from("device=cuda steps=2");
    for (int used = 0; used < cards; used++) {
        const int current = (used + 1) % cards;
        ASSERT_CUDA(cudaSetDevice(used));
        const buffer on_card = buffer_make();
        ASSERT_CUDA(cudaSetDevice(current));

        queue_batch(on_card, NULL, 0);
        assert_current(current);
        assert_holds_batch(on_card, NULL, 0);

        mbopt_model *model;
        mbopt_device_info info = {.size = sizeof info};
        options.device_index = used;
        ASSERT_OK(mbopt_device_describe(MBOPT_DEVICE_CUDA, used, &info));
        ASSERT_OK(try_fit(&data, &options, &model));
        assert_current(current);
        mbopt_model_free(model);
        train_and_predict_in_place(on_card);
        assert_current(current);
        buffer_free(on_card);
    }
    table_free(&data);
}

/* CUB takes the thread's last error for its own. */
static void test_an_earlier_error_of_the_callers_does_no_harm(void)
{
    sparse_table data = sparse_table_make(8, 200, 2, 0);
    const mbopt_options options = options_from("device=cuda optimizer=sgd steps=3 batch-size=2");
    void *vast;
    CU_ASSERT_EQUAL(cudaMalloc(&vast, (size_t)1 << 50), cudaErrorMemoryAllocation);
    mbopt_model *model;
    ASSERT_OK(mbopt_train(data.rows, &options, &model));
    mbopt_model_free(model);
    sparse_table_free(&data);
}

int main(void)
{
    require_cuda();
    return run_suite("caller_cuda", (CU_TestInfo[]){
                                        TEST(test_the_card_draws_what_the_host_draws),
                                        TEST(test_a_graph_captures_one_launch),
                                        TEST(test_host_memory_is_refused),
                                        TEST(test_the_current_card_stays),
                                        TEST(test_an_earlier_error_of_the_callers_does_no_harm),
                                        CU_TEST_INFO_NULL,
                                    });
}
