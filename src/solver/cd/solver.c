/*
 * An iteration chooses the parameters to watch, minimises over them, and checks the result on all
 * rows and columns. On the whole matrix it is a single Newton step.
 */
#include "base/vector.h"
#include "objective/gap.h"
#include "solver/accuracy.h"
#include "solver/cd/cd.h"
#include "solver/risk_solvers.h"

/* The whole Hessian is used if it costs no more passes than choosing columns would. */
static const double WHOLE_PASSES = 15.0;

/* What a minimisation from the columns is expected to take, until one has been seen. */
static const double FIRST_VISITS = 20.0;

enum { LEAST_ROOM = 100, MOST_ROUGH_ROUNDS = 50, MOST_ROUGH_STEPS = 3, MOST_STEPS = 30 };

/* Adding one number to a free column in every class changes nothing, so one class stands still. */
static void pin(tw_cd *cd)
{
    const tw_risk *risk = cd->risk;
    const double *parameters = cd->run->parameters;
    const bool *held = risk->objective.penalty.held;
    int64_t commonest = 0;

    for (int64_t first = 0; first < risk->objective.size; first += risk->width)
        if (risk->intercept && parameters[first] > parameters[commonest])
            commonest = first;
    for (int64_t j = commonest; risk->outputs > 1 && j < commonest + risk->width; j++) {
        const tw_coordinate c = tw_cd_coordinate(cd, j);
        if (c.l1 == 0.0 && c.l2 == 0.0 && isinf(c.lower) && isinf(c.upper))
            cd->marks[j] |= TW_CD_PINNED;
    }
    for (int64_t j = 0; held && j < risk->objective.size; j++)
        if (held[j])
            cd->marks[j] |= TW_CD_PINNED;
}

static tw_status allocate(tw_cd *cd, tw_error *err)
{
    const tw_risk *risk = cd->risk;
    const int64_t size = risk->objective.size;
    tw_arena *arena = &cd->run->arena;

    cd->marks = TW_NEW(arena, uint8_t, size);
    cd->scale = TW_NEW(arena, double, size);
    cd->step = TW_NEW(arena, double, size);
    cd->candidates = TW_NEW(arena, tw_cd_candidate, size);
    cd->watched = TW_NEW(arena, int64_t, size);
    cd->watched_sums = TW_NEW(arena, double, size);
    cd->slopes = TW_NEW(arena, double, risk->outputs * risk->examples.x.rows);
    cd->trial_scores = TW_NEW(arena, double, risk->outputs * risk->examples.x.rows);
    return tw_columns_init(&cd->columns, &risk->examples.x, arena, err);
}

static tw_status start(tw_run *run, tw_error *err)
{
    tw_risk *risk = tw_risk_of(run->objective);
    const tw_penalty *penalty = &run->objective->penalty;
    tw_cd *cd = run->state = TW_NEW(&run->arena, tw_cd, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    *cd =
        (tw_cd){.run = run,
                .risk = risk,
                .stale = true,
                .damping = tw_loss_is(risk->loss, TW_LOSS_LIKELIHOOD) ? TW_CD_LEAST_DAMPING : 0.01,
                .visits = FIRST_VISITS};
    TW_CHECK(tw_cd_quadratic_init(&cd->model, risk, &run->arena, err));
    TW_CHECK(allocate(cd, err));
    for (int64_t j = 0; (penalty->lower || penalty->upper) && j < run->objective->size; j++)
        run->parameters[j] =
            tw_clamp(run->parameters[j], tw_element_or(penalty->lower, j, -INFINITY),
                     tw_element_or(penalty->upper, j, INFINITY));
    pin(cd);
    tw_cd_restart(cd);

    TW_CHECK(tw_run_evaluate(run, err));
    cd->value_scale = fabs(run->value);
    TW_CHECK(tw_cd_consider_whole(cd, WHOLE_PASSES, err));
    if (!cd->whole)
        cd->overlooked = tw_cd_rank(cd, run->gradient, 1.0);
    return TW_OK;
}

/* The share of the last newcomers that became non-zero shows how many to try next, and which. */
static tw_status choose_watched(tw_cd *cd, int64_t support, bool rough, tw_error *err)
{
    /* Copying sparse columns takes a walk over the whole matrix, however few they are. */
    const int64_t least =
        tw_cd_is_dense(cd) ? LEAST_ROOM : tw_max(LEAST_ROOM, tw_risk_rows(cd->risk) / 8);
    const int64_t growth = 3 * support > 2 * cd->watched_count ? 2 * support : support;
    const int64_t room = tw_min(tw_max(least, growth), least / 2 + 2 * cd->overlooked);

    if (!rough)
        return tw_cd_watch(cd, room, TW_CD_ADD, err);
    const bool alike = 2 * support < cd->watched_count && cd->overlooked > 2 * room;
    return tw_cd_watch(cd, room, alike ? TW_CD_SPREAD : TW_CD_RENEW, err);
}

/* While many parameters are still to come in, it is no use to solve for the others closely. */
static tw_status descend_watched(tw_cd *cd, tw_error *err)
{
    const int64_t support = tw_cd_support(cd);
    const bool rough = cd->overlooked > 2 + support / 50 && cd->run->iteration < MOST_ROUGH_ROUNDS;

    TW_CHECK(choose_watched(cd, support, rough, err));
    tw_cd_restart(cd);
    if (cd->whole)
        return tw_cd_newton_step(cd, false, err);

    const bool constant = tw_loss_is(cd->risk->loss, TW_LOSS_QUADRATIC);
    for (int steps = 0; steps < (!rough ? MOST_STEPS : constant ? 1 : MOST_ROUGH_STEPS); steps++) {
        TW_CHECK(tw_cd_newton_step(cd, rough, err));
        if (cd->settled || cd->stalled || (rough && cd->decrement <= 0.1 * cd->first_decrement))
            break;
    }
    if (cd->first_decrement > 0.0 && !cd->model.by_rows)
        tw_cd_all_gradient(cd);
    cd->overlooked = tw_cd_rank(cd, cd->run->gradient, tw_cd_rest_limit(cd));
    return TW_OK;
}

static tw_status step(tw_run *run, tw_error *err)
{
    tw_cd *cd = run->state;

    TW_CHECK(cd->whole ? tw_cd_newton_step(cd, false, err) : descend_watched(cd, err));
    cd->value_scale = fmax(cd->value_scale, fabs(run->value));
    if (cd->overlooked > 0)
        return TW_OK;

    run->gap = 0.5 * cd->decrement;
    if (cd->settled)
        tw_run_finish(run, TW_CONVERGED);
    else if (cd->stalled)
        tw_finish_stalled(run, cd->value_scale);
    return TW_OK;
}

tw_status tw_cd_measure_gap(tw_run *run, tw_error *err)
{
    const tw_cd *cd = run->state;
    const bool settled = cd->settled && cd->overlooked == 0;
    double gap = NAN;

    TW_CHECK(tw_duality_gap(cd->risk,
                            (tw_gap_request){run->parameters, run->value, run->gradient,
                                             .last_step = settled ? cd->step : NULL},
                            &gap, err));
    if (!isnan(gap))
        run->gap = gap;
    return TW_OK;
}

const tw_solver tw_cd_solver = {
    .name = "cd", .start = start, .step = step, .finish = tw_cd_measure_gap};
