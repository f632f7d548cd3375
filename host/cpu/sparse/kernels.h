/* What the vectorised loops for sparse rows work on. */
#pragma once

#include "cpu/kernels.h"
#include "train/upkeep.h"

/* A *line* is one feature's weights for every output of every run, so an entry reads one place. */
typedef struct {
    float *weights, *velocity, *squares; /* state that the rule lacks is never read */
    int64_t stride;                      /* from one line to the next */
} mbopt_lines;

/* With one output, all that a step needs of a feature shares a cache line. */
enum { MBOPT_RECORD_FLOATS = 4 };

/* The part of a row in one thread's columns. */
typedef struct {
    const int32_t *columns;
    const float *values;
    int64_t count;
} mbopt_span;

/* Under drift, the step of the window that a feature has reached; when lazy, its rarity. While it
 * is borrowed, the complement of its slot, which no other mark can be since it is negative. */
typedef union {
    int32_t bits;
    float rarity;
} mbopt_mark;

typedef struct {
    mbopt_cpu_model shape; /* only `problem`, `run_outputs` and `anchors`, for the slopes */
    int lanes;             /* outputs that are worked on together: 1, 4, or a whole vector */
    int pitch;             /* the outputs, padded to a multiple of that */
    bool has_brief_rows;
    mbopt_lines all; /* [features] */

    /* The rest is for steps. */
    mbopt_upkeep upkeep;
    float *rates, *penalties; /* [pitch] */
    const float *offsets;     /* the problem's, if the upkeep heeds them */
    int extra_count;          /* the intercept alone, or with the two that offsets need */
    int levels;               /* of a drift table */

    mbopt_mark *marks;
    int64_t mark_stride;

    float *sums;        /* [features][pitch], where every weight takes every step */
    double *long_sums;  /* the same, if a batch has more than `short_rows` */
    int64_t short_rows; /* that a float32 sum takes at most */
} mbopt_sparse_model;

/* One thread's own memory. Each keeps its own copy of what is not tied to a feature. */
typedef struct {
    mbopt_span *spans; /* of a tile's rows; under a scale factor, a whole batch's */
    float *lines;      /* [spans][pitch] scores, which the slopes replace */
    float *overlaps;   /* [MBOPT_MAX_TILE_ROWS] */
    float *scores;     /* [outputs][MBOPT_MAX_TILE_ROWS] */
    float *posted[2];  /* lines and overlaps, for the other threads; tiles take the two in turn */

    mbopt_lines extras; /* [MBOPT_EXTRA_WEIGHTS] */
    double *extra_sums;
    double *scales; /* [pitch] */

    /* The lines that a batch touches are borrowed into adjacent slots, and stepped there. */
    mbopt_lines borrowed;
    int32_t *features; /* this and the next: of each slot */
    mbopt_mark *marks;
    int32_t *slots; /* of each entry of a tile */

    /* [slots][pitch]; in a pass, [features + 1][pitch] */
    float *sums;
    double *long_sums;

    mbopt_drift *drifts;
    float *rate_factors;
    int64_t window; /* that those two are for, or -1 */

    /* Under ranks: this one's rows of a batch, and what each has borrowed. See
     * simd/sparse/exchange.h. */
    mbopt_row_id *own_rows;
    char *letters;
    int64_t *letter_starts;

    double *losses, *second_moments; /* [runs], in a pass */
} mbopt_sparse_scratch;

/* The threads that share each step, as one of them sees it. Each has some of the features, and they
 * meet once a tile, to add up their scores. */
typedef struct {
    int size, member;
    int64_t first_feature, end_feature;
    mbopt_sparse_scratch *scratch; /* one each */
    mbopt_arrivals *arrivals;
} mbopt_sparse_team;

/* What a pass works out, beside the losses. */
typedef enum { MBOPT_ONLY_LOSSES, MBOPT_GRADIENTS, MBOPT_SECOND_MOMENTS } mbopt_pass_depth;

struct mbopt_sparse_kernels {
    /* One member's share of `count` steps from step `first`. A count of 0 is only for drift, and
     * fills the table for that step's window. */
    void (*steps)(const mbopt_sparse_model *model, const mbopt_method *method,
                  const mbopt_sparse_team *team, int64_t first, int64_t count);
    /* Adds rows first to end - 1 to the scratch's losses, `long_sums` and second moments. The
     * intercept is line `features`, and has taken in any offsets. */
    void (*pass)(const mbopt_sparse_model *model, const mbopt_sparse_scratch *scratch,
                 int64_t first, int64_t end, mbopt_pass_depth depth);
};
