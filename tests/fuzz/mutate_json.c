/* Most changes to the bytes of a model only break its syntax. These change one value instead. */
#include <jansson.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

typedef struct place {
    json_t *parent, *value;
    const char *key; /* NULL in a list */
    size_t index;
} place;

/* Walks down from a list or object. `value` is NULL if that is empty. */
static place pick(json_t *parent, tw_random *random)
{
    const size_t count = json_array_size(parent) + json_object_size(parent);
    place found = {parent, .index = count ? (size_t)tw_random_below(random, (int64_t)count) : 0};
    void *member = json_object_iter(parent);

    for (size_t i = 0; member && i < found.index; i++)
        member = json_object_iter_next(parent, member);
    found.key = json_object_iter_key(member);
    found.value = member ? json_object_iter_value(member) : json_array_get(parent, found.index);

    const bool has_parts = json_array_size(found.value) + json_object_size(found.value) > 0;
    return has_parts && tw_random_below(random, 8) ? pick(found.value, random) : found;
}

static json_t *changed(const json_t *value, tw_random *random)
{
    static const char *const EDGES[] = {"0",
                                        "-1",
                                        "2147483647",
                                        "4294967296",
                                        "1e308",
                                        "-1e308",
                                        "5e-324",
                                        "\"inf\"",
                                        "null",
                                        "\"\"",
                                        "[]",
                                        "{}",
                                        "{\"indices\":[],\"values\":[]}"};
    char text[256];

    if (tw_random_below(random, 3) == 0 || json_is_real(value) || json_is_null(value))
        return json_loads(EDGES[tw_random_below(random, TW_COUNT(EDGES))], JSON_DECODE_ANY, NULL);
    if (json_is_integer(value))
        return json_integer(json_integer_value(value) ^ (1 + tw_random_below(random, 7)));
    if (!json_is_string(value))
        return json_boolean(json_is_false(value));

    const size_t length = strnlen(json_string_value(value), sizeof text);
    memcpy(text, json_string_value(value), length);
    return json_stringn(text, LLVMFuzzerMutate((uint8_t *)text, length, sizeof text));
}

/* Changes a value, removes it, or puts a copy of another in its place or beside it. */
static void mutate(json_t *document, tw_random *random)
{
    const place at = pick(document, random), other = pick(document, random);
    const int64_t choice = tw_random_below(random, 8);
    json_t *value = choice < 6 ? changed(at.value, random) : json_deep_copy(other.value);

    if (choice == 0) {
        json_decref(value);
        at.key ? json_object_del(at.parent, at.key) : json_array_remove(at.parent, at.index);
    } else if (at.key) {
        json_object_set_new(at.parent, choice == 7 && other.key ? other.key : at.key, value);
    } else {
        (choice == 7 ? json_array_insert_new : json_array_set_new)(at.parent, at.index, value);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    tw_random random = {seed};
    json_t *document = seed % 2 ? json_loadb((const char *)bytes, size, 0, NULL) : NULL;

    if (!document)
        return LLVMFuzzerMutate(bytes, size, capacity);
    mutate(document, &random);
    size = json_dumpb(document, (char *)bytes, capacity, JSON_COMPACT);
    json_decref(document);
    return size < capacity ? size : capacity;
}
