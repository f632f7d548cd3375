/* Gathers sparse rows into a data set, whose width and index base are known only after the last.
 * Nothing here grows with the highest index. */
#pragma once

#include <pthread.h>

#include "input/sink.h"
#include "input/sparse_row.h"

typedef struct {
    mbopt_data *data;        /* which owns the arrays */
    mbopt_index_range width; /* the indices of the first and the last feature */
    bool is_fixed;           /* by a model */
    bool must_fit_densely;
    int64_t memory_limit;
    int64_t rows, entries;
    int64_t held; /* entries of a row that is arriving in parts; they follow the others */

    /* In entries: how far pages should be ready, and how far threads have undertaken that. */
    _Atomic int64_t wanted, touched;
    pthread_rwlock_t moving; /* written to move the arrays, and read to touch them */
} mbopt_csr_builder;

/* With a model or an earlier pass, rows get its features, and may have no others. */
mbopt_csr_builder mbopt_csr_builder_start(mbopt_data *data, const mbopt_read_options *options,
                                          const mbopt_sink *sink);

/* Keeps a part of a row where the row will end up, so that a huge one needs no second copy. */
mbopt_status mbopt_csr_builder_hold(mbopt_csr_builder *builder, const mbopt_entries *part,
                                    int64_t line);

/* The parts so far, which may be changed in place and then added as a row. */
mbopt_entries mbopt_csr_builder_held(const mbopt_csr_builder *builder);

mbopt_status mbopt_csr_builder_add(mbopt_csr_builder *builder, const mbopt_sparse_row *row);

/* Gets fresh pages ready for the rows to come: zeroing them can take as long as parsing. Unlike the
 * other calls, it may run on any number of threads beside them. */
void mbopt_csr_builder_touch_ahead(mbopt_csr_builder *builder);

/* Gives the sink the rows so far, and starts again with none. No part of a row may be held. */
mbopt_status mbopt_csr_builder_hand_over(mbopt_csr_builder *builder, const mbopt_sink *sink);

/* Describes the rows in the data. No rows at all, or no features, is an error. */
mbopt_status mbopt_csr_builder_finish(const mbopt_csr_builder *builder);
