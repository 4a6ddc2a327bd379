/*
 * The model over the data. A view has probes: the points at which it shows predictions. The page
 * gets either their design rows, to multiply by each frame's parameters, or the scores themselves.
 */
#include <math.h>

#include "base/quantile.h"
#include "base/text.h"
#include "model/predict.h"
#include "report/panels/axes.h"

enum {
    MOST_CLASSES = 12,
    CURVE_TICKS = 100,
    BOUNDARY_TICKS = 36,
    MOST_BOUNDARY_FEATURES = 15,
    FEWEST_DOTS = 40,
    HISTOGRAM_BINS = 40
};

static const double MILLISECONDS_IN_A_DAY = 864e5;

static bool ships_basis(const tw_page *page)
{
    return page->ships_parameters && !page->best->info.formula;
}

static void put_basis(tw_page *page, const tw_examples *probes, json_t *view)
{
    const int64_t rows = probes->x.rows;
    const int64_t first = page->best->info.has_intercept;
    const int64_t width = first + probes->x.columns;
    double *design = TW_NEW(&page->arena, double, (width + 1) * rows); /* and offsets of zero */
    json_t *basis = json_array();

    for (int64_t row = 0; design && row < rows; row++) {
        int64_t columns[TW_MOST_SHIPPED_PARAMETERS];
        double values[TW_MOST_SHIPPED_PARAMETERS];
        design[row] = (double)first;
        for (int64_t i = tw_matrix_row(&probes->x, row, columns, values); i-- > 0;)
            design[(first + columns[i]) * rows + row] = values[i];
    }
    for (int64_t j = 0; design && j < width; j++)
        basis = tw_json_then(basis, tw_json_figures(rows, design + j * rows, 1));
    tw_page_put(page, view, "basis", basis);
    if (design)
        tw_page_put(
            page, view, "offset",
            tw_json_figures(rows, probes->offset ? probes->offset : design + width * rows, 1));
}

static int64_t scored_frames(const tw_page *page, int run)
{
    return page->has_parameters ? page->frames[run].count : 1;
}

static tw_status put_scores(tw_page *page, int run, const tw_design *probes, tw_error *err)
{
    const tw_model_info *info = tw_page_info(page, run);
    const int64_t rows = probes->examples.x.rows;
    double *scratch = TW_NEW(&page->arena, double, (info->outputs * (info->features + 1)));
    double *scores = TW_NEW(&page->arena, double, rows * info->outputs);
    json_t *frames = json_array();

    tw_page_put(page, json_array_get(page->runs, (size_t)run), "scores", frames);
    TW_CHECK(tw_arena_check(&page->arena, err));
    for (int64_t frame = 0; frame < scored_frames(page, run); frame++) {
        const tw_model model = tw_page_model_at(page, run, frame, scratch);
        TW_CHECK(tw_model_scores(&model, probes, scores, err));
        json_t *by_output = json_array();
        for (int64_t k = 0; k < info->outputs; k++)
            by_output = tw_json_then(by_output, tw_json_figures(rows, scores + k, info->outputs));
        if (json_array_append_new(frames, by_output) != 0)
            return TW_FAIL_MEMORY(err);
    }
    return TW_OK;
}

/* Completes a view, whose `dots` are the first rows of the sample, and adds it to the page. */
static tw_status put_view(tw_page *page, const char *kind, const tw_design *probes, int64_t dots,
                          json_t *view, tw_error *err)
{
    static const char *const LINKS[] = {
        [TW_LINK_IDENTITY] = "identity", [TW_LINK_LOGIT] = "logit",   [TW_LINK_LOG] = "log",
        [TW_LINK_SOFTMAX] = "softmax",   [TW_LINK_MARGIN] = "margin",
    };
    const tw_model *model = page->best;
    const char *target = tw_model_target_name(model);
    tw_buffer remark = {0};

    if (dots > 0) {
        tw_buffer_print(&remark, "The dots are ");
        tw_say_sample(&remark, page, dots);
        tw_buffer_print(&remark, ". ");
        tw_page_put(page, view, "actual", tw_json_figures(dots, page->sample.examples.y, 1));
    }
    if (!page->has_parameters && page->moves)
        tw_buffer_print(&remark, "This is the last iterate: the others were too large to keep.");
    page->rows_held = tw_max(page->rows_held, dots);
    tw_page_put(page, view, "remark", tw_json_said(&remark));
    tw_page_put(page, view, "kind", json_string(kind));
    tw_page_put(page, view, "link", json_string(LINKS[tw_model_link(model)]));
    tw_page_put(page, view, "target", json_string(target ? target : "y"));
    if (tw_model_class_count(model) > 0)
        tw_page_put(page, view, "classes", tw_json_classes(model));
    if (ships_basis(page))
        put_basis(page, &probes->examples, view);
    tw_page_put(page, page->root, "view", view);

    for (int run = 0; !ships_basis(page) && run < page->report->run_count; run++)
        TW_CHECK(put_scores(page, run, probes, err));
    return tw_arena_check(&page->arena, err);
}

