#include "model/formula.h"

#include "base/text.h"
#include "expr/program.h"

static tw_status unused_parameter(const tw_expr *expr, const char *parameter, tw_error *err)
{
    tw_near_miss miss = {.typed = parameter};

    for (int name = 0; name < tw_expr_name_count(expr) && strlen(parameter) > 1; name++)
        tw_near_miss_offer(&miss, tw_expr_name(expr, name), strlen(tw_expr_name(expr, name)));
    return TW_FAIL(err, TW_ERROR_USAGE, "the parameter '%s' does not occur in the expression%s",
                   parameter, miss.hint);
}

tw_status tw_formula_parse(const char *text, const char *const *parameters, int64_t count,
                           tw_formula *formula, tw_error *err)
{
    TW_CHECK(tw_expr_parse(text, &formula->expr, err));

    const int name_count = tw_expr_name_count(formula->expr);
    bool *taken = TW_NEW(&formula->arena, bool, name_count);
    formula->names = TW_NEW(&formula->arena, const char *, name_count);
    formula->numbers = TW_NEW(&formula->arena, int, name_count);
    TW_CHECK(tw_arena_check(&formula->arena, err));

    for (int64_t i = 0; i < count; i++) {
        const int name = tw_expr_find(formula->expr, parameters[i]);
        if (name < 0)
            return unused_parameter(formula->expr, parameters[i], err);
        if (taken[name])
            return TW_FAIL(err, TW_ERROR_USAGE, "the parameter '%s' is given twice", parameters[i]);
        taken[name] = true;
        formula->numbers[formula->parameter_count++] = name;
    }
    for (int name = 0; name < name_count; name++)
        if (!taken[name])
            formula->numbers[count + formula->variable_count++] = name;
    for (int i = 0; i < name_count; i++)
        formula->names[i] = tw_expr_name(formula->expr, formula->numbers[i]);
    return TW_OK;
}

void tw_formula_free(tw_formula *formula)
{
    tw_expr_free(formula->expr);
    tw_arena_free(&formula->arena);
    *formula = (tw_formula){0};
}

tw_status tw_formula_scores(const tw_model *model, const tw_matrix *x, double *scores,
                            tw_error *err)
{
    tw_status status = TW_OK;
    tw_formula formula = {0};
    tw_program program = {0};

    TW_TRY(tw_formula_parse(model->info.formula, model->parameter_names, model->info.features,
                            &formula, err));
    if (x->columns != formula.variable_count)
        TW_TRY(TW_FAIL(err, TW_ERROR_DATA, "the model's formula does not match its columns"));

    const int name_count = tw_expr_name_count(formula.expr);
    const double **inputs = TW_NEW(&formula.arena, const double *, name_count);
    bool *per_row = TW_NEW(&formula.arena, bool, name_count);
    TW_TRY(tw_arena_check(&formula.arena, err));
    for (int i = 0; i < name_count; i++) {
        const int column = i - formula.parameter_count;
        per_row[formula.numbers[i]] = column >= 0;
        inputs[formula.numbers[i]] =
            column >= 0 ? x->blocks[0].column[column] : &model->info.coef[i];
    }
    const tw_node root = tw_expr_root(formula.expr);
    TW_TRY(tw_program_compile(formula.expr, &root, 1, per_row, &formula.arena, &program, err));
    double *scratch = TW_NEW(&formula.arena, double, program.scratch_size);
    TW_TRY(tw_arena_check(&formula.arena, err));
    tw_program_run(&program, x->rows, inputs, &scores, scratch);
done:
    tw_formula_free(&formula);
    return status;
}
