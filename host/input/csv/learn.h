/* Makes a recipe from the whole of a training file. */
#pragma once

#include "input/csv/table.h"

/* After the last row: gives the data its recipe, and numbers the categories in the order of its
 * features. */
mbopt_status mbopt_table_make_recipe(mbopt_table *table);
