#include "data/all_labels.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "ranks/ranks.h"

typedef struct {
    double number;
    int64_t place;
    char spelling[MBOPT_MAX_LABEL_BYTES + 1]; /* empty if it has none */
} label_record;

static mbopt_status gather_records(mbopt_ranks *ranks, const mbopt_labels *own,
                                   mbopt_gathering *gathering)
{
    label_record *records = calloc(own->distinct_count + 1, sizeof *records);
    if (!records)
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the classes", own->source);
    for (int id = 0; id < own->distinct_count; id++) {
        const mbopt_label *label = &own->distinct[id];
        records[id] = (label_record){label->number, label->place, ""};
        if (label->spelling)
            strncpy(records[id].spelling, label->spelling, MBOPT_MAX_LABEL_BYTES);
    }
    const mbopt_status status = mbopt_ranks_gather(
        ranks, records, own->distinct_count * (int64_t)sizeof *records, gathering);
    free(records);
    return status;
}

mbopt_status mbopt_labels_unite(mbopt_ranks *ranks, const mbopt_labels *own, mbopt_labels **all)
{
    mbopt_gathering gathering = {0};
    int64_t rows = own->count;
    mbopt_status status = mbopt_labels_create(own->source, own->unit, all);
    if (!status)
        status = mbopt_ranks_reduce(ranks, MBOPT_ADD_INT64S, &rows, 1);
    if (!status)
        status = gather_records(ranks, own, &gathering);
    for (int64_t at = 0; !status && at < gathering.starts[ranks->seat.count];
         at += sizeof(label_record)) {
        const label_record *record = (const label_record *)(gathering.bytes + at);
        status = *record->spelling ? mbopt_labels_add_spelt(*all, record->spelling,
                                                            strlen(record->spelling), record->place)
                                   : mbopt_labels_add_number(*all, record->number, record->place);
    }
    if (!status)
        (*all)->count = rows;
    mbopt_gathering_free(&gathering);
    return status;
}
