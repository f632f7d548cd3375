#include "core/number.h"

#include <fast_float/fast_float.h>

template <typename Real>
static const char *parse(const char *text, const char *end, Real *value, char point = '.')
{
    if (end - text > 1 && text[0] == '+' && text[1] != '-') // fast_float takes no plus sign
        text++;
    const fast_float::parse_options options(fast_float::chars_format::general, point);
    const auto result = fast_float::from_chars_advanced(text, end, *value, options);
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

const char *mbopt_parse_float(const char *text, const char *end, float *value)
{
    return parse(text, end, value);
}

[[gnu::flatten]] const char *mbopt_parse_float_with(char point, const char *text, const char *end,
                                                    float *value)
{
    return parse(text, end, value, point);
}

const char *mbopt_parse_double(const char *text, const char *end, double *value)
{
    return parse(text, end, value);
}
