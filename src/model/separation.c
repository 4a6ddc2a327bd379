#include "model/separation.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "matrix/moments.h"
#include "model/collinear.h"

/* A fit with a finite optimum is usually over by now, and pays nothing. */
enum { FIRST_CHECKED_ITERATION = 6, MOST_NAMES = 6 };

/* How far a row may move the wrong way, relative to the largest move the right way. */
static const double SLACK = 1e-6;
static const double SLACK_UNCONFIRMED = 1e-9;

bool tw_may_separate(const tw_linear *linear)
{
    const tw_risk *risk = &linear->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    if (!risk->loss->type->escape && risk->outputs == 1)
        return false;

    for (int64_t j = risk->intercept; j < risk->width; j++)
        if (tw_element_or(penalty->l1, j, 0.0) + tw_element_or(penalty->l2, j, 0.0) == 0.0)
            return true;
    return false;
}

/* The way that output k's score may go for ever: +1, -1, or 0 for neither. */
static int escape_of(const tw_risk *risk, int64_t row, int64_t k)
{
    const double y = risk->examples.y[row];
    return risk->outputs > 1 ? (y == (double)k ? 1 : -1) : risk->loss->type->escape(risk->loss, y);
}

static bool counts(const tw_risk *risk, int64_t row)
{
    return tw_element_or(risk->examples.weight, row, 1.0) > 0.0;
}

/* Words the cause from the marked columns of the risk. */
static void name_columns(tw_separation *separation, const bool *marked, bool each_alone)
{
    const tw_risk *risk = &separation->linear->risk;
    tw_name_scratch scratch;
    char names[sizeof separation->cause] = "";
    int64_t count = 0;

    for (int64_t j = risk->intercept; j < risk->width; j++)
        if (marked[j] && count++ < MOST_NAMES)
            tw_format(names + strlen(names), sizeof names - strlen(names), "%s%.60s",
                      count > 1 ? ", " : "",
                      tw_plan_feature_name(separation->plan, j - risk->intercept, &scratch));
    if (count > MOST_NAMES)
        tw_format(names + strlen(names), sizeof names - strlen(names), " and %" PRId64 " more",
                  count - MOST_NAMES);

    separation->found = count > 0;
    tw_format(separation->cause, sizeof separation->cause, "%s%s %s %s",
              count > 1 ? (each_alone ? "each of " : "a combination of ") : "",
              count > 0 ? names : "a column",
              risk->loss->type->link == TW_LINK_LOG ? "picks out rows" : "separates",
              risk->loss->type->link == TW_LINK_LOG ? "whose target is always 0" : "the classes");
}

enum { SEEN = 1, CANNOT_RISE = 2, CANNOT_FALL = 4 };

static void mark_obstacles(const tw_risk *risk, const tw_block *block, int64_t first,
                           int64_t *columns, double *values, uint8_t *obstacles)
{
    const tw_matrix alone = tw_matrix_of(&risk->examples.x, block->columns, 1, block);

    for (int64_t i = 0; i < alone.rows; i++) {
        const int64_t entries = counts(risk, i) ? tw_matrix_row(&alone, i, columns, values) : 0;
        for (int64_t k = 0; entries > 0 && k < risk->outputs; k++) {
            const double escape = escape_of(risk, i, k);
            for (int64_t e = 0; e < entries; e++)
                if (values[e] != 0.0)
                    obstacles[k * risk->width + first + columns[e]] |=
                        SEEN | (escape * values[e] <= 0.0) * CANNOT_RISE |
                        (escape * values[e] >= 0.0) * CANNOT_FALL;
        }
    }
}

