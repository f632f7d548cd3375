#include "data/printable.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Controls, the no-break space, zero-width and direction marks, and the byte-order mark. The two
 * joiners, U+200C and U+200D, are part of ordinary words in several scripts. */
static bool is_invisible(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0xa0) || code == 0x200b || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
}

static bool is_nul(uint32_t code)
{
    return code == 0;
}

/* The length of the UTF-8 character at `text`, or 0 if there is none or it is refused. */
static size_t character_bytes(const char *text, size_t length, bool (*is_refused)(uint32_t))
{
    static const uint32_t smallest_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return !is_refused(bytes[0]);
    const size_t count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || count > length)
        return 0;
    uint32_t code = bytes[0] & (0x7fu >> count);
    for (size_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    const bool is_valid = code >= smallest_code[count] && code <= 0x10ffff && !is_surrogate;
    return is_valid && !is_refused(code) ? count : 0;
}

void mbopt_printable_copy(char *out, size_t size, const char *text, size_t length)
{
    const char *last_start = out + size - sizeof "\\xNN...";
    const char *end = text + length;
    while (text < end && out <= last_start) {
        const size_t count = character_bytes(text, end - text, is_invisible);
        if (count)
            out = mempcpy(out, text, count);
        else
            out += sprintf(out, "\\x%02x", (uint8_t)*text);
        text += count ? count : 1;
    }
    sprintf(out, "%s", text < end ? "..." : "");
}

static bool has_only_characters(const char *text, size_t length, bool (*is_refused)(uint32_t))
{
    for (size_t i = 0, count; i < length; i += count) {
        count = character_bytes(text + i, length - i, is_refused);
        if (!count)
            return false;
    }
    return true;
}

bool mbopt_is_printable(const char *text, size_t length)
{
    return has_only_characters(text, length, is_invisible);
}

bool mbopt_is_utf8(const char *text, size_t length)
{
    return has_only_characters(text, length, is_nul);
}

mbopt_excerpt mbopt_excerpt_of(const char *text, size_t length)
{
    mbopt_excerpt excerpt;
    mbopt_printable_copy(excerpt.text, sizeof excerpt.text, text, length);
    return excerpt;
}
