#include "confusion.h"

#include <inttypes.h>
#include <stdio.h>

#include "quoting.h"

enum { MOST_IN_TEXT = 20, MOST_IN_JSON = 256, MOST_MISTAKES = 10, LINE_COLUMNS = 100, GAP = 2 };

static const char corner[] = "actual \\ predicted";

/* Reads the table in order, empty cells included. Start *next from 0. */
static int64_t rows_at(const mbopt_class_metrics *metrics, int actual, int predicted, int64_t *next)
{
    const mbopt_confusion_cell *cell = &metrics->cells[*next];
    if (*next == metrics->cell_count || cell->actual != actual || cell->predicted != predicted)
        return 0;
    ++*next;
    return cell->rows;
}

/* Fills `found`, commonest first, and returns how many there are. */
static int find_mistakes(const mbopt_class_metrics *metrics,
                         mbopt_confusion_cell found[MOST_MISTAKES + 1])
{
    int count = 0;
    for (int64_t i = 0; i < metrics->cell_count; i++) {
        const mbopt_confusion_cell cell = metrics->cells[i];
        if (cell.actual == cell.predicted)
            continue;
        int place = count;
        for (; place > 0 && found[place - 1].rows < cell.rows; place--)
            found[place] = found[place - 1];
        found[place] = cell;
        count += count < MOST_MISTAKES;
    }
    return count;
}

static int digits_of(int64_t count)
{
    return snprintf(NULL, 0, "%" PRId64, count);
}

static int wider(int width, int other)
{
    return width > other ? width : other;
}

typedef struct {
    bool numbered; /* its columns are headed by the rows' numbers, as names would not fit */
    int margin, widths[MOST_IN_TEXT];
    int total;
} layout;

static layout lay_out(const mbopt_model *model, const mbopt_class_metrics *metrics, bool numbered)
{
    const int classes = mbopt_model_classes(model);
    layout table = {.numbered = numbered, .margin = plain_width(corner)};
    for (int k = 0; k < classes; k++) {
        const int name = plain_width(mbopt_model_class_name(model, k));
        table.margin = wider(table.margin, numbered ? digits_of(classes) + 1 + name : name);
        table.widths[k] = numbered ? digits_of(k + 1) : name;
    }
    for (int64_t i = 0; i < metrics->cell_count; i++) {
        int *width = &table.widths[metrics->cells[i].predicted];
        *width = wider(*width, digits_of(metrics->cells[i].rows));
    }
    table.total = table.margin;
    for (int k = 0; k < classes; k++)
        table.total += GAP + table.widths[k];
    return table;
}

static void print_heading(const mbopt_model *model, const layout *table)
{
    printf("%-*s", table->margin, corner);
    for (int k = 0; k < mbopt_model_classes(model); k++) {
        const char *name = mbopt_model_class_name(model, k);
        if (table->numbered) {
            printf("%*d", GAP + table->widths[k], k + 1);
            continue;
        }
        printf("%*s", GAP + table->widths[k] - plain_width(name), "");
        write_plain(stdout, name);
    }
    putchar('\n');
}

static void print_table(const mbopt_model *model, const mbopt_class_metrics *metrics)
{
    const int classes = mbopt_model_classes(model);
    const layout named = lay_out(model, metrics, false), numbered = lay_out(model, metrics, true);
    const layout *table = named.total <= wider(LINE_COLUMNS, numbered.total) ? &named : &numbered;
    print_heading(model, table);
    int64_t next = 0;
    for (int actual = 0; actual < classes; actual++) {
        const char *name = mbopt_model_class_name(model, actual);
        const int used = table->numbered ? printf("%*d ", digits_of(classes), actual + 1) : 0;
        write_plain(stdout, name);
        printf("%*s", table->margin - used - plain_width(name), "");
        for (int k = 0; k < classes; k++)
            printf("%*" PRId64, GAP + table->widths[k], rows_at(metrics, actual, k, &next));
        putchar('\n');
    }
}

static void print_mistakes(const mbopt_model *model, const mbopt_class_metrics *metrics)
{
    mbopt_confusion_cell mistakes[MOST_MISTAKES + 1];
    const int count = find_mistakes(metrics, mistakes);
    printf("%d classes are too many for a table. %s\n", mbopt_model_classes(model),
           count ? "The commonest mistakes, in rows:" : "There were no mistakes.");
    for (int i = 0; i < count; i++) {
        printf("%*" PRId64 "  ", GAP + digits_of(mistakes[0].rows), mistakes[i].rows);
        write_plain(stdout, mbopt_model_class_name(model, mistakes[i].actual));
        fputs(" as ", stdout);
        write_plain(stdout, mbopt_model_class_name(model, mistakes[i].predicted));
        putchar('\n');
    }
}

void print_confusion(const mbopt_model *model, const mbopt_class_metrics *metrics)
{
    if (mbopt_model_classes(model) <= MOST_IN_TEXT)
        print_table(model, metrics);
    else
        print_mistakes(model, metrics);
}

static json_t *name_json(const mbopt_model *model, int index)
{
    return json_text_or_null(mbopt_model_class_name(model, index));
}

json_t *class_names_json(const mbopt_model *model)
{
    json_t *names = json_array();
    for (int k = 0; k < mbopt_model_classes(model); k++)
        json_append(&names, name_json(model, k));
    return names;
}

json_t *confusion_json(const mbopt_model *model, const mbopt_class_metrics *metrics)
{
    const int classes = mbopt_model_classes(model);
    if (classes > MOST_IN_JSON)
        return json_null();
    json_t *table = json_array();
    int64_t next = 0;
    for (int actual = 0; actual < classes; actual++) {
        json_t *line = json_array();
        for (int k = 0; k < classes; k++)
            json_append(&line, json_integer(rows_at(metrics, actual, k, &next)));
        json_append(&table, line);
    }
    return table;
}

json_t *mistakes_json(const mbopt_model *model, const mbopt_class_metrics *metrics)
{
    mbopt_confusion_cell mistakes[MOST_MISTAKES + 1];
    const int count = find_mistakes(metrics, mistakes);
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_append(&list, json_pack("{so so sI}", "actual", name_json(model, mistakes[i].actual),
                                     "predicted", name_json(model, mistakes[i].predicted), "rows",
                                     (json_int_t)mistakes[i].rows));
    return list;
}
