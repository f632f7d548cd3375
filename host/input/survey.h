/* Reads files in two passes, each in constant memory. The first finds what depends on all the rows,
 * and the second packs some or all of them. */
#pragma once

#include "input/packer.h"
#include "input/source.h"

/* Start from {0}, and free it even after a failure. */
typedef struct {
    mbopt_data *whole; /* with no rows, and of the labels only their dictionary */
    mbopt_findings findings;
    mbopt_form form;
    mbopt_block bookmarks;
    int64_t bookmark_count;
} mbopt_survey;

mbopt_status mbopt_survey_rows(const mbopt_source *source, const mbopt_read_options *options,
                               mbopt_survey *survey);
void mbopt_survey_free(mbopt_survey *survey);

/* With their own labels and weights, unless the options name a file of those. */
mbopt_status mbopt_pack_rows(mbopt_source *source, const mbopt_read_options *options,
                             const mbopt_survey *survey, mbopt_packer *packer);

/* The same two passes for a file of labels, whose dictionary goes to `data`. */
mbopt_status mbopt_survey_labels(const mbopt_source *source, int threads, mbopt_data *data);
mbopt_status mbopt_pack_labels(mbopt_source *source, int threads, const mbopt_data *data,
                               mbopt_packer *packer);

/* Weights need only one. */
mbopt_status mbopt_pack_weights(const mbopt_source *source, int threads, const mbopt_data *data,
                                mbopt_packer *packer);
