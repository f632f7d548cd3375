#include "input/share.h"

#include <zlib.h>

#include "data/labels.h"
#include "data/recipe.h"
#include "input/survey.h"

static mbopt_status read_text(mbopt_source *source, const mbopt_read_options *options,
                              mbopt_data **data)
{
    mbopt_survey survey = {0};
    mbopt_status status = mbopt_survey_rows(source, options, &survey);
    mbopt_data *whole = *data = survey.whole;
    mbopt_packer packer = {.form = survey.form};
    if (status == MBOPT_OK) {
        packer.name = whole->name;
        status = mbopt_share_range(options, whole->name, whole->file_rows, &packer.wanted);
    }
    if (status == MBOPT_OK)
        status = mbopt_pack_rows(source, options, &survey, &packer);
    if (status == MBOPT_OK)
        status = mbopt_packer_give(&packer, whole);
    mbopt_packer_free(&packer);
    survey.whole = NULL;
    mbopt_survey_free(&survey);
    return status;
}

/* Their header says where a share lies. */
static mbopt_status read_binary(const mbopt_source *source, const mbopt_read_options *options,
                                mbopt_data **data)
{
    mbopt_status status = mbopt_data_create(source->stream->name, data);
    if (status == MBOPT_OK)
        status = mbopt_source_read_rows(source, options, NULL, *data);
    if (status != MBOPT_OK || source->format == MBOPT_FORMAT_CONVERTED)
        return status;
    /* Only the whole file could show that floats might be bytes. */
    const bool keeps_element = !options->element && options->storage != MBOPT_STORAGE_SPARSE;
    return mbopt_data_store(*data, options->storage,
                            keeps_element ? mbopt_data_element(*data) : options->element);
}

static mbopt_status read_columns(mbopt_sources *sources, int threads, mbopt_data *data)
{
    mbopt_packer packer = {data->name,
                           .wanted = {data->rows_before, data->rows_before + data->rows.count}};
    mbopt_status status = MBOPT_OK;
    if (sources->labels.stream)
        status = mbopt_survey_labels(&sources->labels, threads, data);
    if (status == MBOPT_OK && sources->labels.stream)
        status = mbopt_pack_labels(&sources->labels, threads, data, &packer);
    if (status == MBOPT_OK && sources->weights.stream)
        status = mbopt_pack_weights(&sources->weights, threads, data, &packer);
    if (status == MBOPT_OK)
        status = mbopt_packer_give(&packer, data);
    mbopt_packer_free(&packer);
    return status;
}

static uLong add_text(uLong crc, const char *text)
{
    return crc32_z(crc, (const Bytef *)text, strlen(text) + 1);
}

static uint32_t digest_of(const mbopt_data *data)
{
    const mbopt_labels *labels = data->labels;
    const mbopt_recipe *recipe = data->recipe;
    const int64_t shape[] = {data->file_rows,           data->rows.features, data->index_base,
                             data->rows.starts != NULL, data->rows.element,  data->weights != NULL};
    uLong crc = crc32_z(0, (const Bytef *)shape, sizeof shape);
    for (int id = 0; labels && id < labels->distinct_count; id++) {
        const mbopt_label *label = &labels->distinct[id];
        crc = crc32_z(crc, (const Bytef *)&label->number, sizeof label->number);
        crc = crc32_z(crc, (const Bytef *)&label->place, sizeof label->place);
        crc = add_text(crc, label->spelling ? label->spelling : "");
    }
    for (int32_t j = 0; recipe && j < recipe->features; j++)
        crc = add_text(crc, recipe->feature_names[j]);
    for (int32_t c = 0; recipe && c < recipe->column_count; c++)
        crc = crc32_z(crc, (const Bytef *)&recipe->columns[c].fill, sizeof(float));
    return (uint32_t)crc;
}

mbopt_status mbopt_share_read(mbopt_sources *sources, const mbopt_read_options *options,
                              mbopt_data **data)
{
    mbopt_status status = mbopt_format_is_text(sources->rows.format)
                              ? read_text(&sources->rows, options, data)
                              : read_binary(&sources->rows, options, data);
    if (status == MBOPT_OK)
        status = read_columns(sources, options->threads, *data);
    if (status != MBOPT_OK)
        return status;
    (*data)->share = options->share;
    (*data)->shares = options->shares;
    (*data)->file_digest = digest_of(*data);
    return MBOPT_OK;
}
