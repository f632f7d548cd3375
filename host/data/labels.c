#include "data/labels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/number.h"
#include "data/printable.h"

/* The table is at most half full. It never grows, since its untouched pages cost nothing. */
enum { SLOT_BITS = 17, SLOT_COUNT = 1 << SLOT_BITS, FIRST_CAPACITY = 1024 };
_Static_assert(SLOT_COUNT >= 2 * (MBOPT_MAX_CLASSES + 1), "the hash table is too small");

/* A label on its way in, whose spelling is still in the reader's buffer. */
typedef struct {
    double number;
    uint64_t low_bits;
    const char *text;
    size_t length;
} label_key;

static mbopt_status no_memory(const char *source)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the labels", source);
}

mbopt_status mbopt_labels_create(const char *source, const char *unit, mbopt_labels **labels)
{
    mbopt_labels *made = *labels = calloc(1, sizeof *made);
    if (!made)
        return no_memory(source);
    made->source = strdup(source);
    made->unit = unit;
    made->distinct = malloc((MBOPT_MAX_CLASSES + 1) * sizeof *made->distinct);
    made->slots = calloc(SLOT_COUNT, sizeof *made->slots);
    if (made->source && made->distinct && made->slots)
        return MBOPT_OK;
    mbopt_labels_free(made);
    *labels = NULL;
    return no_memory(source);
}

void mbopt_labels_free(mbopt_labels *labels)
{
    if (!labels)
        return;
    for (int id = 0; id < labels->distinct_count; id++)
        free(labels->distinct[id].spelling);
    free(labels->first_unfit.spelling);
    free(labels->source);
    free(labels->rows);
    free(labels->distinct);
    free(labels->slots);
    free(labels);
}

static bool copy_label(const mbopt_label *from, mbopt_label *to)
{
    *to = *from;
    to->spelling = from->spelling ? strdup(from->spelling) : NULL;
    return to->spelling || !from->spelling;
}

mbopt_status mbopt_labels_create_like(const mbopt_labels *other, int64_t rows,
                                      mbopt_labels **labels)
{
    const mbopt_status status = mbopt_labels_create(other->source, other->unit, labels);
    if (status != MBOPT_OK)
        return status;
    mbopt_labels *made = *labels;
    memcpy(made->slots, other->slots, SLOT_COUNT * sizeof *made->slots);
    made->rows = malloc(rows * sizeof *made->rows);
    made->capacity = rows;
    bool whole = made->rows && copy_label(&other->first_unfit, &made->first_unfit);
    for (int id = 0; whole && id < other->distinct_count; id++)
        whole = copy_label(&other->distinct[id], &made->distinct[made->distinct_count++]);
    return whole ? MBOPT_OK : no_memory(other->source);
}

mbopt_status mbopt_labels_set_rows(mbopt_labels *labels, const mbopt_row_label *rows, int64_t count)
{
    mbopt_row_label *own = malloc(count * sizeof *own);
    if (!own)
        return no_memory(labels->source);
    free(labels->rows);
    labels->rows = memcpy(own, rows, count * sizeof *own);
    labels->count = labels->capacity = count;
    return MBOPT_OK;
}

static label_key key_of_number(double number)
{
    label_key key = {.number = number + 0.0}; /* turns -0 into 0 */
    if (fabs(number) >= MBOPT_INEXACT_WHOLE && isfinite(number)) {
        const uint64_t magnitude = (uint64_t)fmod(fabs(number), 0x1p64);
        key.low_bits = number < 0 ? -magnitude : magnitude;
    }
    return key;
}

/* Restores the digits that rounding to a double lost, unless the number has an exponent. */
static void keep_exact_digits(label_key *key)
{
    if (memchr(key->text, 'e', key->length) || memchr(key->text, 'E', key->length))
        return;
    uint64_t magnitude = 0;
    for (size_t i = 0; i < key->length && key->text[i] != '.'; i++)
        if (key->text[i] >= '0' && key->text[i] <= '9')
            magnitude = magnitude * 10 + (key->text[i] - '0');
    key->low_bits = key->number < 0 ? -magnitude : magnitude;
}

/* Returns whether the text is a number. If not, the key's number is NaN. */
static bool key_of_spelling(const char *text, size_t length, label_key *key)
{
    double number;
    const bool is_number = mbopt_parse_double(text, text + length, &number) == text + length;
    *key = key_of_number(is_number ? number : NAN);
    key->text = text;
    key->length = length;
    if (fabs(key->number) >= MBOPT_INEXACT_WHOLE)
        keep_exact_digits(key);
    return is_number;
}

static uint32_t first_slot(const label_key *key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u;
    uint64_t hash;
    memcpy(&hash, &key->number, sizeof hash);
    hash += key->low_bits;
    if (isnan(key->number))
        for (size_t i = 0; i < key->length; i++)
            hash = (hash ^ (uint8_t)key->text[i]) * golden_ratio;
    return (uint32_t)((hash ^ hash >> 32) * golden_ratio >> (64 - SLOT_BITS));
}

static bool matches(const mbopt_label *label, const label_key *key)
{
    if (!isnan(key->number))
        return label->number == key->number && label->low_bits == key->low_bits;
    return mbopt_label_is_text(label) && strlen(label->spelling) == key->length &&
           memcmp(label->spelling, key->text, key->length) == 0;
}

