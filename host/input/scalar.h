/* The types of number that binary arrays hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char kind; /* NumPy's letter: b for bool, i, u or f */
    uint8_t bytes;
    bool is_big_endian;
} mbopt_scalar;

enum { MBOPT_SCALAR_BLOCK = 1024 };

bool mbopt_scalar_is_known(mbopt_scalar type);

/* Whether it has this machine's byte order. */
bool mbopt_scalar_is_native(mbopt_scalar type);

/* Converts at most MBOPT_SCALAR_BLOCK numbers of a known type. `bytes` need not be aligned. */
void mbopt_scalars_to_double(mbopt_scalar type, const char *bytes, size_t count, double *out);

/* The same for any count. What is too large becomes infinity. */
void mbopt_scalars_to_float(mbopt_scalar type, const char *bytes, size_t count, float *out);

/* Writes one 8-byte integer in decimal, for where a double would round it. */
void mbopt_scalar_spell_integer(mbopt_scalar type, const char *bytes, char text[static 24]);