static json_t *axis_values(const tw_axis *axis, int64_t count, const double *values)
{
    json_t *array = json_array();

    for (int64_t i = 0; i < count; i++)
        array = tw_json_then(
            array, tw_json_figure(values[i] * (axis->is_date ? MILLISECONDS_IN_A_DAY : 1.0)));
    return array;
}

static tw_status put_drawn_view(tw_page *page, const tw_axes *axes, int64_t rows, tw_error *err)
{
    const int64_t dots = page->options->no_report_data ? 0 : rows;
    const tw_span targets = tw_span_rounded(tw_span_of(rows, page->sample.examples.y));
    json_t *view = json_pack("{s[oo]}", "target_range", tw_json_figure(targets.least),
                             tw_json_figure(targets.most));

    for (int i = 0; i < axes->count; i++) {
        const tw_axis *axis = &axes->axis[i];
        tw_page_put(page, view, i == 0 ? "x" : "y",
                    json_pack("{ss sb so so}", "name", axis->name, "is_date", axis->is_date,
                              "ticks", axis_values(axis, axes->tick_count, axis->ticks), "dots",
                              axis_values(axis, dots, axis->values)));
    }
    return put_view(page, axes->count == 1 ? "curve" : "boundary", &axes->probes, dots, view, err);
}

/* A constant model is a line on the target's histogram, whose far tails are left out. */
static tw_status put_histogram(tw_page *page, tw_error *err)
{
    const tw_examples *sample = &page->sample.examples;
    const tw_design probe = tw_page_rows(page, 1);
    double counts[HISTOGRAM_BINS] = {0};
    tw_span span;

    TW_CHECK(tw_quantile(sample->y, NULL, sample->x.rows, 0.005, &span.least, err));
    TW_CHECK(tw_quantile(sample->y, NULL, sample->x.rows, 0.995, &span.most, err));
    span = tw_span_rounded(span);

    /* Whole numbers in bins of any other width would make a comb. */
    const int64_t wanted = tw_min(HISTOGRAM_BINS, 5 + (int64_t)sqrt((double)sample->x.rows));
    const double rough = (span.most - span.least) / (double)wanted;
    const double width = rough > 0.5 ? ceil(rough) : rough;
    const int64_t bins = tw_min(wanted, (int64_t)ceil((span.most - span.least) / width));
    for (int64_t row = 0; row < sample->x.rows; row++) {
        const double bin = floor((sample->y[row] - span.least) / width);
        if (bin >= 0.0 && bin < (double)bins)
            counts[(int)bin] += tw_element_or(sample->weight, row, 1.0) *
                                (double)page->best->info.rows_used / (double)sample->x.rows;
    }
    const tw_span middles = {span.least + width / 2, span.least + width * ((double)bins - 0.5)};
    json_t *view = json_pack("{so so}", "middles",
                             tw_json_figures(bins, tw_span_ticks(middles, bins, &page->arena), 1),
                             "counts", tw_json_figures(bins, counts, 1));
    return put_view(page, "level", &probe, 0, view, err);
}

static tw_status put_predicted_against_actual(tw_page *page, tw_error *err)
{
    const tw_model_info *info = &page->best->info;
    const int64_t numbers_for_a_dot =
        ships_basis(page) ? info->features + 3 : scored_frames(page, 0) * info->outputs;
    const tw_design dots = tw_page_rows(
        page, tw_min(TW_MOST_DOTS, tw_max(TW_PANEL_NUMBERS / numbers_for_a_dot, FEWEST_DOTS)));

    return put_view(page, tw_model_class_count(page->best) > 0 ? "bands" : "parity", &dots,
                    dots.rows_used, json_object(), err);
}

tw_status tw_page_add_view(tw_page *page, tw_error *err)
{
    const tw_model_info *info = &page->best->info;
    const int64_t classes = tw_model_class_count(page->best);
    const int64_t rows = tw_page_rows(page, TW_MOST_DOTS).rows_used;
    tw_axes axes;

    if (!page->report->data || !page->same_features || classes > MOST_CLASSES)
        return TW_OK;
    TW_CHECK(tw_axes_find(page, rows, &axes, err));

    const bool has_boundary = axes.count == 2 && classes > 0 && ships_basis(page) &&
                              info->features <= MOST_BOUNDARY_FEATURES;
    if ((axes.count == 1 || has_boundary) &&
        tw_axes_probe(page, rows, has_boundary ? BOUNDARY_TICKS : CURVE_TICKS, &axes)) {
        const tw_status status = put_drawn_view(page, &axes, rows, err);
        tw_design_free(&axes.probes);
        return status;
    }
    if (page->options->no_report_data)
        return tw_arena_check(&page->arena, err);
    if (page->sample.examples.x.columns == 0 && classes == 0 && !page->sample.examples.offset)
        return put_histogram(page, err);
    return put_predicted_against_actual(page, err);
}
