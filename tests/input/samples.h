/* Seeded files of every format, and a comparison with what one plain reading gives. */
#pragma once

#include "files.h"

typedef struct {
    const char *path, *labels, *weights;
} sample;

/* Small files with every quirk that depends on all the rows. The list ends with no path. */
const sample *write_small_samples(void);

/* Text of several batches, whose width, base, classes and categories are settled only late. */
const sample *write_long_samples(void);

/* With the sample's other files. */
mbopt_read_options options_for(const sample *files);

/* Ends the test unless it can be read. */
mbopt_data *read_with(const char *path, mbopt_read_options options);

/* Reads, and keeps only the status. */
mbopt_status try_with(const char *path, mbopt_read_options options);

/* Whether `part` has the rows, labels and weights of `whole` from `first` on, and its features,
 * storage, recipe and classes. */
bool is_part_of(const mbopt_data *part, const mbopt_data *whole, int64_t first);

/* Checks that so many shares of the file, laid end to end, are `whole`. */
void check_shares(const char *path, mbopt_read_options options, int shares,
                  const mbopt_data *whole);
