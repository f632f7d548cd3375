/* A classifier's confusion table and AUC, in memory that grows with rows plus classes.
 *
 * One pass files each row under its class, with its prediction and its rank for that class. A
 * second looks every row up among the sorted ranks of each class that is not its own. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "predict/scores.h"

typedef struct {
    int64_t first, count; /* its rows' places in the files */
    double wins;          /* pairs in which its row outranks another class's; a tie is half */
    int64_t predictions;  /* of it, among the rows of the class at hand */
} class_entry;

typedef struct {
    float *targets;
    class_entry *classes;
    double *ranks;
    int *predicted;
} files;

/* Softmax ranks rows by the logarithm of a class's chance, which is its score less the log of the
 * total share. That is kept in two parts, or confident rows would all round to a tie. */
typedef struct {
    double top, log_total;
} row_level;

static row_level level_of(const mbopt_model *model, const float *scores)
{
    if (!mbopt_loss_is_softmax(model->options.loss, model->outputs))
        return (row_level){0.0, 0.0};
    const int best = mbopt_class_of(model->outputs, scores);
    double others = 0.0;
    for (int k = 0; k < model->outputs; k++)
        others += k == best ? 0.0 : exp((double)scores[k] - scores[best]);
    return (row_level){scores[best], log1p(others)};
}

static double rank_for(const mbopt_model *model, const float *scores, row_level level, int k)
{
    if (model->outputs == 1)
        return k ? scores[0] : -scores[0];
    return (scores[k] - level.top) - level.log_total;
}

static void file_rows(const mbopt_model *model, const float *scores, int64_t first, int64_t count,
                      void *result)
{
    files *own = result;
    for (int64_t row = first; row < first + count; row++, scores += model->outputs) {
        const int actual = (int)own->targets[row];
        const int64_t place = own->classes[actual].first + own->classes[actual].count++;
        own->ranks[place] = rank_for(model, scores, level_of(model, scores), actual);
        own->predicted[place] = mbopt_class_of(model->outputs, scores);
    }
}

/* How many of the rising `ranks` are below `rank`. */
static int64_t count_below(const double *ranks, int64_t count, double rank)
{
    int64_t below = 0;
    for (; count > 0; count /= 2)
        below += ranks[below + (count - 1) / 2] < rank ? (count + 1) / 2 : 0;
    return below;
}

static void count_wins(const mbopt_model *model, const float *scores, int64_t first, int64_t count,
                       void *result)
{
    files *own = result;
    for (int64_t row = first; row < first + count; row++, scores += model->outputs) {
        const row_level level = level_of(model, scores);
        for (int k = 0; k < model->classes.count; k++) {
            class_entry *entry = &own->classes[k];
            if (entry->count == 0 || k == (int)own->targets[row])
                continue;
            const double *ranks = own->ranks + entry->first,
                         rank = rank_for(model, scores, level, k);
            const int64_t below = count_below(ranks, entry->count, rank),
                          rest = entry->count - below;
            const int64_t ties = rest > 0 && ranks[below] == rank
                                     ? count_below(ranks + below, rest, nextafter(rank, INFINITY))
                                     : 0;
            entry->wins += (double)rest - 0.5 * (double)ties;
        }
    }
}

static int by_value(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static mbopt_status file_and_rank(const mbopt_model *model, const mbopt_data *data, files *own)
{
    const int64_t rows = data->rows.count;
    class_entry *classes = own->classes;
    for (int64_t i = 0; i < rows; i++)
        classes[(int)own->targets[i] + 1].first++;
    for (int k = 1; k < model->classes.count; k++)
        classes[k].first += classes[k - 1].first;
    const mbopt_status status =
        mbopt_visit_rows(model, NULL, data, 0, rows, MBOPT_VISIT_IN_ORDER, file_rows, own);
    if (status)
        return status;
    for (int k = 0; k < model->classes.count; k++)
        qsort(own->ranks + classes[k].first, classes[k].count, sizeof *own->ranks, by_value);
    return mbopt_visit_rows(model, NULL, data, 0, rows, MBOPT_VISIT_IN_ORDER, count_wins, own);
}

static double mean_auc(const files *own, int classes, int64_t rows)
{
    double sum = 0.0;
    int present = 0;
    for (const class_entry *entry = own->classes; entry < own->classes + classes; entry++)
        if (entry->count > 0 && entry->count < rows) {
            sum += entry->wins / ((double)entry->count * (double)(rows - entry->count));
            present++;
        }
    return present ? sum / present : NAN;
}

/* Returns how many cells are not empty. */
static int64_t list_cells(const files *own, int classes, mbopt_confusion_cell *cells)
{
    int64_t count = 0;
    for (int actual = 0; actual < classes; actual++) {
        const class_entry *entry = &own->classes[actual];
        for (int64_t i = entry->first; i < entry->first + entry->count; i++)
            own->classes[own->predicted[i]].predictions++;
        for (int k = 0; entry->count > 0 && k < classes; k++) {
            if (own->classes[k].predictions)
                cells[count++] = (mbopt_confusion_cell){actual, k, own->classes[k].predictions};
            own->classes[k].predictions = 0;
        }
    }
    return count;
}

mbopt_status mbopt_evaluate_classes(const mbopt_model *model, const mbopt_data *data,
                                    mbopt_class_metrics **metrics)
{
    if (!metrics)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_evaluate_classes needs a place for the result");
    *metrics = NULL;
    mbopt_status status = mbopt_check_class_request(model, data, 0, 0, metrics);
    if (status)
        return status;
    const int64_t rows = data->rows.count;
    const int classes = model->classes.count;
    const int64_t most_cells = mbopt_min(rows, (int64_t)classes * classes);
    mbopt_class_metrics *found = malloc(sizeof *found + most_cells * sizeof *found->cells);
    files own = {NULL, calloc(classes + 1, sizeof *own.classes), calloc(rows, sizeof *own.ranks),
                 calloc(rows, sizeof *own.predicted)};
    status = found && own.classes && own.ranks && own.predicted
                 ? mbopt_targets_make(data, &model->classes, &own.targets)
                 : mbopt_fail(MBOPT_ERR_MEMORY, "no memory to rank %" PRId64 " rows", rows);
    if (!status)
        status = file_and_rank(model, data, &own);
    if (!status) {
        mbopt_confusion_cell *cells = (mbopt_confusion_cell *)(found + 1);
        *found = (mbopt_class_metrics){mean_auc(&own, classes, rows),
                                       list_cells(&own, classes, cells), cells};
        *metrics = found;
    } else {
        free(found);
    }
    free(own.targets);
    free(own.classes);
    free(own.ranks);
    free(own.predicted);
    return status;
}

void mbopt_class_metrics_free(mbopt_class_metrics *metrics)
{
    free(metrics);
}
