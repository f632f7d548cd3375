#include "core/number.h"

#include <fast_float/fast_float.h>

template <typename Real>
static const char *parse(const char *text, const char *end, Real *value)
{
    if (end - text > 1 && text[0] == '+' && text[1] != '-') // fast_float takes no plus sign
        text++;
    const auto result = fast_float::from_chars(text, end, *value);
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

const char *mbopt_parse_float(const char *text, const char *end, float *value)
{
    return parse(text, end, value);
}

const char *mbopt_parse_double(const char *text, const char *end, double *value)
{
    return parse(text, end, value);
}
