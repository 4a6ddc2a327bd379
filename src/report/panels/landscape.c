/* The objective on a grid around the runs, and where each frame lies on that grid. */
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "report/panels/height.h"
#include "report/panels/plane.h"

enum {
    CURVE_TICKS = 241,
    MAP_TICKS = 101,
    COARSE_TICKS = 61, /* where an evaluation may be dear */
    MOST_DIVERGING_FRAMES = 12,
    FEWEST_FRAMED = 3
};

/* A run stays in the picture until it is this many times as far above the minimum as it began. */
static const double HIGHEST_CLIMB = 30.0;

static int64_t count_framed(const tw_page *page, int run)
{
    const tw_frames *frames = &page->frames[run];
    const double start = frames->rows[0][TW_TRACE_OBJECTIVE];
    const double rise = isnan(page->minimum) ? fabs(start) : start - page->minimum;
    const int64_t always = page->best->info.outcome == TW_DIVERGED ? FEWEST_FRAMED : 1;
    int64_t count = 0;

    if (tw_page_info(page, run)->outcome != TW_DIVERGED)
        return frames->count;
    for (; count < tw_min(frames->count, MOST_DIVERGING_FRAMES); count++) {
        const double objective = frames->rows[count][TW_TRACE_OBJECTIVE];
        if (!isfinite(objective) || (count >= always && objective > start + HIGHEST_CLIMB * rise))
            break;
    }
    return count;
}

static tw_route *trace_routes(tw_page *page, const tw_height *height)
{
    const int64_t size = height->exact->size;
    tw_route *routes = TW_NEW(&page->arena, tw_route, page->report->run_count);

    for (int run = 0; routes && run < page->report->run_count; run++) {
        const tw_frames *frames = &page->frames[run];
        double *points = TW_NEW(&page->arena, double, (frames->count * size));
        for (int64_t i = 0; points && i < frames->count; i++)
            tw_height_adopt(height, frames->rows[i] + TW_TRACE_PARAMETERS, points + i * size);
        routes[run] = (tw_route){frames->count, count_framed(page, run), points};
    }
    return routes;
}

/* The minimum; else where the best run ended; else, if all diverged, where it began. */
static const double *published_anchor(const tw_page *page)
{
    const tw_model_info *info = &page->best->info;
    const int64_t row = info->outcome == TW_DIVERGED ? 0 : info->trace.rows - 1;

    return page->optimum ? page->optimum : tw_trace_row(&info->trace, row) + TW_TRACE_PARAMETERS;
}

static void put_positions(tw_page *page, const tw_plane *plane, const tw_route *routes)
{
    for (int axis = 0; axis < plane->dimensions; axis++) {
        const char *key = axis == 0 ? "x" : "y";
        for (int run = 0; run < page->report->run_count; run++) {
            json_t *positions = json_array();
            for (int64_t i = 0; i < routes[run].count; i++)
                positions = tw_json_then(positions,
                                         tw_json_figure(tw_plane_coordinate(
                                             plane, axis, routes[run].points + i * plane->size)));
            tw_page_put(page, json_array_get(page->runs, (size_t)run), key, positions);
        }
        if (page->optimum)
            tw_page_put(page, json_object_get(page->root, "optimum"), key,
                        tw_json_figure(tw_plane_coordinate(plane, axis, plane->origin)));
    }
}

static json_t *axis_label(const tw_page *page, const tw_plane *plane, int axis)
{
    tw_buffer label = {0};

    if (plane->is_slice)
        tw_buffer_print(&label, "direction %d", axis + 1);
    else
        tw_say_parameter(&label, page->best, axis);
    return tw_json_said(&label);
}

static void say_slice(tw_buffer *out, const tw_page *page, const tw_plane *plane)
{
    tw_buffer_print(out,
                    "Of %d dimensions, these two hold %.3g%% of the movement; they lean most on",
                    (int)plane->size, 100 * (plane->share[0] + plane->share[1]));
    for (int axis = 0; axis < 2; axis++) {
        const double *direction = plane->direction[axis];
        int64_t largest = 0;
        for (int64_t j = 1; j < plane->size; j++)
            largest = fabs(direction[j]) > fabs(direction[largest]) ? j : largest;
        tw_buffer_print(out, axis == 0 ? " " : " and on ");
        tw_say_parameter(out, page->best, largest);
    }
    tw_buffer_print(out, ". ");
}

