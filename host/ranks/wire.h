/* What the MPI module exports, under the name MBOPT_WIRE_SYMBOL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    MBOPT_ADD_FLOATS,
    MBOPT_ADD_DOUBLES,
    MBOPT_ADD_UINT32S,
    MBOPT_ADD_INT64S, /* these wrap round, so they also serve for hashes */
    MBOPT_MAX_DOUBLES,
    MBOPT_MAX_INT64S
} mbopt_reduction;

/* `here` is among the ranks on this machine. */
typedef struct {
    int self, count;
    int self_here, count_here;
} mbopt_seat;

typedef struct mbopt_link mbopt_link; /* the library's own copy of a communicator */

/* Every rank makes the same calls in the same order. If one cannot go through, as when a rank has
 * died, MPI ends the job. */
typedef struct {
    int version; /* MBOPT_WIRE_INTERFACE; raise that when anything in this header changes */
    /* As mbopt_ranks_join(). Returns NULL, or why it could not. */
    const char *(*open)(const void *communicator, mbopt_link **link, mbopt_seat *seat);
    void (*close)(mbopt_link *link);
    /* In place. Every rank gets the same bits. */
    void (*reduce)(mbopt_link *link, mbopt_reduction how, void *values, int64_t count);
    /* In place: rank r has bytes starts[r] to starts[r + 1] - 1 of `all`, and gets the rest. */
    void (*gather)(mbopt_link *link, void *all, const int64_t *starts);
} mbopt_wire;

#define MBOPT_WIRE_SYMBOL "mbopt_mpi"
#define MBOPT_WIRE_INTERFACE 1
