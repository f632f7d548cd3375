/* mbopt_data_convert(): a survey gives the header and every tensor's place, and a second pass fills
 * them side by side. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "atomic_file.h"
#include "data/elements.h"
#include "data/labels.h"
#include "input/converted/header.h"
#include "input/read_options.h"
#include "input/survey.h"

typedef struct {
    mbopt_read_options options;
    mbopt_sources sources;
    mbopt_survey survey;
    mbopt_packer packer;
    mbopt_convert_progress state;
    mbopt_convert_watcher *watch;
    void *context;
} converter;

static mbopt_status check_write(const char *path, int error)
{
    const mbopt_status status = mbopt_file_status(error);
    return status ? mbopt_fail(status, "cannot write %s: %s", path, mbopt_last_error()) : MBOPT_OK;
}

static bool is_file(const char *input, const struct stat *file)
{
    struct stat own;
    return input && stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &own) == 0 &&
           own.st_dev == file->st_dev && own.st_ino == file->st_ino;
}

static mbopt_status check_output(const char *path, const mbopt_read_options *options,
                                 const char *output)
{
    mbopt_atomic_file file;
    struct stat old;
    if (stat(output, &old) == 0 && (is_file(path, &old) || is_file(options->labels_path, &old) ||
                                    is_file(options->weights_path, &old)))
        return mbopt_fail(MBOPT_ERR_USAGE, "writing %s would overwrite an input", output);
    const mbopt_status status = check_write(output, mbopt_atomic_probe(&file, output));
    if (status == MBOPT_OK && file.direct)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s is a pipe, a device or an open descriptor; converted data is written "
                          "out of order, and needs a file of its own",
                          output);
    return status;
}

static mbopt_status report_rows(int64_t rows, void *context)
{
    converter *self = context;
    self->state.rows_written = rows;
    return self->watch ? self->watch(&self->state, self->context) : MBOPT_OK;
}

/* Also gives each part its place. The caller frees *head, even after a failure. */
static mbopt_status lay_out(converter *self, char **head, size_t *head_bytes)
{
    const mbopt_data *whole = self->survey.whole;
    const mbopt_findings *found = &self->survey.findings;
    const mbopt_contents contents = {whole->file_rows,
                                     found->entries,
                                     self->survey.form,
                                     .has_labels = mbopt_labels_are_complete(whole->labels),
                                     .has_weights =
                                         found->has_weights || self->options.weights_path,
                                     .is_indexed = found->is_indexed,
                                     .has_fills = found->has_fills};
    if (!contents.form.is_sparse && contents.rows * contents.form.features > INT64_MAX / 8)
        return check_write(self->packer.name, EFBIG);
    mbopt_tensor tensors[MBOPT_PARTS];
    mbopt_contents_list(&contents, whole, tensors);
    mbopt_packed_part *parts = self->packer.parts;
    int64_t end = 0;
    for (int part = 0; part < MBOPT_PARTS; part++) {
        parts[part].offset = end;
        end += tensors[part].rank ? (int64_t)mbopt_tensor_bytes(&tensors[part]) : 0;
    }
    json_t *metadata = mbopt_contents_write(&contents, whole);
    const mbopt_status status = mbopt_safetensors_make_head(
        metadata, tensors, MBOPT_PARTS,
        contents.form.is_sparse ? 0 : parts[MBOPT_PART_VALUES].offset, head, head_bytes);
    json_decref(metadata);
    if (status != MBOPT_OK)
        return mbopt_fail(status, "cannot write %s: %s", self->packer.name, mbopt_last_error());
    for (int part = 0; part < MBOPT_PARTS; part++)
        parts[part].offset += (int64_t)*head_bytes;
    self->state = (mbopt_convert_progress){.rows = contents.rows,
                                           .features = contents.form.features,
                                           .storage = contents.form.is_sparse ? MBOPT_STORAGE_SPARSE
                                                                              : MBOPT_STORAGE_DENSE,
                                           .element = mbopt_element_type_of(contents.form.element),
                                           .has_labels = contents.has_labels,
                                           .has_weights = contents.has_weights,
                                           .bytes = (int64_t)*head_bytes + end};
    return MBOPT_OK;
}

/* Weights come first, since only they have not been checked yet. */
static mbopt_status write_parts(converter *self)
{
    mbopt_sources *sources = &self->sources;
    const mbopt_data *whole = self->survey.whole;
    const int threads = self->options.threads;
    mbopt_status status = MBOPT_OK;
    if (sources->weights.stream)
        status = mbopt_pack_weights(&sources->weights, threads, whole, &self->packer);
    if (status == MBOPT_OK && sources->labels.stream)
        status = mbopt_pack_labels(&sources->labels, threads, whole, &self->packer);
    if (status == MBOPT_OK)
        status = mbopt_pack_rows(&sources->rows, &self->options, &self->survey, &self->packer);
    return status ? status : mbopt_packer_flush(&self->packer);
}

/* A disk that is too small is found out at once, where the file system can tell. */
static int start_file(FILE *stream, const char *head, size_t head_bytes, int64_t bytes)
{
    if (fallocate(fileno(stream), 0, 0, bytes) != 0 && (errno == ENOSPC || errno == EFBIG))
        return errno;
    return fwrite(head, 1, head_bytes, stream) == head_bytes ? 0 : errno;
}

static mbopt_status write_file(converter *self, const char *output)
{
    self->packer = (mbopt_packer){output,
                                  {0, self->survey.whole->file_rows},
                                  self->survey.form,
                                  .on_rows = report_rows,
                                  .context = self};
    mbopt_atomic_file file = {0};
    char *head = NULL;
    size_t head_bytes = 0;
    mbopt_status status = lay_out(self, &head, &head_bytes);
    if (status == MBOPT_OK)
        status = report_rows(0, self);
    if (status == MBOPT_OK)
        status = check_write(output, mbopt_atomic_open(&file, output));
    if (status == MBOPT_OK)
        status = check_write(output, start_file(file.stream, head, head_bytes, self->state.bytes));
    free(head);
    self->packer.file = file.stream;
    if (status == MBOPT_OK)
        status = write_parts(self);
    if (status == MBOPT_OK)
        status = check_write(output, mbopt_atomic_commit(&file));
    mbopt_atomic_discard(&file);
    mbopt_packer_free(&self->packer);
    return status;
}

mbopt_status mbopt_data_convert(const char *path, const mbopt_read_options *given,
                                const char *output, mbopt_convert_watcher *watch, void *context)
{
    converter self = {.watch = watch, .context = context};
    const mbopt_read_options *options = &self.options;
    mbopt_status status = mbopt_read_options_import(given, &self.options);
    if (status != MBOPT_OK)
        return status;
    if (!path || !output || options->shares > 1)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "mbopt_data_convert needs a path and an output, and takes no share");
    status = check_output(path, options, output);
    if (status == MBOPT_OK)
        status = mbopt_sources_open(path, options, true, &self.sources);
    if (status == MBOPT_OK)
        status = mbopt_survey_rows(&self.sources.rows, options, &self.survey);
    if (status == MBOPT_OK && self.sources.labels.stream)
        status = mbopt_survey_labels(&self.sources.labels, options->threads, self.survey.whole);
    if (status == MBOPT_OK)
        status = write_file(&self, output);
    mbopt_survey_free(&self.survey);
    mbopt_sources_close(&self.sources);
    return status;
}
