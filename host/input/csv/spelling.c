#include "input/csv/spelling.h"

#include <string.h>

#include "core/number.h"

enum { GROUP_DIGITS = 3 };

static const char *const missing_anywhere[] = {"NA",   "?",    "NaN",  "nan",  "N/A", "n/a",
                                               "NULL", "null", "#N/A", "<NA>", "\\N", NULL};
static const char *const missing_among_numbers[] = {"None", "na", "NAN", "-nan", ".", NULL};
static const char *const minus_signs[] = {"-", "\u2212", NULL};
static const char *const currencies[] = {"$", "\u20ac", "\u00a3", "\u00a5", NULL};
static const char *const spaces[] = {" ", "\u00a0", "\u202f", "\u2009", NULL};
static const char *const group_marks[] = {",",      ".",      "'",      "\u2019", " ",
                                          "\u00a0", "\u202f", "\u2009", NULL};

static bool is_one_of(mbopt_cell cell, const char *const *words)
{
    for (; *words; words++)
        if (**words == *cell.text && strlen(*words) == (size_t)cell.length &&
            memcmp(*words, cell.text, cell.length) == 0)
            return true;
    return false;
}

bool mbopt_cell_is_missing(mbopt_cell cell, bool among_numbers)
{
    return cell.length == 0 || is_one_of(cell, missing_anywhere) ||
           (among_numbers && is_one_of(cell, missing_among_numbers));
}

typedef struct {
    const char *next, *end;
    mbopt_plain_number *plain;
} scanner;

/* Consumes the first of `words` that comes next, and returns it; or else NULL. */
static const char *take(scanner *self, const char *const *words)
{
    for (; self->next < self->end && *words; words++) {
        const size_t length = **words == *self->next ? strlen(*words) : SIZE_MAX;
        if (length <= (size_t)(self->end - self->next) && memcmp(*words, self->next, length) == 0) {
            self->next += length;
            return *words;
        }
    }
    return NULL;
}

static bool take_byte(scanner *self, char byte)
{
    const bool is_next = self->next < self->end && *self->next == byte;
    self->next += is_next;
    return is_next;
}

static void put(scanner *self, char byte)
{
    self->plain->text[self->plain->length++] = byte;
}

static int copy_digits(scanner *self)
{
    int count = 0;
    for (; self->next < self->end && mbopt_is_digit(*self->next); count++)
        put(self, *self->next++);
    return count;
}

static bool copy_sign(scanner *self)
{
    const bool is_minus = take(self, minus_signs) != NULL;
    if (!is_minus && !take_byte(self, '+'))
        return false;
    put(self, is_minus ? '-' : '+');
    return true;
}

/* Digits, which may be in groups of three with one kind of mark between. Returns how many. */
static int copy_whole_part(scanner *self, char decimal_mark)
{
    const char *first = self->next, *usual = NULL;
    int digits = copy_digits(self);
    if (digits == 0 || digits > GROUP_DIGITS || *first == '0')
        return digits;
    for (;; digits += GROUP_DIGITS) {
        const scanner before = *self;
        const int length = self->plain->length;
        const char *mark = take(self, group_marks);
        if (!mark || *mark == decimal_mark || (usual && mark != usual) ||
            copy_digits(self) != GROUP_DIGITS) {
            *self = before;
            self->plain->length = length;
            return digits;
        }
        usual = mark;
        self->plain->is_dressed = true;
        self->plain->groups_by_mark = *mark == mbopt_other_mark(decimal_mark);
    }
}

static void read_prefix(scanner *self)
{
    mbopt_plain_number *plain = self->plain;
    bool has_sign = self->end[-1] == ')' && take_byte(self, '(');
    if (has_sign) {
        self->end--;
        put(self, '-');
        plain->is_dressed = true;
    }
    has_sign = has_sign || copy_sign(self);
    if (!take(self, currencies))
        return;
    plain->is_dressed = true;
    take(self, spaces);
    if (!has_sign)
        copy_sign(self);
}

static bool read_suffix(scanner *self)
{
    if (self->next == self->end)
        return true;
    if (take_byte(self, 'e') || take_byte(self, 'E')) {
        put(self, self->next[-1]);
        copy_sign(self);
        return copy_digits(self) > 0;
    }
    self->plain->is_dressed = true;
    take(self, spaces);
    if (!take_byte(self, '%'))
        return take(self, currencies) != NULL;
    self->plain->is_percent = true;
    for (const char *hundredth = "e-2"; *hundredth; hundredth++)
        put(self, *hundredth);
    return true;
}

bool mbopt_cell_to_plain(mbopt_cell cell, char mark, mbopt_plain_number *plain)
{
    plain->length = 0;
    plain->is_dressed = plain->is_percent = plain->groups_by_mark = false;
    if (cell.length == 0 || cell.length + sizeof "e-2" > sizeof plain->text)
        return false;
    scanner self = {cell.text, cell.text + cell.length, plain};
    read_prefix(&self);
    int digits = copy_whole_part(&self, mark);
    if (take_byte(&self, mark)) {
        put(&self, '.');
        digits += copy_digits(&self);
    }
    return digits > 0 && read_suffix(&self) && self.next == self.end;
}

mbopt_cell_kind mbopt_cell_kind_of(mbopt_cell cell)
{
    if (mbopt_cell_is_missing(cell, true))
        return MBOPT_CELL_MISSING;
    const char *end = cell.text + cell.length;
    float value;
    mbopt_plain_number plain;
    return mbopt_parse_float(cell.text, end, &value) == end ||
                   mbopt_cell_to_plain(cell, ',', &plain) || mbopt_cell_to_plain(cell, '.', &plain)
               ? MBOPT_CELL_NUMBER
               : MBOPT_CELL_WORD;
}
