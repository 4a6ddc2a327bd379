#include "model/assignments.h"

#include <math.h>
#include <thalweg/model.h>

#include "base/number.h"
#include "base/text.h"
#include "base/vector.h"
#include "prepare/list.h"

/* A name may hold commas and equals signs; an item ends at the first "=NUMBER" before a comma. */
static const char *read_named(const char *item, tw_arena *arena, const char **name, double *value)
{
    for (const char *equals = strchr(item, '='); equals; equals = strchr(equals + 1, '=')) {
        const size_t length = strcspn(equals + 1, ",");
        if (tw_number_parse(equals + 1, length, value)) {
            *name = tw_unquote(item, equals, arena);
            return equals + 1 + length;
        }
        if (equals[1 + length] == ',' && !memchr(equals + 1, '=', length))
            break;
    }
    return NULL;
}

tw_status tw_read_assignments(const char *flag, const char *text, tw_arena *arena,
                              tw_assignments *read, tw_error *err)
{
    int64_t most = 1;
    for (const char *c = text; *c; c++)
        most += *c == ',';

    const char **names = strchr(text, '=') ? TW_NEW(arena, const char *, most) : NULL;
    *read = (tw_assignments){.names = names, .values = TW_NEW(arena, double, most)};
    TW_CHECK(tw_arena_check(arena, err));
    for (const char *item = text, *end = NULL; !end || *end; item = end + 1, read->count++) {
        double *value = &read->values[read->count];
        if (names)
            end = read_named(item, arena, &names[read->count], value);
        else
            end =
                tw_number_parse(item, strcspn(item, ","), value) ? item + strcspn(item, ",") : NULL;
        if (!end || isnan(*value))
            return TW_FAIL(err, TW_ERROR_USAGE, "--%s takes NAME=NUMBER,... or numbers, not '%.*s'",
                           flag, (int)tw_min((int64_t)strcspn(item, ","), 80), item);
    }
    return tw_arena_check(arena, err);
}

tw_status tw_read_init(const char *text, tw_arena *arena, tw_assignments *read, tw_error *err)
{
    TW_CHECK(tw_read_assignments("init", text, arena, read, err));
    for (int64_t i = 0; i < read->count; i++)
        if (isinf(read->values[i]))
            return TW_FAIL(err, TW_ERROR_USAGE, "--init takes finite numbers");
    return TW_OK;
}

static const char *name_of(tw_parameters parameters, int64_t j, tw_name_scratch *scratch)
{
    if (parameters.names)
        return parameters.names[j];
    tw_format(scratch->text, sizeof scratch->text, "x%lld", (long long)j);
    return scratch->text;
}

static tw_status assign_named(const char *flag, const char *name, double value,
                              tw_parameters parameters, double *values, tw_error *err)
{
    tw_near_miss miss = {.typed = name};
    tw_name_scratch scratch;

    for (int64_t j = 0; j < parameters.count; j++) {
        if (tw_is(name, name_of(parameters, j, &scratch))) {
            values[j] = value;
            return TW_OK;
        }
    }
    for (int64_t j = 0; parameters.names && j < parameters.count && strlen(name) > 1; j++)
        tw_near_miss_offer(&miss, parameters.names[j], strlen(parameters.names[j]));
    return TW_FAIL(err, TW_ERROR_USAGE, "--%s: there is no parameter '%s'%s", flag, name,
                   miss.hint);
}

tw_status tw_assign(const char *flag, const char *text, tw_parameters parameters, double *values,
                    tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_assignments read;

    TW_TRY(tw_read_assignments(flag, text, &arena, &read, err));
    if (!read.names && read.count != 1 && read.count != parameters.count)
        TW_TRY(TW_FAIL(err, TW_ERROR_USAGE, "--%s lists %lld numbers for %lld parameters", flag,
                       (long long)read.count, (long long)parameters.count));
    for (int64_t j = 0; !read.names && j < parameters.count; j++)
        values[j] = read.values[j % read.count];
    for (int64_t i = 0; read.names && i < read.count; i++)
        TW_TRY(assign_named(flag, read.names[i], read.values[i], parameters, values, err));
done:
    tw_arena_free(&arena);
    return status;
}

/* `none` is the infinity that stands for no bound. */
static tw_status read_bound(const char *flag, const char *text, double none,
                            tw_parameters parameters, tw_arena *arena, const double **bound,
                            tw_error *err)
{
    if (!text)
        return TW_OK;

    double *values = TW_NEW(arena, double, parameters.count);
    TW_CHECK(tw_arena_check(arena, err));
    tw_fill(parameters.count, none, values);
    TW_CHECK(tw_assign(flag, text, parameters, values, err));
    for (int64_t j = 0; *bound && j < parameters.count; j++)
        values[j] = none < 0.0 ? fmax(values[j], (*bound)[j]) : fmin(values[j], (*bound)[j]);
    *bound = values;
    return TW_OK;
}

tw_status tw_read_bounds(const tw_options *options, tw_parameters parameters, tw_arena *arena,
                         tw_penalty *penalty, tw_error *err)
{
    TW_CHECK(
        read_bound("lower", options->lower, -INFINITY, parameters, arena, &penalty->lower, err));
    TW_CHECK(
        read_bound("upper", options->upper, INFINITY, parameters, arena, &penalty->upper, err));
    for (int64_t j = 0; (penalty->lower || penalty->upper) && j < parameters.count; j++) {
        const double lower = tw_element_or(penalty->lower, j, -INFINITY);
        const double upper = tw_element_or(penalty->upper, j, INFINITY);
        if (!(lower <= upper) || lower == INFINITY || upper == -INFINITY)
            return TW_FAIL(err, TW_ERROR_USAGE, "the bounds %g and %g leave no value for %s", lower,
                           upper, name_of(parameters, j, &(tw_name_scratch){{0}}));
    }
    return TW_OK;
}
