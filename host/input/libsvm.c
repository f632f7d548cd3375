#include "input/libsvm.h"

#include <inttypes.h>

#include "core/error.h"
#include "data/labels.h"
#include "input/csr_builder.h"
#include "input/libsvm_parser.h"

/* What the pieces so far add up to. */
typedef struct {
    mbopt_stream *stream;
    mbopt_index_range known; /* the features to keep */
    const mbopt_sink *sink;
    mbopt_data *data;           /* which gets the labels, if it has room for them */
    mbopt_csr_builder *builder; /* NULL for a file of labels */
    int64_t line;               /* on which the next piece starts */
    mbopt_line_place place;
} reader;

#define EVERY_INDEX ((mbopt_index_range){0, INT32_MAX})

static mbopt_status reject_line(const reader *self, mbopt_status status, int64_t line,
                                const char *problem)
{
    return mbopt_fail(status, "%s: line %" PRId64 ": %s", self->stream->name, line, problem);
}

/* A guess, which is wrong only within a huge comment or run of blanks. The merge corrects it. */
static void parse_piece(const void *context, const mbopt_piece *piece, void *parsed)
{
    const reader *self = context;
    mbopt_libsvm_parse(piece, piece->starts_line ? MBOPT_BEFORE_ROW : MBOPT_IN_ROW, self->known,
                       parsed);
}

static mbopt_status add_label(const reader *self, const char *text, size_t length, int64_t line)
{
    if (length > 0)
        return mbopt_labels_add_spelt(self->data->labels, text, length, line);
    if (!self->data->labels->first_missing)
        self->data->labels->first_missing = line;
    return MBOPT_OK;
}

static mbopt_status add_part(const reader *self, mbopt_sparse_row row, bool ends_row)
{
    mbopt_status status = mbopt_csr_builder_hold(self->builder, &row.entries, row.line);
    if (status != MBOPT_OK || !ends_row)
        return status;
    row.entries = mbopt_csr_builder_held(self->builder);
    status = mbopt_libsvm_settle(&row, self->known);
    return status == MBOPT_OK ? mbopt_csr_builder_add(self->builder, &row)
                              : reject_line(self, status, row.line, mbopt_last_error());
}

static mbopt_status refuse_features(const reader *self, const mbopt_sparse_row *row, bool is_whole)
{
    if (is_whole ? row->spelt.highest < 0 : row->entries.count == 0)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s: line %" PRId64 " has features; a file of labels has one label per line",
                      self->stream->name, row->line);
}

/* *line becomes the line of the last row that it reached. */
static mbopt_status add_rows(const reader *self, const char *text, const mbopt_parsed_piece *parsed,
                             int64_t *line)
{
    mbopt_status status = MBOPT_OK;
    mbopt_sparse_row row = {.entries = parsed->entries};
    for (int32_t i = 0; i < parsed->row_count && status == MBOPT_OK; i++) {
        const mbopt_parsed_row *record = &parsed->rows[i];
        const bool starts = i > 0 || parsed->first_place != MBOPT_IN_ROW;
        const bool ends = i + 1 < parsed->row_count || parsed->last_place != MBOPT_IN_ROW;
        row.entries.count = record->entry_count;
        row.spelt = record->spelt;
        row.line = *line = self->line + record->line;
        if (starts && self->data->labels)
            status = add_label(self, text + record->label, record->label_length, row.line);
        if (status != MBOPT_OK || (!ends && parsed->status != MBOPT_OK))
            break;
        if (!self->builder)
            status = refuse_features(self, &row, starts && ends);
        else if (starts && ends)
            status = mbopt_csr_builder_add(self->builder, &row);
        else
            status = add_part(self, row, ends);
        row.entries.columns += record->entry_count;
        row.entries.values += record->entry_count;
    }
    return status;
}

static mbopt_status merge_piece(void *context, const mbopt_piece *piece, void *scratch)
{
    reader *self = context;
    mbopt_parsed_piece *parsed = scratch;
    if (parsed->first_place != self->place)
        mbopt_libsvm_parse(piece, self->place, self->known, parsed);
    int64_t line;
    mbopt_status status = add_rows(self, piece->start, parsed, &line);
    self->line += parsed->line_ends;
    self->place = parsed->last_place;
    if (status == MBOPT_OK) {
        line = self->line;
        if (parsed->status != MBOPT_OK)
            status = reject_line(self, parsed->status, line, mbopt_last_error());
    }
    return piece->is_last ? mbopt_stream_check_end(self->stream, line, status) : status;
}

static void work_ahead(void *context)
{
    const reader *self = context;
    if (self->builder)
        mbopt_csr_builder_touch_ahead(self->builder);
}

static mbopt_status hand_over(void *context)
{
    const reader *self = context;
    mbopt_sink_mark(self->sink, self->stream, self->line);
    return self->builder ? mbopt_csr_builder_hand_over(self->builder, self->sink)
                         : mbopt_sink_take_labels(self->sink, self->data);
}

static mbopt_status read_rows(mbopt_stream *stream, mbopt_csr_builder *builder,
                              const mbopt_sink *sink, int threads, mbopt_data *data)
{
    const mbopt_status status = mbopt_sink_make_labels(sink, stream->name, "line", &data->labels);
    if (status != MBOPT_OK)
        return status;
    reader self = {.stream = stream,
                   .known = builder && builder->is_fixed ? builder->width : EVERY_INDEX,
                   .sink = sink,
                   .data = data,
                   .builder = builder,
                   .line = 1,
                   .place = MBOPT_BEFORE_ROW};
    mbopt_sink_skip_ahead(sink, stream, &self.line, data);
    const mbopt_stages stages = {.scratch_bytes = mbopt_libsvm_parsed_bytes,
                                 .parse = parse_piece,
                                 .merge = merge_piece,
                                 .work_ahead = work_ahead,
                                 .pause = sink ? hand_over : NULL,
                                 .context = &self};
    return mbopt_pipeline_run(stream, &stages, threads);
}

mbopt_status mbopt_libsvm_read(mbopt_stream *stream, const mbopt_read_options *options,
                               const mbopt_sink *sink, mbopt_data *data)
{
    mbopt_csr_builder builder = mbopt_csr_builder_start(data, options, sink);
    if (sink && sink->findings)
        sink->findings->is_indexed = true;
    mbopt_status status = read_rows(stream, &builder, sink, options->threads, data);
    if (status == MBOPT_OK)
        status = mbopt_csr_builder_finish(&builder);
    if (status == MBOPT_OK && data->labels && data->labels->distinct_count == 0) {
        mbopt_labels_free(data->labels);
        data->labels = NULL;
    }
    return status;
}

mbopt_status mbopt_libsvm_read_labels(mbopt_stream *stream, int threads, const mbopt_sink *sink,
                                      mbopt_data *holder)
{
    return read_rows(stream, NULL, sink, threads, holder);
}
