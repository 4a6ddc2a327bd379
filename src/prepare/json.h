/*
 * Maps structures to JSON and back. One function lists a structure's fields, and serves both ways:
 * each call here stores its value when writing, and fills it when reading. A failure sticks, and
 * leaves counts at 0, so the caller checks once.
 */
#ifndef TW_PREPARE_JSON_H
#define TW_PREPARE_JSON_H

#include <jansson.h>

#include "base/memory.h"

/* The most numbers in one array. It bounds what a damaged count can make a reader allocate. */
#define TW_MOST_STORED (INT64_C(1) << 31)

typedef struct tw_json_pass {
    bool reading;
    tw_arena *arena; /* owns what is read; scratch when writing */
    tw_status status;
    tw_error *err;
} tw_json_pass;

/* An object or list. `value` is NULL after a failure. */
typedef struct tw_json {
    tw_json_pass *pass;
    json_t *value;
} tw_json;

static inline bool tw_json_ok(tw_json json)
{
    return json.pass->status == TW_OK;
}

/* When reading, fails with "'key' <complaint>" unless `holds`. Returns whether all is well. */
bool tw_json_require(tw_json json, bool holds, const char *key, const char *complaint);

/* Whether an optional field is there. When writing, that is `present`. */
bool tw_json_has(tw_json object, const char *key, bool present);

tw_json tw_json_object(tw_json object, const char *key);

/* A list of objects. Mapping changes no original: when writing, the result is a copy of `items`. */
#define TW_JSON_LIST(object, key, type, items, count, list) \
    ((type *)tw_json_list(object, key, (const type *){items}, sizeof(type), count, list))
void *tw_json_list(tw_json object, const char *key, const void *items, size_t size, int64_t *count,
                   tw_json *list);
tw_json tw_json_item(tw_json list, int64_t index);

void tw_json_flag(tw_json object, const char *key, bool *value);
void tw_json_integer(tw_json object, const char *key, int64_t least, int64_t most, int64_t *value);

/* NaN is null, and the infinities are "inf" and "-inf". */
void tw_json_number(tw_json object, const char *key, double *value);

/* Optional text is left out where it is NULL. */
void tw_json_text(tw_json object, const char *key, const char **value);
void tw_json_optional_text(tw_json object, const char *key, const char **value);

/* One of `names`, which end with NULL. Returns its index. */
int tw_json_choice(tw_json object, const char *key, const char *const *names, int value);

/* Exactly `count` numbers. If most are zero, only the others are stored, with their indices. */
void tw_json_numbers(tw_json object, const char *key, int64_t count, const double **values);
void tw_json_optional_numbers(tw_json object, const char *key, int64_t count,
                              const double **values);

/* Ascending integers in [0, limit). */
void tw_json_indices(tw_json object, const char *key, int64_t limit, int64_t *count,
                     const int64_t **values);
void tw_json_texts(tw_json object, const char *key, int64_t *count, const char *const **values);

#endif
