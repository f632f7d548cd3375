/* Decides what each column of a CSV file is for, from the flags, the model and the sample. */
#pragma once

#include "input/csv/layout.h"

/* The layout has its names and spare columns already. `first_row` is a record of the sample. */
mbopt_status mbopt_assign_roles(const mbopt_sample *sample, int first_row, mbopt_layout *layout);
