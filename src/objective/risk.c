#include "objective/risk.h"

#include <math.h>

#include "base/vector.h"
#include "matrix/moments.h"
#include "matrix/scatter.h"

/* Replaces a tile's scores with weighted slopes, and returns its loss. */
static double apply_loss(const tw_risk *risk, const tw_tile *tile, double *curvatures)
{
    const tw_examples *examples = &risk->examples;
    const int64_t first = tile->rows.begin;

    return risk->loss->type->evaluate(
        risk->loss, &(tw_loss_tile){
                        .count = tile->rows.end - first,
                        .y = examples->y + first,
                        .weight = examples->weight ? examples->weight + first : NULL,
                        .score = tile->scores,
                        .stride = tile->stride,
                        .curvature = curvatures ? curvatures + first : NULL,
                        .curvature_stride = examples->x.rows,
                        .scratch = risk->loss_scratch +
                                   tile->part * tw_round_up(risk->loss->scratch_size, TW_MAX_LANES),
                    });
}

/* Beside the stream of X, the processor does not follow these slow ones by itself. */
static void prefetch_next_tile(const tw_risk *risk, const tw_tile *tile)
{
    const tw_examples *examples = &risk->examples;
    const tw_range next = {tile->rows.end, tw_min(tile->rows.end + tile->stride, examples->x.rows)};
    const double *vectors[] = {examples->y, examples->weight, examples->offset, risk->scores,
                               risk->curvatures};

    for (int v = 0; v < TW_COUNT(vectors); v++)
        if (vectors[v])
            tw_prefetch_range(vectors[v], next, sizeof(double));
}

static double evaluate_tile(void *context, const tw_tile *tile)
{
    const tw_risk *risk = context;
    const int64_t first = tile->rows.begin;
    const int64_t count = tile->rows.end - first;

    prefetch_next_tile(risk, tile);
    for (int64_t k = 0; k < risk->outputs; k++) {
        double *scores = tile->scores + k * tile->stride;
        if (risk->examples.offset)
            tw_add_scaled(count, scores, 1.0, risk->examples.offset + first, scores);
        if (risk->scores)
            tw_copy(count, scores, risk->scores + k * risk->examples.x.rows + first);
    }
    return apply_loss(risk, tile, risk->curvatures);
}

/* The coefficients of the unscaled columns, less `centre`, that give the same scores. */
static void unscale(const tw_risk *risk, const double *centre, const double *parameters,
                    double *out)
{
    for (int64_t k = 0; k < risk->outputs; k++, parameters += risk->width, out += risk->width) {
        for (int64_t j = 0; j < risk->width; j++)
            out[j] = parameters[j] * tw_element_or(risk->scale, j, 1.0);
        if (centre)
            out[0] -= tw_dot(risk->width, centre, out);
    }
}

static const double *kernel_coefficients(const tw_risk *risk, const double *parameters)
{
    if (!risk->scale)
        return parameters;
    unscale(risk, risk->unapplied, parameters, risk->unscaled);
    return risk->unscaled;
}

void tw_risk_scores(const tw_risk *risk, const double *parameters, double *scores)
{
    const int64_t rows = risk->examples.x.rows;

    tw_pass_scores(&risk->pass, kernel_coefficients(risk, parameters), scores);
    for (int64_t k = 0; risk->examples.offset && k < risk->outputs; k++)
        tw_add_scaled(rows, scores + k * rows, 1.0, risk->examples.offset, scores + k * rows);
}

static void rescale_gradient(const tw_risk *risk, double *gradient)
{
    for (int64_t k = 0; k < risk->outputs; k++, gradient += risk->width)
        for (int64_t j = 0; j < risk->width; j++)
            gradient[j] = risk->scale[j] *
                          (gradient[j] - tw_element_or(risk->unapplied, j, 0.0) * gradient[0]);
}

static tw_status evaluate(tw_objective *objective, const double *parameters, double *value,
                          double *gradient, tw_error *err)
{
    tw_risk *risk = (tw_risk *)objective;
    const tw_loss *loss = risk->loss;
    const int64_t size = objective->size;

    parameters = kernel_coefficients(risk, parameters);
    *value = tw_pass_run(&risk->pass, &(tw_pass_job){.coef = parameters,
                                                     .step = evaluate_tile,
                                                     .context = risk,
                                                     .sums = gradient,
                                                     .sample = risk->sample,
                                                     .serial = tw_loss_is(loss, TW_LOSS_SERIAL)});
    if (loss->type->check)
        TW_CHECK(loss->type->check(loss, err));

    const double rows = risk->weight_sum / tw_sample_factor(risk->sample);
    *value /= rows;
    tw_scale(size, 1.0 / rows, gradient);
    if (risk->scale)
        rescale_gradient(risk, gradient);
    return TW_OK;
}

static void publish(const tw_objective *objective, const double *parameters, double *published)
{
    const tw_risk *risk = (const tw_risk *)objective;
    unscale(risk, risk->centre, parameters, published);
}

void tw_risk_adopt(const tw_risk *risk, const double *published, double *parameters)
{
    for (int64_t at = 0; at < risk->objective.size; at += risk->width) {
        const double shift = risk->centre ? tw_dot(risk->width, risk->centre, published + at) : 0.0;
        for (int64_t j = 0; j < risk->width; j++)
            parameters[at + j] = published[at + j] / tw_element_or(risk->scale, j, 1.0);
        parameters[at] += shift;
    }
}

