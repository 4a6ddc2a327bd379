#include "model/linear.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "matrix/moments.h"
#include "solver/trace.h"

/* About what conjugate gradients take on a wide matrix: for least squares, and for the rest. */
static const double PASSES_OF_A_SOLVE = 100.0;
static const double PASSES_OF_A_FIT = 250.0;

/* Without an intercept nothing is centred, and a column's spread is its root mean square. */
static tw_status measure_columns(const tw_linear_request *request, bool intercept, double *centre,
                                 double *spread, tw_error *err)
{
    TW_CHECK(tw_column_moments(request->examples, centre, spread, err));
    for (int64_t j = 0; j < request->examples->x.columns; j++) {
        if (!intercept)
            spread[j] = hypot(spread[j], centre[j]);
        if (spread[j] == 0.0)
            spread[j] = 1.0;
    }
    return TW_OK;
}

static tw_status read_factors(tw_linear *linear, const tw_linear_request *request,
                              const double *spread, tw_error *err)
{
    const tw_options *options = request->options;
    const tw_risk *risk = &linear->risk;
    const int64_t features = risk->width - risk->intercept;

    linear->l1_factor = TW_NEW(&linear->arena, double, risk->width);
    linear->l2_factor = spread || !isnan(options->intercept_scale)
                            ? TW_NEW(&linear->arena, double, risk->width)
                            : linear->l1_factor;
    TW_CHECK(tw_arena_check(&linear->arena, err));

    double *l1 = linear->l1_factor + risk->intercept;
    double *l2 = linear->l2_factor + risk->intercept;
    tw_fill(features, 1.0, l1);
    if (options->penalty_factor)
        TW_CHECK(tw_plan_feature_values(request->plan, "penalty-factor", options->penalty_factor,
                                        l1, err));
    for (int64_t j = 0; j < features; j++) {
        if (!(l1[j] >= 0.0) || isinf(l1[j]))
            return TW_FAIL(err, TW_ERROR_USAGE,
                           "--penalty-factor must be finite and 0 or more, not %g", l1[j]);
        l1[j] *= tw_element_or(spread, j, 1.0);
        l2[j] = l1[j] * tw_element_or(spread, j, 1.0);
    }
    if (risk->intercept && !isnan(options->intercept_scale)) {
        linear->l1_factor[0] = 1.0 / options->intercept_scale;
        linear->l2_factor[0] = linear->l1_factor[0] / options->intercept_scale;
    }
    return TW_OK;
}

static tw_status read_bound(tw_linear *linear, const tw_plan *plan, const char *flag,
                            const char *text, double none, const double **bound, tw_error *err)
{
    const tw_risk *risk = &linear->risk;
    if (!text)
        return TW_OK;

    double *values = TW_NEW(&linear->arena, double, risk->objective.size);
    TW_CHECK(tw_arena_check(&linear->arena, err));
    tw_fill(risk->width, none, values);
    TW_CHECK(tw_plan_feature_values(plan, flag, text, values + risk->intercept, err));
    for (int64_t j = 0; risk->scale && j < risk->width; j++)
        values[j] /= risk->scale[j];
    for (int64_t k = 1; k < risk->outputs; k++)
        tw_copy(risk->width, values, values + k * risk->width);
    *bound = values;
    return TW_OK;
}

static tw_status read_bounds(tw_linear *linear, const tw_linear_request *request, tw_error *err)
{
    const tw_risk *risk = &linear->risk;
    const tw_options *options = request->options;
    tw_penalty *penalty = &linear->risk.objective.penalty;

    TW_CHECK(read_bound(linear, request->plan, "lower", options->lower, -INFINITY, &penalty->lower,
                        err));
    TW_CHECK(
        read_bound(linear, request->plan, "upper", options->upper, INFINITY, &penalty->upper, err));
    for (int64_t j = risk->intercept; !tw_penalty_is_smooth(penalty) && j < risk->width; j++) {
        const double lower = tw_element_or(penalty->lower, j, -INFINITY);
        const double upper = tw_element_or(penalty->upper, j, INFINITY);
        if (!(lower <= upper) || lower == INFINITY || upper == -INFINITY)
            return TW_FAIL(
                err, TW_ERROR_USAGE, "--lower and --upper leave no value for %s",
                tw_plan_feature_name(request->plan, j - risk->intercept, &(tw_name_scratch){{0}}));
    }
    return TW_OK;
}

