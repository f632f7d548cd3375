/* Seeded tables, written in a random style, must be read back as they were. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

/* In sorted order. Between them they need every rule of quoting. */
static const char *const words[] = {"\"q\" r", "a,b;c|d", "line\r\nend\nhere", "plain",
                                    "\u00e9t\u00e9"};
enum { WORDS = sizeof words / sizeof *words };

typedef struct {
    char separator, decimal;
    const char *line_end;
    bool has_header, has_title, quotes_all;
} style;

/* Every `text_period`th column is of text, where a cell is the index of a word. NaN is missing. */
typedef struct {
    int rows, columns, text_period, features;
    float *cells, *labels;
} table;

static float *zeros(int rows, int columns)
{
    float *values = calloc((size_t)rows * columns, sizeof *values);
    if (!values)
        abort();
    return values;
}

static bool is_text(const table *self, int column)
{
    return column % self->text_period == 1;
}

/* The first rows have every word and no gap, so that the features are known. */
static table make_table(uint64_t *state, int rows, int columns, int text_period)
{
    table self = {rows, columns, text_period, 0, zeros(rows, columns), zeros(rows, 1)};
    for (int j = 0; j < columns; j++)
        self.features += is_text(&self, j) ? WORDS : 1;
    for (int i = 0; i < rows; i++) {
        self.labels[i] = (float)(i + 1) / 4;
        for (int j = 0; j < columns; j++) {
            const float number = (float)(random_below(state, 1 << 20) - (1 << 19)) /
                                 (float)(1 << random_below(state, 12));
            const float word = (float)(i < WORDS ? i : random_below(state, WORDS));
            const bool is_missing = i >= WORDS && random_below(state, 10) == 0;
            self.cells[i * columns + j] = is_missing ? NAN : is_text(&self, j) ? word : number;
        }
    }
    return self;
}

/* Sums of such numbers are exact in float64, so each mean has one right value. */
static float *expected_rows(const table *self)
{
    float *rows = zeros(self->rows, self->features);
    for (int j = 0, feature = 0; j < self->columns; feature += is_text(self, j++) ? WORDS : 1) {
        double sum = 0, count = 0;
        for (int i = 0; i < self->rows; i++) {
            const float cell = self->cells[i * self->columns + j];
            sum += isnan(cell) ? 0 : cell;
            count += !isnan(cell);
        }
        for (int i = 0; i < self->rows; i++) {
            const float cell = self->cells[i * self->columns + j];
            float *place = &rows[i * self->features + feature];
            if (!is_text(self, j))
                *place = isnan(cell) ? (float)(sum / count) : cell;
            else if (!isnan(cell))
                place[(int)cell] = 1;
        }
    }
    return rows;
}

static void write_cell(FILE *file, const style *how, const char *text, bool is_last)
{
    const bool quotes = how->quotes_all || strchr(text, how->separator) || strpbrk(text, "\"\n");
    fputs(quotes ? "\"" : "", file);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', file);
        putc(*text, file);
    }
    fputs(quotes ? "\"" : "", file);
    fputs(is_last ? how->line_end : (char[]){how->separator, '\0'}, file);
}

static void write_number(FILE *file, const style *how, float number, bool is_last)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", number);
    char *point = strchr(text, '.');
    if (point)
        *point = how->decimal;
    write_cell(file, how, text, is_last);
}

static void write_table(const table *self, const style *how, uint64_t *state)
{
    FILE *file = create_file("a.csv");
    if (how->has_title)
        fprintf(file, "Measurements%s%s", how->line_end, how->line_end);
    for (int j = 0; how->has_header && j <= self->columns; j++) {
        char name[16];
        snprintf(name, sizeof name, "x%d", j);
        write_cell(file, how, name, j == self->columns);
    }
    for (int i = 0; i < self->rows; i++) {
        for (int j = 0; j < self->columns; j++) {
            const float cell = self->cells[i * self->columns + j];
            if (isnan(cell))
                write_cell(file, how, (const char *[]){"", "NA", "?"}[random_below(state, 3)],
                           false);
            else if (is_text(self, j))
                write_cell(file, how, words[(int)cell], false);
            else
                write_number(file, how, cell, false);
        }
        write_number(file, how, self->labels[i], true);
    }
    fclose(file);
}

static void check_round_trip(uint64_t seed, int rows, int columns, int text_period)
{
    uint64_t state = seed;
    const table self = make_table(&state, rows, columns, text_period);
    style how;
    how.separator = ",;\t|"[random_below(&state, 4)];
    how.decimal = ".,"[random_below(&state, 2)];
    how.line_end = (const char *[]){"\n", "\r\n", "\r"}[random_below(&state, 3)];
    how.has_header = random_below(&state, 2);
    how.has_title = random_below(&state, 2);
    how.quotes_all = random_below(&state, 2);
    write_table(&self, &how, &state);

    float *expected = expected_rows(&self);
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    for (options.threads = 1; options.threads <= 3; options.threads += 2) {
        mbopt_data *data;
        const bool is_right = mbopt_data_read_with("a.csv", &options, &data) == MBOPT_OK &&
                              has_rows(data, rows, self.features, expected) &&
                              has_values(data, self.labels);
        if (!is_right)
            printf("\nseed %d: %s\n", (int)seed, mbopt_last_error());
        CU_ASSERT(is_right);
        mbopt_data_free(data);
    }
    free(expected);
    free(self.cells);
    free(self.labels);
}

static void test_small_tables(void)
{
    for (int seed = 0; seed < 500; seed++)
        check_round_trip(seed, WORDS + seed % 30, 1 + seed % 7, 1 + seed % 4);
}

/* Pieces end within quotes, and between CR and LF. */
static void test_tables_of_many_pieces(void)
{
    for (int seed = 0; seed < 6; seed++)
        check_round_trip(seed, 12000, 6, 1 + seed % 3);
}

static void test_rows_longer_than_a_piece(void)
{
    for (int seed = 0; seed < 2; seed++)
        check_round_trip(seed, 8, 30000, 1 + 10000 * seed);
}

static void test_lines_are_counted_through_quotes_and_pieces(void)
{
    FILE *file = create_file("a.csv");
    fputs("a,b,y\r\n", file);
    for (int i = 0; i < 100000; i++)
        fprintf(file, "\"two\r\nlines\",%d,1\r\n", i);
    fputs("x,oops,1\r\nx,1\r\n", file);
    fclose(file);
    ASSERT_FAILS(try_read("a.csv", NULL), MBOPT_ERR_DATA, "line 200002, column 2 ('b'): 'oops'");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_small_tables),
        TEST(test_tables_of_many_pieces),
        TEST(test_rows_longer_than_a_piece),
        TEST(test_lines_are_counted_through_quotes_and_pieces),
        CU_TEST_INFO_NULL,
    };
    return run_suite("CSV round trip", tests);
}
