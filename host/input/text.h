/* Classes of characters in text files. Those of <ctype.h> depend on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool mbopt_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool mbopt_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool mbopt_is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline bool mbopt_is_space(char c)
{
    return mbopt_is_blank(c) || mbopt_is_line_end(c);
}

/* The length of the UTF-8 byte-order mark at `text`, or 0. It stops at the first other byte. */
static inline size_t mbopt_byte_order_mark_bytes(const char *text)
{
    return text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf' ? 3 : 0;
}
