#include "model/method.h"

#include <math.h>

#include "base/text.h"
#include "model/collinear.h"
#include "model/drive.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"

/* Below this much work in all, the surest method is as good as the fastest. */
static const double SLIGHT_WORK = 2e6;

static double hessian_passes(const tw_risk *risk, tw_sample sample)
{
    return tw_preconditioner_passes(risk, TW_PRECONDITIONER_FULL, sample);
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
    return risk->objective.size <= TW_MOST_CHECKED_COLUMNS ? &tw_newton_solver
                                                           : &tw_newton_cg_solver;
}

static const tw_solver *lbfgs_solver(const tw_risk *risk)
{
    return is_smooth(risk) ? &tw_sketched_solver : NULL;
}

static const tw_solver *cd_solver(const tw_risk *risk)
{
    return tw_loss_is(risk->loss, TW_LOSS_SMOOTH) ? &tw_cd_solver : NULL;
}

static const tw_solver *fastest_smooth_solver(const tw_risk *risk)
{
    const double exact_cost = hessian_passes(risk, (tw_sample){0});
    const double sampled_cost =
        hessian_passes(risk, tw_preconditioner_sample(risk, TW_PRECONDITIONER_FULL));
    const bool slight = exact_cost * risk->pass.work < SLIGHT_WORK;

    /* With no ridge, nothing bounds how badly conditioned the problem is. */
    const bool unguarded =
        !risk->objective.penalty.l2 && risk->objective.size <= TW_MOST_CHECKED_COLUMNS;

    if (exact_solver(risk) && (slight || unguarded || exact_cost < sampled_cost + 8.0))
        return &tw_exact_solver;
    if (tw_loss_is(risk->loss, TW_LOSS_CONVEX) && (slight || exact_cost < 2.0))
        return &tw_newton_solver;
    if (slight || unguarded || sampled_cost < 15.0)
        return &tw_sketched_solver;
    return &tw_newton_cg_solver;
}

static const tw_solver *auto_solver(const tw_risk *risk)
{
    return is_smooth(risk) ? fastest_smooth_solver(risk) : cd_solver(risk);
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
