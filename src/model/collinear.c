/*
 * Collinear means a QR pivot below 1e-11 on centred columns of unit length. A Gram matrix cannot
 * see that far, but it can clear most designs and propose relations to test, so QR is the last
 * resort.
 */
#include "model/collinear.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "matrix/absorbed.h"

static const double COLLINEAR_PIVOT = 1e-11;
static const double CLEAR_GRAM_PIVOT = 1e-9;

enum { SAMPLE_ROWS_PER_COLUMN = 20, LEAST_SAMPLE_ROWS = 2000, MOST_NOTES = 20, MOST_TERMS = 8 };

/* The root mean square of a column about its mean, from a triangle of the mean Gram matrix. */
static double spread_of(const tw_risk *risk, const tw_triangle *triangle, int64_t column)
{
    const double mean = risk->intercept ? triangle->r[column] : 0.0;
    return sqrt(fmax(triangle->diagonal[column] - mean * mean, 0.0));
}

/* The parameters of the scores that a dependent column's relation says are zero. */
static void null_vector(const tw_triangle *triangle, int64_t column, double *vector)
{
    tw_triangle_relation(triangle, column, vector);
    vector[column] = -1.0;
}

typedef struct misfit {
    const double *weights;
} misfit;

static double sum_squares(void *context, const tw_tile *tile)
{
    const double *weights = ((const misfit *)context)->weights;
    double sum = 0.0;

    for (int64_t i = tile->rows.begin; i < tile->rows.end; i++) {
        const double score = tile->scores[i - tile->rows.begin];
        sum += tw_element_or(weights, i, 1.0) * score * score;
    }
    return sum;
}

/* One pass tests a random mixture of the relations, each in units of what it may be off by. */
static tw_status relations_hold(tw_risk *risk, const double *weights, const tw_triangle *triangle,
                                bool *hold, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    double *vector = TW_NEW(&arena, double, risk->width);
    double *mixture = TW_NEW(&arena, double, risk->width);
    tw_random random = {0};
    tw_pass pass;

    TW_TRY(tw_pass_init(&pass, &risk->examples.x, 1, &arena, err));
    for (int64_t j = 0; j < risk->width; j++) {
        if (!triangle->skipped[j])
            continue;
        const double allowed = fmax(COLLINEAR_PIVOT * spread_of(risk, triangle, j),
                                    1e-14 * sqrt(triangle->diagonal[j]));
        null_vector(triangle, j, vector);
        tw_add_scaled(risk->width, mixture,
                      (1.0 + tw_random_uniform(&random)) / fmax(allowed, 1e-300), vector, mixture);
    }
    double squares = tw_pass_run(
        &pass, &(tw_pass_job){.coef = mixture, .step = sum_squares, .context = &(misfit){weights}});
    TW_TRY(tw_risk_average(risk, &squares, 1, err));
    *hold = squares <= 1.0;
done:
    tw_arena_free(&arena);
    return status;
}

static bool is_finite(const tw_triangle *triangle)
{
    return isfinite(tw_sum(triangle->size, triangle->diagonal));
}

tw_status tw_find_collinear(tw_risk *risk, const double *weights, tw_triangle *triangle,
                            tw_error *err)
{
    const int64_t wanted = tw_max(SAMPLE_ROWS_PER_COLUMN * risk->width, LEAST_SAMPLE_ROWS);
    tw_sample sample = {.every = tw_risk_rows(risk) / wanted};

    for (bool whole = false; !whole; sample.every = 1) {
        whole = sample.every <= 1;
        TW_CHECK(tw_risk_gram(risk, weights, sample, triangle->r, err));
        tw_triangle_factor(triangle, NULL, CLEAR_GRAM_PIVOT);
        if (!is_finite(triangle))
            triangle->dependent = 0; /* the fit will find the cause */
        if (triangle->dependent == 0)
            return TW_OK;
    }

    bool hold = false;
    TW_CHECK(relations_hold(risk, weights, triangle, &hold, err));
    if (hold || !tw_qr_is_affordable(&risk->examples.x))
        return TW_OK;
    TW_CHECK(tw_triangle_from_rows(triangle,
                                   &(tw_qr_job){.x = &risk->examples.x,
                                                .weights = weights,
                                                .tolerance = COLLINEAR_PIVOT,
                                                .options = risk->options},
                                   err));
    tw_scale(risk->width * risk->width, 1.0 / sqrt(risk->weight_sum), triangle->r);
    tw_scale(risk->width, 1.0 / risk->weight_sum, triangle->diagonal);
    return TW_OK;
}

static void print_term(tw_buffer *text, bool first, double multiple, const char *name)
{
    char number[32];

    tw_format(number, sizeof number, "%.6g", fabs(multiple));
    tw_buffer_print(text, "%s", multiple < 0.0 ? (first ? "-" : " - ") : (first ? "" : " + "));
    if (name && tw_is(number, "1"))
        tw_buffer_print(text, "%s", name);
    else
        tw_buffer_print(text, "%s%s%s", number, name ? " x " : "", name ? name : "");
}

