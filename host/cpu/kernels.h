/* The vectorised loops. simd/ is compiled once per instruction set, and each build fills a table.
 */
#pragma once

#include "cpu/meeting.h"
#include "stepper/job.h"
#include "train/backend.h"

enum { MBOPT_MOST_LANES = 16, MBOPT_MAX_TILE_ROWS = 64, MBOPT_MOST_RIDERS = 8 };
enum { MBOPT_LONG_ROW = 1024 }; /* floats; four longer rows overfill the L1 cache */
enum { MBOPT_OUTER_PRODUCT_PADDING = 32, MBOPT_MOST_FACTOR_ORDER = 4096 };

/* A problem as the loops see it. A row is `width` floats: its scaled features, a 1 whose weight
 * is the intercept, and zeros up to a whole number of vectors. */
typedef struct {
    mbopt_problem problem; /* with the outputs of all the runs that share the rows, run by run */
    int run_outputs;
    mbopt_tuning *tunings; /* [outputs] */
    int64_t width;
    int tile_rows; /* how many rows are worked on together, while they are in the cache */

    /* The last vector of a row holds `bias`, plus what is left of the features. */
    float *shift, *scale; /* [width] */
    int64_t shift_mask;   /* for an index into `shift`: 0 if all are 0, to spare the cache */
    float *bias;          /* one vector, and then one of zeros */
    float *weights, *velocity, *squares; /* [outputs][width] */
    float *anchors;                      /* [rows][outputs]; NULL unless the rule is svrg */
} mbopt_cpu_model;

/* One thread's own memory. */
typedef struct {
    float *tile;            /* [tile_rows][width] */
    float *scores;          /* [outputs][MBOPT_MAX_TILE_ROWS]; the slopes replace them */
    float *gradient;        /* [outputs][width] */
    float *posted[2];       /* for the other threads to read; steps take the two in turn */
    float *copy;            /* room for the weights, velocity and squares, in that order */
    double *long_sum;       /* carries the gradient of a very large batch, or of a pass */
    mbopt_row_id *own_rows; /* of a batch, under ranks */
    double *run_sums;       /* [2][runs], for a pass */
} mbopt_cpu_scratch;

typedef enum {
    /* Each sums the gradient of some rows. They meet, each steps some weights, and they meet again.
     */
    MBOPT_SHARE_ROWS,
    /* The same, but each steps the whole of its own copy of the model, so they meet only once. */
    MBOPT_SHARE_ROWS_WITH_COPIES,
    /* Each has some columns of every row, and their weights. They meet once a tile, to add scores.
     */
    MBOPT_SHARE_COLUMNS
} mbopt_sharing;

/* The threads that share each step, as one of them sees it. */
typedef struct {
    int size, member;
    mbopt_sharing sharing;
    const mbopt_cpu_scratch *scratch; /* one each */
    mbopt_arrivals *arrivals;
} mbopt_cpu_team;

/* The room that a list of this rank's rows of a batch takes; none without ranks. */
MBOPT_INLINE int64_t mbopt_own_rows_room(const mbopt_problem *problem, int64_t batch_size)
{
    return problem->ranks ? batch_size + 1 : 0;
}

/* A float32 sum takes this many rows at most before it moves into `long_sum`. */
enum { MBOPT_SHORT_SUM_ROWS = 8192 };

/* The runs of one seed and batch size, in a convoy with others that read the same rows. */
typedef struct {
    const mbopt_cpu_model *model;
    const mbopt_cpu_scratch *scratch;
    const mbopt_method *method;
    int64_t step, stop; /* it rests once they are equal */
    int64_t rows_done;  /* of the step's batch, whose gradient so far is in its scratch */
} mbopt_rider;

/* Running figures for each column, [width] each. The sums are about the column's first value. */
typedef struct {
    float *lowest, *highest;
    double *sum, *sum_of_squares; /* NULL unless they are wanted */
} mbopt_cpu_columns;

typedef struct mbopt_sparse_kernels mbopt_sparse_kernels;

typedef struct {
    const char *name;
    int lanes; /* floats in a vector */
    const mbopt_sparse_kernels *sparse;

    /* One member's share of `count` steps from step `first`. */
    void (*steps)(const mbopt_cpu_model *model, const mbopt_method *method,
                  const mbopt_cpu_team *team, int64_t first, int64_t count);

    /* Steps the riders until another of them has reached its stop. One must be short of it. */
    void (*ride)(mbopt_rider *riders, int count);

    /* These pass over rows first to end - 1. The first leaves its sums in `run_sums`. The second
     * also leaves the gradients in `long_sum` and, if `moments`, their squared lengths after those.
     * If the model has anchors, they get the slopes.
     */
    void (*loss_sums)(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch, int64_t first,
                      int64_t end);
    void (*gradient_sums)(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                          int64_t first, int64_t end, bool moments);
    void (*scores)(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch, int64_t first,
                   int64_t end, float *scores);
    /* Takes these rows into `columns`. Returns false if a value is not finite. */
    bool (*columns)(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch, int64_t first,
                    int64_t end, const mbopt_cpu_columns *columns);
    void (*squared_norms)(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                          int64_t first, int64_t end, double *sum, double *largest);

    /* For each dense row, its values' bits times their keys. A vector of zeros follows those. */
    void (*keyed_sums)(const mbopt_rows *rows, const uint32_t *keys, uint64_t *sums);

    /* On a lower triangle of `order` rows. The first adds x x^T for each of `count` rows, which
     * have zeros up to `width`. The second raises the diagonal by the share `lift`. It returns the
     * least share of its entry that a pivot had without that, and gives up at -lift / 2. */
    void (*add_outer_products)(const float *tile, int count, int64_t width, int64_t order,
                               double *triangle);
    double (*factorise)(double *triangle, int64_t order, double lift);
    void (*solve_factorised)(const double *triangle, int64_t order, float *vector);

    /* For a stepper, over its pieces first to end - 1. The first fills in their `square_sums`. */
    void (*measure_pieces)(const mbopt_step_job *job, int64_t first, int64_t end);
    void (*step_pieces)(const mbopt_step_job *job, int64_t first, int64_t end);
} mbopt_cpu_kernels;

/* The table for an instruction set, or NULL if this processor lacks it. */
const mbopt_cpu_kernels *mbopt_cpu_kernels_for(mbopt_simd simd);

/* The same, where that is an error. */
mbopt_status mbopt_cpu_kernels_find(mbopt_simd simd, const mbopt_cpu_kernels **kernels);
