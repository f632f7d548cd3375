#include "quoting.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Controls, marks that reorder or hide text, surrogates, and what Unicode leaves out. */
static bool is_unprintable(uint32_t code)
{
    static const uint32_t ranges[][2] = {{0, 0x1f},        {0x7f, 0x9f},          {0x200b, 0x200f},
                                         {0x2028, 0x202e}, {0x2060, 0x206f},      {0xd800, 0xdfff},
                                         {0xfffe, 0xffff}, {0x110000, UINT32_MAX}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

/* The bytes in the first character, or 0 unless that is printable UTF-8. */
static int printable_bytes(const char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return !is_unprintable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code < least[length] || is_unprintable(code) ? 0 : length;
}

static void write_printable(FILE *out, const char *text, const char *stand_in, const char *markup)
{
    while (*text) {
        const int length = printable_bytes(text);
        if (!length)
            fputs(stand_in, out);
        else if (strchr(markup, *text))
            fprintf(out, "&#%d;", *text);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
}

void write_html(FILE *out, const char *text)
{
    write_printable(out, text, "&#xfffd;", "&<>\"'");
}

void write_plain(FILE *out, const char *text)
{
    write_printable(out, text, "?", "");
}

int plain_width(const char *text)
{
    int width = 0;
    for (; *text; width++)
        text += printable_bytes(text) ? printable_bytes(text) : 1;
    return width;
}

/* A sign before digits is only a number. Every cell that is not bare is quoted, since a spreadsheet
 * may also split a line at semicolons or blanks. */
void write_csv_cell(FILE *out, const char *text)
{
    const char *start = text + strspn(text, " ");
    const bool is_signed_number =
        *start && strchr("+-", *start) && start[1] && !start[1 + strspn(start + 1, "0123456789.")];
    const bool is_formula = *start && strchr("=+-@", *start) && !is_signed_number;
    const bool is_quoted = is_formula || strpbrk(text, ",;\" ");
    fputs(is_formula ? "\"'" : is_quoted ? "\"" : "", out);
    for (int length; *text; text += length ? length : 1) {
        length = printable_bytes(text);
        fprintf(out, *text == '"' ? "\"%.*s" : "%.*s", length ? length : 1, length ? text : "?");
    }
    fputs(is_quoted ? "\"" : "", out);
}

static bool needs_no_quotes(char byte)
{
    return isalnum((unsigned char)byte) || strchr("_-+./:,@", byte);
}

/* Every sh has printf, but not $'...', so that is kept for the final newlines that $() drops. */
static void write_in_octal(FILE *out, const char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == '\n')
        length--;
    fputs("\"$(printf '", out);
    for (size_t i = 0; i < length; i++)
        fprintf(out, needs_no_quotes(text[i]) ? "%c" : "\\%03o", (unsigned char)text[i]);
    fputs("')\"", out);
    while (text[length++])
        fputs("$'\\n'", out);
}

void write_shell_word(FILE *out, const char *text)
{
    bool bare = *text;
    for (const char *at = text; *at; at += printable_bytes(at)) {
        if (!printable_bytes(at)) {
            write_in_octal(out, text);
            return;
        }
        bare = bare && needs_no_quotes(*at);
    }
    fputs(bare ? "" : "'", out);
    for (; *text; text++)
        fprintf(out, *text == '\'' ? "'\\'%c" : "%c", *text);
    fputs(bare ? "" : "'", out);
}
