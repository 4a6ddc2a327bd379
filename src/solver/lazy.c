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
    double shrinkage; /* by L2, since the last settling */
    bool in_place;    /* see step_in_place, which needs none of what follows */

    int32_t now, window;
    elapsed *elapsed;
    drift *drift; /* NULL for a rule whose slots stand still */
    double drift_rate;

    /* The update up to which each column is right; or, negated, its place in `gathered` plus 1. */
    int32_t *stamp;

    /* The columns of the coming update, each with its outputs side by side. */
    tw_rule_arrays gathered;
    double *gradient, *sum;
    int64_t *source; /* where each came from */
    int32_t *then;   /* and its stamp */
};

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

tw_status tw_lazy_new(tw_updater *updater, const tw_risk *risk, bool one_tile, tw_arena *arena,
                      tw_lazy **lazy, tw_error *err)
{
    const tw_rule_arrays *all = &updater->all;
    const double l1 = tw_risk_common_strength(risk, risk->objective.penalty.l1);
    const double l2 = tw_risk_common_strength(risk, risk->objective.penalty.l2);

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
        .shrinkage = 1.0,
        .in_place = one_tile && tw_updater_is_plain(updater),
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
        .source = TW_NEW(arena, int64_t, all->size),
        .then = TW_NEW(arena, int32_t, all->size),
    };
    for (int slot = 0; slot < updater->rule->slots; slot++)
        made.gathered.slot[slot] = room_like(all->weights, risk, arena);
    *lazy = TW_COPY(arena, tw_lazy, &made, 1);
    TW_CHECK(tw_arena_check(arena, err));
    made.elapsed[0] = (elapsed){.shrinkage = 1.0, .growth = 1.0};
    return TW_OK;
}

/* Brings coordinates up to date: number i of `arrays` and `sum` was right at update then[i]. */
static void catch_up(const tw_lazy *lazy, tw_rule_arrays arrays, double *sum, const int32_t *then)
{
    const elapsed *history = lazy->elapsed, to = history[lazy->now];
    const drift *since = lazy->drift ? lazy->drift + lazy->now : NULL;
    double *weights = arrays.weights;

    for (int64_t i = 0; sum && i < arrays.size; i++)
        sum[i] += weights[i] * history[then[i]].growth * (to.averaged - history[then[i]].averaged);
    for (int64_t i = 0; since && i < arrays.size; i++) {
        const drift m = *(since - then[i]);
        const double weight = weights[i], slot = arrays.slot[0][i];
        weights[i] = m.weight_by_weight * weight + m.weight_by_slot * slot;
        arrays.slot[0][i] = m.slot_by_weight * weight + m.slot_by_slot * slot;
        if (arrays.slot[1])
            arrays.slot[1][i] *= m.slot_by_slot;
    }
    if (since || (lazy->l1 == 0.0 && lazy->l2 == 0.0))
        return;
    for (int64_t i = 0; i < arrays.size; i++) {
        const double size =
            fabs(weights[i]) * history[then[i]].growth - (to.pull - history[then[i]].pull);
        weights[i] = copysign(0.5 * (size + fabs(size)) * to.shrinkage, weights[i]); /* or 0 */
    }
    for (int64_t i = 0; arrays.lower && i < arrays.size; i++)
        weights[i] = fmin(fmax(weights[i], arrays.lower[i]), arrays.upper[i]);
}

/* `count` coordinates of the arrays, from `first` on. */
static tw_rule_arrays part_of(tw_rule_arrays arrays, int64_t first, int64_t count)
{
    double **const each[] = {&arrays.weights, &arrays.slot[0], &arrays.slot[1],
                             &arrays.l1,      &arrays.lower,   &arrays.upper};

    for (int i = 0; i < TW_COUNT(each); i++)
        if (*each[i])
            *each[i] += first;
    arrays.size = count;
    return arrays;
}

/* Gives each column of the entries a place among the gathered ones, and renames it to that. */
static void place_columns(tw_lazy *lazy, int64_t *columns, int64_t entries)
{
    const int64_t outputs = lazy->outputs, width = lazy->width;
    int32_t *stamp = lazy->stamp, *then = lazy->then;
    int64_t *source = lazy->source, size = lazy->gathered.size, places = size / outputs;

    for (int64_t at = 0; at < entries; at++) {
        const int64_t column = columns[at];
        const int32_t seen = stamp[column];
        if (seen < 0) {
            columns[at] = -seen - 1;
            continue;
        }
        for (int64_t k = 0; k < outputs; k++, size++) {
            source[size] = k * width + column;
            then[size] = seen;
        }
        columns[at] = places++;
        stamp[column] = (int32_t)-places;
    }
    lazy->gathered.size = size;
}

static void gather(const int64_t *source, int64_t count, const double *from, double *to)
{
    for (int64_t i = 0; to && i < count; i++)
        to[i] = from[source[i]];
}

static void scatter(const tw_lazy *lazy, const double *from, double *to)
{
    const int64_t *source = lazy->source, count = lazy->gathered.size;

    for (int64_t i = 0; from && i < count; i++)
        to[source[i]] = from[i];
}

