#include "files.h"

#include <stdlib.h>
#include <string.h>

const char *write_text(const char *path, const char *text)
{
    return write_bytes(path, text, strlen(text));
}

FILE *create_npy(const char *path, int version, const char *dictionary)
{
    FILE *file = create_file(path);
    fprintf(file, "\x93NUMPY%c%c", version, 0);
    const size_t length = strlen(dictionary) + 1;
    for (int byte = 0; byte < (version == 1 ? 2 : 4); byte++)
        fputc((int)(length >> 8 * byte & 255), file);
    fprintf(file, "%s\n", dictionary);
    return file;
}

const char *write_npy(const char *path, const char *dtype, bool is_fortran, const char *shape,
                      const void *bytes, size_t size)
{
    char dictionary[256];
    snprintf(dictionary, sizeof dictionary, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }",
             dtype, is_fortran ? "True" : "False", shape);
    const int length = (int)strlen(dictionary), framing = 11; /* NumPy aligns the numbers */
    snprintf(dictionary + length, sizeof dictionary - length, "%*s", -(length + framing) & 63, "");
    FILE *file = create_npy(path, 1, dictionary);
    fwrite(bytes, 1, size, file);
    fclose(file);
    return path;
}

mbopt_data *read_data(const char *path, const char *labels_path, const mbopt_model *model)
{
    mbopt_data *data;
    ASSERT_OK(mbopt_data_read(path, labels_path, model, &data));
    return data;
}

mbopt_status try_read(const char *path, const char *labels_path)
{
    mbopt_data *data;
    const mbopt_status status = mbopt_data_read(path, labels_path, NULL, &data);
    CU_ASSERT((status == MBOPT_OK) == (data != NULL));
    mbopt_data_free(data);
    return status;
}

/* A sparse row must list exactly the non-zeros, by rising column. */
static bool has_row(const mbopt_rows *rows, int64_t row, const float *values)
{
    int64_t found = 0;
    for (int64_t j = 0; j < rows->features; j++) {
        if (rows->starts && values[j] == 0)
            continue;
        if (found == mbopt_row_length(rows, row) || mbopt_entry_column(rows, row, found) != j ||
            mbopt_entry_value(rows, row, found) != values[j])
            return false;
        found++;
    }
    return found == mbopt_row_length(rows, row);
}

bool has_rows(const mbopt_data *data, int64_t rows, int64_t features, const float *values)
{
    bool same = mbopt_data_rows(data) == rows && mbopt_data_features(data) == features;
    for (int64_t i = 0; same && i < rows; i++)
        same = has_row(&data->rows, i, values + i * features);
    if (!same)
        printf("\n%s has other rows\n", data->name);
    return same;
}

static bool has_targets(const mbopt_data *data, const mbopt_classes *classes, const float *expected)
{
    float *targets = malloc(data->rows.count * sizeof *targets);
    bool same = targets && mbopt_targets_fill(data, classes, targets) == MBOPT_OK;
    for (int64_t i = 0; same && i < data->rows.count; i++)
        same = targets[i] == expected[i];
    if (!same)
        printf("\n%s has other targets\n", data->name);
    free(targets);
    return same;
}

bool has_classes(const mbopt_data *data, const char *names, const float *targets)
{
    mbopt_classes classes;
    ASSERT_OK(mbopt_classes_find(data, &(mbopt_options){0}, &classes));
    char joined[512] = "";
    for (int k = 0; k < classes.count; k++)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%s%s", k ? " " : "",
                 classes.names[k]);
    if (strcmp(joined, names) != 0)
        printf("\n%s has the classes %s\n", data->name, joined);
    const bool same = strcmp(joined, names) == 0 && has_targets(data, &classes, targets);
    mbopt_classes_free(&classes);
    return same;
}

bool has_values(const mbopt_data *data, const float *values)
{
    return has_targets(data, &(mbopt_classes){0}, values);
}

int random_below(uint64_t *state, int count)
{
    return (int)(random_unit(state) * count);
}
