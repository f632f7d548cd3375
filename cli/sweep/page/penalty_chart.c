/* The validation loss against the penalty. */
#include <stdlib.h>

#include "sweep/page/chart.h"
#include "sweep/page/figures.h"
#include "sweep/penalties.h"

static int by_penalty(const void *a, const void *b)
{
    const double left = ((const chart_point *)a)->x, right = ((const chart_point *)b)->x;
    return (left > right) - (left < right);
}

void draw_penalties(FILE *out, const mbopt_sweep_result *result)
{
    figure_begin(out, "Validation loss",
                 "The mean loss on the validation rows, for each penalty above 0 at its best "
                 "setting.");
    chart plot = {out, {.title = "l2"}, {.title = "validation loss", .linear = true}};
    chart_point *points = calloc(result->series_count, sizeof *points);
    int count = 0;
    for (contest rivals = {0}; points && next_contest(result, &rivals);) {
        const mbopt_sweep_series *best = best_validated(&rivals);
        if (!best || best->l2 == 0)
            continue;
        const double loss = best->validated.rate->validation.loss;
        points[count++] = (chart_point){best->l2, loss, loss, loss};
        axis_include(&plot.x, best->l2);
        axis_include(&plot.y, loss);
    }
    if (chart_begin(&plot, "No run has a loss to show.") && points) {
        const chart_pen pen = pen_for_category(0, 0);
        qsort(points, count, sizeof *points, by_penalty);
        chart_line(&plot, "line", pen, points, count);
        for (int i = 0; i < count; i++)
            chart_dot(&plot, "dot", pen, points[i],
                      phrase_of("%.7g at l2 = %g", points[i].y, points[i].x).text);
        if (result->validated->l2 > 0)
            chart_rule_at_x(&plot, result->validated->l2, "best");
        chart_end(&plot);
    }
    free(points);
    figure_end(out);
}
