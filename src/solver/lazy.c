#include "solver/lazy.h"

#include <math.h>

#include "base/vector.h"

/* Differences of the running sums below lose as many digits as the weights have shrunk. */
static const double LEAST_SHRINKAGE = 1e-3;

enum { USUAL_WINDOW = 1 << 16 };

/* What the first t updates since the last settling did to a weight that had no gradient. */
typedef struct elapsed {
    double shrinkage, growth; /* the product of (1 - rate l2), and its reciprocal */
    double pull;              /* the sum of rate l1 growth */
    double averaged;          /* the sum of `shrinkage` over the averaged iterates */
} elapsed;

/* What t idle updates do to a weight and its slots, as a matrix. */
typedef struct drift {
    double weight_by_weight, weight_by_slot, slot_by_weight, slot_by_slot;
} drift;

struct tw_lazy {
    tw_updater *updater;
    int64_t width, outputs, intercept;
    double l1, l2;

    int32_t now, window;
    elapsed *elapsed;
    drift *drift; /* NULL for a rule whose slots stand still */
    double drift_rate;

    /* The update up to which each column is right; or, negated, its place in `gathered` plus 1. */
    int32_t *stamp;

    /* The columns of the coming update, each with its outputs side by side. */
    tw_rule_arrays gathered;
    double *gradient, *sum;
    int64_t *columns;
    int32_t count;
};

/* The value that every coefficient has, intercepts aside; NaN if they differ. */
static double common_value(const tw_risk *risk, const double *values)
{
    const double first = tw_element_or(values, risk->width - 1, 0.0);

    for (int64_t k = 0; values && k < risk->outputs; k++)
        for (int64_t j = risk->intercept; j < risk->width; j++)
            if (values[k * risk->width + j] != first)
                return NAN;
    return first;
}

static bool has_closed_form(const tw_updater *updater, double l1, double l2)
{
    const tw_rule *rule = updater->rule;
    const bool penalised = l1 != 0.0 || l2 != 0.0, bounded = updater->all.lower != NULL;
    const bool steady_rate =
        updater->schedule.warmup == 0 && (updater->schedule.kind == TW_SCHEDULE_CONSTANT ||
                                          updater->schedule.kind == TW_SCHEDULE_PLATEAU);

    if (isnan(l1 + l2) || updater->noise > 0.0 || (updater->clip > 0.0 && l2 != 0.0) ||
        rule->idling == TW_IDLE_MOVES)
        return false;
    if (rule->idling == TW_IDLE_COASTS)
        return l1 == 0.0 && !bounded && !updater->sum && steady_rate;
    if (rule->slots > 0)
        return !penalised;
    return updater->schedule.rate * l2 < 0.5 &&
           !(updater->sum && (l1 != 0.0 || (bounded && penalised)));
}

static void tabulate_drift(tw_lazy *lazy)
{
    const tw_updater *updater = lazy->updater;
    const bool coasts = updater->rule->idling == TW_IDLE_COASTS;
    const double rate = coasts ? updater->schedule.rate : 0.0, l2 = lazy->l2;
    const double decay = coasts ? updater->step.beta1 : updater->step.beta2;

    /* The move is `of_gradient` times the L2 gradient plus `of_velocity` times the new velocity. */
    const double of_gradient = updater->rule->looks_ahead ? rate : 0.0;
    const double of_velocity = updater->rule->looks_ahead ? rate * decay : rate;

    drift m = {.weight_by_weight = 1.0, .slot_by_slot = 1.0};
    for (int32_t t = 0; t <= lazy->window; t++) {
        lazy->drift[t] = m;
        m.slot_by_weight = decay * m.slot_by_weight + l2 * m.weight_by_weight;
        m.slot_by_slot = decay * m.slot_by_slot + l2 * m.weight_by_slot;
        if (fabs(m.slot_by_slot) < 1e-150) /* keeps clear of slow subnormal numbers */
            m.slot_by_slot = 0.0;
        m.weight_by_weight -=
            of_gradient * l2 * m.weight_by_weight + of_velocity * m.slot_by_weight;
        m.weight_by_slot -= of_gradient * l2 * m.weight_by_slot + of_velocity * m.slot_by_slot;
    }
    lazy->drift_rate = updater->schedule.rate;
}

