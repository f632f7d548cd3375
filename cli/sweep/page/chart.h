/* Charts as inline SVG. Places are percentages and sizes are pixels, so a chart fills any width
 * while its text and lines keep their size. Texts are mbopt's own, and are not escaped.
 * A `kind` is a class of the style sheet. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "sweep/phrase.h"

enum { CHART_PIXELS = 280 };

/* Logarithmic, unless it is `linear`. Set the title, and let axis_include() find the range. */
typedef struct {
    const char *title;
    double low, high;
    bool linear; /* it too shows only values above 0 */
} axis;

typedef struct {
    FILE *out;
    axis x, y;
} chart;

/* A value of y, with its range. NaN breaks a line. */
typedef struct {
    double x, y, low, high;
} chart_point;

/* CSS that sets the colour and dashes of what is drawn with it. */
typedef phrase chart_pen;

chart_pen pen_for_category(int colour, int dash);
chart_pen pen_for_rank(int index, int count); /* along a ramp, for what has an order */

/* Ignores what a logarithmic axis cannot show. */
void axis_include(axis *range, double value);

/* ---- A figure holds a chart, then perhaps a legend ---- */

void figure_begin(FILE *out, const char *title, const char *caption);
void figure_end(FILE *out);

/* Draws the axes. If one is empty, writes `if_empty` in their place and returns false. */
bool chart_begin(chart *plot, const char *if_empty);
void chart_end(const chart *plot);

void legend_begin(FILE *out, const char *title);
void legend_line(FILE *out, const char *kind, chart_pen pen, const char *text);
void legend_box(FILE *out, const char *kind, chart_pen pen, const char *glyph, const char *text);
void legend_end(FILE *out);

/* ---- Marks, in the axes' units ---- */

void chart_line(const chart *plot, const char *kind, chart_pen pen, const chart_point *points,
                int count);
void chart_band(const chart *plot, chart_pen pen, const chart_point *points, int count);
void chart_dot(const chart *plot, const char *kind, chart_pen pen, chart_point point,
               const char *tip);
void chart_arrow_up(const chart *plot, chart_pen pen, chart_point point, const char *tip);
void chart_rule_at_x(const chart *plot, double x, const char *label);
void chart_rule_at_y(const chart *plot, double y, const char *label);
void chart_shade_x(const chart *plot, double low, double high);

/* ---- For a chart that lays itself out, in percent from the top left; chart_end() ends it ---- */

void frame_begin(const chart *plot, int pixels);
void frame_label_x(FILE *out, double percent, const char *text);
void frame_label_y(FILE *out, double percent, const char *text);

/* Five characters or so: 0.003, 200, 16k, 1e-6. */
phrase tick_text(double value);