/* Fetches the coordinates from `first` on, and starts their gradient with the L2 penalty's. */
static void fetch(const tw_lazy *lazy, int64_t first)
{
    const tw_rule_arrays *all = &lazy->updater->all;
    const tw_rule_arrays part = part_of(lazy->gathered, first, lazy->gathered.size - first);
    const int64_t *source = lazy->source + first;
    double *sum = lazy->sum ? lazy->sum + first : NULL, *gradient = lazy->gradient + first;
    const double l2 = lazy->l2;

    gather(source, part.size, all->weights, part.weights);
    gather(source, part.size, all->slot[0], part.slot[0]);
    gather(source, part.size, all->slot[1], part.slot[1]);
    gather(source, part.size, all->lower, part.lower);
    gather(source, part.size, all->upper, part.upper);
    gather(source, part.size, lazy->updater->sum, sum);
    catch_up(lazy, part, sum, lazy->then + first);
    for (int64_t i = 0; i < part.size; i++)
        gradient[i] = l2 * part.weights[i];
    if (part.l1)
        tw_fill(part.size, lazy->l1, part.l1);

    /* Every row starts with the intercept's column, which has its own penalty, if any. */
    for (int64_t k = 0; first == 0 && lazy->intercept && k < lazy->outputs; k++) {
        gradient[k] = tw_element_or(lazy->updater->l2, source[k], 0.0) * part.weights[k];
        if (part.l1)
            part.l1[k] = all->l1[source[k]];
    }
}

/*
 * Plain descent under L2 shrinks all weights alike, so they are stored as if it had not, and the
 * rows are shrunk in their place. The step then goes straight into the weights.
 */
static void step_in_place(tw_lazy *lazy, tw_minibatch *batch, tw_range rows, double factor)
{
    double *weights = lazy->updater->all.weights, *intercepts = lazy->gradient;
    const double rate = tw_updater_next_rate(lazy->updater), before = lazy->shrinkage;
    const int64_t first = batch->starts[rows.begin];

    lazy->shrinkage *= 1.0 - rate * lazy->l2;
    const double undoing = before * lazy->shrinkage;
    tw_scale(batch->starts[rows.end] - first, before, batch->values + first);
    for (int64_t i = rows.begin; lazy->intercept && i < rows.end; i++)
        batch->values[batch->starts[i]] = 1.0;
    for (int64_t k = 0; lazy->intercept && k < lazy->outputs; k++)
        intercepts[k] = weights[k * lazy->width];

    batch->kernels->add_gradient(batch, &(tw_minibatch_job){.rows = rows,
                                                            .factor = -factor * rate / undoing,
                                                            .parameters = weights,
                                                            .gradient = weights,
                                                            .column_stride = 1,
                                                            .output_stride = lazy->width});
    for (int64_t k = 0; lazy->intercept && k < lazy->outputs; k++) {
        const int64_t at = k * lazy->width;
        weights[at] = intercepts[k] * (1.0 - rate * tw_element_or(lazy->updater->l2, at, 0.0)) +
                      undoing * (weights[at] - intercepts[k]);
    }
}

void tw_lazy_add_rows(tw_lazy *lazy, tw_minibatch *batch, tw_range rows, double factor)
{
    const int64_t first = batch->starts[rows.begin], fetched = lazy->gathered.size;

    if (lazy->in_place) {
        step_in_place(lazy, batch, rows, factor);
        return;
    }
    if (lazy->drift && lazy->drift_rate != lazy->updater->schedule.rate)
        tabulate_drift(lazy);
    place_columns(lazy, batch->columns + first, batch->starts[rows.end] - first);
    fetch(lazy, fetched);
    batch->kernels->add_gradient(batch, &(tw_minibatch_job){.rows = rows,
                                                            .factor = factor,
                                                            .parameters = lazy->gathered.weights,
                                                            .gradient = lazy->gradient,
                                                            .column_stride = lazy->outputs,
                                                            .output_stride = 1});
}

static void update_gathered(tw_lazy *lazy)
{
    tw_updater *updater = lazy->updater;

    tw_updater_apply(updater, &lazy->gathered, lazy->gradient, lazy->sum);

    const double rate = lazy->drift ? 0.0 : updater->step.rate;
    elapsed now = lazy->elapsed[lazy->now];
    now.shrinkage = lazy->shrinkage *= 1.0 - rate * lazy->l2;
    now.growth = 1.0 / now.shrinkage;
    now.pull += rate * lazy->l1 * now.growth;
    now.averaged += updater->made >= updater->average_from ? now.shrinkage : 0.0;
    lazy->elapsed[++lazy->now] = now;

    scatter(lazy, lazy->gathered.weights, updater->all.weights);
    scatter(lazy, lazy->gathered.slot[0], updater->all.slot[0]);
    scatter(lazy, lazy->gathered.slot[1], updater->all.slot[1]);
    scatter(lazy, lazy->sum, updater->sum);
    const int32_t stamp = lazy->now;
    for (int64_t i = 0; i < lazy->gathered.size; i += lazy->outputs)
        lazy->stamp[lazy->source[i]] = stamp;
    lazy->gathered.size = 0;
}

void tw_lazy_update(tw_lazy *lazy)
{
    if (lazy->in_place)
        lazy->updater->made++;
    else
        update_gathered(lazy);
    if (lazy->now == lazy->window || lazy->shrinkage < LEAST_SHRINKAGE)
        tw_lazy_settle(lazy);
}

void tw_lazy_settle(tw_lazy *lazy)
{
    const tw_updater *updater = lazy->updater;
    const int64_t count = lazy->width - lazy->intercept;

    for (int64_t k = 0; k < lazy->outputs; k++) {
        const int64_t first = k * lazy->width + lazy->intercept;
        if (lazy->in_place)
            tw_scale(count, lazy->shrinkage, updater->all.weights + first);
        else if (lazy->now > 0)
            catch_up(lazy, part_of(updater->all, first, count),
                     updater->sum ? updater->sum + first : NULL, lazy->stamp + lazy->intercept);
    }
    if (lazy->now > 0)
        memset(lazy->stamp, 0, (size_t)lazy->width * sizeof *lazy->stamp);
    lazy->now = 0;
    lazy->shrinkage = 1.0;
}
