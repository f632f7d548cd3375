/* Float32, bf16 or bytes: the choice for dense rows, and the change from one to another. */
#pragma once

#include <math.h>

#include "data/data.h"

/* Auto gives float32. */
MBOPT_INLINE mbopt_element mbopt_element_of(mbopt_element_type type)
{
    return type == MBOPT_ELEMENT_UINT8  ? MBOPT_UINT8
           : type == MBOPT_ELEMENT_BF16 ? MBOPT_BFLOAT16
                                        : MBOPT_FLOAT32;
}

MBOPT_INLINE mbopt_element_type mbopt_element_type_of(mbopt_element element)
{
    return element == MBOPT_UINT8      ? MBOPT_ELEMENT_UINT8
           : element == MBOPT_BFLOAT16 ? MBOPT_ELEMENT_BF16
                                       : MBOPT_ELEMENT_FLOAT32;
}

MBOPT_INLINE bool mbopt_element_fits(mbopt_element element, float value)
{
    if (element == MBOPT_UINT8) /* from 2^23 on, floats are whole */
        return (value >= 0.0f) & (value <= 255.0f) & (value + 0x1p23f - 0x1p23f == value);
    return element == MBOPT_FLOAT32 || !(fabsf(value) >= 0x1.ffp127f);
}

/* In shorter rows, widening costs more than bytes save. */
MBOPT_INLINE bool mbopt_bytes_pay(int64_t features)
{
    return features >= 16;
}

/* The value must fit. */
MBOPT_INLINE void mbopt_element_store(mbopt_element element, void *values, int64_t index,
                                      float value)
{
    if (element == MBOPT_FLOAT32)
        ((float *)values)[index] = value;
    else if (element == MBOPT_UINT8)
        ((uint8_t *)values)[index] = (uint8_t)(int)value;
    else
        ((uint16_t *)values)[index] = mbopt_to_bf16(value);
}

/* These two take sparse rows, or dense ones with no gaps. The second names the first misfit. */
bool mbopt_elements_are_bytes(const mbopt_rows *rows);
mbopt_status mbopt_elements_check(const mbopt_data *data, mbopt_element element);

/* The element for rows of either kind, once they are dense. It fails, naming the first, if a value
 * does not fit the `type` that is asked for. Auto leaves rows that the data does not own alone. */
mbopt_status mbopt_element_choose(const mbopt_data *data, mbopt_element_type type,
                                  mbopt_element *element);

/* Rewrites dense rows that have no gaps. Rows that the data owns become narrower where they lie.
 * Returns false, and changes nothing, if there is no memory. */
bool mbopt_elements_change(mbopt_data *data, mbopt_element element);