/* Pages that no batch reaches are never touched, so room for every column costs nothing. */
static double *room_like(const double *array, const tw_risk *risk, tw_arena *arena)
{
    return array ? TW_NEW(arena, double, risk->objective.size + TW_MAX_LANES) : NULL;
}

tw_status tw_lazy_new(tw_updater *updater, const tw_risk *risk, tw_arena *arena, tw_lazy **lazy,
                      tw_error *err)
{
    const tw_rule_arrays *all = &updater->all;
    const double l1 = common_value(risk, risk->objective.penalty.l1);
    const double l2 = common_value(risk, risk->objective.penalty.l2);

    if (!has_closed_form(updater, l1, l2) || risk->width >= INT32_MAX)
        return TW_OK;

    /* Settling costs `width`, and comes no more often than an epoch or `width` updates. */
    const int32_t window =
        (int32_t)tw_min(tw_max(risk->width, USUAL_WINDOW), risk->examples.x.rows);
    tw_lazy made = {
        .updater = updater,
        .width = risk->width,
        .outputs = risk->outputs,
        .intercept = risk->intercept,
        .l1 = l1,
        .l2 = l2,
        .window = window,
        .elapsed = TW_NEW(arena, elapsed, window + 1),
        .drift = updater->rule->idling != TW_IDLE_STILL ? TW_NEW(arena, drift, window + 1) : NULL,
        .stamp = TW_NEW(arena, int32_t, risk->width),
        .gathered = {.weights = room_like(all->weights, risk, arena),
                     .l1 = room_like(all->l1, risk, arena),
                     .lower = room_like(all->lower, risk, arena),
                     .upper = room_like(all->upper, risk, arena)},
        .gradient = room_like(all->weights, risk, arena),
        .sum = room_like(updater->sum, risk, arena),
        .columns = TW_NEW(arena, int64_t, risk->width),
    };
    for (int slot = 0; slot < updater->rule->slots; slot++)
        made.gathered.slot[slot] = room_like(all->weights, risk, arena);
    *lazy = TW_COPY(arena, tw_lazy, &made, 1);
    TW_CHECK(tw_arena_check(arena, err));
    made.elapsed[0] = (elapsed){.shrinkage = 1.0, .growth = 1.0};
    return TW_OK;
}

/* Applies the updates since number `then` to one coordinate, and returns its weight. */
static inline double catch_up(const tw_lazy *lazy, int64_t at, int32_t then)
{
    const tw_updater *updater = lazy->updater;
    const tw_rule_arrays *all = &updater->all;
    const elapsed *from = &lazy->elapsed[then], *to = &lazy->elapsed[lazy->now];
    double weight = all->weights[at];

    if (updater->sum)
        updater->sum[at] += weight * from->growth * (to->averaged - from->averaged);
    if (lazy->drift) {
        const drift *m = &lazy->drift[lazy->now - then];
        const double first = all->slot[0][at];
        for (int slot = 0; slot < updater->rule->slots; slot++)
            all->slot[slot][at] =
                m->slot_by_slot * all->slot[slot][at] + m->slot_by_weight * weight;
        return m->weight_by_weight * weight + m->weight_by_slot * first;
    }
    const double size = fabs(weight) * from->growth - (to->pull - from->pull);
    weight = copysign(size < 0.0 ? 0.0 : size * to->shrinkage, weight);
    return all->lower ? fmin(fmax(weight, all->lower[at]), all->upper[at]) : weight;
}

