#include "input/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/finite.h"
#include "data/labels.h"
#include "input/range.h"
#include "input/transpose.h"
#include "math/inline.h"
#include "model/model.h"

/* Fortran order takes scratch for one band. More bands would need less, but would touch more huge
 * pages before a short file is found out. */
enum { FORTRAN_BANDS = 16, BATCH_BYTES = 8 << 20, BATCH_LABELS = 1 << 18 };

#define TOO_SHORT "it is shorter than its header promises"
#define TOO_LONG "it is longer than its header promises"

/* Fills in the rows' shape and element type. */
static mbopt_status measure(const mbopt_stream *stream, const mbopt_array_header *header,
                            mbopt_rows *rows)
{
    if (header->dimensions == 0)
        return mbopt_stream_reject(stream, "it holds a single number, not rows");
    if (header->shape[0] == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has no rows", stream->name);
    double features = 1;
    for (int d = 1; d < header->dimensions && features <= MBOPT_MAX_FEATURES; d++)
        features *= (double)header->shape[d];
    if (features == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has no features", stream->name);
    if (header->shape[0] > MBOPT_MAX_ROWS || features > MBOPT_MAX_FEATURES)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: its header promises more than the limit of %" PRId64
                          " rows or %" PRId64 " features",
                          stream->name, MBOPT_MAX_ROWS, MBOPT_MAX_FEATURES);
    const double left = (double)mbopt_stream_bytes_left(stream);
    const double promised = (double)header->shape[0] * features * header->type.bytes;
    if (left >= 0 && left != promised)
        return mbopt_stream_reject(stream, left < promised ? TOO_SHORT : TOO_LONG);
    const bool is_bytes = header->type.kind == 'u' && header->type.bytes == 1;
    *rows = (mbopt_rows){.element = is_bytes ? MBOPT_UINT8 : MBOPT_FLOAT32,
                         .count = header->shape[0],
                         .features = (int64_t)features,
                         .stride = (int64_t)features};
    return MBOPT_OK;
}

/* How many of the `wanted` numbers are at hand: at least one, or it is an error. */
static mbopt_status peek_numbers(mbopt_stream *stream, mbopt_scalar type, int64_t wanted,
                                 int64_t *count)
{
    const int64_t held = (int64_t)mbopt_stream_peek(stream, type.bytes) / type.bytes;
    *count = mbopt_min(held, wanted);
    return held ? MBOPT_OK : mbopt_stream_reject(stream, TOO_SHORT);
}

/* Reaching the end is also what makes a decoder verify its checksum. */
static mbopt_status expect_end(mbopt_stream *stream)
{
    if (mbopt_stream_peek(stream, 1) == 0 && stream->status == MBOPT_OK)
        return MBOPT_OK;
    return mbopt_stream_reject(stream, TOO_LONG);
}

static char *element_at(const mbopt_rows *rows, int64_t offset)
{
    return (char *)rows->values + offset * mbopt_element_bytes(rows->element);
}

static void store_elements(mbopt_scalar type, const char *bytes, const mbopt_rows *rows,
                           int64_t offset, int64_t count)
{
    void *out = element_at(rows, offset);
    if (rows->element == MBOPT_UINT8)
        memcpy(out, bytes, count);
    else
        mbopt_scalars_to_float(type, bytes, count, out);
}

/* Reads the next `count` numbers into the rows' memory, from element `offset` on. */
static mbopt_status read_elements(mbopt_stream *stream, mbopt_scalar type, const mbopt_rows *rows,
                                  int64_t offset, int64_t count)
{
    for (int64_t done = 0, size; done < count; done += size) {
        const mbopt_status status = peek_numbers(stream, type, count - done, &size);
        if (status != MBOPT_OK)
            return status;
        store_elements(type, stream->next, rows, offset + done, size);
        stream->next += size * type.bytes;
    }
    return MBOPT_OK;
}

static mbopt_status check_finite(const mbopt_data *data, mbopt_scalar type, int64_t offset,
                                 int64_t count)
{
    const mbopt_rows *rows = &data->rows;
    const float *values = rows->values;
    if (type.kind != 'f' || mbopt_floats_are_finite(values + offset, count))
        return MBOPT_OK;
    while (isfinite(values[offset]))
        offset++;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s: row %" PRId64 ", column %" PRId64 " (counted from 1) is %s", data->name,
                      data->rows_before + offset / rows->stride + 1, offset % rows->stride + 1,
                      isnan(values[offset])          ? "NaN"
                      : type.bytes == sizeof(double) ? "infinite or too large for float32"
                                                     : "infinite");
}

