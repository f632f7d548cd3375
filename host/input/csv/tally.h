/* Surveys a table whose recipe is still to be learnt, without keeping its rows. */
#pragma once

#include "input/csv/encode.h"
#include "input/sink.h"

/* Counts the rows so far, and drops them. The sink sees rows with no features. */
mbopt_status mbopt_table_tally(mbopt_table *table, const mbopt_sink *sink);

/* Once there is a recipe, adds what it makes of the missing cells. */
void mbopt_table_end_tally(const mbopt_table *table, mbopt_findings *findings,
                           mbopt_missing_cells *missing);

/* For the second pass, which may start past the rows that settled a column's role. */
mbopt_status mbopt_table_take_roles(mbopt_table *table, const mbopt_recipe *recipe);
