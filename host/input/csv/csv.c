/* Each piece of text is parsed as if a record started with it. Where one did not, since a line was
 * longer than a piece or had a line end in quotes, the merge joins the piece to the text that was
 * left over and parses that instead. */
#include "input/csv/csv.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "data/labels.h"
#include "input/csv/encode.h"
#include "input/csv/learn.h"
#include "input/csv/tally.h"
#include "input/pipeline.h"
#include "model/model.h"

enum { LEAST_SAMPLE_LINES = 32, JOINED_CELLS = 1 << 16 };

typedef struct {
    mbopt_stream *stream;
    const mbopt_sink *sink;
    mbopt_layout layout;
    mbopt_table table;
    mbopt_missing_cells missing;
    mbopt_read_options learnt; /* for a second pass, with `shape` as its model */
    mbopt_model shape;

    /* Text that has been taken from the stream, but is no row yet. A line end follows it. */
    mbopt_block left;
    size_t left_bytes;
    size_t tried_bytes; /* so much of it has been found to be less than a record */
    int64_t line;       /* on which it starts */
    mbopt_parsed_rows *joined;
    size_t joined_cells;
} reader;

static mbopt_status no_memory(const reader *self)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", self->stream->name);
}

static mbopt_status reject_line(const reader *self, const char *problem)
{
    return mbopt_fail(MBOPT_ERR_DATA, "%s: line %" PRId64 " %s", self->stream->name, self->line,
                      problem);
}

static mbopt_status reject_long_line(const reader *self)
{
    _Static_assert(MBOPT_MAX_LINE_BYTES == 64000000, "the message gives the limit");
    return reject_line(self, "is over the limit of 64 MB, or has a quote that is never closed");
}

static mbopt_status keep(reader *self, const char *start, const char *end)
{
    if (!mbopt_block_reserve(&self->left, self->left_bytes + (end - start) + 2))
        return no_memory(self);
    char *after = mempcpy((char *)self->left.start + self->left_bytes, start, end - start);
    memcpy(after, "\n", 2);
    self->left_bytes += end - start;
    return MBOPT_OK;
}

static void drop_up_to(reader *self, const char *rest)
{
    self->left_bytes -= rest - (char *)self->left.start;
    memmove(self->left.start, rest, self->left_bytes + 2);
}

static mbopt_splitter split_left(const reader *self, bool ends_file)
{
    return mbopt_splitter_of(self->left.start, (char *)self->left.start + self->left_bytes,
                             ends_file, self->layout.separator);
}

/* ---- The rows ---- */

static mbopt_status add_rows(reader *self, const mbopt_parsed_rows *parsed, bool ends_file)
{
    const mbopt_status status = mbopt_table_add(&self->table, parsed, self->line);
    if (status != MBOPT_OK)
        return status;
    self->line += parsed->line_ends;
    if (parsed->bad_width)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 " has %d %s, but the table has %d columns",
                          self->stream->name, self->line, parsed->bad_width,
                          parsed->bad_width == 1 ? "cell" : "cells", self->layout.width);
    if (parsed->quote_fault == MBOPT_NO_CELL_END ||
        (parsed->quote_fault == MBOPT_OPEN_QUOTE && ends_file))
        return reject_line(self, mbopt_quote_problem(parsed->quote_fault));
    return MBOPT_OK;
}

/* A long record is tried again only when its text has doubled, so that time stays linear. */
static mbopt_status parse_left(reader *self, bool ends_file)
{
    if (!ends_file && self->left_bytes < 2 * self->tried_bytes &&
        self->left_bytes <= MBOPT_MAX_LINE_BYTES)
        return MBOPT_OK;
    mbopt_splitter text = split_left(self, ends_file);
    mbopt_status status;
    do {
        mbopt_parse_rows(&self->layout, text, self->joined_cells, self->joined);
        status = add_rows(self, self->joined, ends_file);
        text.next = self->joined->stop;
    } while (status == MBOPT_OK && self->joined->rows > 0);
    drop_up_to(self, text.next);
    self->tried_bytes = self->left_bytes;
    return status == MBOPT_OK && self->left_bytes > MBOPT_MAX_LINE_BYTES ? reject_long_line(self)
                                                                         : status;
}

/* Every cell but a file's last ends in a byte of its own. */
static size_t scratch_bytes(size_t length)
{
    return mbopt_parsed_rows_bytes(length + 1);
}

static void parse_piece(const void *context, const mbopt_piece *piece, void *parsed)
{
    const mbopt_layout *layout = &((const reader *)context)->layout;
    mbopt_parse_rows(layout,
                     mbopt_splitter_of(piece->start, piece->end, piece->is_last, layout->separator),
                     piece->end - piece->start + 1, parsed);
}