static mbopt_status read_c_order(mbopt_stream *stream, mbopt_scalar type, const mbopt_data *data)
{
    const mbopt_rows *rows = &data->rows;
    const int64_t total = rows->count * rows->features;
    const int64_t piece = MBOPT_STREAM_WINDOW / sizeof(float); /* checked while it is in cache */
    mbopt_status status = MBOPT_OK;
    for (int64_t offset = 0; offset < total && status == MBOPT_OK; offset += piece) {
        const int64_t count = mbopt_min(total - offset, piece);
        status = read_elements(stream, type, rows, offset, count);
        if (status == MBOPT_OK)
            status = check_finite(data, type, offset, count);
    }
    return status;
}

static int64_t band_height(const mbopt_rows *rows, int64_t top)
{
    return mbopt_min(rows->count - top, mbopt_ceil_div(rows->count, FORTRAN_BANDS));
}

/* Each band of rows gathers its pieces of the columns in the memory where it will end up. So
 * memory is touched only as fast as numbers arrive, and there is no second copy of the array. */
static mbopt_status gather_bands(mbopt_stream *stream, const mbopt_array_header *header,
                                 const mbopt_data *data)
{
    const mbopt_rows *rows = &data->rows;
    const mbopt_scalar type = header->type;
    mbopt_status status = MBOPT_OK;
    for (int64_t column = 0; column < rows->features && status == MBOPT_OK; column++) {
        const int64_t unwanted = column ? header->shape[0] - rows->count : data->rows_before;
        mbopt_stream_skip(stream, unwanted * type.bytes);
        for (int64_t top = 0, height; top < rows->count && status == MBOPT_OK; top += height) {
            height = band_height(rows, top);
            status =
                read_elements(stream, type, rows, top * rows->stride + column * height, height);
        }
    }
    return status;
}

static mbopt_status transpose_bands(const mbopt_array_header *header, const mbopt_data *data)
{
    const mbopt_rows *rows = &data->rows;
    const size_t row_bytes = rows->stride * mbopt_element_bytes(rows->element);
    const size_t scratch_bytes = band_height(rows, 0) * row_bytes;
    void *scratch = mbopt_pages_alloc(scratch_bytes);
    if (!scratch)
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory to put it in row order", data->name);
    mbopt_status status = MBOPT_OK;
    mbopt_rows band = *rows;
    for (int64_t top = 0; top < rows->count && status == MBOPT_OK; top += band.count) {
        band.count = band_height(rows, top);
        char *start = element_at(rows, top * rows->stride);
        memcpy(scratch, start, band.count * row_bytes);
        mbopt_transpose_band(header, band, scratch, start);
        status = check_finite(data, header->type, top * rows->stride, band.count * rows->stride);
    }
    mbopt_pages_free(scratch, scratch_bytes);
    return status;
}

