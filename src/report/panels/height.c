#include "report/panels/height.h"

#include <math.h>

#include "base/vector.h"
#include "model/formula_fit.h"
#include "model/problem.h"
#include "solver/general.h"

/* Multiply-adds for the whole grid: a few tenths of a second. */
static const double MOST_WORK = 6e8;
enum { FEWEST_ROWS = 300, MOST_SEARCH_STEPS = 500 };

/* With --standardize a textbook method descends a rounder bowl, and that is the one to show. */
static tw_status standardise(tw_page *page, tw_error *err)
{
    tw_fitting *fitting = &page->fitting;
    const tw_model_info *info = &page->best->info;

    tw_linear_free(&fitting->linear);
    TW_CHECK(tw_linear_init(&fitting->linear,
                            &(tw_linear_request){.examples = &fitting->design.examples,
                                                 .loss = &fitting->loss,
                                                 .options = &fitting->options,
                                                 .plan = page->best->plan,
                                                 .standardize = true,
                                                 .coordinates = TW_COORDINATES_STANDARDISED},
                            err));
    return tw_linear_set_penalty(&fitting->linear, info->l1, info->l2, err);
}

tw_status tw_height_open(tw_height *height, tw_page *page, tw_error *err)
{
    const tw_model_info *info = &page->best->info;

    if (page->report->problem) {
        tw_open_problem opened = {0};
        TW_CHECK(tw_problem_open(page->report->problem, page->options, &page->arena, &opened, err));
        height->exact = opened.objective;
    } else if (page->report->data && info->formula) {
        TW_CHECK(tw_formula_objective(&page->fitting, page->best, &height->exact, err));
    } else if (page->report->data) {
        height->standardised = info->standardized && !isnan(tw_page_info(page, 0)->rate);
        if (height->standardised)
            TW_CHECK(standardise(page, err));
        height->exact = &page->fitting.linear.risk.objective;
    }
    height->gradient = TW_NEW(&page->arena, double, tw_parameter_count(info));
    return tw_arena_check(&page->arena, err);
}

void tw_height_free(tw_height *height)
{
    tw_fitting_free(&height->on_sample);
}

void tw_height_adopt(const tw_height *height, const double *published, double *point)
{
    if (height->standardised)
        tw_risk_adopt(tw_risk_of(height->exact), published, point);
    else
        tw_copy(height->exact->size, published, point);
}

static double row_work(const tw_page *page)
{
    const tw_model_info *info = &page->best->info;
    return (double)(2 * tw_parameter_count(info) + TW_LOSS_WORK * info->outputs);
}

tw_status tw_height_find_minimum(tw_height *height, tw_page *page, const double *start,
                                 tw_error *err)
{
    const double pass_work = row_work(page) * (double)page->best->info.rows_read;

    if (pass_work > MOST_WORK / 64 || tw_notes_have(&page->best->notes, "separation") ||
        (page->report->data && !tw_loss_is(&page->fitting.loss, TW_LOSS_SMOOTH)))
        return TW_OK;

    tw_options options = *tw_options_or_defaults(NULL);
    double *point = TW_NEW(&page->arena, double, height->exact->size);
    double *published = TW_NEW(&page->arena, double, height->exact->size);
    tw_run run = {
        .objective = height->exact, .options = &options, .parameters = point, .warm = true};

    TW_CHECK(tw_arena_check(&page->arena, err));
    options.max_iter = (int64_t)fmin(MOST_SEARCH_STEPS, MOST_WORK / pass_work);
    tw_height_adopt(height, start, point);
    const tw_status status = tw_solve(&tw_lbfgs_solver, &run, err);
    if (status == TW_OK && run.outcome == TW_CONVERGED) {
        tw_objective_publish(height->exact, point, published);
        tw_page_set_minimum(page, "minimum", run.value, published);
    }
    tw_arena_free(&run.arena);
    return status;
}

static tw_status open_estimate(tw_height *height, const tw_page *page, int64_t rows, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(height->exact);
    tw_fitting *fitting = &height->on_sample;

    *fitting = (tw_fitting){
        .options = *page->options, .loss = page->fitting.loss, .design = tw_page_rows(page, rows)};
    height->estimate_rows = fitting->design.rows_used;
    if (!risk)
        return tw_formula_objective(fitting, page->best, &height->estimate, err);

    height->estimate = &fitting->linear.risk.objective;
    return tw_risk_init(
        &fitting->linear.risk,
        &(tw_risk_request){.examples = &fitting->design.examples,
                           .loss = risk->loss,
                           .options = page->options,
                           .intercept = risk->intercept,
                           .centre = risk->centre ? risk->centre + 1 : NULL,
                           .scale = risk->scale ? risk->scale + risk->intercept : NULL},
        err);
}

/*
 * A sample alone would put the minimum in the wrong place, and the path would end beside it. So the
 * estimate is shifted and tilted until its value and gradient at the anchor are the exact ones.
 */
tw_status tw_height_budget(tw_height *height, tw_page *page, int64_t evaluations,
                           const double *anchor, tw_error *err)
{
    const int64_t size = height->exact->size;
    const int64_t rows = tw_max((int64_t)(MOST_WORK / row_work(page)) / evaluations, FEWEST_ROWS);
    double estimated = 0.0;

    if (!page->report->data || page->best->info.rows_read <= 2 * rows)
        return TW_OK;
    height->anchor = anchor;
    height->tilt = TW_NEW(&page->arena, double, size);
    TW_CHECK(tw_arena_check(&page->arena, err));
    TW_CHECK(open_estimate(height, page, rows, err));
    height->estimate->penalty = height->exact->penalty;

    TW_CHECK(tw_objective_evaluate(height->exact, anchor, &height->shift, height->tilt, err));
    TW_CHECK(tw_objective_evaluate(height->estimate, anchor, &estimated, height->gradient, err));
    height->shift -= estimated;
    tw_add_scaled(size, height->tilt, -1.0, height->gradient, height->tilt);
    return TW_OK;
}

tw_status tw_height_at(tw_height *height, const double *point, double *value, tw_error *err)
{
    tw_objective *objective = height->estimate ? height->estimate : height->exact;

    *value = NAN;
    for (int64_t j = 0; j < objective->size; j++)
        if (point[j] < tw_element_or(objective->penalty.lower, j, -INFINITY) ||
            point[j] > tw_element_or(objective->penalty.upper, j, INFINITY))
            return TW_OK;

    TW_CHECK(tw_objective_evaluate(objective, point, value, height->gradient, err));
    for (int64_t j = 0; height->estimate && j < objective->size; j++)
        *value += height->tilt[j] * (point[j] - height->anchor[j]);
    *value += height->shift;
    return TW_OK;
}
