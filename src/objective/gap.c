/*
 * A convex loss lies above its tangent and above its floor, and so above any blend of the two. With
 * the penalty added, the least value of a blend is a lower bound that splits by parameter. This is
 * the dual objective at the scaled slopes, or a little less.
 */
#include "objective/gap.h"

#include <math.h>

#include "base/vector.h"

static const double ROUNDING = 1e-15;

typedef struct tangent {
    const tw_penalty *penalty;
    tw_gap_request at;
    int64_t size;
    const double *slope; /* of the risk alone */
    double slack;        /* the risk less the tangent, at the parameters */
    double surplus;      /* the risk less its floor */
} tangent;

static double mean_floor(const tw_risk *risk)
{
    const tw_examples *examples = &risk->examples;
    double sum = 0.0;

    for (int64_t i = 0; risk->loss->type->floor && i < examples->x.rows; i++) {
        const double weight = tw_element_or(examples->weight, i, 1.0);
        if (weight > 0.0)
            sum += weight * risk->loss->type->floor(risk->loss, examples->y[i]);
    }
    return tw_cluster_sum(examples->x.cluster, sum) / risk->weight_sum;
}

/* Fills in each row's weight times its slope. A claimed one is kept to what the loss can have. */
static void find_row_slopes(const tw_risk *risk, const double *claimed, double *row_slopes)
{
    const tw_examples *examples = &risk->examples;

    if (!claimed)
        tw_risk_at_scores(risk, risk->scores, row_slopes, NULL);
    for (int64_t i = 0; claimed && i < examples->x.rows; i++) {
        const tw_kink kink = risk->loss->type->kink(risk->loss, examples->y[i]);
        row_slopes[i] =
            tw_element_or(examples->weight, i, 1.0) * fmin(fmax(claimed[i], kink.least), kink.most);
    }
}

/*
 * Shrinks the rows' slopes of one sign until they cancel the others, as a free intercept needs.
 * Returns the share of them that is left.
 */
static double balance_rows(const tw_risk *risk, double *row_slopes)
{
    const int64_t rows = risk->examples.x.rows;
    double sums[2] = {0.0, 0.0};

    for (int64_t i = 0; i < rows; i++)
        sums[row_slopes[i] > 0.0] += fabs(row_slopes[i]);
    tw_cluster_add(risk->examples.x.cluster, sums, TW_COUNT(sums), NULL);

    const bool too_positive = sums[1] > sums[0];
    const double share = sums[0] == sums[1] ? 1.0 : sums[!too_positive] / sums[too_positive];
    for (int64_t i = 0; i < rows; i++)
        row_slopes[i] *= (row_slopes[i] > 0.0) == too_positive ? share : 1.0;
    return share;
}

/* The mean, at the rows' scores, of the lines that have these slopes and touch the loss. */
static double mean_tangent(const tw_risk *risk, const double *row_slopes)
{
    const tw_examples *examples = &risk->examples;
    double sum = 0.0;

    for (int64_t i = 0; i < examples->x.rows; i++) {
        const double weight = tw_element_or(examples->weight, i, 1.0);
        if (weight > 0.0)
            sum += row_slopes[i] * risk->scores[i] -
                   weight * tw_loss_conjugate(risk->loss, row_slopes[i] / weight, examples->y[i]);
    }
    return tw_cluster_sum(examples->x.cluster, sum) / risk->weight_sum;
}

static bool has_free_intercept(const tw_risk *risk)
{
    const tw_penalty *penalty = &risk->objective.penalty;

    return risk->intercept && risk->outputs == 1 &&
           tw_element_or(penalty->l1, 0, 0.0) + tw_element_or(penalty->l2, 0, 0.0) == 0.0;
}

/* Makes the tangent from the rows, for one output. `value` is the risk without its penalty. */
static void draw_through_rows(const tw_risk *risk, double value, double *row_slopes, double *slope,
                              tangent *line)
{
    const bool balances = has_free_intercept(risk);

    find_row_slopes(risk, line->at.row_slopes, row_slopes);
    const double share = balances ? balance_rows(risk, row_slopes) : 1.0;
    line->slack = risk->loss->type->conjugate || risk->loss->type->kink
                      ? fmax(value - mean_tangent(risk, row_slopes), 0.0)
                      : (1.0 - share) * line->surplus;

    tw_scale(risk->examples.x.rows, 1.0 / risk->weight_sum, row_slopes);
    tw_pass_sums(&risk->pass, row_slopes, false, slope);
    if (balances)
        slope[0] = 0.0;
}

