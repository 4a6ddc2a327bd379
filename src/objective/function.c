#include "objective/function.h"

#include "expr/program.h"

typedef struct callback_objective {
    tw_objective objective;
    tw_function function;
    void *context;
} callback_objective;

static tw_status call(tw_objective *objective, const double *parameters, double *value,
                      double *gradient, tw_error *err)
{
    const callback_objective *callback = (const callback_objective *)objective;

    if (!callback->function(callback->context, objective->size, parameters, value, gradient))
        return TW_FAIL(err, TW_ERROR_CANCELLED, "the function to minimise failed");
    return TW_OK;
}

tw_status tw_callback_objective(const tw_problem *problem, tw_arena *arena,
                                tw_objective **objective, tw_error *err)
{
    static const tw_objective_type TYPE = {.evaluate = call};
    const callback_objective made = {
        {.type = &TYPE, .size = problem->size, .name = "f"}, problem->function, problem->context};

    *objective = (tw_objective *)TW_COPY(arena, callback_objective, &made, 1);
    return tw_arena_check(arena, err);
}

typedef struct expression_objective {
    tw_objective objective;
    tw_program first, second; /* the value and gradient; the Hessian */
    int *numbers;
    const double **inputs;
    double **outputs;
    double *scratch;
} expression_objective;

static void run(const expression_objective *self, const tw_program *program,
                const double *parameters)
{
    for (int64_t j = 0; j < self->objective.size; j++)
        self->inputs[self->numbers[j]] = &parameters[j];
    tw_program_run(program, 1, self->inputs, self->outputs, self->scratch);
}

static tw_status evaluate(tw_objective *objective, const double *parameters, double *value,
                          double *gradient, tw_error *err)
{
    const expression_objective *self = (const expression_objective *)objective;

    (void)err;
    self->outputs[0] = value;
    for (int64_t j = 0; j < objective->size; j++)
        self->outputs[1 + j] = &gradient[j];
    run(self, &self->first, parameters);
    return TW_OK;
}

static tw_status hessian(tw_objective *objective, const double *parameters, double *matrix,
                         tw_error *err)
{
    const expression_objective *self = (const expression_objective *)objective;

    (void)err;
    for (int64_t at = 0; at < objective->size * objective->size; at++)
        self->outputs[at] = &matrix[at];
    run(self, &self->second, parameters);
    return TW_OK;
}

/* The derivatives of `node`, in the order of the parameters. */
static tw_status derive(tw_expr *expr, tw_node node, const int *numbers, tw_node *derivatives,
                        tw_error *err)
{
    tw_node by_name[TW_EXPR_MAX_NAMES];

    TW_CHECK(tw_expr_gradient(expr, node, by_name, err));
    for (int j = 0; j < tw_expr_name_count(expr); j++)
        derivatives[j] = by_name[numbers[j]];
    return TW_OK;
}

tw_status tw_expression_objective(tw_expr *expr, const int *numbers, tw_arena *arena,
                                  tw_objective **objective, tw_error *err)
{
    static const tw_objective_type FIRST_ORDER = {.evaluate = evaluate};
    static const tw_objective_type SECOND_ORDER = {.evaluate = evaluate, .hessian = hessian};
    const int size = tw_expr_name_count(expr), area = size <= TW_FEW_VARIABLES ? size * size : 0;
    const bool *per_row = TW_NEW(arena, bool, size);
    tw_node *first = TW_NEW(arena, tw_node, 1 + size), *second = TW_NEW(arena, tw_node, area);
    expression_objective made = {
        .objective = {.type = area ? &SECOND_ORDER : &FIRST_ORDER, .size = size, .name = "f"},
        .numbers = TW_COPY(arena, int, numbers, size),
        .inputs = TW_NEW(arena, const double *, size),
        .outputs = TW_NEW(arena, double *, 1 + size + area),
    };

    TW_CHECK(tw_arena_check(arena, err));
    first[0] = tw_expr_root(expr);
    TW_CHECK(derive(expr, first[0], numbers, first + 1, err));
    TW_CHECK(tw_program_compile(expr, first, 1 + size, per_row, arena, &made.first, err));
    for (int64_t j = 0; area && j < size; j++)
        TW_CHECK(derive(expr, first[1 + j], numbers, second + j * size, err));
    TW_CHECK(tw_program_compile(expr, second, area, per_row, arena, &made.second, err));

    made.scratch = TW_NEW(arena, double, tw_max(made.first.scratch_size, made.second.scratch_size));
    *objective = (tw_objective *)TW_COPY(arena, expression_objective, &made, 1);
    return tw_arena_check(arena, err);
}
