/* The text of --class-weight: "none", "balanced", or a list of LABEL:WEIGHT. */
#pragma once

#include <string.h>

#include "mbopt.h"

typedef struct {
    const char *label; /* `length` bytes of the text */
    size_t length;
    double weight;
} mbopt_class_weight;

static inline bool mbopt_weighs_classes(const char *text)
{
    return text && strcmp(text, "none") != 0;
}

static inline bool mbopt_balances_classes(const char *text)
{
    return text && strcmp(text, "balanced") == 0;
}

/* Reads the item at *list and moves past it, to NULL after the last. Returns false at a fault. */
bool mbopt_class_weight_next(const char **list, mbopt_class_weight *item);

/* Checks all that can be known without the classes. `text` may be NULL. */
mbopt_status mbopt_class_weight_check(const char *text);
