/* Gives the columns of a CSV file the roles and slots that they had in training. */
#pragma once

#include "input/csv/layout.h"

/* Columns that the user has left out, or named as the label, are declared already. */
mbopt_status mbopt_match_columns(const mbopt_recipe *recipe, mbopt_layout *layout);

/* Fails, since a flag asks for another role than the model gives the column. */
mbopt_status mbopt_refuse_role(const mbopt_layout *layout, int32_t index, mbopt_column_role asked,
                               mbopt_column_role trained);
