/* How tables spell numbers and missing values. */
#pragma once

#include "input/csv/cells.h"

/* Among numbers a few more words mean nothing, such as None, which may be a category elsewhere. */
bool mbopt_cell_is_missing(mbopt_cell cell, bool among_numbers);

/* A number without what a spreadsheet's format added to it, and with a decimal point. */
typedef struct {
    char text[128];
    int length;
    bool is_dressed; /* it had thousands, a currency, a percent sign, or brackets for a minus */
    bool is_percent;
    bool groups_by_mark; /* the other decimal mark stood between its thousands */
} mbopt_plain_number;

/* Returns false unless the cell is a number with this decimal mark. */
bool mbopt_cell_to_plain(mbopt_cell cell, char mark, mbopt_plain_number *plain);

typedef enum { MBOPT_CELL_MISSING, MBOPT_CELL_NUMBER, MBOPT_CELL_WORD } mbopt_cell_kind;

/* With either decimal mark, so that no number passes for a category. Infinity is a number. */
mbopt_cell_kind mbopt_cell_kind_of(mbopt_cell cell);

static inline char mbopt_other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}
