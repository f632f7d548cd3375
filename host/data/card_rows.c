#include "data/card_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "train/devices.h"

const mbopt_card_access *mbopt_card(void)
{
    const mbopt_cuda_module *cuda = NULL;
    mbopt_cuda_load(&cuda);
    return &cuda->access;
}

mbopt_status mbopt_view_rows(const mbopt_rows *rows, mbopt_row_id *ids, int64_t count,
                             mbopt_row_view *view)
{
    *view = (mbopt_row_view){*rows, NULL};
    if (!rows->on_card || count == 0)
        return MBOPT_OK;
    float *fetched = malloc(count * rows->features * sizeof *fetched);
    if (!fetched)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to fetch %" PRId64 " rows", count);
    const mbopt_status status = mbopt_card()->pick(rows, ids, count, fetched);
    if (status) {
        free(fetched);
        return status;
    }
    *view = (mbopt_row_view){
        {fetched, MBOPT_FLOAT32, count, rows->features, .stride = rows->features}, fetched};
    for (int64_t i = 0; i < count; i++)
        ids[i] = i;
    return MBOPT_OK;
}

static mbopt_status locate(const void *array, const char *name, int *card)
{
    const mbopt_cuda_module *cuda;
    const mbopt_status status = mbopt_cuda_load(&cuda);
    return status ? status : cuda->access.locate(array, name, card);
}

mbopt_status mbopt_copy_from_card(void *to, const void *array, size_t bytes, const char *name)
{
    int card = -1;
    const mbopt_status status = locate(array, name, &card);
    return status ? status : mbopt_card()->copy(card, to, array, bytes);
}

mbopt_status mbopt_fetch_array(const void **array, size_t bytes, void **copy)
{
    *copy = NULL;
    int card = -1;
    mbopt_status status = locate(*array, NULL, &card);
    if (status || card < 0)
        return status;
    *copy = malloc(bytes);
    if (!*copy)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to fetch %zu bytes from the card", bytes);
    status = mbopt_card()->copy(card, *copy, *array, bytes);
    *array = *copy;
    return status;
}
