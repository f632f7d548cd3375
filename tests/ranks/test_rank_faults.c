/* Faults in NCCL, and cards with little room. This program puts some functions of its own in front
 * of the simulator's, and needs three of its cards. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ranks/shares.h"
#include "sweep/sweeps.h"

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define STAND_IN(declaration)                                                                      \
    MBOPT_API declaration;                                                                         \
    declaration

enum { NCCL_SYSTEM_ERROR = 2 };

typedef struct {
    char bytes[128];
} nccl_id;

static bool cannot_join;
static int sums_until_failure;
static atomic_bool abort_waits;
static size_t pretended_room, peak_bytes;

/* NCCL's functions are then looked for in this program first. */
MBOPT_API void *dlopen(const char *file, int mode)
{
    return REAL(dlopen)(file && !strcmp(file, "libnccl.so.2") ? NULL : file, mode);
}

STAND_IN(int ncclCommInitRank(void **made, int count, nccl_id id, int self))
{
    return cannot_join ? NCCL_SYSTEM_ERROR : REAL(ncclCommInitRank)(made, count, id, self);
}

STAND_IN(int ncclAllReduce(const void *from, void *to, size_t count, int type, int how,
                           void *communicator, void *stream))
{
    if (sums_until_failure && --sums_until_failure == 0)
        return NCCL_SYSTEM_ERROR;
    return REAL(ncclAllReduce)(from, to, count, type, how, communicator, stream);
}

STAND_IN(int ncclCommAbort(void *communicator))
{
    while (abort_waits)
        usleep(1000);
    return REAL(ncclCommAbort)(communicator);
}

STAND_IN(const char *ncclGetLastError(void *communicator))
{
    (void)communicator;
    return "its own reason";
}

STAND_IN(int cudaMemGetInfo(size_t *room, size_t *total))
{
    const int error = REAL(cudaMemGetInfo)(room, total);
    if (pretended_room)
        *room = pretended_room - (*total - *room);
    return error;
}

STAND_IN(int cudaMalloc(void **memory, size_t bytes))
{
    const int error = REAL(cudaMalloc)(memory, bytes);
    size_t room, total;
    if (!REAL(cudaMemGetInfo)(&room, &total) && total - room > peak_bytes)
        peak_bytes = total - room;
    return error;
}

static bool is_rank(int rank)
{
    return mbopt_ranks_self(first_ranks(3)) == rank;
}

/* On ranks of its own, which it may strand. */
static void check_failure(bool sparse, const char *flags, mbopt_status status, const char *text,
                          bool strands)
{
    mbopt_options options = options_from("optimizer=sgd lr=0.01 batch-size=60 steps=1e9");
    ASSERT_OK(set_flags(&options, flags));
    MPI_Comm world = MPI_COMM_WORLD;
    ASSERT_OK(mbopt_ranks_join(&world, &options.ranks));
    sparse_table data = sparse_table_make(6000, 60, 2, 1);
    mbopt_data *share = share_of(&data, sparse, options.ranks);
    mbopt_model *model;
    ASSERT_FAILS(mbopt_train(share, &options, &model), status, text);
    CU_ASSERT(mbopt_ranks_are_in_step(options.ranks) == !strands);
    mbopt_ranks_leave(options.ranks);
    mbopt_data_free(share);
    sparse_table_free(&data);
}

static void test_an_abort_that_waits_does_not_hide_a_failure(void)
{
    abort_waits = is_rank(1);
    check_failure(false, is_rank(1) ? "device=cuda device-memory=100" : "device=cuda",
                  MBOPT_ERR_MEMORY, "rank 1: --device-memory allows", false);
    abort_waits = false;
}

static void test_failing_to_join_does_not_fall_to_the_cpu(void)
{
    cannot_join = true;
    check_failure(false, "device=auto batch-size=6000", MBOPT_ERR_DEVICE,
                  "joining the other ranks: unhandled system error: its own reason", true);
    cannot_join = false;
}

/* The first two sums connect. At the later one, the others are waiting to stream more rows. */
static void test_a_sum_that_fails_on_one_rank_ends_all(void)
{
    static const int sums[] = {1, 2, 5};
    for (int number = 0; number < 6; number++) {
        sums_until_failure = is_rank(1) ? sums[number / 2] : 0;
        check_failure(number % 2, "device=cuda device-memory=64K", MBOPT_ERR_DEVICE,
                      "NCCL failed while summing", true);
    }
}

static size_t peak_of_sweep(table data, const char *flags, mbopt_ranks *ranks)
{
    mbopt_options options = options_from("device=cuda:0 optimizer=sgd lr=0.1 batch-size=4 steps=2");
    ASSERT_OK(set_flags(&options, flags));
    options.ranks = ranks;
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = 3;
    grid.target = 0.0;
    peak_bytes = 0;
    mbopt_sweep_free(sweep(&data, &options, &grid));
    table_free(&data);
    return peak_bytes;
}

/* The rows take 512,000 bytes. */
static void test_the_ranks_of_a_sweep_divide_a_card(void)
{
    pretended_room = 1200000;
    const size_t peak = peak_of_sweep(table_make(2000, 60, 2, 1), "", first_ranks(3));
    CU_ASSERT(peak > 0 && peak <= pretended_room / 3);
    pretended_room = 0;
}

static void test_a_sweep_and_its_sample_keep_within_one_cap(void)
{
    if (is_rank(0))
        CU_ASSERT(peak_of_sweep(table_make(4200, 6, 2, 1), "device-memory=200K l2=1", NULL) <=
                  200 << 10);
}

int main(void)
{
    int cards;
    if (!getenv("GPUSIM") || mbopt_cuda_device_count(&cards) || cards < 3)
        return TEST_SKIP_STATUS;
    return run_suite_on_ranks("rank faults",
                              (CU_TestInfo[]){
                                  TEST(test_an_abort_that_waits_does_not_hide_a_failure),
                                  TEST(test_failing_to_join_does_not_fall_to_the_cpu),
                                  TEST(test_a_sum_that_fails_on_one_rank_ends_all),
                                  TEST(test_the_ranks_of_a_sweep_divide_a_card),
                                  TEST(test_a_sweep_and_its_sample_keep_within_one_cap),
                                  CU_TEST_INFO_NULL,
                              });
}