static mbopt_status merge_piece(void *context, const mbopt_piece *piece, void *scratch)
{
    reader *self = context;
    const mbopt_parsed_rows *parsed = scratch;
    const bool is_joined = self->left_bytes > 0;
    mbopt_status status = is_joined ? MBOPT_OK : add_rows(self, parsed, piece->is_last);
    if (status == MBOPT_OK)
        status = keep(self, is_joined ? piece->start : parsed->stop, piece->end);
    if (status == MBOPT_OK && (is_joined || piece->is_last))
        status = parse_left(self, piece->is_last);
    return piece->is_last ? mbopt_stream_check_end(self->stream, self->line, status) : status;
}

static bool is_learning(const reader *self)
{
    return !self->layout.options->model;
}

static mbopt_status hand_over(void *context)
{
    reader *self = context;
    if (self->left_bytes == 0)
        mbopt_sink_mark(self->sink, self->stream, self->line);
    if (is_learning(self))
        return mbopt_table_tally(&self->table, self->sink);
    const mbopt_status status = mbopt_table_encode(&self->table, &self->missing);
    return status == MBOPT_OK ? mbopt_sink_take(self->sink, self->table.data) : status;
}

/* ---- The top of the file ---- */

static void skip_lines(reader *self, int64_t count)
{
    mbopt_stream *stream = self->stream;
    while (self->line <= count && mbopt_stream_peek(stream, 2) > 0) {
        const char byte = *stream->next++;
        self->line += byte == '\n' ||
                      (byte == '\r' && (stream->next == stream->end || *stream->next != '\n'));
    }
}

/* Takes a window of text, or more if that has few lines. */
static mbopt_status take_head(reader *self)
{
    mbopt_stream *stream = self->stream;
    mbopt_status status;
    int lines = 0;
    do {
        mbopt_stream_peek(stream, MBOPT_STREAM_WINDOW);
        status = keep(self, stream->next, stream->end);
        for (; stream->next < stream->end && lines < LEAST_SAMPLE_LINES; stream->next++)
            lines += mbopt_is_line_end(stream->next[0]) && !mbopt_is_line_end(stream->next[1]);
        stream->next = stream->end;
    } while (status == MBOPT_OK && !stream->ended && lines < LEAST_SAMPLE_LINES &&
             self->left_bytes <= MBOPT_MAX_LINE_BYTES);
    return status == MBOPT_OK && lines == 0 && self->left_bytes > MBOPT_MAX_LINE_BYTES
               ? reject_long_line(self)
               : status;
}

static const char *lone_name(const mbopt_model *model)
{
    const mbopt_recipe *recipe = model ? model->recipe : NULL;
    const char *name = NULL;
    for (int32_t c = 0; recipe && c < recipe->column_count; c++) {
        if (!mbopt_column_is_input(recipe->columns[c].role))
            continue;
        if (name)
            return NULL;
        name = recipe->columns[c].name;
    }
    return name;
}

static mbopt_status find_layout(reader *self, const mbopt_read_options *options)
{
    mbopt_sample *sample = calloc(1, sizeof *sample);
    if (!sample)
        return no_memory(self);
    sample->file = self->stream->name;
    sample->text = split_left(self, self->stream->ended);
    sample->text.separator = options->separator;
    sample->first_line = self->line;
    sample->lone_name = lone_name(options->model);
    mbopt_status status = mbopt_sample_take(sample);
    if (status == MBOPT_OK)
        status = mbopt_layout_find(sample, options, &self->layout);
    if (status == MBOPT_OK) {
        self->line = self->layout.rows_line;
        drop_up_to(self, self->layout.rows_start);
    } else if (self->stream->status != MBOPT_OK) {
        status = mbopt_stream_check_end(self->stream, sample->unread.line, status);
    }
    mbopt_block_free(&sample->cells);
    free(sample);
    return status;
}

/* A second pass finds the layout as the first did, and then reads as if with a model. */
static mbopt_status start_table(reader *self, mbopt_data *data)
{
    const mbopt_data *whole = self->sink && is_learning(self) ? self->sink->whole : NULL;
    if (whole) {
        self->shape.recipe = whole->recipe;
        self->learnt = *self->layout.options;
        self->learnt.model = &self->shape;
        self->layout.options = &self->learnt;
    }
    if (whole && !whole->recipe)
        return mbopt_has_changed(data->name);
    if (!is_learning(self))
        data->recipe = mbopt_recipe_share(self->layout.options->model->recipe);
    const mbopt_status status = mbopt_table_start(&self->layout, data, &self->table);
    return status == MBOPT_OK && whole ? mbopt_table_take_roles(&self->table, whole->recipe)
                                       : status;
}

