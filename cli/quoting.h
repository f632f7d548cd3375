/* A user's bytes, written so that they stay text. The output is printable UTF-8. */
#pragma once

#include <stdio.h>

/* For an element or a quoted attribute. What cannot be shown becomes U+FFFD. */
void write_html(FILE *out, const char *text);

/* For a terminal. What cannot be shown becomes '?'. */
void write_plain(FILE *out, const char *text);
int plain_width(const char *text); /* in characters */

/* One cell of a CSV file, which a spreadsheet shows as text and does not run. What cannot be shown
 * becomes '?'. */
void write_csv_cell(FILE *out, const char *text);

/* One word that a shell reads back as the same bytes. */
void write_shell_word(FILE *out, const char *text);
