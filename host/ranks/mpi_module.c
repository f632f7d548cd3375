/* The only file that knows MPI. It is a module, so that the same install works without MPI. */
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#include "math/inline.h"
#include "mbopt.h"
#include "ranks/wire.h"

struct mbopt_link {
    MPI_Comm world;
    bool finalizes;
    int count;
    int sizes[]; /* and then as many offsets */
};

static mbopt_seat find_seat(MPI_Comm world)
{
    mbopt_seat seat;
    MPI_Comm machine;
    MPI_Comm_rank(world, &seat.self);
    MPI_Comm_size(world, &seat.count);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &seat.self_here);
    MPI_Comm_size(machine, &seat.count_here);
    MPI_Comm_free(&machine);
    return seat;
}

static const char *open_link(const void *communicator, mbopt_link **link, mbopt_seat *seat)
{
    int is_initialized, is_finalized, level, count;
    MPI_Initialized(&is_initialized);
    MPI_Finalized(&is_finalized);
    if (is_finalized)
        return "MPI has been finalized";
    if (communicator && !is_initialized)
        return "MPI is not initialized, or the program has another MPI than mbopt was built with";
    if (!is_initialized)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm given = communicator ? *(const MPI_Comm *)communicator : MPI_COMM_WORLD;
    if (given == MPI_COMM_NULL)
        return "the communicator is MPI_COMM_NULL";
    MPI_Comm_size(given, &count);
    mbopt_link *own = *link = malloc(sizeof *own + 2 * sizeof *own->sizes * count);
    if (!own)
        return "no memory to join the ranks";
    own->finalizes = !is_initialized;
    own->count = count;
    MPI_Comm_dup(given, &own->world);
    MPI_Comm_set_errhandler(own->world, MPI_ERRORS_ARE_FATAL);
    *seat = find_seat(own->world);
    return NULL;
}

static void close_link(mbopt_link *link)
{
    MPI_Comm_free(&link->world);
    if (link->finalizes)
        MPI_Finalize();
    free(link);
}

static void reduce(mbopt_link *link, mbopt_reduction how, void *values, int64_t count)
{
    const struct {
        MPI_Datatype type;
        MPI_Op operation;
        size_t bytes;
    } kinds[] = {
        [MBOPT_ADD_FLOATS] = {MPI_FLOAT, MPI_SUM, 4},
        [MBOPT_ADD_DOUBLES] = {MPI_DOUBLE, MPI_SUM, 8},
        [MBOPT_ADD_UINT32S] = {MPI_UINT32_T, MPI_SUM, 4},
        [MBOPT_ADD_INT64S] = {MPI_UINT64_T, MPI_SUM, 8},
        [MBOPT_MAX_DOUBLES] = {MPI_DOUBLE, MPI_MAX, 8},
        [MBOPT_MAX_INT64S] = {MPI_INT64_T, MPI_MAX, 8},
    };
    for (int64_t done = 0; done < count; done += INT_MAX)
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + done * kinds[how].bytes,
                      (int)mbopt_min(count - done, INT_MAX), kinds[how].type, kinds[how].operation,
                      link->world);
}

/* MPI counts in int, so more than 2 GB goes a piece at a time. */
static void gather(mbopt_link *link, void *all, const int64_t *starts)
{
    int *offsets = link->sizes + link->count;
    for (int64_t first = 0; first < starts[link->count]; first += INT_MAX) {
        for (int rank = 0; rank < link->count; rank++) {
            offsets[rank] = (int)mbopt_min(mbopt_max(starts[rank] - first, 0), INT_MAX);
            link->sizes[rank] =
                (int)mbopt_min(mbopt_max(starts[rank + 1] - first, 0), INT_MAX) - offsets[rank];
        }
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, (char *)all + first, link->sizes, offsets,
                       MPI_BYTE, link->world);
    }
}

MBOPT_API const mbopt_wire mbopt_mpi = {MBOPT_WIRE_INTERFACE, open_link, close_link, reduce,
                                        gather};
