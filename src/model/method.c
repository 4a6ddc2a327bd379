#include "model/method.h"

#include <math.h>

#include "base/text.h"
#include "model/collinear.h"
#include "model/drive.h"
#include "solver/dual_rows.h"
#include "solver/general.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"

/* Below this much work in all, the surest method is as good as the fastest. */
static const double SLIGHT_WORK = 2e6;

static double hessian_passes(const tw_risk *risk, tw_sample sample)
{
    return tw_preconditioner_passes(risk, tw_whole_preconditioner(risk), sample);
}

static bool is_absorbed(const tw_risk *risk)
{
    return tw_whole_preconditioner(risk) == TW_PRECONDITIONER_ABSORBED;
}

static bool is_factorable(const tw_risk *risk)
{
    return isfinite(hessian_passes(risk, (tw_sample){0})) &&
           (is_absorbed(risk) || risk->objective.size <= TW_MOST_CHECKED_COLUMNS);
}

static bool is_smooth(const tw_risk *risk)
{
    return tw_loss_is(risk->loss, TW_LOSS_SMOOTH) && tw_penalty_is_smooth(&risk->objective.penalty);
}

static const tw_solver *exact_solver(const tw_risk *risk)
{
    const bool able = is_smooth(risk) && tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) &&
                      risk->width <= TW_LARGEST_FACTOR;
    return able ? &tw_exact_solver : NULL;
}

static const tw_solver *newton_solver(const tw_risk *risk)
{
    if (!is_smooth(risk))
        return NULL;
    return is_factorable(risk) ? &tw_newton_solver : &tw_newton_cg_solver;
}

static const tw_solver *lbfgs_solver(const tw_risk *risk)
{
    return is_smooth(risk) ? &tw_sketched_solver : NULL;
}

static const tw_solver *cd_solver(const tw_risk *risk)
{
    return tw_loss_is(risk->loss, TW_LOSS_SMOOTH) ? &tw_cd_solver : NULL;
}

static bool is_sparse(const tw_risk *risk)
{
    const tw_matrix *x = &risk->examples.x;
    return 10.0 * (double)tw_all_entries(x) < (double)tw_all_rows(x) * (double)x->columns;
}

/* Rows that share few columns hardly disturb each other, so a few epochs over them are enough. */
static bool suits_dual(const tw_risk *risk)
{
    const double *l2 = risk->objective.penalty.l2;
    int64_t ridgeless = 0;

    if (!l2 || risk->examples.x.cluster || !risk->loss->type->derivatives ||
        risk->width < 2 * risk->examples.x.rows || !is_sparse(risk) || !tw_dual_rows_fit(risk))
        return false;
    for (int64_t j = risk->intercept; j < risk->width; j++)
        ridgeless += l2[j] == 0.0;
    return ridgeless == 0 && tw_loss_is(risk->loss, TW_LOSS_CONVEX) &&
           !(risk->loss->type->link == TW_LINK_LOG && risk->loss->parameter > 2.0);
}

static const tw_solver *fastest_kinked_solver(const tw_risk *risk)
{
    if (!risk->loss->type->kink)
        return &tw_smoothing_solver;

    const bool slight = hessian_passes(risk, (tw_sample){0}) * risk->pass.work < 5.0 * SLIGHT_WORK;
    const bool quick_dual = risk->objective.penalty.l2 &&
                            (is_sparse(risk) || risk->width > risk->examples.x.rows) &&
                            tw_dual_rows_fit(risk);
    const bool narrow = risk->width <= TW_MOST_CHECKED_COLUMNS || risk->objective.penalty.l1;
    return slight || (!quick_dual && narrow) ? &tw_interior_point_solver : &tw_dual_solver;
}

static const tw_solver *fastest_smooth_solver(const tw_risk *risk)
{
    const double exact_cost = hessian_passes(risk, (tw_sample){0});
    const double sampled_cost = hessian_passes(risk, tw_preconditioner_sample(risk));
    const bool slight = exact_cost * risk->pass.work < SLIGHT_WORK;

    /* With no ridge, nothing bounds how badly conditioned the problem is. */
    const bool unguarded = !risk->objective.penalty.l2 && is_factorable(risk);

    if (tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) &&
        (slight || unguarded || (exact_cost < sampled_cost + 8.0 && exact_cost < 80.0)))
        return is_absorbed(risk) ? &tw_newton_solver : &tw_exact_solver;
    if (tw_loss_is(risk->loss, TW_LOSS_CONVEX) && (slight || exact_cost < 1.0))
        return &tw_newton_solver;
    if (slight || unguarded || sampled_cost < 15.0)
        return &tw_sketched_solver;
    return suits_dual(risk) ? &tw_dual_solver : &tw_newton_cg_solver;
}

static const tw_solver *auto_solver(const tw_risk *risk)
{
    if (!tw_loss_is(risk->loss, TW_LOSS_SMOOTH))
        return fastest_kinked_solver(risk);
    return is_smooth(risk) ? fastest_smooth_solver(risk) : &tw_cd_solver;
}

static const struct {
    const char *name;
    const tw_solver *(*solver_for)(const tw_risk *risk);
} METHODS[] = {
    {"auto", auto_solver},   {"exact", exact_solver}, {"newton", newton_solver},
    {"lbfgs", lbfgs_solver}, {"cd", cd_solver},
};

static tw_status refuse(const tw_risk *risk, const char *method, tw_error *err)
{
    const tw_penalty *penalty = &risk->objective.penalty;
    char able[64] = "";

    for (int i = 0; i < TW_COUNT(METHODS); i++)
        if (METHODS[i].solver_for(risk))
            tw_format(able + strlen(able), sizeof able - strlen(able), "%s, ", METHODS[i].name);
    return TW_FAIL(err, TW_ERROR_USAGE,
                   "--method %s cannot fit the %s loss%s; use %sor a textbook method such as gd",
                   method, risk->loss->type->name,
                   penalty->l1                                 ? " with --l1"
                   : !tw_penalty_is_smooth(penalty)            ? " with bounds"
                   : tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) ? " with this many columns"
                                                               : "",
                   able);
}

tw_status tw_choose_solver(const tw_risk *risk, const char *method, const tw_solver **solver,
                           tw_error *err)
{
    for (int i = 0; i < TW_COUNT(METHODS); i++) {
        if (tw_is(method, METHODS[i].name)) {
            *solver = METHODS[i].solver_for(risk);
            return *solver ? TW_OK : refuse(risk, method, err);
        }
    }
    return tw_refuse_method(method, err);
}
