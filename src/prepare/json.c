#include "prepare/json.h"

#include <math.h>

#include "base/text.h"
#include "read/names.h"

enum { LEAST_WORTH_COMPACTING = 64 };

bool tw_json_require(tw_json json, bool holds, const char *key, const char *complaint)
{
    if (!holds && json.pass->reading && tw_json_ok(json))
        json.pass->status = TW_FAIL(json.pass->err, TW_ERROR_DATA, "'%s' %s", key, complaint);
    return tw_json_ok(json);
}

static bool allocated(tw_json json, bool succeeded)
{
    if (!succeeded && tw_json_ok(json))
        json.pass->status = TW_FAIL_MEMORY(json.pass->err);
    return tw_json_ok(json);
}

static void *allocate(tw_json json, int64_t count, size_t size)
{
    void *room = tw_json_ok(json) ? tw_arena_alloc(json.pass->arena, count, size) : NULL;
    return allocated(json, room != NULL) ? room : NULL;
}

/* These two take over `value`, and return it, or NULL after a failure. */
static json_t *put(tw_json object, const char *key, json_t *value)
{
    return allocated(object, json_object_set_new(object.value, key, value) == 0) ? value : NULL;
}

static json_t *push(tw_json list, json_t *value)
{
    return allocated(list, json_array_append_new(list.value, value) == 0) ? value : NULL;
}

static json_t *get(tw_json object, const char *key)
{
    json_t *value = json_object_get(object.value, key);
    return tw_json_require(object, value != NULL, key, "is missing") ? value : NULL;
}

static tw_json open_list(tw_json object, const char *key, int64_t *count)
{
    if (!object.pass->reading)
        return (tw_json){object.pass, put(object, key, json_array())};

    json_t *list = get(object, key);
    tw_json_require(object, json_is_array(list), key, "should be a list");
    *count = (int64_t)json_array_size(list);
    return (tw_json){object.pass, list};
}

bool tw_json_has(tw_json object, const char *key, bool present)
{
    return tw_json_ok(object) &&
           (object.pass->reading ? json_object_get(object.value, key) != NULL : present);
}

tw_json tw_json_object(tw_json object, const char *key)
{
    json_t *value = object.pass->reading ? get(object, key) : put(object, key, json_object());
    tw_json_require(object, json_is_object(value), key, "should be an object");
    return (tw_json){object.pass, value};
}

void *tw_json_list(tw_json object, const char *key, const void *items, size_t size, int64_t *count,
                   tw_json *list)
{
    *list = open_list(object, key, count);
    for (int64_t i = 0; object.pass->reading && i < *count; i++)
        tw_json_require(object, json_is_object(json_array_get(list->value, (size_t)i)), key,
                        "should be a list of objects");

    void *room = allocate(object, *count, size);
    if (!room)
        *count = 0;
    else if (!object.pass->reading && *count > 0)
        memcpy(room, items, (size_t)*count * size);
    return room;
}

tw_json tw_json_item(tw_json list, int64_t index)
{
    return (tw_json){list.pass, list.pass->reading ? json_array_get(list.value, (size_t)index)
                                                   : push(list, json_object())};
}

void tw_json_flag(tw_json object, const char *key, bool *value)
{
    if (!object.pass->reading) {
        put(object, key, json_boolean(*value));
        return;
    }
    const json_t *found = get(object, key);
    tw_json_require(object, json_is_boolean(found), key, "should be true or false");
    *value = json_is_true(found);
}

void tw_json_integer(tw_json object, const char *key, int64_t least, int64_t most, int64_t *value)
{
    if (!object.pass->reading) {
        put(object, key, json_integer(*value));
        return;
    }
    const json_t *found = get(object, key);
    const int64_t number = json_integer_value(found);
    tw_json_require(object, json_is_integer(found), key, "should be a whole number");
    *value = tw_json_require(object, number >= least && number <= most, key, "is out of range")
                 ? number
                 : least;
}

static json_t *from_number(double value)
{
    if (isinf(value))
        return json_string(value > 0.0 ? "inf" : "-inf");
    return isnan(value) ? json_null() : json_real(value);
}

static double to_number(tw_json object, const char *key, const json_t *value)
{
    if (json_is_number(value))
        return json_number_value(value);
    if (tw_is(json_string_value(value), "inf"))
        return INFINITY;
    if (tw_is(json_string_value(value), "-inf"))
        return -INFINITY;
    tw_json_require(object, json_is_null(value), key, "holds something that is not a number");
    return NAN;
}

void tw_json_number(tw_json object, const char *key, double *value)
{
    if (object.pass->reading)
        *value = to_number(object, key, get(object, key));
    else
        put(object, key, from_number(*value));
}

static json_t *from_text(tw_json object, const char *text)
{
    json_t *value = json_string(text);
    if (text && !value && tw_json_ok(object) && !tw_is_utf8((tw_text){text, strlen(text)}))
        object.pass->status =
            TW_FAIL(object.pass->err, TW_ERROR_DATA, "the name '%s' is not valid UTF-8", text);
    return value;
}

