#include "sweep/page/chart.h"

#include <math.h>

enum { MAX_TICKS = 7 }; /* as many as fit across a phone */

chart_pen pen_for_category(int colour, int dash)
{
    static const int hues[] = {255, 45, 155, 330, 95, 205, 15, 295};
    static const char *const dashes[] = {"none", "7 3", "2 3", "9 3 2 3"};
    enum { HUES = sizeof hues / sizeof *hues, DASHES = sizeof dashes / sizeof *dashes };
    return phrase_of("--hue:%d;--dash:%s", hues[colour % HUES], dashes[dash % DASHES]);
}

chart_pen pen_for_rank(int index, int count)
{
    return phrase_of("--hue:%d", count > 1 ? 305 - 285 * index / (count - 1) : 255);
}

void axis_include(axis *range, double value)
{
    if (!(value > 1e-300 && value < 1e300))
        return;
    range->low = range->low > 0 ? fmin(range->low, value) : value;
    range->high = fmax(range->high, value);
}

/* Leaves a margin, and spans at least a decade so that there are ticks to read. */
static void axis_widen(axis *range)
{
    if (range->linear) {
        const double room = fmax(0.1 * (range->high - range->low), 1e-3 * range->high);
        range->low -= room;
        range->high += room;
        return;
    }
    const double decades = log10(range->high) - log10(range->low);
    const double margin = pow(10, fmin(5, fmax(0.05 * decades, (1.05 - decades) / 2)));
    range->low /= margin;
    range->high *= margin;
}

/* What is out of range, as 0 is, lands just outside. */
static double percent_along(const axis *range, double value)
{
    const double share =
        range->linear ? (value - range->low) / (range->high - range->low)
                      : (log(value) - log(range->low)) / (log(range->high) - log(range->low));
    return fmin(110, fmax(-10, 100 * share));
}

static double across(const chart *plot, double x)
{
    return percent_along(&plot->x, x);
}

static double down(const chart *plot, double y)
{
    return 100 - percent_along(&plot->y, y);
}

static double inside(double percent)
{
    return fmin(100, fmax(0, percent));
}

phrase tick_text(double value)
{
    if (value >= 1e3 && value < 1e9) {
        const double scaled = value / (value < 1e6 ? 1e3 : 1e6);
        return phrase_of("%.*g%c", scaled < 99.5 ? 2 : 4, scaled, value < 1e6 ? 'k' : 'M');
    }
    if (value >= 0.99e-3 && value < 1e3)
        return phrase_of("%.*g", value < 99.5 ? 2 : 4, value);
    const double exponent = floor(log10(value) + 1e-3);
    return phrase_of("%.2ge%.0f", value / pow(10, exponent), exponent);
}

/* At multiples of 1, 2 or 5 times a power of ten. Returns the count. */
static int find_linear_ticks(const axis *range, double ticks[MAX_TICKS])
{
    const double least = (range->high - range->low) / (MAX_TICKS - 1);
    const double unit = pow(10, ceil(log10(least)));
    const double gap = unit / (unit >= 5 * least ? 5 : unit >= 2 * least ? 2 : 1);
    const double first = ceil(range->low / gap);
    int count = 0;
    for (; count < MAX_TICKS && (first + count) * gap <= range->high; count++)
        ticks[count] = (first + count) * gap;
    return count;
}

static phrase label_for(const axis *range, double tick)
{
    return range->linear ? phrase_of("%.5g", tick) : tick_text(tick);
}

/* Every few decades, or at 1, 2 and 5 on a short axis. Returns the count. */
static int find_ticks(const axis *range, double ticks[MAX_TICKS])
{
    if (range->linear)
        return find_linear_ticks(range, ticks);
    static const double multiples[] = {1, 2, 5};
    const double low = log10(range->low), high = log10(range->high);
    const int stride = (int)ceil((high - low) / (MAX_TICKS - 0.5));
    int count = 0;
    for (int decade = stride * (int)floor(low / stride); decade <= high; decade += stride) {
        for (int i = 0; i < (high - low < 2.2 ? 3 : 1); i++) {
            const double value = multiples[i] * pow(10, decade);
            if (value >= range->low && value <= range->high && count < MAX_TICKS)
                ticks[count++] = value;
        }
    }
    return count;
}

static void upright_line(FILE *out, const char *kind, double percent)
{
    fprintf(out, "<line class='%s' x1='%.2f%%' x2='%.2f%%' y2='100%%'/>", kind, percent, percent);
}

static void level_line(FILE *out, const char *kind, double percent)
{
    fprintf(out, "<line class='%s' y1='%.2f%%' y2='%.2f%%' x2='100%%'/>", kind, percent, percent);
}

void figure_begin(FILE *out, const char *title, const char *caption)
{
    fprintf(out, "<figure><figcaption><h3>%s</h3><p>%s</p></figcaption>\n", title, caption);
}

void figure_end(FILE *out)
{
    fputs("</figure>\n", out);
}

void frame_begin(const chart *plot, int pixels)
{
    fprintf(plot->out,
            "<div class='plot'><svg width='100%%' height='%d' role='img' aria-label='%s against "
            "%s'><text class='axis' x='-44' y='-12'>%s</text>"
            "<text class='axis middle' x='50%%' y='100%%' dy='36'>%s</text>\n",
            pixels, plot->y.title, plot->x.title, plot->y.title, plot->x.title);
}

void frame_label_x(FILE *out, double percent, const char *text)
{
    fprintf(out, "<text class='middle' x='%.2f%%' y='100%%' dy='17'>%s</text>\n", percent, text);
}

