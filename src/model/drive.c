#include "model/drive.h"

#include <math.h>

#include "base/text.h"
#include "solver/descent.h"
#include "solver/general.h"
#include "solver/trace.h"

bool tw_method_is_textbook(const char *method)
{
    return tw_rule_find(method) != NULL;
}

static const char *const OTHER_METHODS[] = {"auto", "exact", "newton", "lbfgs", "cd", "sgd"};

tw_status tw_refuse_method(const char *method, tw_error *err)
{
    tw_near_miss miss = {.typed = method};
    char names[256] = "";

    if (tw_is(method, "exact") || tw_is(method, "cd"))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--method %s is only for linear models; use auto, newton, lbfgs or a "
                       "textbook method such as gd",
                       method);
    for (int i = 0;; i++) {
        const int other = TW_COUNT(OTHER_METHODS);
        const tw_rule *rule = i < other ? NULL : (*TW_PICK(tw_rules))[i - other];
        if (i >= other && !rule)
            break;
        const char *name = rule ? rule->name : OTHER_METHODS[i];
        tw_near_miss_offer(&miss, name, strlen(name));
        tw_format(names + strlen(names), sizeof names - strlen(names), "%s%s",
                  i > 0 ? ", " : "; the methods are ", name);
    }
    return TW_FAIL(err, TW_ERROR_USAGE, "unknown method '%.80s'%s", method,
                   miss.hint[0] ? miss.hint : names);
}

tw_status tw_check_method(const tw_options *options, tw_error *err)
{
    bool known = tw_method_is_textbook(options->method);

    if (strpbrk(options->method, ",:") || (known && options->lr.count > 1))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "a list in method or lr describes a comparison: fit each of its runs, from "
                       "tw_options_for_run in C or with thalweg.compare in Python");
    for (int i = 0; i < TW_COUNT(OTHER_METHODS); i++)
        known |= tw_is(options->method, OTHER_METHODS[i]);
    return known ? tw_check_descent_options(options, err) : tw_refuse_method(options->method, err);
}

tw_status tw_general_solver(const char *method, bool curved, const tw_solver **solver,
                            tw_error *err)
{
    if (tw_method_is_textbook(method))
        *solver = &tw_descent_solver;
    else if (tw_is(method, "newton") || (tw_is(method, "auto") && curved))
        *solver = &tw_trust_solver;
    else if (tw_is(method, "lbfgs") || tw_is(method, "auto"))
        *solver = &tw_lbfgs_solver;
    else
        return tw_refuse_method(method, err);
    return TW_OK;
}

void tw_record_run(tw_model *model, const tw_solver *solver, const tw_run *run)
{
    tw_model_info *info = &model->info;

    info->outcome = run->outcome;
    info->method = solver != &tw_descent_solver
                       ? solver->name
                       : tw_arena_string(&model->arena, run->options->method);
    info->stop_reason = run->reason[0] ? tw_arena_string(&model->arena, run->reason) : NULL;
    info->iterations = run->iteration;
    info->evaluations = run->objective->evaluations;
    info->rate = run->rate;
    info->objective = run->value;
    info->grad_norm = run->grad_norm;
    info->gap = run->outcome == TW_DIVERGED ? NAN : run->gap;
    if (run->optimum) {
        info->optimum = TW_COPY(&model->arena, double, run->optimum, run->objective->size);
        info->optimum_objective = run->optimum_value;
    }
}

tw_status tw_drive(const tw_solver *solver, tw_run *run, tw_model *model, tw_error *err)
{
    tw_status status = TW_OK;
    tw_tracer tracer = {0};

    run->notes = &model->notes;
    tw_run_observe(run, tw_tracer_observer(&tracer));
    TW_TRY(tw_solve(solver, run, err));
    tw_record_run(model, solver, run);
    model->info.trace = tw_tracer_result(&tracer, &model->arena);
done:
    tw_tracer_free(&tracer);
    tw_arena_free(&run->arena);
    return status;
}