/* Whether nothing that the user has asked for refers to the coefficients before the end. */
static bool may_change_basis(const tw_linear_request *request)
{
    const tw_options *options = request->options;
    const tw_matrix *x = &request->examples->x;

    return request->restraint != TW_RESTRAINT_UNKNOWN && !x->cluster &&
           x->columns > tw_max(x->rows, TW_MOST_TRACED_PARAMETERS) &&
           tw_is(options->method, "auto") && !options->penalty_factor && !options->lower &&
           !options->upper && !options->start && !options->start_values && !options->init &&
           !options->on_iterate && isnan(options->tol) && isnan(options->step_tol);
}

/* The span takes over the standardising, since its own columns must have equal penalties. */
static tw_status span_rows(tw_linear *linear, tw_linear_request *request, tw_error *err)
{
    const tw_options *options = request->options;
    const int64_t features = request->examples->x.columns;
    const bool centred = !options->no_intercept && isnan(options->intercept_scale);
    double *centre = TW_NEW(&linear->arena, double, features);
    double *scale = TW_NEW(&linear->arena, double, features);

    TW_CHECK(tw_arena_check(&linear->arena, err));
    if (request->standardize)
        TW_CHECK(measure_columns(request, !options->no_intercept, centre, scale, err));
    for (int64_t j = 0; j < features; j++)
        scale[j] = request->standardize ? 1.0 / scale[j] : 1.0;
    if (centred) /* not on the means, which would make the rows dependent */
        tw_rough_centres(request->examples, centre);

    TW_CHECK(tw_basis_of_rows(
        &linear->basis,
        &(tw_span_job){&request->examples->x, centred ? centre : NULL, scale, options},
        &linear->arena, err));
    request->standardize = request->standardize && !linear->basis.given;
    return TW_OK;
}

/* Rewrites the request for fewer columns, if those serve as well. */
static tw_status change_basis(tw_linear *linear, tw_linear_request *request, tw_error *err)
{
    const tw_options *options = request->options;
    const bool single_solve =
        tw_loss_is(request->loss, TW_LOSS_QUADRATIC) && !options->path && !options->l2.cv;

    if (request->restraint == TW_RESTRAINT_RIDGE &&
        tw_span_pays(&request->examples->x, single_solve ? PASSES_OF_A_SOLVE : PASSES_OF_A_FIT))
        TW_CHECK(span_rows(linear, request, err));
    else
        TW_CHECK(
            tw_basis_without_empty(&linear->basis, &request->examples->x, &linear->arena, err));
    if (!linear->basis.given)
        return TW_OK;

    linear->narrowed = *request->examples;
    linear->narrowed.x = linear->basis.x;
    linear->narrow_coef = TW_NEW(&linear->arena, double, linear->basis.x.columns);
    request->examples = &linear->narrowed;
    return tw_arena_check(&linear->arena, err);
}

static bool has_dense_block(const tw_matrix *x)
{
    for (int64_t b = 0; b < x->block_count; b++)
        if (tw_block_is_dense(&x->blocks[b]))
            return true;
    return false;
}

static tw_status open_risk(tw_linear *linear, const tw_linear_request *request, tw_error *err)
{
    const tw_options *options = request->options;
    const int64_t features = request->examples->x.columns;
    const bool intercept = !options->no_intercept;
    const bool rescaled = request->coordinates == TW_COORDINATES_STANDARDISED;
    const bool optimising = request->coordinates == TW_COORDINATES_CENTRED;
    const bool centred = rescaled || (optimising && isnan(options->intercept_scale) &&
                                      has_dense_block(&request->examples->x));

    linear->optimising = optimising;
    double *centre =
        centred || request->standardize ? TW_NEW(&linear->arena, double, features) : NULL;
    double *spread =
        request->standardize || rescaled ? TW_NEW(&linear->arena, double, features) : NULL;
    TW_CHECK(tw_arena_check(&linear->arena, err));

    if (spread)
        TW_CHECK(measure_columns(request, intercept, centre, spread, err));
    else if (centred)
        tw_rough_centres(request->examples, centre);
    for (int64_t j = 0; spread && rescaled && j < features; j++)
        spread[j] = 1.0 / spread[j];

    TW_CHECK(tw_risk_init(&linear->risk,
                          &(tw_risk_request){.examples = request->examples,
                                             .loss = request->loss,
                                             .options = options,
                                             .intercept = intercept,
                                             .centre = centred ? centre : NULL,
                                             .scale = rescaled ? spread : NULL,
                                             .keeps_rows = optimising},
                          err));
    linear->parameters = TW_NEW(&linear->arena, double, linear->risk.objective.size);
    TW_CHECK(read_factors(linear, request, rescaled ? NULL : spread, err));
    return read_bounds(linear, request, err);
}

