/* Lays batches of rows end to end in the form that they are to have, in memory or in a file. */
#pragma once

#include <stdio.h>

#include "data/storage.h"
#include "input/range.h"

/* In the order of a file: wider types first. */
typedef enum {
    MBOPT_PART_STARTS,
    MBOPT_PART_LABELS,
    MBOPT_PART_WEIGHTS,
    MBOPT_PART_COLUMNS,
    MBOPT_PART_VALUES,
    MBOPT_PARTS
} mbopt_part;

typedef struct {
    mbopt_block block;
    size_t filled;
    int64_t offset; /* in the file, of the block's first byte */
} mbopt_packed_part;

/* The caller fills in the first group, and the parts' offsets if there is a file. */
typedef struct {
    const char *name; /* of the file, or else of the data */
    mbopt_range wanted;
    mbopt_form form;
    int32_t shift; /* is added to each column; those that then have no feature are dropped */
    FILE *file;    /* NULL keeps everything in memory */
    mbopt_status (*on_rows)(int64_t rows, void *context); /* hears the count so far; may be NULL */
    void *context;

    mbopt_packed_part parts[MBOPT_PARTS];
    int64_t rows, entries;
} mbopt_packer;

/* Each takes what is wanted of a batch. The second takes four bytes for each of its rows. */
mbopt_status mbopt_packer_add_rows(mbopt_packer *packer, const mbopt_data *batch);
mbopt_status mbopt_packer_add_column(mbopt_packer *packer, mbopt_part part, const mbopt_data *batch,
                                     const void *column);

/* Writes out what is left. */
mbopt_status mbopt_packer_flush(mbopt_packer *packer);

/* Gives the data the rows, labels and weights that were packed in memory. It must have the labels'
 * dictionary. */
mbopt_status mbopt_packer_give(mbopt_packer *packer, mbopt_data *data);

void mbopt_packer_free(mbopt_packer *packer);