double tw_risk_common_strength(const tw_risk *risk, const double *strengths)
{
    const int64_t features = risk->width - risk->intercept;
    const double first = tw_element_or(strengths, risk->width - 1, 0.0);

    /* All are equal if they equal themselves shifted by one. */
    for (int64_t k = 0; strengths && features > 0 && k < risk->outputs; k++) {
        const double *own = strengths + k * risk->width + risk->intercept;
        if (own[0] != first || memcmp(own, own + 1, (size_t)(features - 1) * sizeof *own) != 0)
            return NAN;
    }
    return first;
}

static const tw_objective_type RISK = {.evaluate = evaluate, .publish = publish};

tw_risk *tw_risk_of(tw_objective *objective)
{
    return objective->type == &RISK ? (tw_risk *)objective : NULL;
}

/* Sparse columns stay sparse: they are centred only to standardise them, and then implicitly. */
static tw_status set_centre(tw_risk *risk, const tw_risk_request *request, tw_error *err)
{
    const tw_matrix *x = risk->features;

    risk->centre = TW_NEW(&risk->arena, double, risk->width);
    risk->unapplied = request->scale ? TW_NEW(&risk->arena, double, risk->width) : NULL;
    TW_CHECK(tw_arena_check(&risk->arena, err));

    for (int64_t b = 0, first = 0; b < x->block_count; first += x->blocks[b++].columns) {
        const bool dense = tw_block_is_dense(&x->blocks[b]);
        if (dense || risk->unapplied)
            tw_copy(x->blocks[b].columns, request->centre + first, risk->centre + 1 + first);
        if (!dense && risk->unapplied)
            tw_copy(x->blocks[b].columns, request->centre + first, risk->unapplied + 1 + first);
    }
    return TW_OK;
}

static tw_status set_scale(tw_risk *risk, const double *scale, tw_error *err)
{
    risk->scale = TW_NEW(&risk->arena, double, risk->width);
    risk->unscaled = TW_NEW(&risk->arena, double, risk->objective.size);
    TW_CHECK(tw_arena_check(&risk->arena, err));

    for (int64_t j = 0; j < risk->width; j++)
        risk->scale[j] = j < risk->intercept ? 1.0 : scale[j - risk->intercept];
    return TW_OK;
}

tw_status tw_risk_init(tw_risk *risk, const tw_risk_request *request, tw_error *err)
{
    const tw_examples *examples = request->examples;
    const int64_t outputs = request->loss->outputs;
    const int64_t width = examples->x.columns + request->intercept;
    tw_arena *arena = &risk->arena;

    *risk = (tw_risk){
        .objective = {.type = &RISK, .size = outputs * width},
        .examples = *examples,
        .features = &examples->x,
        .loss = request->loss,
        .options = request->options,
        .intercept = request->intercept,
        .outputs = outputs,
        .width = width,
        .weight_sum = tw_weight_sum(examples),
    };
    TW_CHECK(tw_cluster_expect(examples->x.cluster, risk->objective.size, err));
    if (request->centre && request->intercept)
        TW_CHECK(set_centre(risk, request, err));
    if (request->scale)
        TW_CHECK(set_scale(risk, request->scale, err));
    TW_CHECK(tw_matrix_view(&examples->x, request->intercept,
                            risk->centre ? risk->centre + 1 : NULL, arena, &risk->examples.x, err));
    TW_CHECK(tw_pass_init(&risk->pass, &risk->examples.x, outputs, arena, err));

    risk->loss_scratch = TW_NEW(
        arena, double, (risk->pass.parts * tw_round_up(risk->loss->scratch_size, TW_MAX_LANES)));
    if (request->keeps_rows) {
        risk->scores = TW_NEW(arena, double, outputs * examples->x.rows);
        risk->curvatures = TW_NEW(arena, double, outputs * examples->x.rows);
    }
    return tw_arena_check(arena, err);
}

void tw_risk_free(tw_risk *risk)
{
    tw_arena_free(&risk->arena);
}

typedef struct given_scores {
    const tw_risk *risk;
    const double *scores;
    double *slopes, *curvatures;
} given_scores;

static double evaluate_given(void *context, const tw_tile *tile)
{
    const given_scores *given = context;
    const tw_risk *risk = given->risk;
    const int64_t rows = risk->examples.x.rows;
    const int64_t count = tile->rows.end - tile->rows.begin;

    for (int64_t k = 0; k < risk->outputs; k++)
        tw_copy(count, given->scores + k * rows + tile->rows.begin,
                tile->scores + k * tile->stride);
    const double loss = apply_loss(risk, tile, given->curvatures);
    for (int64_t k = 0; given->slopes && k < risk->outputs; k++)
        tw_copy(count, tile->scores + k * tile->stride,
                given->slopes + k * rows + tile->rows.begin);
    return loss;
}

double tw_risk_at_scores(const tw_risk *risk, const double *scores, double *slopes,
                         double *curvatures)
{
    given_scores given = {risk, scores, slopes, curvatures};
    tw_pass rows_only = risk->pass;

    rows_only.work = (double)(risk->outputs * risk->examples.x.rows * TW_LOSS_WORK);
    return tw_pass_run(&rows_only,
                       &(tw_pass_job){.step = evaluate_given,
                                      .context = &given,
                                      .serial = tw_loss_is(risk->loss, TW_LOSS_SERIAL)}) /
           risk->weight_sum;
}