void tw_json_text(tw_json object, const char *key, const char **value)
{
    if (!object.pass->reading) {
        put(object, key, from_text(object, *value));
        return;
    }
    const json_t *found = get(object, key);
    tw_json_require(object, json_is_string(found), key, "should be text");
    *value = tw_arena_string(object.pass->arena, json_string_value(found));
    allocated(object, *value != NULL);
}

void tw_json_optional_text(tw_json object, const char *key, const char **value)
{
    if (tw_json_has(object, key, *value != NULL))
        tw_json_text(object, key, value);
}

int tw_json_choice(tw_json object, const char *key, const char *const *names, int value)
{
    if (!object.pass->reading) {
        put(object, key, json_string(names[value]));
        return value;
    }
    const char *name = json_string_value(get(object, key));
    for (int i = 0; names[i]; i++)
        if (tw_is(name, names[i]))
            return i;
    tw_json_require(object, false, key, "has an unknown value");
    return 0;
}

static void write_numbers(tw_json object, const char *key, int64_t count, const double *values)
{
    int64_t filled = 0;
    for (int64_t i = 0; i < count; i++)
        filled += values[i] != 0.0;

    const bool compact = count >= LEAST_WORTH_COMPACTING && filled < count / 2;
    const tw_json holder = compact ? tw_json_object(object, key) : object;
    const tw_json indices = compact ? open_list(holder, "indices", &filled) : holder;
    const tw_json list = open_list(holder, compact ? "values" : key, &filled);
    for (int64_t i = 0; i < count && tw_json_ok(object); i++) {
        if (compact && values[i] == 0.0)
            continue;
        if (compact)
            push(indices, json_integer(i));
        push(list, from_number(values[i]));
    }
}

static void read_indices(tw_json object, const char *key, int64_t limit, int64_t *count,
                         const int64_t **values)
{
    const tw_json list = open_list(object, key, count);
    int64_t *indices = allocate(object, *count, sizeof *indices);
    for (int64_t i = 0; indices && i < *count; i++) {
        const json_t *item = json_array_get(list.value, (size_t)i);
        indices[i] = json_integer_value(item);
        tw_json_require(object,
                        json_is_integer(item) && indices[i] > (i > 0 ? indices[i - 1] : -1) &&
                            indices[i] < limit,
                        key, "should be ascending whole numbers, each in range");
    }
    *values = indices;
    *count = tw_json_ok(object) ? *count : 0;
}

static const double *read_numbers(tw_json object, const char *key, int64_t count)
{
    const bool compact = json_is_object(get(object, key));
    const tw_json holder = compact ? tw_json_object(object, key) : object;
    const int64_t *indices = NULL;
    int64_t expected = count;
    int64_t stored = 0;

    if (compact)
        read_indices(holder, "indices", count, &expected, &indices);
    const tw_json list = open_list(holder, compact ? "values" : key, &stored);
    tw_json_require(object, stored == expected, key, "has the wrong length");

    double *values = allocate(object, count, sizeof *values);
    for (int64_t i = 0; values && i < stored; i++)
        values[indices ? indices[i] : i] =
            to_number(object, key, json_array_get(list.value, (size_t)i));
    return values;
}

void tw_json_numbers(tw_json object, const char *key, int64_t count, const double **values)
{
    if (object.pass->reading)
        *values = read_numbers(object, key, count);
    else
        write_numbers(object, key, count, *values);
}

void tw_json_optional_numbers(tw_json object, const char *key, int64_t count, const double **values)
{
    if (!object.pass->reading && *values)
        write_numbers(object, key, count, *values);
    else if (tw_json_has(object, key, false))
        *values = read_numbers(object, key, count);
}

void tw_json_indices(tw_json object, const char *key, int64_t limit, int64_t *count,
                     const int64_t **values)
{
    if (object.pass->reading) {
        read_indices(object, key, limit, count, values);
        return;
    }
    const tw_json list = open_list(object, key, count);
    for (int64_t i = 0; i < *count; i++)
        push(list, json_integer((*values)[i]));
}

void tw_json_texts(tw_json object, const char *key, int64_t *count, const char *const **values)
{
    const tw_json list = open_list(object, key, count);
    if (!object.pass->reading) {
        for (int64_t i = 0; i < *count; i++)
            push(list, from_text(object, (*values)[i]));
        return;
    }
    int64_t size = 0;
    for (int64_t i = 0; i < *count; i++) {
        const json_t *item = json_array_get(list.value, (size_t)i);
        tw_json_require(object, json_is_string(item), key, "should be a list of text");
        size += (int64_t)json_string_length(item) + 1;
    }
    const char **texts = allocate(object, *count, sizeof *texts);
    char *next = allocate(object, size, 1);
    *count = texts && next ? *count : 0;
    for (int64_t i = 0; i < *count; i++) {
        texts[i] = next;
        next = stpcpy(next, json_string_value(json_array_get(list.value, (size_t)i))) + 1;
    }
    *values = texts;
}
