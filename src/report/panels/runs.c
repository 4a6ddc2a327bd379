/* Each run's history, thinned to what a slider can show. */
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "report/panels/panels.h"

enum { FEWEST_FRAMES = 120, MOST_FRAMES = 1000, NUMBERS_IN_ANY_FRAME = 8, SCORES_IN_A_FRAME = 100 };

static int64_t frame_limit(const tw_page *page)
{
    const tw_model_info *info = &page->best->info;
    int64_t numbers = NUMBERS_IN_ANY_FRAME;

    if (page->report->run_count == 1 && tw_is(info->method, "exact"))
        return 1; /* it took no steps to show */
    if (page->ships_parameters)
        numbers += tw_parameter_count(info);
    if (page->has_parameters && info->loss && (info->formula || !page->ships_parameters))
        numbers += SCORES_IN_A_FRAME * info->outputs;
    return tw_max(tw_min(TW_PANEL_NUMBERS / numbers, MOST_FRAMES), FEWEST_FRAMES);
}

/* Half of the frames are the first iterates, which hold the zigzag. The rest are spread evenly. */
static tw_frames thin(const tw_trace *trace, int64_t limit, tw_arena *arena)
{
    const int64_t count = tw_min(trace->rows, limit);
    const int64_t early = count / 2;
    const double **rows = TW_NEW(arena, const double *, count);

    for (int64_t i = 0; rows && i < count; i++) {
        const int64_t skipped = i < early ? 0 : (trace->rows - count) * (i + 1 - early);
        rows[i] = tw_trace_row(trace, i + skipped / (count - early));
    }
    return (tw_frames){count, rows};
}

tw_model tw_page_model_at(const tw_page *page, int run, int64_t frame, double *scratch)
{
    tw_model model = *page->report->runs[run];
    tw_model_info *info = &model.info;

    if (page->on_path) {
        info->intercept = info->path.intercept + frame * info->outputs;
        info->coef = info->path.coef + frame * info->outputs * info->features;
    } else if (page->has_parameters) {
        const double *parameters = page->frames[run].rows[frame] + TW_TRACE_PARAMETERS;
        double *coef = scratch + info->outputs;
        for (int64_t k = 0; k < info->outputs; k++, parameters += info->features) {
            scratch[k] = info->has_intercept ? *parameters++ : 0.0;
            tw_copy(info->features, parameters, coef + k * info->features);
        }
        info->intercept = scratch;
        info->coef = coef;
    }
    return model;
}

static json_t *parameters_by_frame(const tw_page *page, int run)
{
    double scratch[2 * TW_MOST_SHIPPED_PARAMETERS];
    json_t *frames = json_array();

    for (int64_t frame = 0; frame < page->frames[run].count; frame++) {
        const tw_model_info at = tw_page_model_at(page, run, frame, scratch).info;
        json_t *point = json_array();
        for (int64_t k = 0; k < at.outputs; k++)
            for (int64_t j = -at.has_intercept; j < at.features; j++)
                point = tw_json_then(
                    point, tw_json_figure(j < 0 ? at.intercept[k] : at.coef[k * at.features + j]));
        frames = tw_json_then(frames, point);
    }
    return frames;
}

static void put_history(tw_page *page, int run, json_t *object)
{
    static const char *const KEYS[TW_TRACE_PARAMETERS] = {
        [TW_TRACE_ITERATION] = "t",         [TW_TRACE_OBJECTIVE] = "objective",
        [TW_TRACE_GRAD_NORM] = "grad_norm", [TW_TRACE_RATE] = "rate",
        [TW_TRACE_HOLDOUT] = "holdout",
    };
    const tw_model_info *info = tw_page_info(page, run);
    const tw_frames *frames = &page->frames[run];

    for (int column = 0; column < TW_TRACE_PARAMETERS; column++) {
        if (column > TW_TRACE_OBJECTIVE && (page->on_path || !tw_trace_has(&info->trace, column)))
            continue;
        json_t *values = json_array();
        for (int64_t i = 0; i < frames->count; i++) {
            const double value = !page->on_path                 ? frames->rows[i][column]
                                 : column == TW_TRACE_ITERATION ? (double)i
                                                                : info->path.objective[i];
            values = tw_json_then(values, tw_json_figure(value));
        }
        tw_page_put(page, object, KEYS[column], values);
    }
    if (page->ships_parameters)
        tw_page_put(page, object, "w", parameters_by_frame(page, run));
}