static void note_relation(const tw_risk *risk, const tw_plan *plan, const tw_triangle *triangle,
                          int64_t column, double *vector, tw_notes *notes)
{
    const double spread = spread_of(risk, triangle, column);
    tw_name_scratch scratch;
    tw_buffer text = {0};
    int terms = 0;

    null_vector(triangle, column, vector);
    double constant =
        risk->intercept
            ? vector[0] - (risk->centre ? tw_dot(risk->width, risk->centre, vector) : 0.0)
            : 0.0;
    for (int64_t j = risk->intercept; j < column; j++) {
        if (fabs(vector[j]) * spread_of(risk, triangle, j) <= 1e-7 * spread || spread == 0.0)
            continue;
        if (terms < MOST_TERMS)
            print_term(&text, terms == 0, vector[j],
                       tw_plan_feature_name(plan, j - risk->intercept, &scratch));
        else if (terms == MOST_TERMS)
            tw_buffer_print(&text, " + ...");
        terms++;
    }
    if (terms > 0 && fabs(constant) > 1e-7 * spread)
        print_term(&text, false, constant, NULL);

    const char *name = tw_plan_feature_name(plan, column - risk->intercept, &scratch);
    if (terms == 0)
        tw_notes_add(notes, "constant", "%s is left out: it is %g in every row", name, constant);
    else
        tw_notes_add(notes, "collinear", "%s is left out: %s = %s", name, name,
                     text.failed ? "..." : text.bytes);
    tw_buffer_free(&text);
}

tw_status tw_leave_out_collinear(tw_linear *linear, const tw_plan *plan, tw_triangle *triangle,
                                 tw_notes *notes, tw_error *err)
{
    tw_risk *risk = &linear->risk;

    TW_CHECK(tw_triangle_init(triangle, risk->width, &linear->arena, err));
    TW_CHECK(tw_find_collinear(risk, risk->examples.weight, triangle, err));
    if (triangle->dependent == 0)
        return TW_OK;

    bool *held = TW_NEW(&linear->arena, bool, risk->objective.size);
    double *vector = TW_NEW(&linear->arena, double, risk->width);
    TW_CHECK(tw_arena_check(&linear->arena, err));

    for (int64_t at = 0; at < risk->objective.size; at++)
        held[at] = triangle->skipped[at % risk->width];
    risk->objective.penalty.held = held;

    for (int64_t j = risk->intercept, noted = 0; j < risk->width && noted < MOST_NOTES; j++) {
        if (held[j])
            note_relation(risk, plan, triangle, j, vector, notes);
        noted += held[j];
    }
    if (triangle->dependent > MOST_NOTES)
        tw_notes_add(notes, "collinear",
                     "%" PRId64 " more columns are left out as constant or collinear",
                     triangle->dependent - MOST_NOTES);
    return TW_OK;
}

tw_status tw_leave_out_absorbed(tw_linear *linear, const tw_plan *plan, tw_notes *notes,
                                tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_risk *risk = &linear->risk;
    bool *held = TW_NEW(&linear->arena, bool, risk->width);
    tw_buffer names = {0};
    int64_t count = 0;
    tw_absorbed absorbed;

    TW_TRY(tw_arena_check(&linear->arena, err));
    TW_TRY(tw_absorbed_init(&absorbed, &risk->examples.x, risk->options, &arena, err));
    TW_TRY(tw_absorbed_factor(&absorbed,
                              &(tw_absorbed_job){.weights = risk->examples.weight,
                                                 .scale = 1.0,
                                                 .tolerance = 0.01 * CLEAR_GRAM_PIVOT},
                              err));
    for (int64_t other = risk->intercept; other < absorbed.others.columns; other++) {
        const int64_t j = tw_absorbed_column(&absorbed, other);
        held[j] = absorbed.triangle.skipped[other] && isfinite(absorbed.diagonal[j]);
        if (held[j] && count++ < MOST_NOTES)
            tw_buffer_print(
                &names, "%s%s", count > 1 ? ", " : "",
                tw_plan_feature_name(plan, j - risk->intercept, &(tw_name_scratch){{0}}));
    }
    TW_TRY(tw_buffer_check(&names, err));
    if (count > 0) {
        risk->objective.penalty.held = held;
        tw_notes_add(notes, "collinear",
                     "left out as constant, or as determined by the largest factor and the columns "
                     "before: %s%s",
                     names.bytes, count > MOST_NOTES ? ", ..." : "");
    }
done:
    tw_buffer_free(&names);
    tw_arena_free(&arena);
    return status;
}

/* Gram-Schmidt on the null vectors, measuring the coefficients alone, then a projection. */
tw_status tw_take_least_norm(tw_linear *linear, const tw_triangle *triangle, tw_error *err)
{
    const tw_risk *risk = &linear->risk;
    const int64_t width = risk->width;
    const int64_t skip = risk->intercept;
    double *basis = TW_NEW(&linear->arena, double, (triangle->dependent * width));
    double *next = basis;
    TW_CHECK(tw_arena_check(&linear->arena, err));

    for (int64_t j = skip; j < width; j++) {
        if (!triangle->skipped[j])
            continue;
        null_vector(triangle, j, next);
        for (const double *earlier = basis; earlier < next; earlier += width)
            tw_add_scaled(width, next, -tw_dot(width - skip, earlier + skip, next + skip), earlier,
                          next);
        tw_scale(width, 1.0 / sqrt(tw_dot(width - skip, next + skip, next + skip)), next);

        for (int64_t k = 0; k < risk->outputs; k++) {
            double *own = linear->parameters + k * width;
            tw_add_scaled(width, own, -tw_dot(width - skip, next + skip, own + skip), next, own);
        }
        next += width;
    }
    return TW_OK;
}
