#include "sweep/page/page.h"

#include <stdlib.h>
#include <string.h>

#include "quoting.h"
#include "sweep/page/chart.h"
#include "sweep/page/figures.h"
#include "sweep/penalties.h"
#include "sweep/ready_command.h"
#include "sweep/table.h"

static const unsigned char style[] = {
#include "style.inc"
};

static void write_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    write_html(out, text);
    fprintf(out, "</%s>\n", tag);
}

static void write_head(FILE *out, const sweep_findings *findings)
{
    const mbopt_sweep_result *result = findings->result;
    const char *path = findings->arguments->data;
    const char *name = strcmp(path, "-") == 0 ? "standard input" : basename(path);
    const char *question = compares_penalties(findings) ? "Which penalty" : "Which batch size";
    fprintf(out,
            "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
            "<meta name='viewport' content='width=device-width, initial-scale=1'/>\n"
            "<title>%s for ",
            question);
    write_html(out, name);
    fputs("?</title>\n<style>\n", out);
    fwrite(style, 1, sizeof style, out);
    fprintf(out, "</style></head>\n<body><header><h1>%s for <b>", question);
    write_html(out, name);
    fputs("</b>?</h1>\n", out);
    write_element(out, "p",
                  phrase_of("%s, %s. %s. Device: %s (%s).", counted(findings->rows, "row").text,
                            counted(findings->features, "feature").text, describe_runs(result).text,
                            result->device, result->detail)
                      .text);
    fputs("</header>\n", out);
    if (result->stopped)
        fputs("<p class='warning'><b>This sweep was stopped early.</b> The page shows only the "
              "runs that had finished, so the whole sweep may give another answer.</p>\n",
              out);
}

/* Each flag is in a box of its own, so that lines break between flags and not at hyphens. */
static void write_command(FILE *out, const sweep_findings *findings, const mbopt_options *options)
{
    char *command = ready_command(findings->arguments, options);
    if (!command)
        return;
    fputs("<pre>", out);
    for (char *part = command, *next; part; part = next) {
        next = strstr(part, " --");
        if (next)
            *next++ = '\0';
        fputs("<span>", out);
        write_html(out, part);
        fputs(next ? "</span> " : "</span></pre>\n", out);
    }
    free(command);
}

static void write_scales(FILE *out, const mbopt_sweep_series *series)
{
    fputs("<dl><div><dt>Critical batch size</dt>", out);
    write_element(out, "dd", describe_critical_batch(series).text);
    fputs("</div><div><dt>Gradient noise scale</dt>", out);
    write_element(out, "dd", describe_noise(series).text);
    fputs("</div></dl>\n", out);
}

static void write_answer(FILE *out, const sweep_findings *findings, const contest *rivals)
{
    fputs("<section class='answer'>", out);
    if (has_several_penalties(findings->result))
        fprintf(out, "<p class='penalty'>For l2 = %g</p>", rivals->leader->l2);
    write_element(out, "h2", describe_answer(rivals).text);
    write_element(out, "p", describe_arrival(rivals->leader).text);
    write_command(out, findings, rivals->leader->recommended);
    write_scales(out, rivals->leader);
    fputs("</section>\n", out);
}

static void write_row(FILE *out, const table_row *row, const char *tag)
{
    fprintf(out, "<tr%s><%s>%s</%s><%s>%s%s</%s>", row->fastest ? " class='fastest'" : "", tag,
            row->cells[COLUMN_BATCH].text, tag, tag, row->cells[COLUMN_RATE].text,
            row->at_edge ? "*" : "", tag);
    if (*row->note.text)
        fprintf(out, "<td colspan='3' class='absent'>%s</td>", row->note.text);
    for (int i = COLUMN_STEPS; i < COLUMN_COUNT && !*row->note.text; i += 2)
        fprintf(out, "<%s>%s <small>%s</small></%s>", tag, row->cells[i].text,
                row->cells[i + 1].text, tag);
    fputs("</tr>\n", out);
}

static void write_table(FILE *out, const mbopt_sweep_series *series)
{
    fprintf(out,
            "<figure><figcaption><h3>Each batch size at its best rate</h3><p>What it takes to "
            "reach %.6g: the median over the seeds, and the range.</p></figcaption>\n"
            "<div class='scroll'><table>\n",
            series->target);
    for (int index = 0; index <= series->batch_count; index++) {
        const table_row row = table_row_at(series, index);
        write_row(out, &row, index ? "td" : "th");
    }
    fputs("</table></div>", out);
    if (table_footnote(series))
        fprintf(out, "<p class='legend'>%s</p>", table_footnote(series));
    fputs("</figure>\n", out);
}

static void write_leader(FILE *out, const contest *rivals)
{
    const mbopt_sweep_series *leader = rivals->leader;
    fprintf(out, "<h2>Results for %s, l2 = %g</h2>\n", series_name(rivals, leader).text,
            leader->l2);
    if (rivals->count > 1)
        fputs("<p class='lead'>The charts of steps and time also show the other methods, whose "
              "own results follow.</p>\n",
              out);
    fputs("<div class='figures'>", out);
    draw_objective(out, leader);
    draw_steps(out, rivals);
    draw_heat_map(out, leader);
    draw_time(out, rivals);
    draw_noise(out, leader);
    write_table(out, leader);
    fputs("</div>\n", out);
}

