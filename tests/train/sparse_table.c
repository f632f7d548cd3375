#include "train/sparse_table.h"

#include <stdlib.h>

#include "support/harness.h"

sparse_table sparse_table_make(int64_t rows, int64_t features, int classes, uint64_t seed)
{
    const bool has_empty_rows = seed % 2 == 0, has_full_row = seed % 3 == 0 && seed > 0;
    sparse_table data = {
        table_make(rows, features, classes, seed), calloc(rows + 1, sizeof(int64_t)),
        calloc(rows * features, sizeof(int32_t)), calloc(rows * features, sizeof(float)), NULL};
    int64_t count = 0;
    for (int64_t i = 0; i < rows; data.starts[++i] = count)
        for (int32_t j = 0; j < features; j++) {
            float *x = &data.dense.x[i * features + j];
            const bool kept = random_unit(&seed) * (j + 1) < 1.0 && !(has_empty_rows && i % 9 == 4);
            if (!kept && !(has_full_row && i == 5))
                *x = 0.0f;
            data.columns[count] = j;
            data.values[count] = *x;
            count += *x != 0.0f;
        }
    mbopt_data *made;
    ASSERT_OK(mbopt_data_from_csr(data.starts, data.columns, data.values, rows, features,
                                  data.dense.y, MBOPT_MEMORY_HOST, &made));
    data.rows = made;
    return data;
}

void sparse_table_free(sparse_table *data)
{
    mbopt_data_free(data->rows);
    table_free(&data->dense);
    free(data->starts);
    free(data->columns);
    free(data->values);
}