static inline void gather(tw_lazy *lazy, int64_t column)
{
    const tw_updater *updater = lazy->updater;
    const tw_rule_arrays *all = &updater->all, *part = &lazy->gathered;
    const bool penalised = column >= lazy->intercept;

    for (int64_t k = 0; k < lazy->outputs; k++) {
        const int64_t at = k * lazy->width + column, to = lazy->count * lazy->outputs + k;
        const double weight =
            penalised ? catch_up(lazy, at, lazy->stamp[column]) : all->weights[at];
        part->weights[to] = weight;
        lazy->gradient[to] = penalised ? lazy->l2 * weight : 0.0;
        for (int slot = 0; slot < updater->rule->slots; slot++)
            part->slot[slot][to] = all->slot[slot][at];
        if (part->l1)
            part->l1[to] = penalised ? lazy->l1 : 0.0;
        if (part->lower) {
            part->lower[to] = all->lower[at];
            part->upper[to] = all->upper[at];
        }
        if (lazy->sum)
            lazy->sum[to] = updater->sum[at];
    }
    lazy->columns[lazy->count++] = column;
    lazy->stamp[column] = -lazy->count;
}

void tw_lazy_add_rows(tw_lazy *lazy, tw_minibatch *batch, tw_range rows, double factor)
{
    if (lazy->drift && lazy->drift_rate != lazy->updater->schedule.rate)
        tabulate_drift(lazy);
    for (int64_t at = batch->starts[rows.begin]; at < batch->starts[rows.end]; at++) {
        const int64_t column = batch->columns[at];
        if (lazy->stamp[column] >= 0)
            gather(lazy, column);
        batch->columns[at] = -lazy->stamp[column] - 1;
    }
    batch->kernels->add_gradient(batch, &(tw_minibatch_job){.rows = rows,
                                                            .factor = factor,
                                                            .parameters = lazy->gathered.weights,
                                                            .gradient = lazy->gradient,
                                                            .column_stride = lazy->outputs,
                                                            .output_stride = 1});
}

static void scatter(const tw_lazy *lazy, const double *from, double *to)
{
    for (int64_t k = 0; k < lazy->outputs; k++)
        for (int32_t i = 0; i < lazy->count; i++)
            to[k * lazy->width + lazy->columns[i]] = from[i * lazy->outputs + k];
}

void tw_lazy_update(tw_lazy *lazy)
{
    tw_updater *updater = lazy->updater;

    lazy->gathered.size = lazy->count * lazy->outputs;
    tw_updater_apply(updater, &lazy->gathered, lazy->gradient, lazy->sum);

    const double rate = lazy->drift ? 0.0 : updater->step.rate;
    elapsed now = lazy->elapsed[lazy->now];
    now.shrinkage *= 1.0 - rate * lazy->l2;
    now.growth = 1.0 / now.shrinkage;
    now.pull += rate * lazy->l1 * now.growth;
    now.averaged += updater->made >= updater->average_from ? now.shrinkage : 0.0;
    lazy->elapsed[++lazy->now] = now;

    scatter(lazy, lazy->gathered.weights, updater->all.weights);
    for (int slot = 0; slot < updater->rule->slots; slot++)
        scatter(lazy, lazy->gathered.slot[slot], updater->all.slot[slot]);
    if (lazy->sum)
        scatter(lazy, lazy->sum, updater->sum);
    for (int32_t i = 0; i < lazy->count; i++)
        lazy->stamp[lazy->columns[i]] = lazy->now;
    lazy->count = 0;
    if (lazy->now == lazy->window || now.shrinkage < LEAST_SHRINKAGE)
        tw_lazy_settle(lazy);
}

void tw_lazy_settle(tw_lazy *lazy)
{
    double *weights = lazy->updater->all.weights;

    for (int64_t first = 0; lazy->now > 0 && first < lazy->outputs * lazy->width;
         first += lazy->width)
        for (int64_t j = lazy->intercept; j < lazy->width; j++)
            weights[first + j] = catch_up(lazy, first + j, lazy->stamp[j]);
    memset(lazy->stamp, 0, (size_t)lazy->width * sizeof *lazy->stamp);
    lazy->now = 0;
}
