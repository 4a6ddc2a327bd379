/* Solves a sequence of penalties, each from the solution before it. */
#include <math.h>

#include "base/text.h"
#include "model/drive.h"
#include "model/method.h"
#include "model/path.h"
#include "model/separation.h"
#include "solver/cd/follow.h"
#include "solver/risk_solvers.h"

static tw_status select_penalty(void *context, int64_t index, tw_error *err)
{
    const tw_walk *walk = context;
    return tw_linear_set_penalty(&walk->fitting->linear, walk->penalties.l1[index],
                                 walk->penalties.l2[index], err);
}

static tw_status keep_solution(void *context, int64_t index, const tw_run *run, tw_error *err)
{
    tw_walk *walk = context;

    walk->reached = index + 1;
    if (walk->keep)
        TW_CHECK(walk->keep(walk->context, index, run->value, err));
    return tw_progress(run->options, walk->stage ? walk->stage : "fitting",
                       walk->stage ? (double)walk->reached / (double)walk->penalties.length : NAN,
                       err);
}

/* Where the penalties stop being of the same kinds as the next one's. */
static int64_t end_of_stretch(const tw_walk *walk)
{
    const tw_penalties *penalties = &walk->penalties;
    const int64_t first = walk->reached;
    int64_t end = first + 1;

    while (end < penalties->length && (penalties->l1[end] > 0.0) == (penalties->l1[first] > 0.0) &&
           (penalties->l2[end] > 0.0) == (penalties->l2[first] > 0.0))
        end++;
    return end;
}

static tw_status choose_solver(const tw_walk *walk, bool more_follow, const tw_solver **solver,
                               tw_error *err)
{
    const tw_risk *risk = &walk->fitting->linear.risk;
    const char *method = walk->fitting->options.method;

    TW_CHECK(tw_choose_solver(risk, method, solver, err));

    /* The exact solver would make the same Gram matrix for every ridge, and cd makes it once. */
    if (more_follow && *solver == &tw_exact_solver && tw_is(method, "auto") &&
        risk->objective.penalty.l2 && risk->width <= tw_risk_rows(risk) + 1)
        *solver = &tw_cd_solver;
    return TW_OK;
}

/* Solves the next penalty, and as many more as its solver can carry on to. */
static tw_status walk_stretch(tw_walk *walk, tw_error *err)
{
    tw_status status = TW_OK;
    tw_fitting *fitting = walk->fitting;
    tw_linear *linear = &fitting->linear;
    const tw_options *options = &fitting->options;
    const tw_solver *solver = NULL;
    tw_sequence rest = {walk->reached + 1, end_of_stretch(walk), select_penalty, keep_solution,
                        walk};
    const bool more_follow =
        rest.next < rest.end && isnan(options->tol) && isnan(options->step_tol);
    tw_separation separation = {
        .linear = linear, .plan = fitting->model->plan, .outcome = TW_DIVERGED};
    tw_run run = {.objective = &linear->risk.objective,
                  .options = options,
                  .parameters = linear->parameters,
                  .warm = walk->reached > 0};

    TW_TRY(select_penalty(walk, walk->reached, err));
    TW_TRY(choose_solver(walk, more_follow, &solver, err));
    if (tw_may_separate(linear) && !options->as_given)
        tw_run_observe(&run, tw_separation_observer(&separation));
    TW_TRY(tw_solve(solver, &run, err));

    if (separation.found)
        tw_notes_add(&fitting->model->notes, "separation", "%s, so there is no finite optimum",
                     separation.cause);
    walk->unfinished += run.outcome == TW_MAX_ITER;
    if (run.outcome != TW_DIVERGED)
        TW_TRY(keep_solution(walk, walk->reached, &run, err));
    if (run.outcome == TW_CONVERGED && solver == &tw_cd_solver && more_follow)
        TW_TRY(tw_cd_follow(&run, &rest, err));
    run.iteration += fitting->model->info.iterations;
    tw_record_run(fitting->model, solver, &run);
done:
    tw_arena_free(&run.arena);
    return status;
}

tw_status tw_walk_path(tw_walk *walk, tw_error *err)
{
    const tw_model_info *info = &walk->fitting->model->info;

    do
        TW_CHECK(walk_stretch(walk, err));
    while (walk->reached < walk->penalties.length && info->outcome != TW_DIVERGED);
    return TW_OK;
}
