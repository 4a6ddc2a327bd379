/* The names of a plan's features and classes. */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "prepare/list.h"
#include "prepare/terms.h"

void tw_plan_free(tw_plan *plan)
{
    if (plan)
        tw_arena_free(&plan->arena);
}

int64_t tw_plan_feature_count(const tw_plan *plan)
{
    return plan->feature_count;
}

const char *tw_plan_feature_name(const tw_plan *plan, int64_t feature, tw_name_scratch *scratch)
{
    if (plan->feature_names)
        return plan->feature_names[feature];

    char *digits = scratch->text + sizeof scratch->text - 1;
    *digits = '\0';
    int64_t index = plan->first_index + feature;
    do {
        *--digits = (char)('0' + index % 10);
        index /= 10;
    } while (index > 0);
    if (!plan->libsvm)
        *--digits = 'x';
    return digits;
}

const char *tw_plan_target_name(const tw_plan *plan)
{
    return plan->roles[TW_TARGET].name;
}

int64_t tw_plan_class_count(const tw_plan *plan)
{
    return plan->classes.count;
}

const char *tw_plan_class_name(const tw_plan *plan, int64_t index)
{
    return plan->classes.names[tw_class_of_level(plan, index)];
}

void tw_cell_levels(const tw_plan *plan, const tw_plan_term *term, int64_t cell,
                    int64_t levels[TW_MOST_PARTS])
{
    for (int64_t i = term->part_count - 1; i >= 0; i--) {
        if (!tw_part_is_factor(&term->parts[i]))
            continue;
        const int64_t count = plan->variables[term->parts[i].variable].levels.count;
        levels[i] = cell % count;
        cell /= count;
    }
}

static void append(tw_buffer *out, const char *text)
{
    tw_buffer_append(out, text, strlen(text));
}

void tw_term_spell(const tw_plan *plan, const tw_plan_term *term, const int64_t *cell,
                   tw_buffer *out)
{
    int64_t levels[TW_MOST_PARTS] = {0};
    if (cell)
        tw_cell_levels(plan, term, *cell, levels);

    for (int64_t i = 0; i < term->part_count; i++) {
        const tw_part *part = &term->parts[i];
        const tw_plan_variable *variable = &plan->variables[part->variable];
        append(out, i > 0 ? ":" : "");
        if (part->kind == TW_PART_GAP)
            tw_buffer_print(out, "missing(%s)", variable->name);
        else
            append(out, part->kind == TW_PART_EXPRESSION ? part->expression : variable->name);

        if (part->power > 1)
            tw_buffer_print(out, "^%" PRId64, part->power);
        if (cell && tw_part_is_factor(part)) {
            append(out, "=");
            append(out, tw_level_label(variable->levels.names[levels[i]]));
        }
    }
}

tw_status tw_plan_adopt_names(tw_plan *plan, tw_buffer *names, tw_error *err)
{
    plan->arena.failed |= names->failed;
    const char *name = tw_arena_slice(&plan->arena, names->bytes, names->size);
    const char **list = TW_NEW(&plan->arena, const char *, plan->feature_count);
    tw_buffer_free(names);
    TW_CHECK(tw_arena_check(&plan->arena, err));

    for (int64_t j = 0; j < plan->feature_count; j++, name += strlen(name) + 1)
        list[j] = name;
    plan->feature_names = list;
    return TW_OK;
}

tw_status tw_plan_index_features(tw_plan *plan, tw_error *err)
{
    tw_buffer names = {0};
    plan->feature_count = 0;
    for (tw_plan_term *term = plan->terms; term < plan->terms + plan->term_count; term++) {
        term->first_feature = plan->feature_count;
        term->feature_count = term->cells ? term->feature_count : 1;
        plan->feature_count += term->feature_count;
        for (int64_t i = 0; i < term->feature_count; i++) {
            tw_term_spell(plan, term, term->cells ? &term->cells[i] : NULL, &names);
            tw_buffer_append(&names, "", 1);
        }
    }
    return tw_plan_adopt_names(plan, &names, err);
}

typedef bool (*name_test)(const char *known, const char *typed);