static mbopt_status start(reader *self, const mbopt_read_options *options, mbopt_data *data)
{
    mbopt_stream *stream = self->stream;
    if (MBOPT_STREAM_STARTS_WITH(stream, "\xef\xbb\xbf"))
        stream->next += mbopt_byte_order_mark_bytes(stream->next);
    skip_lines(self, options->skip_lines);
    mbopt_status status = take_head(self);
    if (status == MBOPT_OK)
        status = find_layout(self, options);
    if (status == MBOPT_OK)
        status = start_table(self, data);
    if (status == MBOPT_OK && self->layout.has_label)
        status = mbopt_sink_make_labels(self->sink, stream->name, "line", &data->labels);
    if (status != MBOPT_OK)
        return status;
    self->joined_cells = self->layout.width + mbopt_min((int64_t)self->left_bytes, JOINED_CELLS);
    self->joined = malloc(mbopt_parsed_rows_bytes(self->joined_cells));
    if (mbopt_sink_skip_ahead(self->sink, stream, &self->line, data))
        self->left_bytes = 0;
    return self->joined ? MBOPT_OK : no_memory(self);
}

/* ---- The end ---- */

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void remark_on_cells(const reader *self)
{
    const mbopt_read_options *options = self->layout.options;
    const char *file = self->stream->name;
    const mbopt_missing_cells missing = self->missing;
    const int64_t all_missing = missing.numbers + missing.categories;
    const mbopt_sighting *dressed = &self->table.dressed, *unseen = &self->table.unseen;
    if (all_missing)
        mbopt_read_remark(options, "%s has %" PRId64 " missing cell%s; %s%s%s", file, all_missing,
                          plural(all_missing),
                          missing.numbers ? "a number gets its column's mean in training" : "",
                          missing.numbers && missing.categories ? ", and " : "",
                          missing.categories ? "text sets no feature" : "");
    if (unseen->count)
        mbopt_read_remark(options,
                          "%s has %" PRId64 " cell%s of text unseen in training, which sets no "
                          "feature; the first is '%s' on line %" PRId64 ", in '%s'",
                          file, unseen->count, plural(unseen->count), unseen->cell.text,
                          unseen->line, mbopt_layout_name(&self->layout, unseen->column).text);
    if (dressed->count)
        mbopt_read_remark(options,
                          "%s has %" PRId64 " formatted number%s; the first, '%s' on line %" PRId64
                          ", is read as %.7g",
                          file, dressed->count, plural(dressed->count), dressed->cell.text,
                          dressed->line, self->table.first_dressed);
    if (self->table.empty_rows)
        mbopt_read_remark(options, "%s: skipped %" PRId64 " line%s of empty cells", file,
                          self->table.empty_rows, plural(self->table.empty_rows));
}

static mbopt_status finish(reader *self, const mbopt_data *data)
{
    if (self->table.rows + data->rows_before == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has no rows, only a header", data->name);
    mbopt_findings *findings = self->sink ? self->sink->findings : NULL;
    const bool is_tallying = findings && is_learning(self);
    mbopt_status status = is_tallying ? mbopt_table_tally(&self->table, self->sink) : MBOPT_OK;
    if (status == MBOPT_OK && is_learning(self))
        status = mbopt_table_make_recipe(&self->table);
    if (status == MBOPT_OK && is_tallying)
        mbopt_table_end_tally(&self->table, findings, &self->missing);
    if (status == MBOPT_OK)
        status = mbopt_table_encode(&self->table, &self->missing);
    if (findings)
        findings->has_fills = self->missing.numbers > 0;
    if (status == MBOPT_OK)
        remark_on_cells(self);
    return status;
}

mbopt_status mbopt_csv_read(mbopt_stream *stream, const mbopt_read_options *options,
                            const mbopt_sink *sink, mbopt_data *data)
{
    reader self = {.stream = stream, .sink = sink, .line = 1};
    const mbopt_stages stages = {.scratch_bytes = scratch_bytes,
                                 .parse = parse_piece,
                                 .merge = merge_piece,
                                 .pause = sink ? hand_over : NULL,
                                 .context = &self};
    mbopt_status status = start(&self, options, data);
    if (status == MBOPT_OK)
        status = mbopt_pipeline_run(stream, &stages, options->threads);
    if (status == MBOPT_OK)
        status = finish(&self, data);
    free(self.joined);
    mbopt_block_free(&self.left);
    mbopt_table_free(&self.table);
    mbopt_layout_free(&self.layout);
    return status;
}
