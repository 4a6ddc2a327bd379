/*
 * A pass over a dense matrix checks several solutions for little more than the price of one. So a
 * window of penalties is solved on the watched parameters alone, and then checked all at once.
 */
#include "solver/cd/follow.h"

#include "base/vector.h"
#include "solver/cd/cd.h"

/* A path shares the whole Hessian among its penalties, and can afford a dearer one. */
static const double WHOLE_PASSES = 15.0;
static const double WHOLE_PASSES_IF_CONSTANT = 80.0;

enum { WIDEST_WINDOW = 12, LEAST_ROOM = 300, MOST_STEPS = 50 };

typedef struct follower {
    tw_cd *cd;
    tw_sequence *sequence;
    int64_t widest, width;
    tw_pass pass;

    /* For each penalty in the window. */
    double *slopes;      /* outputs x rows, over the sum of the weights */
    double *gradients;   /* of the risk alone */
    tw_buffer solutions; /* the watched parameters */
    double values[WIDEST_WINDOW];
    double rest_limits[WIDEST_WINDOW];
} follower;

static void add_penalty(const tw_cd *cd, double sign)
{
    for (int64_t at = 0; at < cd->watched_count; at++) {
        const tw_coordinate c = tw_cd_coordinate(cd, cd->watched[at]);
        cd->run->value += sign * tw_coordinate_penalty(&c, c.point);
        cd->run->gradient[c.parameter] += sign * c.l2 * c.point;
    }
}

static tw_status solve_watched(const follower *f, int64_t index, tw_error *err)
{
    tw_cd *cd = f->cd;

    add_penalty(cd, -1.0);
    TW_CHECK(f->sequence->select(f->sequence->context, index, err));
    add_penalty(cd, 1.0);

    tw_cd_restart(cd);
    for (int64_t steps = 0;
         steps < tw_min(MOST_STEPS, cd->run->limit) && !cd->settled && !cd->stalled; steps++) {
        TW_CHECK(tw_cd_newton_step(cd, false, err));
        cd->run->iteration++;
    }
    return TW_OK;
}

/* Solves up to `width` penalties, and sets `solved` to how many settled. */
static tw_status fill_window(follower *f, int64_t *solved, tw_error *err)
{
    const tw_cd *cd = f->cd;
    const int64_t size = cd->risk->outputs * cd->risk->examples.x.rows;
    const int64_t width = tw_min(f->width, f->sequence->end - f->sequence->next);

    f->solutions.size = 0;
    for (*solved = 0; *solved < width; ++*solved) {
        TW_CHECK(solve_watched(f, f->sequence->next + *solved, err));
        if (!cd->settled)
            break;
        f->values[*solved] = cd->run->value;
        f->rest_limits[*solved] = tw_cd_rest_limit(cd);
        for (int64_t at = 0; at < size; at++)
            f->slopes[*solved * size + at] = cd->slopes[at] / cd->risk->weight_sum;
        for (int64_t at = 0; at < cd->watched_count; at++)
            tw_buffer_append(&f->solutions, &cd->run->parameters[cd->watched[at]], sizeof(double));
    }
    return tw_buffer_check(&f->solutions, err);
}

static tw_status recall(const follower *f, int64_t first, int64_t place, tw_error *err)
{
    const tw_cd *cd = f->cd;
    const double *solution = (const double *)f->solutions.bytes + place * cd->watched_count;

    for (int64_t at = 0; at < cd->watched_count; at++)
        cd->run->parameters[cd->watched[at]] = solution[at];
    cd->run->value = f->values[place];
    return f->sequence->select(f->sequence->context, first + place, err);
}

/* Keeps the solutions up to the first that has overlooked a parameter, and stays at that one. */
static tw_status check_window(follower *f, int64_t solved, bool *all_right, tw_error *err)
{
    tw_cd *cd = f->cd;
    tw_sequence *sequence = f->sequence;
    const int64_t first = sequence->next;
    const int64_t size = cd->risk->objective.size;
    tw_pass pass = f->pass;

    pass.outputs = solved * cd->risk->outputs;
    tw_pass_sums(&pass, f->slopes, false, f->gradients);
    cd->risk->objective.evaluations++;

    *all_right = true;
    for (int64_t place = 0; *all_right && place < solved; place++) {
        TW_CHECK(recall(f, first, place, err));
        tw_cd_complete_gradient(cd, f->gradients + place * size, 1.0);
        *all_right = tw_cd_rank(cd, cd->run->gradient, f->rest_limits[place]) == 0;
        if (*all_right)
            TW_CHECK(sequence->keep(sequence->context, sequence->next++, cd->run, err));
    }
    return TW_OK;
}

