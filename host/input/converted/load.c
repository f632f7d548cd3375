#include "input/converted/load.h"

#include <stdlib.h>

#include "data/entries.h"
#include "data/finite.h"
#include "data/labels.h"
#include "data/weights.h"
#include "input/converted/header.h"
#include "model/model.h"

enum { BATCH_BYTES = 8 << 20 };

typedef struct {
    mbopt_data *data;
    mbopt_mapping file;
    mbopt_contents contents;
    const void *parts[MBOPT_PARTS];
    mbopt_rows rows; /* all of them, unchecked */
    mbopt_form form; /* this and the shift: as they are to become */
    int32_t shift;
} loader;

static mbopt_status read_header(const mbopt_stream *stream, loader *self)
{
    mbopt_status status =
        mbopt_stream_map_ahead(stream, 0, mbopt_stream_bytes_left(stream), &self->file);
    if (status != MBOPT_OK)
        return status;
    mbopt_safetensors file = {(char *)self->file.start, .size = self->file.bytes};
    status = mbopt_safetensors_view(&file);
    if (status == MBOPT_OK)
        status = mbopt_contents_read(&file, &self->contents, self->data, self->parts);
    json_decref(file.header);
    if (status != MBOPT_OK)
        return mbopt_fail(status, "%s: %s", stream->name, mbopt_last_error());
    const mbopt_form form = self->form = self->contents.form;
    self->rows = (mbopt_rows){self->parts[MBOPT_PART_VALUES],
                              form.element,
                              self->contents.rows,
                              form.features,
                              .stride = form.is_sparse ? 0 : form.features,
                              .is_mapped = true,
                              .starts = self->parts[MBOPT_PART_STARTS],
                              .columns = self->parts[MBOPT_PART_COLUMNS]};
    self->data->file_rows = self->contents.rows;
    return MBOPT_OK;
}

/* ---- Under a model ---- */

static mbopt_status check_recipe(const loader *self, const mbopt_recipe *trained)
{
    const mbopt_recipe *own = self->data->recipe;
    const char *problem = NULL;
    if (own->features != trained->features || mbopt_recipe_first_difference(own, trained) >= 0)
        problem = "other columns or categories than training had";
    else if (self->contents.has_fills && !mbopt_recipes_fill_alike(own, trained))
        problem = "other means for its missing numbers than training had";
    if (!problem)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s was converted with %s; give the CSV file itself, or convert it again "
                      "with --model MODEL or --like TRAINING_FILE",
                      self->data->name, problem);
}

static mbopt_status match_model(loader *self, const mbopt_model *model)
{
    mbopt_data *data = self->data;
    if (data->recipe && model->recipe)
        return check_recipe(self, model->recipe);
    if (!self->contents.is_indexed)
        return mbopt_model_check_features(model, data->name, self->form.features);
    self->shift = data->index_base - model->index_base;
    if (model->features > 3 * self->form.features) /* under a third could be non-zero */
        self->form = (mbopt_form){.is_sparse = true};
    self->form.features = model->features;
    data->index_base = model->index_base;
    return MBOPT_OK;
}

/* ---- Checks ---- */

static mbopt_status reject_row(const loader *self, int64_t row, const char *problem)
{
    return mbopt_fail(MBOPT_ERR_DATA, "%s: it is damaged: row %" PRId64 " %s", self->data->name,
                      row + 1, problem);
}

static mbopt_status check_entries(const loader *self, mbopt_range range)
{
    const mbopt_rows *rows = &self->rows;
    for (int64_t i = range.first; rows->starts && i < range.end; i++) {
        const int64_t start = rows->starts[i], end = rows->starts[i + 1];
        if (start < 0 || end < start || end > self->contents.entries)
            return reject_row(self, i, "lies outside its entries");
        if (start < end && (rows->columns[start] < 0 || rows->columns[end - 1] >= rows->features ||
                            !mbopt_columns_rise(rows->columns + start, end - start)))
            return reject_row(self, i, "has columns that are out of order or range");
    }
    return MBOPT_OK;
}

static mbopt_status load_labels(const loader *self, mbopt_range range)
{
    mbopt_labels *labels = self->data->labels;
    const mbopt_row_label *rows = self->parts[MBOPT_PART_LABELS];
    const mbopt_status status =
        mbopt_labels_set_rows(labels, rows + range.first, range.end - range.first);
    for (int64_t i = 0; status == MBOPT_OK && i < labels->count; i++)
        if (mbopt_labels_overflowed(labels)
                ? !isfinite(labels->rows[i].value) && !labels->first_unfit.place
                : labels->rows[i].id >= (uint32_t)labels->distinct_count)
            return reject_row(self, range.first + i, "has no valid label");
    return status;
}

static mbopt_status load_weights(const loader *self, mbopt_range range)
{
    mbopt_data *data = self->data;
    const int64_t count = range.end - range.first;
    if (!(data->weights = malloc(count * sizeof(float))))
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the weights", data->name);
    memcpy(data->weights, (const float *)self->parts[MBOPT_PART_WEIGHTS] + range.first,
           count * sizeof(float));
    bool has_positive = count < self->contents.rows; /* the other rows may have one */
    const mbopt_status status =
        mbopt_weights_check(data->name, data->weights, count, range.first, &has_positive);
    return status ? status : mbopt_weights_check_any(data->name, has_positive);
}

static mbopt_status load_columns(const loader *self, mbopt_range range)
{
    const mbopt_status status = self->contents.has_labels ? load_labels(self, range) : MBOPT_OK;
    return status == MBOPT_OK && self->contents.has_weights ? load_weights(self, range) : status;
}