/* Fills a batch's bands in the same way, from a file in which its columns lie apart. */
static mbopt_status gather_batch(const mbopt_stream *stream, const mbopt_array_header *header,
                                 const mbopt_data *data)
{
    const mbopt_rows *rows = &data->rows;
    const size_t bytes = header->type.bytes;
    char *numbers = malloc(rows->count * bytes);
    mbopt_status status =
        numbers ? MBOPT_OK : mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", data->name);
    for (int64_t column = 0; column < rows->features && status == MBOPT_OK; column++) {
        const int64_t first = column * header->shape[0] + data->rows_before;
        status = mbopt_stream_copy_ahead(stream, first * header->type.bytes, rows->count * bytes,
                                         numbers);
        for (int64_t top = 0, height; top < rows->count && status == MBOPT_OK; top += height) {
            height = band_height(rows, top);
            store_elements(header->type, numbers + top * bytes, rows,
                           top * rows->stride + column * height, height);
        }
    }
    free(numbers);
    return status;
}

/* Only addresses so far: a header that promises too much costs no memory. */
static mbopt_status reserve_rows(mbopt_data *data)
{
    mbopt_rows *rows = &data->rows;
    const int64_t row_bytes = rows->stride * (int64_t)mbopt_element_bytes(rows->element);
    const int64_t limit = mbopt_memory_limit();
    if (rows->count <= limit / row_bytes &&
        mbopt_block_reserve(&data->owned.values, rows->count * row_bytes))
        rows->values = data->owned.values.start;
    if (!rows->values)
        return mbopt_fail(MBOPT_ERR_MEMORY,
                          "%s: no room for the %" PRId64 " rows of %" PRId64 " features that its "
                          "header promises; they take %.0f MB, and there are %.0f MB of memory",
                          data->name, rows->count, rows->features,
                          1e-6 * (double)rows->count * (double)row_bytes, 1e-6 * (double)limit);
    return MBOPT_OK;
}

/* A batch in Fortran order consumes nothing. Otherwise the stream must be at the first row, or in
 * that order at the first column. */
static mbopt_status read_some(mbopt_stream *stream, const mbopt_array_header *header, bool is_batch,
                              mbopt_data *data)
{
    mbopt_status status = reserve_rows(data);
    if (status != MBOPT_OK)
        return status;
    if (!header->is_fortran)
        return read_c_order(stream, header->type, data);
    status = is_batch ? gather_batch(stream, header, data) : gather_bands(stream, header, data);
    return status == MBOPT_OK ? transpose_bands(header, data) : status;
}

/* Whether the file has the rows just as memory would. */
static bool can_map(const mbopt_stream *stream, const mbopt_array_header *header,
                    const mbopt_read_options *options, const mbopt_rows *rows)
{
    const mbopt_scalar type = header->type;
    const bool is_float = type.kind == 'f' && type.bytes == sizeof(float);
    return (rows->element == MBOPT_UINT8 || (is_float && mbopt_scalar_is_native(type))) &&
           !header->is_fortran && options->storage != MBOPT_STORAGE_SPARSE &&
           mbopt_stream_can_rewind(stream) && mbopt_stream_bytes_left(stream) >= 0 &&
           mbopt_stream_position(stream) % type.bytes == 0;
}

/* Values that are not finite are left for the first pass that reads them anyway. */
static mbopt_status map_rows(const mbopt_stream *stream, mbopt_data *data)
{
    const int64_t row_bytes = mbopt_row_bytes(&data->rows);
    const mbopt_status status = mbopt_stream_map_ahead(stream, data->rows_before * row_bytes,
                                                       data->rows.count * row_bytes, &data->mapped);
    data->rows.values = data->mapped.start;
    data->rows.is_mapped = true;
    return status;
}

/* The share that ends the file checks that end. */
static mbopt_status read_share(mbopt_stream *stream, const mbopt_array_header *header,
                               const mbopt_read_options *options, mbopt_rows all, mbopt_data *data)
{
    mbopt_range range;
    mbopt_status status = mbopt_share_range(options, stream->name, all.count, &range);
    if (status != MBOPT_OK)
        return status;
    data->rows = all;
    data->rows.count = range.end - range.first;
    data->rows_before = range.first;
    data->file_rows = all.count;
    if (can_map(stream, header, options, &all) &&
        mbopt_mapping_is_wanted(options->map, (double)all.count * (double)mbopt_row_bytes(&all)))
        return map_rows(stream, data);
    status = reserve_rows(data); /* first, so that the offset below cannot wrap */
    if (status == MBOPT_OK && !header->is_fortran)
        mbopt_stream_skip(stream, range.first * all.features * header->type.bytes);
    if (status == MBOPT_OK)
        status = read_some(stream, header, false, data);
    return status == MBOPT_OK && range.end == all.count ? expect_end(stream) : status;
}