/* Chooses what to watch from the last ranking, and evaluates that at the run's point. */
static tw_status rewatch(const follower *f, bool all_right, tw_error *err)
{
    tw_cd *cd = f->cd;
    const int64_t support = tw_cd_support(cd);
    const int64_t room = all_right ? LEAST_ROOM + (f->widest > 1 ? 2 * support : support / 2)
                                   : LEAST_ROOM / 2 + support / 2;

    TW_CHECK(tw_cd_watch(cd, room, all_right ? TW_CD_RENEW : TW_CD_ADD, err));
    if (cd->whole)
        return tw_run_evaluate(cd->run, err);
    return tw_cd_evaluate_watched(cd, err);
}

static tw_status follow_watched(follower *f, tw_error *err)
{
    tw_cd *cd = f->cd;
    tw_sequence *sequence = f->sequence;
    bool all_right = true;

    tw_cd_rank(cd, cd->run->gradient, INFINITY);
    while (sequence->next < sequence->end) {
        int64_t solved = 0;
        TW_CHECK(rewatch(f, all_right, err));
        if (cd->whole)
            break;
        TW_CHECK(fill_window(f, &solved, err));
        if (solved == 0)
            break;

        const int64_t first = sequence->next;
        TW_CHECK(check_window(f, solved, &all_right, err));
        const int64_t kept = sequence->next - first;
        f->width = all_right ? tw_min(2 * f->width, f->widest) : tw_max(kept, (f->width + 1) / 2);
    }
    return TW_OK;
}

static tw_status follow_whole(follower *f, tw_error *err)
{
    tw_sequence *sequence = f->sequence;

    while (sequence->next < sequence->end) {
        TW_CHECK(solve_watched(f, sequence->next, err));
        if (!f->cd->settled)
            break;
        TW_CHECK(sequence->keep(sequence->context, sequence->next++, f->cd->run, err));
    }
    return TW_OK;
}

static tw_status open_window(follower *f, tw_arena *arena, tw_error *err)
{
    const tw_risk *risk = f->cd->risk;

    f->widest = tw_cd_is_dense(f->cd) ? tw_max(WIDEST_WINDOW / risk->outputs, 1) : 1;
    f->width = f->widest;
    f->slopes = TW_NEW(arena, double, f->widest * risk->outputs * risk->examples.x.rows);
    f->gradients = TW_NEW(arena, double, f->widest * risk->objective.size);
    return tw_pass_init(&f->pass, &risk->examples.x, f->widest * risk->outputs, arena, err);
}

tw_status tw_cd_follow(tw_run *run, tw_sequence *sequence, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_cd *cd = run->state;
    follower f = {.cd = cd, .sequence = sequence};
    const bool constant = tw_loss_is(cd->risk->loss, TW_LOSS_QUADRATIC);

    cd->on_path = true;
    TW_TRY(tw_cd_consider_whole(cd, constant ? WHOLE_PASSES_IF_CONSTANT : WHOLE_PASSES, err));
    if (!cd->whole) {
        TW_TRY(open_window(&f, &arena, err));
        TW_TRY(follow_watched(&f, err));
    }
    if (cd->whole)
        TW_TRY(follow_whole(&f, err));
    if (sequence->next < sequence->end)
        goto done;

    if (cd->whole)
        TW_TRY(tw_run_evaluate(run, err));
    run->grad_norm = tw_gradient_norm(&run->objective->penalty, run->objective->size,
                                      run->parameters, run->gradient);
    run->gap = 0.5 * cd->decrement;
    status = tw_cd_measure_gap(run, err);
done:
    tw_buffer_free(&f.solutions);
    tw_arena_free(&arena);
    return status;
}
