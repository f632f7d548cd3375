#include "input/survey.h"

#include <stdlib.h>

#include "data/elements.h"
#include "data/labels.h"
#include "data/weights.h"

/* ---- The first pass ---- */

static int64_t count_non_zeros(const mbopt_rows *rows, mbopt_storage storage)
{
    if (rows->starts)
        return mbopt_entry_count(rows);
    return storage == MBOPT_STORAGE_SPARSE ? mbopt_dense_non_zeros(rows) : 0; /* else not needed */
}

typedef struct {
    mbopt_survey *survey;
    mbopt_storage storage;
} surveyor;

static mbopt_status keep_bookmark(mbopt_survey *survey, int64_t rows)
{
    mbopt_bookmark *latest = &survey->findings.latest;
    if (!latest->position)
        return MBOPT_OK;
    if (!mbopt_block_reserve(&survey->bookmarks, (survey->bookmark_count + 1) * sizeof *latest))
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", survey->whole->name);
    latest->rows = rows;
    ((mbopt_bookmark *)survey->bookmarks.start)[survey->bookmark_count++] = *latest;
    latest->position = 0;
    return MBOPT_OK;
}

static mbopt_status look_at_rows(const mbopt_data *batch, void *context)
{
    const surveyor *self = context;
    mbopt_findings *findings = &self->survey->findings;
    const mbopt_rows *rows = &batch->rows;
    findings->form = (mbopt_form){rows->features, rows->starts != NULL, rows->element};
    findings->entries += count_non_zeros(rows, self->storage);
    findings->has_weights = batch->weights != NULL;
    findings->has_non_bytes = findings->has_non_bytes || !mbopt_elements_are_bytes(rows);
    return keep_bookmark(self->survey, batch->rows_before + rows->count);
}

/* As mbopt_data_store() would, but whatever the memory, so that every machine chooses alike. */
static mbopt_status choose_form(const mbopt_read_options *options, bool is_converted,
                                mbopt_survey *survey)
{
    const mbopt_findings *found = &survey->findings;
    mbopt_form *form = &survey->form;
    *form = found->form;
    if (!is_converted) {
        form->is_sparse =
            form->is_sparse &&
            !mbopt_density_suits_dense(survey->whole->file_rows, form->features, found->entries);
        if (!found->has_non_bytes && mbopt_bytes_pay(form->features))
            form->element = MBOPT_UINT8;
    }
    return mbopt_form_obey(options->storage, options->element, survey->whole->name, form);
}

mbopt_status mbopt_survey_rows(const mbopt_source *source, const mbopt_read_options *options,
                               mbopt_survey *survey)
{
    const mbopt_sink sink = {look_at_rows, &(surveyor){survey, options->storage},
                             .findings = &survey->findings};
    mbopt_status status = mbopt_data_create(source->stream->name, &survey->whole);
    if (status == MBOPT_OK)
        status = mbopt_source_read_rows(source, options, &sink, survey->whole);
    if (status != MBOPT_OK)
        return status;
    survey->whole->file_rows = survey->whole->rows_before;
    survey->whole->rows.features = survey->findings.form.features;
    return choose_form(options, source->format == MBOPT_FORMAT_CONVERTED, survey);
}

void mbopt_survey_free(mbopt_survey *survey)
{
    mbopt_data_free(survey->whole);
    mbopt_block_free(&survey->bookmarks);
}

static mbopt_status pass_by(const mbopt_data *batch, void *context)
{
    (void)batch;
    (void)context;
    return MBOPT_OK;
}

mbopt_status mbopt_survey_labels(const mbopt_source *source, int threads, mbopt_data *data)
{
    const mbopt_sink sink = {pass_by, .findings = &(mbopt_findings){.entries = 0}};
    mbopt_data holder = {0};
    mbopt_status status = mbopt_check_unlabelled(data);
    if (status != MBOPT_OK)
        return status;
    status = mbopt_source_read_column(source, threads, &sink, &holder);
    data->labels = holder.labels;
    return status ? status : mbopt_check_column_length(data, source, holder.rows_before, "labels");
}

/* ---- The second ---- */

typedef struct {
    mbopt_packer *packer;
    const mbopt_data *whole;
    bool takes_rows, takes_labels, takes_weights;
    bool is_done;
} copier;

static mbopt_status copy_labels(const copier *self, const mbopt_data *batch)
{
    const mbopt_labels *labels = batch->labels;
    if (!labels || labels->count != batch->rows.count ||
        labels->distinct_count != self->whole->labels->distinct_count)
        return mbopt_has_changed(batch->name);
    return mbopt_packer_add_column(self->packer, MBOPT_PART_LABELS, batch, labels->rows);
}

