/* Makes a recipe from the whole of a training file. */
#pragma once

#include "input/csv/table.h"

/* For the means, from rows that are about to be dropped. */
void mbopt_table_add_to_sums(const mbopt_table *table);

/* After the last row: gives the data its recipe, and numbers the categories in the order of its
 * features. */
mbopt_status mbopt_table_make_recipe(mbopt_table *table);
