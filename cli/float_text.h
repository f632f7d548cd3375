/* The shortest text that reads back as the same float32, at several times printf's speed. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum { FLOAT_TEXT_BYTES = 16 };

/* Returns the end of the text, which has no terminator and always leaves room for one more byte. */
char *float_text(float value, char text[FLOAT_TEXT_BYTES]);

#ifdef __cplusplus
}
#endif
