/* The loss curve in Braille characters, each of which is two dots wide and four high. */
#include <math.h>
#include <thalweg/report.h>
#include <utf8proc.h>

#include "base/text.h"
#include "report/words.h"

enum { COLUMNS = 60, LINES = 8, DOTS_WIDE = 2 * COLUMNS, DOTS_HIGH = 4 * LINES, MARGIN = 11 };

typedef struct canvas {
    double least, most; /* of the objective */
    double first, last; /* iterations */
    bool logarithmic;
    uint8_t dots[LINES][COLUMNS];
} canvas;

/* The share of the way from the top of the plot to its foot. */
static double depth(const canvas *plot, double objective)
{
    if (plot->logarithmic)
        return (log(plot->most) - log(objective)) / (log(plot->most) - log(plot->least));
    return (plot->most / 2 - objective / 2) / (plot->most / 2 - plot->least / 2);
}

static void draw_line(canvas *plot, const double from[2], const double to[2])
{
    static const uint8_t BITS[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    const int steps = 1 + (int)fmax(fabs(to[0] - from[0]), fabs(to[1] - from[1]));

    for (int step = 0; step <= steps; step++) {
        const long x = lround(from[0] + (to[0] - from[0]) * step / steps);
        const long y = lround(from[1] + (to[1] - from[1]) * step / steps);
        plot->dots[y / 4][x / 2] |= BITS[y % 4][x % 2];
    }
}

static void draw_curve(canvas *plot, const tw_trace *trace)
{
    double previous[2] = {NAN, NAN};

    for (int64_t i = 0; i < trace->rows; i++) {
        const double *row = tw_trace_row(trace, i);
        if (!isfinite(row[TW_TRACE_OBJECTIVE]))
            continue;
        const double along = (row[TW_TRACE_ITERATION] - plot->first) / (plot->last - plot->first);
        const double point[2] = {along * (DOTS_WIDE - 1),
                                 depth(plot, row[TW_TRACE_OBJECTIVE]) * (DOTS_HIGH - 1)};
        draw_line(plot, isnan(previous[0]) ? point : previous, point);
        memcpy(previous, point, sizeof point);
    }
}

static void print_canvas(tw_buffer *out, const canvas *plot, const char *name)
{
    tw_buffer_print(out, "%*s%s%s\n", MARGIN + 2, "", name, plot->logarithmic ? ", log scale" : "");
    for (int line = 0; line < LINES; line++) {
        const double tick = line == 0 ? plot->most : line == LINES - 1 ? plot->least : NAN;
        int length = COLUMNS;
        while (length > 0 && !plot->dots[line][length - 1])
            length--;

        tw_buffer_print(out, "%*s %s", MARGIN, tw_figure_digits(tick, 5).text,
                        isnan(tick) ? "│" : "┤");
        for (int column = 0; column < length; column++) {
            const uint8_t dots = plot->dots[line][column];
            utf8proc_uint8_t bytes[4];
            tw_buffer_append(out, bytes,
                             (size_t)utf8proc_encode_char(dots ? 0x2800 + dots : ' ', bytes));
        }
        tw_buffer_print(out, "\n");
    }
    tw_buffer_print(out, "%*st = %-*s%*s\n", MARGIN + 2, "", COLUMNS / 2 - 4,
                    tw_figure_count((int64_t)plot->first).text, COLUMNS / 2,
                    tw_figure_count((int64_t)plot->last).text);
}

tw_status tw_trace_plot(const tw_model *model, char **text, tw_error *err)
{
    const tw_model_info *info = tw_model_describe(model);
    canvas plot = {.least = INFINITY, .most = -INFINITY, .first = INFINITY, .last = -INFINITY};
    tw_buffer out = {0};

    for (int64_t i = 0; i < info->trace.rows; i++) {
        const double *row = tw_trace_row(&info->trace, i);
        if (!isfinite(row[TW_TRACE_OBJECTIVE]))
            continue;
        plot.least = fmin(plot.least, row[TW_TRACE_OBJECTIVE]);
        plot.most = fmax(plot.most, row[TW_TRACE_OBJECTIVE]);
        plot.first = fmin(plot.first, row[TW_TRACE_ITERATION]);
        plot.last = fmax(plot.last, row[TW_TRACE_ITERATION]);
    }
    if (!isnan(info->rate) && plot.least / 2 < plot.most / 2 && plot.first < plot.last) {
        plot.logarithmic = plot.least > 0.0 && plot.most > 20.0 * plot.least;
        draw_curve(&plot, &info->trace);
        print_canvas(&out, &plot, tw_objective_name(info));
    }
    return tw_buffer_release(&out, text, err);
}
