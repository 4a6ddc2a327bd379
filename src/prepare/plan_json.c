/* A plan in the model file. Reading checks everything that applying the plan relies on. */
#include <math.h>

#include "prepare/syntax.h"

static const char *const ROLES[] = {"target", "weights", "offset", "exposure"};
static const char *const CODINGS[] = {"number", "proportion", "two classes", "classes", NULL};
static const char *const MISSING[] = {"impute", "drop", "error", NULL};
static const char *const VARIABLE_KINDS[] = {"number", "date", "factor", NULL};
static const char *const PART_KINDS[] = {"power", "expression", "gap", "levels", "contrasts", NULL};

static void map_letter(tw_json json, const char *key, const char *const *choices, char *letter)
{
    if (tw_json_has(json, key, *letter != 0))
        *letter = choices[tw_json_choice(json, key, choices, *letter == choices[1][0])][0];
}

static void map_spelling(tw_json json, tw_spelling *spelling)
{
    static const char *const MARKS[] = {".", ",", NULL};
    static const char *const ORDERS[] = {"day first", "month first", NULL};
    map_letter(json, "decimal_mark", MARKS, &spelling->decimal_mark);
    map_letter(json, "date_order", ORDERS, &spelling->date_order);
}

static void map_levels(tw_json json, const char *key, tw_levels *levels)
{
    tw_json_texts(json, key, &levels->count, &levels->names);
    tw_json_flag(json, "numbered", &levels->numbered);
    if (json.pass->reading)
        tw_json_require(json, tw_levels_are_sorted(levels), key, "should be distinct and sorted");
}

static void map_target(tw_json json, tw_plan *plan)
{
    for (int role = 0; role < TW_ROLE_COUNT; role++) {
        tw_role_source *source = &plan->roles[role];
        if (role != TW_TARGET && !tw_json_has(json, ROLES[role], source->name != NULL))
            continue;
        const tw_json column = tw_json_object(json, ROLES[role]);
        tw_json_text(column, "name", &source->name);
        tw_json_flag(column, "given_apart", &source->given);
        map_spelling(column, &source->spelling);
    }
    plan->coding = tw_json_choice(json, "coding", CODINGS, (int)plan->coding);
    if (tw_json_has(json, "classes", plan->classes.count > 0)) {
        map_levels(json, "classes", &plan->classes);
        tw_json_flag(json, "first_is_positive", &plan->first_is_positive);
        tw_json_flag(json, "balanced", &plan->balanced);
    }

    const int64_t classes = plan->classes.count;
    const bool fitting[] = {
        [TW_TARGET_NUMBER] = classes == 0,
        [TW_TARGET_PROPORTION] = classes == 0 || classes == 2,
        [TW_TARGET_TWO_CLASSES] = classes == 2,
        [TW_TARGET_CLASSES] = classes >= 2,
    };
    tw_json_require(json, fitting[plan->coding] && (classes == 2 || !plan->first_is_positive),
                    "classes", "does not suit the coding of the target");
}

static void map_variable(tw_json json, const tw_plan *plan, tw_plan_variable *variable)
{
    tw_json_text(json, "name", &variable->name);
    tw_json_integer(json, "position", 0, plan->width - 1, &variable->position);
    variable->kind = tw_json_choice(json, "kind", VARIABLE_KINDS, (int)variable->kind);
    map_spelling(json, &variable->spelling);

    if (variable->kind == TW_VARIABLE_FACTOR) {
        map_levels(json, "levels", &variable->levels);
        tw_json_integer(json, "base", 0, variable->levels.count - 1, &variable->base);
        return;
    }
    tw_json_number(json, "fill", &variable->fill);
    tw_json_require(json, !isinf(variable->fill), "fill", "is infinite");
    if (variable->kind == TW_VARIABLE_DATE)
        tw_json_number(json, "origin", &variable->origin);
    tw_json_require(json, isfinite(variable->origin), "origin", "is not a number");
}