tw_status tw_find_lone_separators(tw_separation *separation, tw_error *err)
{
    const tw_risk *risk = &separation->linear->risk;
    const tw_matrix *x = &risk->examples.x;
    tw_arena arena = {0};
    uint8_t *obstacles = TW_NEW(&arena, uint8_t, risk->objective.size);
    bool *marked = TW_NEW(&arena, bool, risk->width);
    int64_t *columns = TW_NEW(&arena, int64_t, risk->width);
    double *values = TW_NEW(&arena, double, risk->width);
    tw_status status = tw_arena_check(&arena, err);
    bool any = false;

    for (int64_t b = 0, first = 0; status == TW_OK && b < x->block_count;
         first += x->blocks[b++].columns)
        if (x->blocks[b].kind == TW_BLOCK_CODES || x->blocks[b].kind == TW_BLOCK_CSR)
            mark_obstacles(risk, &x->blocks[b], first, columns, values, obstacles);
    if (status == TW_OK)
        status = tw_cluster_or(x->cluster, obstacles, risk->objective.size, err);
    for (int64_t at = 0; status == TW_OK && at < risk->objective.size; at++)
        if (obstacles[at] && obstacles[at] != (SEEN | CANNOT_RISE | CANNOT_FALL))
            any = marked[at % risk->width] = true;
    if (any)
        name_columns(separation, marked, true);
    tw_arena_free(&arena);
    return status;
}

/* Names the columns that do a real share of the moving along `direction`. */
static tw_status name_movers(tw_separation *separation, const double *direction, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_risk *risk = &separation->linear->risk;
    double *mean = TW_NEW(&arena, double, risk->width);
    double *share = TW_NEW(&arena, double, risk->width);
    bool *marked = TW_NEW(&arena, bool, risk->width);
    double largest = 0.0;

    TW_TRY(tw_arena_check(&arena, err));
    TW_TRY(tw_column_moments(&risk->examples, mean, share, err));
    for (int64_t j = risk->intercept; j < risk->width; j++) {
        double reach = risk->outputs == 1 ? fabs(direction[j]) : 0.0;
        for (int64_t k = 1; k < risk->outputs; k++)
            reach = fmax(reach, fabs(direction[k * risk->width + j] - direction[j]));
        share[j] = reach * (risk->intercept ? share[j] : hypot(share[j], mean[j]));
        largest = fmax(largest, share[j]);
    }
    for (int64_t j = risk->intercept; j < risk->width; j++)
        marked[j] = share[j] > 1e-3 * largest;
    name_columns(separation, marked, false);
done:
    tw_arena_free(&arena);
    return status;
}

tw_status tw_check_perfect_fit(tw_separation *separation, const double *parameters, double value,
                               tw_error *err)
{
    const tw_risk *risk = &separation->linear->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    if (risk->loss->type->link == TW_LINK_LOG || risk->examples.offset || penalty->l2 ||
        !tw_penalty_is_smooth(penalty))
        return TW_OK;

    /* A row on the wrong side would cost log 2 by itself. */
    bool imperfect = false;
    for (int64_t i = 0; !imperfect && i < risk->examples.x.rows; i++)
        imperfect = counts(risk, i) &&
                    (M_LN2 * tw_risk_share(risk, i) <= value || escape_of(risk, i, 0) == 0);
    return tw_cluster_any(risk->examples.x.cluster, imperfect)
               ? TW_OK
               : name_movers(separation, parameters, err);
}

/* The least and the most that a row's margins gain from the movement of its scores. */
typedef struct gain {
    double least, most;
} gain;

static gain gain_of(const tw_risk *risk, const double *movement, int64_t row)
{
    const int64_t rows = risk->examples.x.rows;

    if (risk->outputs == 1) {
        const int escape = escape_of(risk, row, 0);
        const double forward = escape ? escape * movement[row] : -fabs(movement[row]);
        return (gain){forward, forward};
    }
    const double own = movement[(int64_t)risk->examples.y[row] * rows + row];
    gain range = {0.0, 0.0};
    for (int64_t k = 0; k < risk->outputs; k++) {
        range.least = fmin(range.least, own - movement[k * rows + row]);
        range.most = fmax(range.most, own - movement[k * rows + row]);
    }
    return range;
}