/* The slot that holds `key`, or the empty one where it belongs. */
static uint32_t *find_slot(const mbopt_labels *labels, const label_key *key)
{
    uint32_t slot = first_slot(key);
    while (labels->slots[slot] && !matches(&labels->distinct[labels->slots[slot] - 1], key))
        slot = (slot + 1) % SLOT_COUNT;
    return &labels->slots[slot];
}

int mbopt_labels_find(const mbopt_labels *labels, const char *name, size_t length)
{
    label_key key;
    key_of_spelling(name, length, &key);
    return (int)*find_slot(labels, &key) - 1;
}

static mbopt_status reject_text(const mbopt_labels *labels, const char *text, size_t length,
                                int64_t place, const char *problem)
{
    return mbopt_fail(MBOPT_ERR_DATA, "%s: %s %" PRId64 ": the label '%s' %s", labels->source,
                      labels->unit, place, mbopt_excerpt_of(text, length).text, problem);
}

mbopt_status mbopt_label_reject(const mbopt_labels *labels, const mbopt_label *label,
                                const char *problem)
{
    const mbopt_label_name name = mbopt_label_name_of(label);
    return reject_text(labels, name.text, strlen(name.text), label->place, problem);
}

static mbopt_status keep_label(const mbopt_labels *labels, const label_key *key, int64_t place,
                               mbopt_label *label)
{
    /* Names are printed as predictions and saved as JSON. */
    if (!mbopt_is_printable(key->text, key->length))
        return reject_text(labels, key->text, key->length, place,
                           mbopt_is_utf8(key->text, key->length) ? "has an invisible character"
                                                                 : MBOPT_NOT_UTF8);
    char *spelling = key->text ? strndup(key->text, key->length) : NULL;
    if (key->text && !spelling)
        return no_memory(labels->source);
    *label = (mbopt_label){key->number, key->low_bits, spelling, place};
    return MBOPT_OK;
}

static bool grow_rows(mbopt_labels *labels)
{
    const int64_t capacity = labels->capacity ? 2 * labels->capacity : FIRST_CAPACITY;
    mbopt_row_label *rows = realloc(labels->rows, capacity * sizeof *rows);
    if (!rows)
        return false;
    labels->rows = rows;
    labels->capacity = capacity;
    return true;
}

static void replace_ids_by_values(mbopt_labels *labels)
{
    for (int64_t i = 0; i < labels->count; i++)
        labels->rows[i].value = (float)labels->distinct[labels->rows[i].id].number;
}

static mbopt_status add(mbopt_labels *labels, const label_key *key, int64_t place)
{
    if (labels->count == labels->capacity && !grow_rows(labels))
        return no_memory(labels->source);
    const float value = (float)key->number;
    if (!isfinite(value) && !labels->first_unfit.place) {
        const mbopt_status status = keep_label(labels, key, place, &labels->first_unfit);
        if (status != MBOPT_OK)
            return status;
    }
    if (mbopt_labels_overflowed(labels)) {
        labels->rows[labels->count++].value = value;
        return MBOPT_OK;
    }
    uint32_t *slot = find_slot(labels, key);
    if (!*slot) {
        const mbopt_status status =
            keep_label(labels, key, place, &labels->distinct[labels->distinct_count]);
        if (status != MBOPT_OK)
            return status;
        *slot = ++labels->distinct_count;
    }
    labels->rows[labels->count++].id = *slot - 1;
    if (mbopt_labels_overflowed(labels))
        replace_ids_by_values(labels);
    return MBOPT_OK;
}

static const char not_finite[] = "is not a finite number";

mbopt_status mbopt_labels_add_number(mbopt_labels *labels, double number, int64_t place)
{
    if (!isfinite(number))
        return mbopt_label_reject(labels, &(mbopt_label){.number = number, .place = place},
                                  not_finite);
    const label_key key = key_of_number(number);
    return add(labels, &key, place);
}

mbopt_status mbopt_labels_add_spelt(mbopt_labels *labels, const char *text, size_t length,
                                    int64_t place)
{
    if (length > MBOPT_MAX_LABEL_BYTES)
        return reject_text(labels, text, length, place, "is over the limit of 255 bytes");
    label_key key;
    if (key_of_spelling(text, length, &key) && !isfinite(key.number))
        return reject_text(labels, text, length, place, not_finite);
    return add(labels, &key, place);
}

mbopt_status mbopt_labels_repeat(mbopt_labels *labels, int64_t row)
{
    if (labels->count == labels->capacity && !grow_rows(labels))
        return no_memory(labels->source);
    labels->rows[labels->count++] = labels->rows[row];
    return MBOPT_OK;
}

void mbopt_labels_values(const mbopt_labels *labels, float *values)
{
    if (mbopt_labels_overflowed(labels))
        memcpy(values, labels->rows, labels->count * sizeof *values);
    else
        for (int64_t i = 0; i < labels->count; i++)
            values[i] = (float)labels->distinct[labels->rows[i].id].number;
}

mbopt_label_name mbopt_label_name_of(const mbopt_label *label)
{
    mbopt_label_name name;
    if (label->spelling)
        snprintf(name.text, sizeof name.text, "%s", label->spelling);
    else if (label->number == floor(label->number)) /* no decimal point, so no locale */
        snprintf(name.text, sizeof name.text, "%.0f", label->number);
    else /* only for messages: it cannot be a class */
        snprintf(name.text, sizeof name.text, "%.8g", label->number);
    return name;
}