/* Returns the number of levels, or 0 if the part is numeric. */
static int64_t map_part(tw_json json, const tw_plan *plan, tw_part *part)
{
    tw_json_integer(json, "variable", 0, plan->variable_count - 1, &part->variable);
    part->kind = tw_json_choice(json, "as", PART_KINDS, (int)part->kind);
    if (part->kind == TW_PART_POWER)
        tw_json_integer(json, "power", 1, TW_HIGHEST_POWER, &part->power);
    if (part->kind == TW_PART_EXPRESSION)
        tw_json_text(json, "expression", &part->expression);
    if (!tw_json_ok(json))
        return 0;

    if (part->kind == TW_PART_EXPRESSION && json.pass->reading) {
        tw_error *err = json.pass->err;
        const tw_status status = tw_part_compile(part, json.pass->arena, err);
        if (status == TW_ERROR_MEMORY)
            json.pass->status = status;
        tw_json_require(json, status == TW_OK, "expression", "is not a function of one column");
    }
    const tw_plan_variable *variable = &plan->variables[part->variable];
    tw_json_require(json, tw_part_is_factor(part) == (variable->kind == TW_VARIABLE_FACTOR), "as",
                    "does not suit the kind of its variable");
    return variable->levels.count;
}

static void map_term(tw_json json, const tw_plan *plan, tw_plan_term *term)
{
    tw_json list;
    term->parts = TW_JSON_LIST(json, "parts", tw_part, term->parts, &term->part_count, &list);
    tw_json_require(json, term->part_count > 0 && term->part_count <= TW_MOST_PARTS, "parts",
                    "has the wrong length");

    double combinations = 0.0;
    for (int64_t i = 0; i < term->part_count; i++) {
        const int64_t levels = map_part(tw_json_item(list, i), plan, &term->parts[i]);
        combinations = levels > 0 ? fmax(combinations, 1.0) * (double)levels : combinations;
    }
    if (combinations == 0.0 ||
        !tw_json_require(json, combinations <= 0x1p53, "parts", "has too many levels"))
        return;

    tw_json_indices(json, "cells", (int64_t)combinations, &term->feature_count, &term->cells);
    tw_json_numbers(json, "shares", term->feature_count, &term->shares);
    for (int64_t i = 0; tw_json_ok(json) && i < term->feature_count; i++)
        tw_json_require(json, term->shares[i] >= 0.0 && term->shares[i] <= 2.0, "shares",
                        "is out of range");
}

static void map_terms(tw_json json, tw_plan *plan)
{
    tw_json list;
    tw_json_flag(json, "for_formula", &plan->columnar);
    plan->variables = TW_JSON_LIST(json, "variables", tw_plan_variable, plan->variables,
                                   &plan->variable_count, &list);
    for (int64_t v = 0; v < plan->variable_count; v++)
        map_variable(tw_json_item(list, v), plan, &plan->variables[v]);

    plan->terms = TW_JSON_LIST(json, "terms", tw_plan_term, plan->terms, &plan->term_count, &list);
    for (int64_t t = 0; t < plan->term_count; t++) {
        const tw_plan_term *term = &plan->terms[t];
        map_term(tw_json_item(list, t), plan, &plan->terms[t]);
        tw_json_require(json, !plan->columnar || !term->cells, "terms", "should be numeric");
    }
    if (json.pass->reading && tw_json_ok(json))
        json.pass->status = tw_plan_index_features(plan, json.pass->err);
}

static void map_array(tw_json json, tw_plan *plan)
{
    tw_json_integer(json, "first_index", 0, tw_min(plan->libsvm, plan->width), &plan->first_index);
    plan->feature_count = plan->width - plan->first_index;

    int64_t names = plan->feature_count;
    if (tw_json_has(json, "names", plan->feature_names != NULL))
        tw_json_texts(json, "names", &names, &plan->feature_names);
    tw_json_require(json, names == plan->feature_count, "names", "has the wrong length");
}

static void map_plan(tw_json json, tw_plan *plan)
{
    map_target(json, plan);
    plan->missing = tw_json_choice(json, "missing", MISSING, (int)plan->missing);
    tw_json_integer(json, "columns", 0, TW_MOST_STORED, &plan->width);
    tw_json_flag(json, "unnamed", &plan->unnamed);
    tw_json_flag(json, "libsvm", &plan->libsvm);
    tw_json_flag(json, "whole_array", &plan->whole_array);
    if (plan->whole_array)
        map_array(json, plan);
    else
        map_terms(json, plan);
}

void tw_plan_write(tw_json json, const tw_plan *plan)
{
    tw_plan copy = *plan;
    map_plan(json, &copy);
}

tw_plan *tw_plan_read(tw_json json)
{
    tw_arena arena = {0};
    tw_plan *plan = TW_NEW(&arena, tw_plan, 1);
    if (!plan) {
        json.pass->status = TW_FAIL_MEMORY(json.pass->err);
        return NULL;
    }
    plan->arena = arena;

    tw_arena *callers = json.pass->arena;
    json.pass->arena = &plan->arena;
    map_plan(json, plan);
    json.pass->arena = callers;
    return plan;
}