void frame_label_y(FILE *out, double percent, const char *text)
{
    fprintf(out, "<text class='end' x='-6' y='%.2f%%' dy='4'>%s</text>\n", percent, text);
}

bool chart_begin(chart *plot, const char *if_empty)
{
    if (plot->x.high == 0 || plot->y.high == 0) {
        fprintf(plot->out, "<p class='empty'>%s</p>\n", if_empty);
        return false;
    }
    axis_widen(&plot->x);
    axis_widen(&plot->y);
    frame_begin(plot, CHART_PIXELS);
    double ticks[MAX_TICKS];
    for (int i = 0, count = find_ticks(&plot->x, ticks); i < count; i++) {
        upright_line(plot->out, "grid", across(plot, ticks[i]));
        frame_label_x(plot->out, across(plot, ticks[i]), label_for(&plot->x, ticks[i]).text);
    }
    for (int i = 0, count = find_ticks(&plot->y, ticks); i < count; i++) {
        level_line(plot->out, "grid", down(plot, ticks[i]));
        frame_label_y(plot->out, down(plot, ticks[i]), label_for(&plot->y, ticks[i]).text);
    }
    level_line(plot->out, "base", 100);
    return true;
}

void chart_end(const chart *plot)
{
    fputs("</svg></div>\n", plot->out);
}

void legend_begin(FILE *out, const char *title)
{
    fprintf(out, "<p class='legend'>%s", title);
}

void legend_line(FILE *out, const char *kind, chart_pen pen, const char *text)
{
    fprintf(out, "\n<span><svg><path class='%s' style='%s' d='M0 7h18'/></svg>%s</span>", kind,
            pen.text, text);
}

void legend_box(FILE *out, const char *kind, chart_pen pen, const char *glyph, const char *text)
{
    fprintf(out,
            "\n<span><svg><rect class='%s' style='%s' width='18' height='14'/>"
            "<text class='glyph' x='9' y='7'>%s</text></svg>%s</span>",
            kind, pen.text, glyph, text);
}

void legend_end(FILE *out)
{
    fputs("</p>\n", out);
}

/* A path cannot take percentages, so it is drawn in a square that stretches, and clips it. */
static void path_begin(const chart *plot, const char *kind, chart_pen pen)
{
    fprintf(plot->out,
            "<svg viewBox='0 0 100 100' preserveAspectRatio='none'><path class='%s' style='%s' d='",
            kind, pen.text);
}

static void path_point(const chart *plot, bool first, double x, double y)
{
    fprintf(plot->out, "%c%.2f %.2f", first ? 'M' : 'L', across(plot, x), down(plot, y));
}

static void path_end(const chart *plot)
{
    fputs("'/></svg>\n", plot->out);
}

void chart_line(const chart *plot, const char *kind, chart_pen pen, const chart_point *points,
                int count)
{
    path_begin(plot, kind, pen);
    for (int i = 0; i < count; i++)
        if (!isnan(points[i].y))
            path_point(plot, i == 0 || isnan(points[i - 1].y), points[i].x, points[i].y);
    path_end(plot);
}

void chart_band(const chart *plot, chart_pen pen, const chart_point *points, int count)
{
    path_begin(plot, "band", pen);
    for (int i = 0; i < count; i++)
        path_point(plot, i == 0, points[i].x, points[i].high);
    for (int i = count - 1; i >= 0; i--)
        path_point(plot, false, points[i].x, points[i].low);
    path_end(plot);
}

void chart_dot(const chart *plot, const char *kind, chart_pen pen, chart_point point,
               const char *tip)
{
    const double x = across(plot, point.x);
    fprintf(plot->out,
            "<g style='%s'><title>%s</title>"
            "<line class='whisker' x1='%.2f%%' x2='%.2f%%' y1='%.2f%%' y2='%.2f%%'/>"
            "<circle class='%s' cx='%.2f%%' cy='%.2f%%' r='4'/></g>\n",
            pen.text, tip, x, x, inside(down(plot, point.low)), inside(down(plot, point.high)),
            kind, x, inside(down(plot, point.y)));
}

void chart_arrow_up(const chart *plot, chart_pen pen, chart_point point, const char *tip)
{
    fprintf(plot->out,
            "<svg class='open' x='%.2f%%' y='%.2f%%'><title>%s</title>"
            "<path class='arrow' style='%s' d='M-4 0h8M0 0v-15m-4 5l4-5 4 5'/></svg>\n",
            across(plot, point.x), inside(down(plot, point.y)), tip, pen.text);
}

void chart_rule_at_x(const chart *plot, double x, const char *label)
{
    const double percent = inside(across(plot, x));
    upright_line(plot->out, "rule", percent);
    fprintf(plot->out, "<text class='note%s' x='%.2f%%' dx='%d' y='13'>%s</text>\n",
            percent > 55 ? " end" : "", percent, percent > 55 ? -6 : 6, label);
}

void chart_rule_at_y(const chart *plot, double y, const char *label)
{
    const double percent = inside(down(plot, y));
    level_line(plot->out, "rule", percent);
    fprintf(plot->out, "<text class='note' x='4' y='%.2f%%' dy='-5'>%s</text>\n", percent, label);
}

void chart_shade_x(const chart *plot, double low, double high)
{
    const double left = inside(across(plot, low));
    fprintf(plot->out, "<rect class='shade' x='%.2f%%' width='%.2f%%' height='100%%'/>\n", left,
            fmax(0, inside(across(plot, high)) - left));
}