/* ---- Rows ---- */

/* Counts labels and weights too, for rows that have next to nothing else. */
static double bytes_a_row(const loader *self)
{
    return (double)self->file.bytes / (double)self->contents.rows;
}

static mbopt_range batch_from(const loader *self, int64_t first, int64_t end)
{
    return (mbopt_range){first,
                         mbopt_min(end, first + 1 + (int64_t)(BATCH_BYTES / bytes_a_row(self)))};
}

static mbopt_status copy_batch(const loader *self, mbopt_range range, mbopt_packer *packer)
{
    mbopt_status status = check_entries(self, range);
    const mbopt_data batch = {self->data->name,
                              mbopt_rows_from(&self->rows, range.first, range.end - range.first),
                              .rows_before = range.first, .file_rows = self->contents.rows};
    if (status == MBOPT_OK)
        status = mbopt_data_check_finite(&batch, 0, batch.rows.count);
    if (status == MBOPT_OK)
        status = mbopt_packer_add_rows(packer, &batch);
    mbopt_mapping_release(&self->file);
    return status;
}

static mbopt_status copy_rows(const loader *self, mbopt_range range)
{
    mbopt_packer packer = {self->data->name, range, self->form, .shift = self->shift};
    mbopt_status status = MBOPT_OK;
    for (mbopt_range some = {.end = range.first}; status == MBOPT_OK && some.end < range.end;) {
        some = batch_from(self, some.end, range.end);
        status = copy_batch(self, some, &packer);
    }
    if (status == MBOPT_OK)
        status = mbopt_packer_give(&packer, self->data);
    mbopt_packer_free(&packer);
    return status;
}

/* Training sizes its copy of the values by the last start, so a later share counts from its own. */
static mbopt_status count_from_zero(mbopt_data *data)
{
    mbopt_rows *rows = &data->rows;
    const int64_t base = rows->starts[0];
    if (!mbopt_block_reserve(&data->owned.starts, (rows->count + 1) * sizeof base))
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", data->name);
    int64_t *starts = data->owned.starts.start;
    for (int64_t i = 0; i <= rows->count; i++)
        starts[i] = rows->starts[i] - base;
    rows->starts = starts;
    rows->columns += base;
    rows->values = (const float *)rows->values + base;
    return MBOPT_OK;
}

static mbopt_status map_rows(loader *self, mbopt_range range)
{
    mbopt_data *data = self->data;
    const mbopt_status status = check_entries(self, range);
    if (status != MBOPT_OK)
        return status;
    data->rows = mbopt_rows_from(&self->rows, range.first, range.end - range.first);
    data->rows.features = self->form.features;
    data->rows_before = range.first;
    data->mapped = self->file;
    self->file = (mbopt_mapping){0};
    return data->rows.starts && data->rows.starts[0] ? count_from_zero(data) : MBOPT_OK;
}

/* Sparse rows can gain features where they lie. */
static bool can_map(const loader *self)
{
    const mbopt_form from = self->contents.form, to = self->form;
    return from.is_sparse == to.is_sparse && from.element == to.element && !self->shift &&
           (from.is_sparse ? from.features <= to.features : from.features == to.features);
}

static mbopt_status load_share(loader *self, const mbopt_read_options *options)
{
    mbopt_range range;
    mbopt_status status = mbopt_share_range(options, self->data->name, self->contents.rows, &range);
    if (status == MBOPT_OK)
        status = mbopt_form_obey(options->storage, options->element, self->data->name, &self->form);
    if (status == MBOPT_OK)
        status = load_columns(self, range);
    if (status != MBOPT_OK)
        return status;
    const bool wants_map = mbopt_mapping_is_wanted(options->map, (double)self->file.bytes);
    if (wants_map && can_map(self))
        return map_rows(self, range);
    status = copy_rows(self, range);
    if (status == MBOPT_ERR_MEMORY && wants_map)
        mbopt_set_error("%s; to be mapped it must be converted with this --storage, --element and "
                        "--model or --like",
                        mbopt_last_error());
    return status;
}

static mbopt_status stream_rows(loader *self, const mbopt_sink *sink)
{
    if (sink->findings) {
        sink->findings->is_indexed = self->contents.is_indexed;
        sink->findings->has_fills = self->contents.has_fills;
    }
    if (!mbopt_sink_is_pass(sink)) {
        mbopt_labels_free(self->data->labels);
        self->data->labels = NULL;
        self->contents.has_labels = self->contents.has_weights = false;
    }
    mbopt_status status = MBOPT_OK;
    for (int64_t first = 0; status == MBOPT_OK && first < self->contents.rows;) {
        const mbopt_range some = batch_from(self, first, self->contents.rows);
        status = load_columns(self, some);
        if (status == MBOPT_OK)
            status = copy_rows(self, some);
        if (status == MBOPT_OK)
            status = mbopt_sink_take(sink, self->data);
        first = some.end;
    }
    return status;
}

mbopt_status mbopt_converted_load(const mbopt_stream *stream, const mbopt_read_options *options,
                                  const mbopt_sink *sink, mbopt_data *data)
{
    loader self = {.data = data};
    mbopt_status status = read_header(stream, &self);
    if (status == MBOPT_OK && options->model)
        status = match_model(&self, options->model);
    if (status == MBOPT_OK)
        status = sink ? stream_rows(&self, sink) : load_share(&self, options);
    mbopt_mapping_close(&self.file);
    return status;
}
