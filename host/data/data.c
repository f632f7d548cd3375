#include "data/data.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "data/labels.h"
#include "data/recipe.h"
#include "data/storage.h"

int64_t mbopt_rows_bytes(const mbopt_rows *rows)
{
    return rows->starts ? mbopt_sparse_bytes(rows->count, mbopt_entry_count(rows))
                        : rows->count * mbopt_row_bytes(rows);
}

bool mbopt_rows_outgrow_memory(const mbopt_rows *rows)
{
    return rows->is_mapped &&
           mbopt_mapping_is_wanted(MBOPT_MAP_AUTO, (double)mbopt_rows_bytes(rows));
}

mbopt_status mbopt_data_create(const char *name, mbopt_data **data)
{
    mbopt_data *made = *data = calloc(1, sizeof *made);
    if (made) {
        made->name = strdup(name);
        made->index_base = 1;
        made->shares = 1;
        made->threads = MBOPT_AUTO;
        if (made->name)
            return MBOPT_OK;
    }
    free(made);
    *data = NULL;
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %s", name);
}

int64_t mbopt_data_rows(const mbopt_data *data)
{
    return data->rows.count;
}

int64_t mbopt_data_features(const mbopt_data *data)
{
    return data->rows.features;
}

void mbopt_data_free(mbopt_data *data)
{
    if (!data)
        return;
    mbopt_row_arrays_free(&data->owned);
    mbopt_mapping_close(&data->mapped);
    mbopt_labels_free(data->labels);
    mbopt_recipe_release(data->recipe);
    free(data->weights);
    free(data->name);
    free(data);
}