static mbopt_status read_batches(mbopt_stream *stream, const mbopt_array_header *header,
                                 const mbopt_sink *sink, mbopt_rows all, mbopt_data *data)
{
    /* In Fortran order, a pipe or an archive completes no row before its last column. */
    const bool in_batches = !header->is_fortran || mbopt_stream_bytes_left(stream) >= 0;
    const int64_t most =
        in_batches ? mbopt_ceil_div(BATCH_BYTES, mbopt_row_bytes(&all)) : all.count;
    mbopt_status status = MBOPT_OK;
    for (int64_t left = all.count; left > 0 && status == MBOPT_OK; left -= most) {
        data->rows = all;
        data->rows.count = mbopt_min(left, most);
        status = read_some(stream, header, most < all.count, data);
        if (status == MBOPT_OK && left > most)
            status = mbopt_sink_take(sink, data);
    }
    const bool was_consumed = !header->is_fortran || most >= all.count;
    return status == MBOPT_OK && was_consumed ? expect_end(stream) : status;
}

mbopt_status mbopt_array_read_rows(mbopt_stream *stream, const mbopt_array_header *header,
                                   const mbopt_read_options *options, const mbopt_sink *sink,
                                   mbopt_data *data)
{
    mbopt_rows all = {0};
    mbopt_status status = measure(stream, header, &all);
    if (status == MBOPT_OK && options->model)
        status = mbopt_model_check_features(options->model, stream->name, all.features);
    if (status != MBOPT_OK)
        return status;
    return sink ? read_batches(stream, header, sink, all, data)
                : read_share(stream, header, options, all, data);
}

static mbopt_status take_label(mbopt_stream *stream, mbopt_scalar type, double number,
                               const mbopt_data *holder)
{
    mbopt_labels *labels = holder->labels;
    const int64_t row = holder->rows_before + labels->count + 1;
    const char *bytes = stream->next;
    stream->next += type.bytes;
    if (type.kind == 'f' || fabs(number) < MBOPT_INEXACT_WHOLE)
        return mbopt_labels_add_number(labels, number, row);
    char digits[24];
    mbopt_scalar_spell_integer(type, bytes, digits);
    return mbopt_labels_add_spelt(labels, digits, strlen(digits), row);
}

mbopt_status mbopt_array_read_labels(mbopt_stream *stream, const mbopt_array_header *header,
                                     const mbopt_sink *sink, mbopt_data *holder)
{
    mbopt_rows shape = {0};
    mbopt_status status = measure(stream, header, &shape);
    if (status != MBOPT_OK)
        return status;
    if (shape.features != 1)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s has %" PRId64 " numbers in each row; labels have one, in the shape "
                          "(n,) or (n, 1)",
                          stream->name, shape.features);
    status = mbopt_sink_make_labels(sink, stream->name, "row", &holder->labels);
    for (int64_t left = shape.count, count; left > 0 && status == MBOPT_OK; left -= count) {
        double numbers[MBOPT_SCALAR_BLOCK];
        status = peek_numbers(stream, header->type, mbopt_min(left, MBOPT_SCALAR_BLOCK), &count);
        mbopt_scalars_to_double(header->type, stream->next, count, numbers);
        for (int64_t i = 0; i < count && status == MBOPT_OK; i++)
            status = take_label(stream, header->type, numbers[i], holder);
        if (status == MBOPT_OK && sink && holder->labels->count >= BATCH_LABELS)
            status = mbopt_sink_take_labels(sink, holder);
    }
    return status == MBOPT_OK ? expect_end(stream) : status;
}