/* The wall that parameter j would run to. */
static double wall_ahead(const tangent *line, int64_t j)
{
    return line->slope[j] > 0.0 ? tw_element_or(line->penalty->lower, j, -INFINITY)
                                : tw_element_or(line->penalty->upper, j, INFINITY);
}

/* A converged parameter off the kink stays on its side, where the L1 term is linear. */
static bool is_near_rest(const tangent *line, int64_t j)
{
    return line->at.last_step && (tw_element_or(line->penalty->l1, j, 0.0) == 0.0 ||
                                  fabs(line->at.parameters[j]) > fabs(line->at.last_step[j]));
}

/* The largest share of the tangent at which L1 alone holds every parameter that has it. */
static double share_held_by_l1(const tangent *line)
{
    double share = 1.0;
    for (int64_t j = 0; line->penalty->l1 && j < line->size; j++) {
        const double l1 = line->penalty->l1[j];
        if (l1 > 0.0 && share * fabs(line->slope[j]) > l1 && !is_near_rest(line, j) &&
            isinf(wall_ahead(line, j)))
            share = l1 / fabs(line->slope[j]) * (1.0 - 0x1p-51);
    }
    return share;
}

/* How far slope w + penalty(w) is above its least value, for parameter j. */
static double parameter_gap(const tangent *line, int64_t j, double slope)
{
    const tw_penalty *penalty = line->penalty;
    const double w = line->at.parameters[j];
    const double l1 = tw_element_or(penalty->l1, j, 0.0);
    const double l2 = tw_element_or(penalty->l2, j, 0.0);
    const double excess = fabs(slope) - l1;
    if ((w == 0.0 && excess <= 0.0) || (penalty->held && penalty->held[j]))
        return 0.0;
    if (l2 > 0.0 && !line->at.last_step && tw_penalty_is_smooth(penalty))
        return (slope + l2 * w) * (slope + l2 * w) / (2.0 * l2);

    const double unbounded = excess > 0.0 ? -copysign(excess / l2, slope) : 0.0;
    const double best = fmin(fmax(unbounded, tw_element_or(penalty->lower, j, -INFINITY)),
                             tw_element_or(penalty->upper, j, INFINITY));
    const double gap =
        isinf(best) ? INFINITY
                    : (slope + 0.5 * l2 * (w + best)) * (w - best) + l1 * (fabs(w) - fabs(best));
    if (!is_near_rest(line, j))
        return gap;
    return fmin(gap, fabs((slope + l2 * w + copysign(l1, w)) * line->at.last_step[j]));
}

static double gap_at_share(const tangent *line, double share)
{
    double gap = share * line->slack + (1.0 - share) * line->surplus;
    for (int64_t j = 0; j < line->size; j++)
        gap += parameter_gap(line, j, share * line->slope[j]);
    return fmax(gap, 0.0) + ROUNDING * fabs(line->at.value);
}

tw_status tw_duality_gap(const tw_risk *risk, tw_gap_request request, double *gap, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_penalty *penalty = &risk->objective.penalty;
    const bool by_rows = request.row_slopes || (!request.last_step && has_free_intercept(risk));
    tangent line = {penalty, request, .size = risk->objective.size};

    *gap = NAN;
    if (!tw_loss_is(risk->loss, TW_LOSS_CONVEX) || risk->loss->state || !isfinite(request.value))
        return TW_OK;
    double *slope = by_rows || penalty->l2 ? TW_NEW(&arena, double, line.size) : NULL;
    double *row_slopes = by_rows ? TW_NEW(&arena, double, risk->examples.x.rows) : NULL;
    TW_TRY(tw_arena_check(&arena, err));

    const double penalty_value = tw_penalty_value(penalty, line.size, request.parameters);
    const double above_floor = fmax(request.value - mean_floor(risk), 0.0);
    line.surplus = fmax(above_floor - penalty_value, 0.0);
    if (by_rows)
        draw_through_rows(risk, request.value - penalty_value, row_slopes, slope, &line);
    for (int64_t j = 0; !by_rows && penalty->l2 && j < line.size; j++)
        slope[j] = request.gradient[j] - penalty->l2[j] * request.parameters[j];
    line.slope = slope ? slope : request.gradient;

    *gap = fmin(above_floor, gap_at_share(&line, share_held_by_l1(&line)));
    if (penalty->l1 && penalty->l2)
        *gap = fmin(*gap, gap_at_share(&line, 1.0));
done:
    tw_arena_free(&arena);
    return status;
}