static json_t *remark(const tw_page *page, const tw_height *height, const tw_plane *plane)
{
    tw_buffer words = {0};

    if (plane->is_slice)
        say_slice(&words, page, plane);
    if (height->standardised)
        tw_buffer_print(&words, "The axes are coefficients of standardised columns. ");
    if (height->estimate) {
        tw_buffer_print(&words, "Estimated from ");
        tw_say_sample(&words, page, height->estimate_rows);
        tw_buffer_print(&words, ".");
    }
    return tw_json_said(&words);
}

static tw_status put_grid(tw_page *page, tw_height *height, const tw_plane *plane, tw_error *err)
{
    const bool dear = plane->is_slice || (page->report->problem && page->report->problem->function);
    const int64_t columns = plane->dimensions == 1 ? CURVE_TICKS : dear ? COARSE_TICKS : MAP_TICKS;
    const int64_t rows = plane->dimensions == 1 ? 1 : columns;
    const double *x = tw_span_ticks(plane->window[0], columns, &page->arena);
    const double *y = tw_span_ticks(plane->window[1], columns, &page->arena);
    double *z = TW_NEW(&page->arena, double, (rows * columns));
    double *point = TW_NEW(&page->arena, double, plane->size);

    TW_CHECK(tw_arena_check(&page->arena, err));
    TW_CHECK(tw_height_budget(height, page, rows * columns, plane->origin, err));
    for (int64_t i = 0; i < rows * columns; i++) {
        TW_CHECK(tw_progress(page->options, "drawing", (double)i / (double)(rows * columns), err));
        tw_plane_point(plane, (double[2]){x[i % columns], y[i / columns]}, point);
        TW_CHECK(tw_height_at(height, point, &z[i], err));
    }

    const tw_span heights = tw_span_of(rows * columns, z);
    if (!(heights.least < heights.most))
        return TW_OK;
    json_t *landscape =
        json_pack("{sb so so so so}", "is_slice", plane->is_slice, "x",
                  tw_json_figures(columns, x, 1), "x_label", axis_label(page, plane, 0), "z",
                  tw_json_figures(rows * columns, z, 1), "remark", remark(page, height, plane));
    if (plane->dimensions == 2) {
        tw_page_put(page, landscape, "y", tw_json_figures(rows, y, 1));
        tw_page_put(page, landscape, "y_label", axis_label(page, plane, 1));
    }
    tw_page_put(page, page->root, "landscape", landscape);
    return tw_arena_check(&page->arena, err);
}

static tw_status put_landscape(tw_page *page, tw_height *height, tw_error *err)
{
    if (!page->optimum)
        TW_CHECK(tw_height_find_minimum(height, page, published_anchor(page), err));

    const int64_t size = height->exact->size;
    const tw_route *routes = trace_routes(page, height);
    double *anchor = TW_NEW(&page->arena, double, size);
    tw_plane plane;

    TW_CHECK(tw_arena_check(&page->arena, err));
    tw_height_adopt(height, published_anchor(page), anchor);
    TW_CHECK(
        tw_plane_choose(routes, page->report->run_count, anchor, size, &page->arena, &plane, err));
    if (plane.dimensions == 0)
        return TW_OK;
    put_positions(page, &plane, routes);
    return put_grid(page, height, &plane, err);
}

tw_status tw_page_add_landscape(tw_page *page, tw_error *err)
{
    tw_status status = TW_OK;
    tw_height height = {0};

    if (page->on_path || !page->has_parameters || !page->same_penalty || !page->moves)
        return TW_OK;
    TW_TRY(tw_height_open(&height, page, err));
    if (height.exact && height.exact->size != tw_parameter_count(&page->best->info))
        status = TW_FAIL(err, TW_ERROR_USAGE, "the report needs the problem that was minimised");
    else if (height.exact)
        status = put_landscape(page, &height, err);
done:
    tw_height_free(&height);
    return status;
}
