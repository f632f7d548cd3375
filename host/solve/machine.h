/* One output's dual problem, for solve/dual.c.
 *
 * Row i has a multiplier a from 0 up to its cap, and the weights are the sum of a y x over centred
 * rows. The intercept asks that the sum of a y be 0, and is that constraint's own multiplier. */
#pragma once

#include "solve/curvature.h"

/* What the outputs share. */
typedef struct {
    const mbopt_problem *problem;
    const float *centres;
    double l2;
    float cost; /* of a row's loss: 1 / (l2 * rows) */
    uint64_t seed;
    /* Sparse rows are centred by way of their products with this, the centres plus the offsets. */
    const float *sparse_centres;
    double centre_squares;
    const float *lengths, *overlaps; /* of each row: squared once centred, and that product */
    float stiffness;                 /* of the constraint */
} mbopt_machine_rows;

enum { MBOPT_MACHINE_FIGURES = 9 };

typedef struct {
    int output;
    float *multipliers;
    float *sums; /* [features]: the weights, before sparse rows are centred */
    union {
        struct {
            double imbalance;       /* the sum of a y */
            double overlap;         /* of `sums` with the sparse centres */
            double intercept;       /* for centred rows */
            double objective, dual; /* as of its latest round */
            double stretch;         /* of the weights that have that objective */
            double hold; /* the most that a row was out of place, when all were last swept */
            double sweeps, visits; /* the second counts rows */
        };
        double figures[MBOPT_MACHINE_FIGURES];
    };
} mbopt_machine;

/* One thread's memory. */
typedef struct {
    float *row;           /* [features], for dense rows */
    mbopt_row_id *active; /* [rows] */
} mbopt_machine_scratch;

/* Fills in `lengths` and `overlaps`, and the figures that follow from them. */
void mbopt_machine_rows_measure(mbopt_machine_rows *rows, float *lengths, float *overlaps,
                                float *row);

/* Sweeps the rows that can move, for about as long as three passes take, and then takes stock. */
void mbopt_machine_round(const mbopt_machine_rows *rows, const mbopt_machine_scratch *scratch,
                         mbopt_machine *machine);

/* Writes [features + 1] weights. */
void mbopt_machine_weights(const mbopt_machine_rows *rows, const mbopt_machine *machine,
                           float *weights);
