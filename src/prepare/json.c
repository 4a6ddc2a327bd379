#include "prepare/json.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "read/names.h"

enum { LEAST_WORTH_COMPACTING = 64 };

static const tw_json_node ABSENT = {0};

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

static void print(tw_json json, const char *text)
{
    tw_buffer_append(&json.pass->text, text, strlen(text));
}

/* Starts a line at the pass's depth. */
static void break_line(tw_json_pass *pass, bool comma)
{
    static const char BREAK[2 + TW_JSON_DEEPEST + 1] = ",\n        ";
    tw_buffer_append(&pass->text, BREAK + !comma, (size_t)comma + 1 + (size_t)pass->depth);
}

static void close_deeper(tw_json_pass *pass, int depth)
{
    for (; pass->depth > depth; pass->filled = true) {
        pass->depth--;
        if (pass->filled)
            break_line(pass, false);
        tw_buffer_append(&pass->text, &pass->closers[pass->depth], 1);
    }
}

/* Writes what comes before a value. In a list, `key` is NULL. */
static void begin_value(tw_json json, const char *key)
{
    close_deeper(json.pass, json.depth);
    if (json.depth > 0)
        break_line(json.pass, json.pass->filled);
    json.pass->filled = true;
    if (key) {
        print(json, "\"");
        print(json, key);
        print(json, "\": ");
    }
}

static tw_json put_container(tw_json json, const char *key, tw_json_kind kind)
{
    begin_value(json, key);
    print(json, kind == TW_JSON_OBJECT ? "{" : "[");
    json.pass->closers[json.pass->depth++] = kind == TW_JSON_OBJECT ? '}' : ']';
    json.pass->filled = false;
    return (tw_json){json.pass, &ABSENT, json.depth + 1};
}

static void put_number(tw_json json, const char *key, double value)
{
    char text[TW_NUMBER_TEXT_SIZE];

    begin_value(json, key);
    if (isfinite(value))
        tw_buffer_append(&json.pass->text, text, tw_number_text(value, text));
    else
        print(json, isnan(value) ? "null" : value > 0.0 ? "\"inf\"" : "\"-inf\"");
}

static void put_text(tw_json json, const char *key, const char *text)
{
    if (!allocated(json, text != NULL))
        return;
    if (!tw_is_utf8((tw_text){text, strlen(text)}))
        json.pass->status =
            TW_FAIL(json.pass->err, TW_ERROR_DATA, "the name '%s' is not valid UTF-8", text);

    begin_value(json, key);
    print(json, "\"");
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        tw_buffer_append(&json.pass->text, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            tw_buffer_print(&json.pass->text, "\\%c", *text++);
        else if (*text)
            tw_buffer_print(&json.pass->text, "\\u%04X", (unsigned)*text++);
    }
    print(json, "\"");
}

tw_json tw_json_begin_writing(tw_json_pass *pass)
{
    return put_container((tw_json){.pass = pass}, NULL, TW_JSON_OBJECT);
}

tw_status tw_json_end_writing(tw_json_pass *pass)
{
    close_deeper(pass, 0);
    tw_buffer_append(&pass->text, "\n", 1);
    TW_CHECK(pass->status);
    return tw_buffer_check(&pass->text, pass->err);
}

tw_json tw_json_begin_reading(tw_json_pass *pass, tw_arena *scratch)
{
    pass->reading = true;
    pass->status = tw_json_parse(&pass->text, scratch, &pass->root, pass->err);
    return (tw_json){pass, pass->status == TW_OK ? &pass->root : &ABSENT, 0};
}

static const tw_json_node *find(tw_json object, const char *key)
{
    const tw_json_node *found = &ABSENT;
    const size_t length = strlen(key);

    for (uint32_t i = 0; object.value->kind == TW_JSON_OBJECT && i < object.value->count; i += 2) {
        const tw_json_node *name = &object.value->items[i];
        if (name->count == length && memcmp(name->text, key, length) == 0) {
            tw_json_require(object, found == &ABSENT, key, "is there twice");
            found = name + 1;
        }
    }
    return found;
}

static const tw_json_node *get(tw_json object, const char *key)
{
    const tw_json_node *value = find(object, key);
    return tw_json_require(object, value != &ABSENT, key, "is missing") ? value : &ABSENT;
}

static const char *text_of(const tw_json_node *value)
{
    return value->kind == TW_JSON_TEXT ? value->text : NULL;
}

/* Beyond 2^53 a double may not be the integer that was written. */
static bool is_integer(const tw_json_node *value)
{
    return value->kind == TW_JSON_NUMBER && fabs(value->number) <= 0x1p53 &&
           value->number == (double)(int64_t)value->number;
}

static tw_json open_list(tw_json object, const char *key, int64_t *count)
{
    if (!object.pass->reading)
        return put_container(object, key, TW_JSON_ARRAY);

    const tw_json_node *list = get(object, key);
    const bool sound =
        tw_json_require(object, list->kind == TW_JSON_ARRAY, key, "should be a list");
    *count = sound ? list->count : 0;
    return (tw_json){object.pass, list, 0};
}

