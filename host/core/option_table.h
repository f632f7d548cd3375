/* The one table of training options: names, defaults, ranges and help. */
#pragma once

#include "mbopt.h"

typedef enum {
    MBOPT_OPTION_SWITCH,       /* bool */
    MBOPT_OPTION_CHOICE,       /* an enum, whose first value is the default */
    MBOPT_OPTION_DEVICE,       /* a choice that may carry a card's index */
    MBOPT_OPTION_CLASS_WEIGHT, /* const char *, which is not copied */
    MBOPT_OPTION_REAL,         /* double */
    MBOPT_OPTION_INT64,
    MBOPT_OPTION_BYTES, /* int64_t, which may be written with K, M or G */
    MBOPT_OPTION_INT,
    MBOPT_OPTION_SEED /* uint64_t, all of whose values are allowed */
} mbopt_option_kind;

typedef struct {
    double low, high; /* both allowed */
    const char *text; /* completes "takes ..." */
    bool takes_full;  /* the word "full", for MBOPT_FULL_BATCH */
} mbopt_option_range;

typedef struct {
    mbopt_option_info info;
    size_t offset;  /* of its field in mbopt_options */
    double initial; /* a number that starts as MBOPT_AUTO also takes the word "auto" */
    const mbopt_option_range *range;
    mbopt_option_kind kind;
    bool placement; /* says only where a run takes place, so models leave it out */
} mbopt_option;

/* Ends with an entry that has no name. */
extern const mbopt_option mbopt_option_table[];

/* NULL if there is no such option. */
const mbopt_option *mbopt_option_find(const char *name);