static bool same_but_for_case(const char *known, const char *typed)
{
    return strcasecmp_l(known, typed, tw_c_locale()) == 0;
}

/* Sets the features that a name stands for, and says whether there are any. */
static bool assign_named(const tw_plan *plan, const char *name, name_test matches, double value,
                         double *values)
{
    for (int64_t j = 0; j < plan->feature_count; j++) {
        tw_name_scratch scratch;
        if (matches(tw_plan_feature_name(plan, j, &scratch), name)) {
            values[j] = value;
            return true;
        }
    }

    bool found = false;
    for (int64_t t = 0; t < plan->term_count; t++) {
        const tw_plan_term *term = &plan->terms[t];
        tw_buffer spelt = {0};
        tw_term_spell(plan, term, NULL, &spelt);
        if ((spelt.bytes && matches(spelt.bytes, name)) ||
            (term->part_count == 1 && matches(plan->variables[term->parts->variable].name, name))) {
            for (int64_t j = 0; j < term->feature_count; j++)
                values[term->first_feature + j] = value;
            found = true;
        }
        tw_buffer_free(&spelt);
    }
    return found;
}

/* The feature of an unnamed array that a generated name stands for, without a search, or -1. */
static int64_t generated_feature(const tw_plan *plan, const char *name)
{
    const char *digits = name + (!plan->libsvm && name[0] == 'x');
    double index = 0.0;
    if (plan->feature_names || !tw_number_parse(digits, strlen(digits), &index))
        return -1;
    index -= (double)plan->first_index;
    return index >= 0.0 && index < (double)plan->feature_count && index == floor(index)
               ? (int64_t)index
               : -1;
}

static tw_status assign(const tw_plan *plan, const char *flag, const char *name, double value,
                        double *values, tw_error *err)
{
    const int64_t generated = generated_feature(plan, name);
    if (generated >= 0)
        values[generated] = value;
    if (generated >= 0 || assign_named(plan, name, tw_is, value, values) ||
        assign_named(plan, name, same_but_for_case, value, values))
        return TW_OK;

    tw_near_miss miss = {.typed = name};
    for (int64_t v = 0; v < plan->variable_count; v++)
        tw_near_miss_offer(&miss, plan->variables[v].name, strlen(plan->variables[v].name));
    for (int64_t j = 0; plan->feature_names && j < plan->feature_count; j++)
        tw_near_miss_offer(&miss, plan->feature_names[j], strlen(plan->feature_names[j]));
    return TW_FAIL(err, TW_ERROR_USAGE, "--%s: the model has no column or feature '%s'%s", flag,
                   name, miss.hint);
}

/* Finds the first "=NUMBER" that ends an item, since names may hold '=' and ',' themselves. */
static const char *find_value(const char *item, double *value, const char **end)
{
    for (const char *equals = strchr(item, '='); equals; equals = strchr(equals + 1, '=')) {
        *end = equals + strcspn(equals, ",");
        if (tw_number_parse(equals + 1, (size_t)(*end - equals - 1), value) && !isnan(*value))
            return equals;
    }
    return NULL;
}

tw_status tw_plan_feature_values(const tw_plan *plan, const char *flag, const char *text,
                                 double *values, tw_error *err)
{
    double value = 0.0;
    flag += strspn(flag, "-");
    if (tw_number_parse(text, strlen(text), &value) && !isnan(value)) {
        for (int64_t j = 0; j < plan->feature_count; j++)
            values[j] = value;
        return TW_OK;
    }

    tw_status status = TW_OK;
    tw_arena scratch = {0};
    for (const char *item = text, *end = NULL; *item; item = end + (*end == ',')) {
        const char *equals = find_value(item, &value, &end);
        if (!equals)
            TW_TRY(TW_FAIL(err, TW_ERROR_USAGE, "--%s takes a number or NAME=NUMBER,..., not '%s'",
                           flag, item));
        const char *name = tw_unquote(item, equals, &scratch);
        TW_TRY(tw_arena_check(&scratch, err));
        TW_TRY(assign(plan, flag, name, value, values, err));
    }
done:
    tw_arena_free(&scratch);
    return status;
}