static json_t *run_data(tw_page *page, int run)
{
    const tw_model *model = page->report->runs[run];
    const tw_model_info *info = &model->info;
    tw_buffer words = {0};
    json_t *object = json_pack(
        "{ss ss sI so so so}", "label", tw_run_label(info), "outcome",
        tw_outcome_name(info->outcome), "iterations", (json_int_t)info->iterations,
        "final_objective", tw_json_figure(info->objective), "final_grad_norm",
        tw_json_figure(info->grad_norm), "notes", tw_json_notes(info->notes, info->note_count));

    tw_say_ending(&words, model);
    tw_page_put(page, object, "ending", tw_json_said(&words));
    tw_say_verdict(&words, model);
    tw_page_put(page, object, "verdict", tw_json_said(&words));
    put_history(page, run, object);
    return object;
}

static void survey(tw_page *page)
{
    const tw_model_info *first = tw_page_info(page, 0);

    page->best = page->report->runs[0];
    page->on_path = page->report->run_count == 1 && first->path.length > 1;
    page->same_features = page->same_penalty = page->has_parameters = true;
    for (int run = 0; run < page->report->run_count; run++) {
        const tw_model_info *info = tw_page_info(page, run);
        const tw_model_info *best = &page->best->info;
        const int64_t size = tw_parameter_count(info);

        page->same_features &= info->features == first->features && info->outputs == first->outputs;
        page->same_penalty &= info->l1 == first->l1 && info->l2 == first->l2;
        page->has_parameters &=
            size > 0 && size == tw_parameter_count(first) &&
            (page->on_path ||
             (info->trace.rows && info->trace.columns == TW_TRACE_PARAMETERS + size));
        if (info->outcome != TW_DIVERGED &&
            (best->outcome == TW_DIVERGED || info->objective < best->objective))
            page->best = page->report->runs[run];
    }
    page->ships_parameters =
        page->has_parameters && tw_parameter_count(first) <= TW_MOST_SHIPPED_PARAMETERS;
}

void tw_page_set_minimum(tw_page *page, const char *label, double value, const double *optimum)
{
    page->minimum = value;
    page->optimum = optimum;
    tw_page_put(page, page->root, "optimum",
                json_pack("{ss so}", "label", label, "objective", tw_json_figure(value)));
}

/* A textbook run may know the minimum. Any other method that converged has found it. */
static void put_minimum(tw_page *page)
{
    const tw_model_info *best = &page->best->info;

    page->minimum = NAN;
    if (best->outcome != TW_DIVERGED)
        tw_page_set_minimum(page, "lowest reached", best->objective, NULL);
    if (best->outcome == TW_CONVERGED && isnan(best->rate))
        tw_page_set_minimum(page, "minimum", best->objective,
                            page->has_parameters && !page->on_path
                                ? tw_trace_row(&best->trace, best->trace.rows - 1) +
                                      TW_TRACE_PARAMETERS
                                : NULL);
    for (int run = 0; run < page->report->run_count; run++) {
        const tw_model_info *info = tw_page_info(page, run);
        if (!isnan(info->optimum_objective))
            tw_page_set_minimum(page, "minimum", info->optimum_objective, info->optimum);
    }
}

tw_status tw_page_add_runs(tw_page *page, tw_error *err)
{
    const int count = page->report->run_count;
    json_t *runs = NULL;

    survey(page);
    page->frames = TW_NEW(&page->arena, tw_frames, count);
    for (int run = 0; page->frames && run < count; run++) {
        const tw_model_info *info = tw_page_info(page, run);
        page->frames[run] = page->on_path ? (tw_frames){info->path.length, NULL}
                                          : thin(&info->trace, frame_limit(page), &page->arena);
        page->moves |= page->frames[run].count > 1;
    }
    TW_CHECK(tw_arena_check(&page->arena, err));

    runs = json_array();
    for (int run = 0; run < count; run++)
        runs = tw_json_then(runs, run_data(page, run));
    tw_page_put(page, page->root, "runs", runs);
    page->runs = json_object_get(page->root, "runs");
    put_minimum(page);
    return tw_arena_check(&page->arena, err);
}
