/* Users' bytes, made safe to show in a message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Copies `text` into `out`, which holds `size` bytes, at least 8. Control characters, invisible
 * ones and invalid UTF-8 become \xNN, and what does not fit becomes "...". */
void mbopt_printable_copy(char *out, size_t size, const char *text, size_t length);

/* Whether a copy would need no \xNN. */
bool mbopt_is_printable(const char *text, size_t length);

/* With no NUL. */
bool mbopt_is_utf8(const char *text, size_t length);

#define MBOPT_NOT_UTF8 "is not UTF-8; give the file's --encoding, such as windows-1252"

typedef struct {
    char text[64];
} mbopt_excerpt;

/* A short printable copy, returned by value so that it can be made among a message's arguments. */
mbopt_excerpt mbopt_excerpt_of(const char *text, size_t length);