bool tw_json_has(tw_json object, const char *key, bool present)
{
    return (object.pass->reading ? find(object, key) != &ABSENT : present) && tw_json_ok(object);
}

tw_json tw_json_object(tw_json object, const char *key)
{
    if (!object.pass->reading)
        return put_container(object, key, TW_JSON_OBJECT);

    const tw_json_node *value = get(object, key);
    tw_json_require(object, value->kind == TW_JSON_OBJECT, key, "should be an object");
    return (tw_json){object.pass, value, 0};
}

void *tw_json_list(tw_json object, const char *key, const void *items, size_t size, int64_t *count,
                   tw_json *list)
{
    *list = open_list(object, key, count);
    for (int64_t i = 0; object.pass->reading && i < *count; i++)
        tw_json_require(object, list->value->items[i].kind == TW_JSON_OBJECT, key,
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
    return list.pass->reading ? (tw_json){list.pass, &list.value->items[index], 0}
                              : put_container(list, NULL, TW_JSON_OBJECT);
}

void tw_json_flag(tw_json object, const char *key, bool *value)
{
    if (!object.pass->reading) {
        begin_value(object, key);
        print(object, *value ? "true" : "false");
        return;
    }
    const tw_json_kind kind = get(object, key)->kind;
    *value = kind == TW_JSON_TRUE;
    tw_json_require(object, *value || kind == TW_JSON_FALSE, key, "should be true or false");
}

void tw_json_integer(tw_json object, const char *key, int64_t least, int64_t most, int64_t *value)
{
    if (!object.pass->reading) {
        put_number(object, key, (double)*value);
        return;
    }
    const tw_json_node *found = get(object, key);
    const bool whole = tw_json_require(object, is_integer(found), key, "should be a whole number");
    const int64_t number = whole ? (int64_t)found->number : least;
    *value = tw_json_require(object, number >= least && number <= most, key, "is out of range")
                 ? number
                 : least;
}

static double to_number(tw_json object, const char *key, const tw_json_node *value)
{
    if (value->kind == TW_JSON_NUMBER)
        return value->number;
    if (tw_is(text_of(value), "inf"))
        return INFINITY;
    if (tw_is(text_of(value), "-inf"))
        return -INFINITY;
    tw_json_require(object, value->kind == TW_JSON_NULL, key,
                    "holds something that is not a number");
    return NAN;
}

void tw_json_number(tw_json object, const char *key, double *value)
{
    if (object.pass->reading)
        *value = to_number(object, key, get(object, key));
    else
        put_number(object, key, *value);
}

void tw_json_text(tw_json object, const char *key, const char **value)
{
    if (!object.pass->reading) {
        put_text(object, key, *value);
        return;
    }
    const char *text = text_of(get(object, key));
    tw_json_require(object, text != NULL, key, "should be text");
    *value = tw_arena_string(object.pass->arena, text);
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
        put_text(object, key, names[value]);
        return value;
    }
    const char *name = text_of(get(object, key));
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
    for (int64_t i = 0; compact && i < count; i++)
        if (values[i] != 0.0)
            put_number(indices, NULL, (double)i);

    const tw_json list = open_list(holder, compact ? "values" : key, &filled);
    for (int64_t i = 0; i < count; i++)
        if (!compact || values[i] != 0.0)
            put_number(list, NULL, values[i]);
}

static void read_indices(tw_json object, const char *key, int64_t limit, int64_t *count,
                         const int64_t **values)
{
    const tw_json list = open_list(object, key, count);
    int64_t *indices = allocate(object, *count, sizeof *indices);
    for (int64_t i = 0; indices && i < *count; i++) {
        const tw_json_node *item = &list.value->items[i];
        indices[i] = is_integer(item) ? (int64_t)item->number : -1;
        tw_json_require(object, indices[i] > (i > 0 ? indices[i - 1] : -1) && indices[i] < limit,
                        key, "should be ascending whole numbers, each in range");
    }
    *values = indices;
    *count = tw_json_ok(object) ? *count : 0;
}

static const double *read_numbers(tw_json object, const char *key, int64_t count)
{
    const bool compact = get(object, key)->kind == TW_JSON_OBJECT;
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
        values[indices ? indices[i] : i] = to_number(object, key, &list.value->items[i]);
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
        put_number(list, NULL, (double)(*values)[i]);
}

void tw_json_texts(tw_json object, const char *key, int64_t *count, const char *const **values)
{
    const tw_json list = open_list(object, key, count);
    if (!object.pass->reading) {
        for (int64_t i = 0; i < *count; i++)
            put_text(list, NULL, (*values)[i]);
        return;
    }
    int64_t size = 0;
    for (int64_t i = 0; i < *count; i++) {
        const tw_json_node *item = &list.value->items[i];
        tw_json_require(object, item->kind == TW_JSON_TEXT, key, "should be a list of text");
        size += (int64_t)item->count + 1;
    }
    const char **texts = allocate(object, *count, sizeof *texts);
    char *next = allocate(object, size, 1);
    *count = texts && next ? *count : 0;
    for (int64_t i = 0; i < *count; i++) {
        texts[i] = next;
        next = stpcpy(next, list.value->items[i].text) + 1;
    }
    *values = texts;
}
