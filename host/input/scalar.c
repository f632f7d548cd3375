#include "input/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* IEEE binary16: a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction. */
static double from_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                             : exponent == 0 ? fraction * 0x1p-24
                                             : (1024.0 + fraction) * (1 << exponent) * 0x1p-25;
    return copysign(magnitude, (int16_t)bits);
}

typedef void converter(const char *bytes, size_t count, double *out);

#define CONVERTER(name, type, value)                                                               \
    static void name(const char *bytes, size_t count, double *out)                                 \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type x;                                                                                \
            memcpy(&x, bytes + i * sizeof x, sizeof x);                                            \
            out[i] = (double)(value);                                                              \
        }                                                                                          \
    }

CONVERTER(from_b1, uint8_t, x != 0)
CONVERTER(from_u1, uint8_t, x)
CONVERTER(from_u2, uint16_t, x)
CONVERTER(from_u4, uint32_t, x)
CONVERTER(from_u8, uint64_t, x)
CONVERTER(from_i1, int8_t, x)
CONVERTER(from_i2, int16_t, x)
CONVERTER(from_i4, int32_t, x)
CONVERTER(from_i8, int64_t, x)
CONVERTER(from_f2, uint16_t, from_half(x))
CONVERTER(from_f4, float, x)
CONVERTER(from_f8, double, x)

static converter *find_converter(mbopt_scalar type)
{
    static const struct {
        char kind;
        int bytes;
        converter *convert;
    } known[] = {{'f', 8, from_f8}, {'f', 4, from_f4}, {'f', 2, from_f2}, {'i', 8, from_i8},
                 {'i', 4, from_i4}, {'i', 2, from_i2}, {'i', 1, from_i1}, {'u', 8, from_u8},
                 {'u', 4, from_u4}, {'u', 2, from_u2}, {'u', 1, from_u1}, {'b', 1, from_b1}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].kind == type.kind && known[i].bytes == type.bytes)
            return known[i].convert;
    return NULL;
}

bool mbopt_scalar_is_known(mbopt_scalar type)
{
    return find_converter(type) != NULL;
}

bool mbopt_scalar_is_native(mbopt_scalar type)
{
    return type.bytes == 1 || type.is_big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* Returns `bytes`, or `scratch` once that holds them in this machine's order. */
static const char *in_native_order(mbopt_scalar type, const char *bytes, size_t count,
                                   char *scratch)
{
    if (mbopt_scalar_is_native(type))
        return bytes;
    /* Sizes are powers of two, so flipping the low bits of an offset mirrors each number. */
    for (size_t i = 0; i < count * type.bytes; i++)
        scratch[i] = bytes[i ^ (type.bytes - 1)];
    return scratch;
}

void mbopt_scalars_to_double(mbopt_scalar type, const char *bytes, size_t count, double *out)
{
    char scratch[MBOPT_SCALAR_BLOCK * sizeof(double)];
    find_converter(type)(in_native_order(type, bytes, count, scratch), count, out);
}

void mbopt_scalars_to_float(mbopt_scalar type, const char *bytes, size_t count, float *out)
{
    if (type.kind == 'f' && type.bytes == sizeof(float) && mbopt_scalar_is_native(type)) {
        memcpy(out, bytes, count * sizeof(float));
        return;
    }
    double block[MBOPT_SCALAR_BLOCK];
    for (size_t first = 0; first < count; first += MBOPT_SCALAR_BLOCK) {
        const size_t size = count - first < MBOPT_SCALAR_BLOCK ? count - first : MBOPT_SCALAR_BLOCK;
        mbopt_scalars_to_double(type, bytes + first * type.bytes, size, block);
        for (size_t i = 0; i < size; i++)
            out[first + i] = (float)block[i];
    }
}

void mbopt_scalar_spell_integer(mbopt_scalar type, const char *bytes, char text[static 24])
{
    uint64_t bits;
    char scratch[sizeof bits];
    memcpy(&bits, in_native_order(type, bytes, 1, scratch), sizeof bits);
    if (type.kind == 'i')
        sprintf(text, "%" PRId64, (int64_t)bits);
    else
        sprintf(text, "%" PRIu64, bits);
}