/* Once it has all that is wanted, it stops the reader by failing. */
static mbopt_status copy_batch(const mbopt_data *batch, void *context)
{
    copier *self = context;
    mbopt_status status = self->takes_labels ? copy_labels(self, batch) : MBOPT_OK;
    if (status == MBOPT_OK && self->takes_weights && batch->weights)
        status = mbopt_packer_add_column(self->packer, MBOPT_PART_WEIGHTS, batch, batch->weights);
    if (status == MBOPT_OK && self->takes_rows)
        status = mbopt_packer_add_rows(self->packer, batch);
    self->is_done =
        status == MBOPT_OK && batch->rows_before + batch->rows.count >= self->packer->wanted.end;
    return self->is_done ? MBOPT_ERR_DATA : status;
}

static mbopt_status end_copy(const copier *self, const mbopt_source *source, mbopt_status status)
{
    if (self->is_done)
        return MBOPT_OK;
    return status == MBOPT_OK ? mbopt_has_changed(source->stream->name) : status;
}

static mbopt_bookmark bookmark_before(const mbopt_survey *survey, int64_t row)
{
    const mbopt_bookmark *bookmarks = survey->bookmarks.start;
    int64_t count = survey->bookmark_count;
    while (count > 0 && bookmarks[count - 1].rows > row)
        count--;
    return count ? bookmarks[count - 1] : (mbopt_bookmark){0};
}

mbopt_status mbopt_pack_rows(mbopt_source *source, const mbopt_read_options *options,
                             const mbopt_survey *survey, mbopt_packer *packer)
{
    mbopt_data whole = *survey->whole, *batch = NULL;
    if (options->labels_path || !mbopt_labels_are_complete(whole.labels))
        whole.labels = NULL;
    copier self = {packer, &whole, true, whole.labels != NULL,
                   .takes_weights = !options->weights_path};
    const mbopt_sink sink = {copy_batch, &self, .whole = &whole,
                             .start = bookmark_before(survey, packer->wanted.first)};
    mbopt_read_options quiet = *options;
    quiet.on_remark = NULL;
    mbopt_status status = mbopt_source_rewind(source);
    if (status == MBOPT_OK)
        status = mbopt_data_create(whole.name, &batch);
    if (status == MBOPT_OK)
        status = end_copy(&self, source, mbopt_source_read_rows(source, &quiet, &sink, batch));
    mbopt_data_free(batch);
    const bool is_all = packer->rows == whole.file_rows;
    return status == MBOPT_OK && is_all && packer->form.is_sparse &&
                   packer->entries != survey->findings.entries
               ? mbopt_has_changed(whole.name)
               : status;
}

mbopt_status mbopt_pack_labels(mbopt_source *source, int threads, const mbopt_data *data,
                               mbopt_packer *packer)
{
    copier self = {packer, data, .takes_labels = true};
    const mbopt_sink sink = {copy_batch, &self, .whole = data};
    mbopt_data holder = {.name = data->labels->source};
    mbopt_status status = mbopt_source_rewind(source);
    if (status == MBOPT_OK)
        status = end_copy(&self, source, mbopt_source_read_column(source, threads, &sink, &holder));
    mbopt_labels_free(holder.labels);
    return status;
}

typedef struct {
    mbopt_packer *packer;
    bool has_positive, has_failed;
} weigher;

static mbopt_status copy_weights(const mbopt_data *batch, void *context)
{
    weigher *self = context;
    float *weights = NULL;
    mbopt_status status =
        mbopt_weights_of_numbers(batch->labels, batch->rows_before, &weights, &self->has_positive);
    if (status == MBOPT_OK)
        status = mbopt_packer_add_column(self->packer, MBOPT_PART_WEIGHTS, batch, weights);
    free(weights);
    self->has_failed = status != MBOPT_OK;
    return status;
}

mbopt_status mbopt_pack_weights(const mbopt_source *source, int threads, const mbopt_data *data,
                                mbopt_packer *packer)
{
    weigher self = {.packer = packer};
    const mbopt_sink sink = {copy_weights, &self, .findings = &(mbopt_findings){.entries = 0}};
    mbopt_data holder = {0};
    mbopt_status status = mbopt_source_read_column(source, threads, &sink, &holder);
    mbopt_labels_free(holder.labels);
    if (status != MBOPT_OK)
        return self.has_failed
                   ? status
                   : mbopt_fail(status, "%s (weights are read as labels are, one number a row)",
                                mbopt_last_error());
    status = mbopt_check_column_length(data, source, holder.rows_before, "weights");
    return status ? status : mbopt_weights_check_any(source->stream->name, self.has_positive);
}
