/* Float32, bf16 or bytes: the choice for dense rows, and the change from one to another. */
#pragma once

#include "data/data.h"

/* Auto gives float32. */
MBOPT_INLINE mbopt_element mbopt_element_of(mbopt_element_type type)
{
    return type == MBOPT_ELEMENT_UINT8  ? MBOPT_UINT8
           : type == MBOPT_ELEMENT_BF16 ? MBOPT_BFLOAT16
                                        : MBOPT_FLOAT32;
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

/* The element for rows of either kind, once they are dense. It fails, naming the first, if a value
 * does not fit the `type` that is asked for. Auto leaves rows that the data does not own alone. */
mbopt_status mbopt_element_choose(const mbopt_data *data, mbopt_element_type type,
                                  mbopt_element *element);

/* Rewrites dense rows that have no gaps. Rows that the data owns become narrower where they lie.
 * Returns false, and changes nothing, if there is no memory. */
bool mbopt_elements_change(mbopt_data *data, mbopt_element element);