/* Folded away, so that many series leave the page short. */
static void write_rival(FILE *out, const sweep_findings *findings, const contest *rivals,
                        const mbopt_sweep_series *series)
{
    const mbopt_sweep_batch *fastest = series->fastest;
    fprintf(out, "<details><summary><b>%s</b> ", series_name(rivals, series).text);
    if (fastest)
        fprintf(out, "%s at batch size %s and rate %.3g",
                duration(fastest->seconds_to_target.median).text, batch_name(fastest).text,
                fastest->best->lr);
    fprintf(out, "%s</summary>\n", fastest ? "" : "has no fastest batch size");
    write_element(out, "p", describe_arrival(series).text);
    write_command(out, findings, series->recommended);
    write_scales(out, series);
    fputs("<div class='figures'>", out);
    draw_objective(out, series);
    draw_heat_map(out, series);
    draw_noise(out, series);
    write_table(out, series);
    fputs("</div></details>\n", out);
}

static void write_choice(FILE *out, const sweep_findings *findings)
{
    const mbopt_sweep_series *best = findings->result->validated;
    fputs("<section class='answer'>", out);
    write_element(out, "h2", describe_choice(findings).text);
    if (findings->result->penalty_at_edge)
        fprintf(out, "<p class='penalty'>%s</p>", describe_edge(findings->result).text);
    write_element(out, "p", explain_choice(findings).text);
    write_command(out, findings, best ? best->validated.options : NULL);
    fputs("</section>\n", out);
}

static void write_penalties(FILE *out, const sweep_findings *findings)
{
    fputs("<h2>Penalties</h2>\n<div class='figures'>", out);
    if (findings->validation_rows)
        draw_penalties(out, findings->result);
    figure_begin(out, "Each penalty", "At the end of training: the median over the seeds.");
    fputs("<div class='scroll'><table>\n", out);
    contest rivals = {0};
    do {
        const penalty_row row = penalty_row_for(findings, rivals.series ? &rivals : NULL);
        fputs(row.best ? "<tr class='fastest'>" : "<tr>", out);
        for (int i = 0; i < row.count; i++)
            write_element(out, rivals.series ? "td" : "th", row.cells[i].text);
        fputs("</tr>\n", out);
    } while (next_contest(findings->result, &rivals));
    fputs("</table></div>", out);
    figure_end(out);
    fputs("</div>\n", out);
}

static void write_curves(FILE *out, const mbopt_sweep_result *result)
{
    for (int i = 0; i < result->series_count; i++) {
        fprintf(out, "<details><summary><b>Training at l2 = %g</b></summary>\n",
                result->series[i]->l2);
        draw_objective(out, result->series[i]);
        fputs("</details>\n", out);
    }
}

static void write_method(FILE *out, const mbopt_sweep_result *result)
{
    fputs("<h2>Method</h2>\n<p>Batch sizes are compared by the steps that they need to "
          "reach a target objective, each at its own best rate (Shallue et al. 2019). A run that "
          "never arrives counts as slower than any that does. Target: ",
          out);
    write_html(out, result->target_rule);
    fputs(".</p>\n<p>The critical batch size B<sub>crit</sub> comes from fitting steps = "
          "S<sub>min</sub> (1 + B<sub>crit</sub> / B), and the noise scale is trace(covariance) "
          "/ |gradient|&#178; over the rows (McCandlish et al. 2018). The objective is that of "
          "the training data; times hold for this device only. Without --exact-curves, some "
          "points of the curves are estimated from a sample of the rows.</p>\n",
          out);
}

static void write_batch_sizes(FILE *out, const sweep_findings *findings)
{
    for (contest rivals = {0}; next_contest(findings->result, &rivals);)
        write_answer(out, findings, &rivals);
    if (findings->validation_rows && !compares_penalties(findings))
        write_choice(out, findings);
    for (contest rivals = {0}; next_contest(findings->result, &rivals);) {
        write_leader(out, &rivals);
        for (int i = 0; i < rivals.count; i++)
            if (rivals.series[i] != rivals.leader)
                write_rival(out, findings, &rivals, rivals.series[i]);
    }
}

void write_page(FILE *out, const sweep_findings *findings)
{
    const bool only_penalties = compares_only_penalties(findings->result);
    write_head(out, findings);
    if (compares_penalties(findings)) {
        write_choice(out, findings);
        write_penalties(out, findings);
    }
    if (only_penalties)
        write_curves(out, findings->result);
    else
        write_batch_sizes(out, findings);
    fputs("<footer>", out);
    if (!only_penalties)
        write_method(out, findings->result);
    fprintf(out,
            "<p>Made by mbopt %s. Every run is in runs.csv, and its curve in curves.csv.</p>"
            "</footer>\n</body></html>\n",
            mbopt_version());
}