/*
 * A far outlier on its own side looks like separation for many steps. The difference is that true
 * separation leaves the other rows unable to determine every coefficient.
 */
static tw_status confirm(tw_separation *separation, double least_gain, bool *confirmed,
                         tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_risk *risk = &separation->linear->risk;
    double *weights = separation->movement;
    int64_t held = 0;
    tw_triangle triangle;

    for (int64_t i = 0; i < risk->examples.x.rows; i++)
        weights[i] = gain_of(risk, separation->movement, i).most > least_gain
                         ? 0.0
                         : tw_element_or(risk->examples.weight, i, 1.0);
    for (int64_t j = 0; risk->objective.penalty.held && j < risk->width; j++)
        held += risk->objective.penalty.held[j];

    TW_TRY(tw_triangle_init(&triangle, risk->width, &arena, err));
    TW_TRY(tw_find_collinear(risk, weights, &triangle, err));
    *confirmed = triangle.dependent > held;
done:
    tw_arena_free(&arena);
    return status;
}

/* Keeps of the last step only what could go on for ever: no penalty, and no bound in the way. */
static void take_direction(tw_separation *separation, const tw_run *run)
{
    const tw_penalty *penalty = &run->objective->penalty;

    for (int64_t j = 0; j < run->objective->size; j++) {
        const double step = run->parameters[j] - separation->previous[j];
        const bool open =
            tw_element_or(penalty->l1, j, 0.0) + tw_element_or(penalty->l2, j, 0.0) == 0.0 &&
            isinf(tw_element_or(step > 0.0 ? penalty->upper : penalty->lower, j, INFINITY));
        separation->direction[j] = open ? step : 0.0;
    }
}

static tw_status check_step(tw_separation *separation, const tw_run *run, tw_error *err)
{
    const tw_risk *risk = &separation->linear->risk;
    const bool can_confirm = risk->outputs == 1 && risk->width <= TW_MOST_CHECKED_COLUMNS;
    gain all = {0.0, 0.0};

    take_direction(separation, run);
    tw_pass_scores(&risk->pass, separation->direction, separation->movement);
    for (int64_t i = 0; i < risk->examples.x.rows; i++) {
        const gain row = counts(risk, i) ? gain_of(risk, separation->movement, i) : all;
        all.least = row.least < all.least ? row.least : all.least;
        all.most = row.most > all.most ? row.most : all.most;
    }
    all.least = tw_cluster_min(risk->examples.x.cluster, all.least);
    all.most = tw_cluster_max(risk->examples.x.cluster, all.most);

    const double slack = (can_confirm ? SLACK : SLACK_UNCONFIRMED) * all.most;
    bool separated = all.most > 0.01 && -all.least <= slack;
    if (separated && can_confirm)
        TW_CHECK(confirm(separation, 10.0 * slack, &separated, err));
    return separated ? name_movers(separation, separation->direction, err) : TW_OK;
}

static tw_status observe(void *context, tw_run *run, tw_error *err)
{
    tw_separation *separation = context;
    const tw_risk *risk = &separation->linear->risk;
    const int64_t size = run->objective->size;

    if (run->iteration == FIRST_CHECKED_ITERATION - 1) {
        separation->previous = TW_NEW(&run->arena, double, size);
        separation->direction = TW_NEW(&run->arena, double, size);
        separation->movement = TW_NEW(&run->arena, double, risk->outputs * risk->examples.x.rows);
        TW_CHECK(tw_arena_check(&run->arena, err));
    }
    if (!separation->found)
        TW_CHECK(tw_check_perfect_fit(separation, run->parameters, run->value, err));
    if (!separation->found && run->iteration >= FIRST_CHECKED_ITERATION)
        TW_CHECK(check_step(separation, run, err));

    if (separation->found)
        tw_run_finish(run, separation->outcome);
    else if (separation->previous)
        tw_copy(size, run->parameters, separation->previous);
    return TW_OK;
}

tw_observer tw_separation_observer(tw_separation *separation)
{
    return (tw_observer){observe, separation};
}
