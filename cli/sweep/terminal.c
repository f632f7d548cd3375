#include "sweep/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quoting.h"
#include "sweep/penalties.h"
#include "sweep/ready_command.h"
#include "sweep/table.h"

enum {
    LINE_COLUMNS = 80,
    MAX_TABLES = 6 /* with more series, only the leaders get one, or the answer would scroll away */
};

/* Breaks `text` between words, and starts each line where `label` ends. */
static void print_wrapped(const char *label, const char *text)
{
    const int indent = (int)strlen(label), room = LINE_COLUMNS - indent;
    for (; *text; label = "") {
        int length = (int)strlen(text);
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        if (space)
            length = (int)(space - text);
        printf("%-*s%.*s\n", indent, label, length, text);
        text += length + (space != NULL);
    }
}

static void print_command(const sweep_findings *findings, const mbopt_options *options)
{
    char *command = ready_command(findings->arguments, options);
    if (command) /* never wrapped, so that it can be copied as one line */
        printf("\n  %s\n", command);
    free(command);
    putchar('\n');
}

static void print_answer(const sweep_findings *findings, const contest *rivals)
{
    if (has_several_penalties(findings->result))
        printf("For l2 = %g:\n", rivals->leader->l2);
    print_wrapped("", sentence(describe_answer(rivals).text).text);
    print_wrapped("", describe_arrival(rivals->leader).text);
    print_command(findings, rivals->leader->recommended);
}

static void print_choice(const sweep_findings *findings)
{
    const mbopt_sweep_series *best = findings->result->validated;
    print_wrapped("", sentence(describe_choice(findings).text).text);
    print_wrapped("", describe_edge(findings->result).text);
    print_wrapped("", explain_choice(findings).text);
    print_command(findings, best ? best->validated.options : NULL);
}

static void print_penalties(const sweep_findings *findings)
{
    enum { WIDTH = 16 };
    contest rivals = {0};
    do {
        const penalty_row row = penalty_row_for(findings, rivals.series ? &rivals : NULL);
        printf("%c %*s", row.best ? '>' : ' ', WIDTH / 2, row.cells[0].text);
        for (int i = 1; i < row.count; i++)
            printf(" %*s", WIDTH, row.cells[i].text);
        putchar('\n');
    } while (next_contest(findings->result, &rivals));
    putchar('\n');
}

static void print_comparison(const contest *rivals)
{
    static const char format[] = "%c %-30s %16s %10s %9s %9s\n";
    printf("Each method at its fastest batch size, l2 = %g; the report has every table\n",
           rivals->leader->l2);
    printf(format, ' ', "", "batch size", "best rate", "steps", "time");
    for (int i = 0; i < rivals->count; i++) {
        const mbopt_sweep_series *series = rivals->series[i];
        const mbopt_sweep_batch *batch = series->fastest;
        const phrase name = series_name(rivals, series);
        if (batch)
            printf(format, series == rivals->leader ? '>' : ' ', name.text, batch_name(batch).text,
                   phrase_of("%.3g", batch->best->lr).text,
                   with_commas((int64_t)(batch->best->steps_to_target.median + 0.5)).text,
                   duration(batch->seconds_to_target.median).text);
        else
            printf("  %-30s %16s\n", name.text, "none");
    }
    putchar('\n');
}

static void print_row(const table_row *row, const int widths[COLUMN_COUNT])
{
    phrase line = phrase_of("%c %*s  %*s%c", row->fastest ? '>' : ' ', widths[COLUMN_BATCH],
                            row->cells[COLUMN_BATCH].text, widths[COLUMN_RATE],
                            row->cells[COLUMN_RATE].text, row->at_edge ? '*' : ' ');
    if (*row->note.text)
        line = phrase_of("%s %s", line.text, row->note.text);
    for (int i = COLUMN_STEPS; i < COLUMN_COUNT && !*row->note.text; i += 2)
        line = phrase_of("%s %*s %-*s", line.text, widths[i], row->cells[i].text, widths[i + 1],
                         row->cells[i + 1].text);
    int length = (int)strlen(line.text);
    while (line.text[length - 1] == ' ')
        length--;
    printf("%.*s\n", length, line.text);
}

static void print_table(const mbopt_sweep_series *series)
{
    int widths[COLUMN_COUNT] = {0};
    for (int index = 0; index <= series->batch_count; index++) {
        const table_row row = table_row_at(series, index);
        for (int i = 0; i < COLUMN_COUNT; i++)
            if ((int)strlen(row.cells[i].text) > widths[i])
                widths[i] = (int)strlen(row.cells[i].text);
    }
    for (int index = 0; index <= series->batch_count; index++) {
        const table_row row = table_row_at(series, index);
        print_row(&row, widths);
    }
    if (table_footnote(series))
        print_wrapped("  ", table_footnote(series));
}

static void print_series(const contest *rivals, const mbopt_sweep_series *series)
{
    print_wrapped("", phrase_of("%s, l2 = %g, target %.6g: median (range of seeds)",
                                series_name(rivals, series).text, series->l2, series->target)
                          .text);
    print_table(series);
    print_wrapped("  critical batch size  ", describe_critical_batch(series).text);
    print_wrapped("  noise scale          ", describe_noise(series).text);
    if (series != rivals->leader && series->no_recommendation)
        print_wrapped("  no recommendation    ", series->no_recommendation);
    putchar('\n');
}

static void print_footer(const sweep_findings *findings)
{
    const mbopt_sweep_result *result = findings->result;
    printf("data    %s x %s, loaded in %s\n", with_commas(findings->rows).text,
           with_commas(findings->features).text, duration(findings->load_seconds).text);
    print_wrapped("device  ", phrase_of("%s (%s)", result->device, result->detail).text);
    print_wrapped("sweep   ", describe_runs(result).text);
    print_wrapped("target  ", result->target_rule);
    const char *folder = findings->arguments->output;
    fputs("report  ", stdout);
    write_plain(stdout, folder);
    printf("%sreport.html, beside runs.csv and curves.csv\n",
           folder[strlen(folder) - 1] == '/' ? "" : "/");
}

static void print_methods(const sweep_findings *findings)
{
    const mbopt_sweep_result *result = findings->result;
    for (contest rivals = {0}; next_contest(result, &rivals);)
        print_answer(findings, &rivals);
    for (contest rivals = {0}; next_contest(result, &rivals);) {
        if (rivals.count > 1)
            print_comparison(&rivals);
        for (int i = 0; i < rivals.count; i++)
            if (result->series_count <= MAX_TABLES || rivals.series[i] == rivals.leader)
                print_series(&rivals, rivals.series[i]);
    }
}

void print_sweep_summary(const sweep_findings *findings)
{
    if (compares_penalties(findings)) {
        print_choice(findings);
        print_penalties(findings);
    }
    if (!compares_only_penalties(findings->result))
        print_methods(findings);
    if (findings->validation_rows && !compares_penalties(findings))
        print_choice(findings);
    print_footer(findings);
}
