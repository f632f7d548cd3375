/* Numbers in text, read the same way in every locale. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Each reads the decimal number that starts at `text`, with an optional sign, and returns where
 * it ends, or NULL if there is none. "nan" and "inf" are numbers, and so is one too large for the
 * type, which reads as infinity. */
const char *mbopt_parse_float(const char *text, const char *end, float *value);
const char *mbopt_parse_double(const char *text, const char *end, double *value);

/* The same, with a choice of decimal mark. */
const char *mbopt_parse_float_with(char point, const char *text, const char *end, float *value);

#ifdef __cplusplus
}
#endif