tw_status tw_linear_init(tw_linear *linear, const tw_linear_request *request, tw_error *err)
{
    tw_linear_request narrowed = *request;

    *linear = (tw_linear){0};
    if (request->coordinates == TW_COORDINATES_CENTRED && may_change_basis(request))
        TW_CHECK(change_basis(linear, &narrowed, err));
    return open_risk(linear, &narrowed, err);
}

void tw_linear_free(tw_linear *linear)
{
    tw_risk_free(&linear->risk);
    tw_arena_free(&linear->arena);
}

/* Returns NULL for a strength of 0, which is how a penalty says that it is absent. */
static const double *spread_strength(tw_linear *linear, double strength, const double *factor,
                                     double **storage)
{
    const tw_risk *risk = &linear->risk;
    if (strength == 0.0)
        return NULL;

    if (!*storage)
        *storage = TW_NEW(&linear->arena, double, risk->objective.size);
    for (int64_t k = 0; *storage && k < risk->outputs; k++)
        for (int64_t j = 0; j < risk->width; j++)
            (*storage)[k * risk->width + j] = strength * factor[j];
    return *storage;
}

tw_status tw_linear_set_penalty(tw_linear *linear, double l1, double l2, tw_error *err)
{
    tw_penalty *penalty = &linear->risk.objective.penalty;

    penalty->l1 = spread_strength(linear, l1, linear->l1_factor, &linear->l1);
    penalty->l2 = spread_strength(linear, l2, linear->l2_factor, &linear->l2);
    return tw_arena_check(&linear->arena, err);
}

bool tw_linear_is_free(const tw_linear *linear, int64_t column)
{
    const tw_penalty *penalty = &linear->risk.objective.penalty;
    return tw_element_or(penalty->l1, column, 0.0) == 0.0 &&
           tw_element_or(penalty->l2, column, 0.0) == 0.0 &&
           isinf(tw_element_or(penalty->lower, column, INFINITY)) &&
           isinf(tw_element_or(penalty->upper, column, INFINITY));
}

void tw_linear_start_flat(tw_linear *linear, const double *intercepts)
{
    const tw_risk *risk = &linear->risk;

    tw_zero(risk->objective.size, linear->parameters);
    for (int64_t k = 0; risk->intercept && k < risk->outputs; k++)
        linear->parameters[k * risk->width] = intercepts[k];
}

void tw_linear_balance(const tw_linear *linear, double *parameters)
{
    const tw_risk *risk = &linear->risk;

    /* Under a ridge alone the optimum is balanced too, but a textbook iterate need not be. */
    const bool all = linear->optimising && tw_penalty_is_smooth(&risk->objective.penalty);
    for (int64_t j = 0; risk->outputs > 1 && j < risk->width; j++) {
        if (!all && !tw_linear_is_free(linear, j))
            continue;
        double sum = 0.0;
        for (int64_t k = 0; k < risk->outputs; k++)
            sum += parameters[k * risk->width + j];
        for (int64_t k = 0; k < risk->outputs; k++)
            parameters[k * risk->width + j] -= sum / (double)risk->outputs;
    }
}

void tw_linear_publish(const tw_linear *linear, const double *parameters, double *intercept,
                       double *coef)
{
    const tw_risk *risk = &linear->risk;
    const tw_basis *basis = &linear->basis;
    const int64_t features = risk->width - risk->intercept;
    double sum = 0.0;

    for (int64_t k = 0; k < risk->outputs; k++) {
        const double *own = parameters + k * risk->width;
        double *out = basis->given ? linear->narrow_coef : coef + k * features;
        for (int64_t j = 0; j < features; j++)
            out[j] =
                own[risk->intercept + j] * tw_element_or(risk->scale, risk->intercept + j, 1.0);
        intercept[k] = risk->intercept ? own[0] : 0.0;
        if (risk->centre)
            intercept[k] -= tw_dot(features, risk->centre + 1, out);
        if (basis->given)
            intercept[k] += tw_basis_expand(basis, out, coef + k * basis->given->columns);
        sum += intercept[k];
    }
    for (int64_t k = 0;
         risk->outputs > 1 && risk->intercept && tw_linear_is_free(linear, 0) && k < risk->outputs;
         k++)
        intercept[k] -= sum / (double)risk->outputs;
}
