#include "read/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text is read eight bytes at a time");

typedef struct tw_dictionary_slot {
    uint64_t key; /* a short text itself, or the hash of a long one */
    uint32_t length;
    int32_t number; /* the code plus 1, so that a zeroed slot stands for the empty text */
} tw_dictionary_slot;

enum { FIRST_BITS = 5, ROOMY_SLOTS = 1 << 14 };

static size_t home_of(const tw_dictionary *dictionary, uint64_t key)
{
    return (size_t)(((key ^ key >> 29) * 0x9e3779b97f4a7c15U) >> dictionary->shift);
}

static size_t slot_count(const tw_dictionary *dictionary)
{
    return dictionary->slots ? (size_t)1 << (64 - dictionary->shift) : 0;
}

/* While it fits in the cache the table stays nearly empty, so that most first probes hit. */
static bool is_crowded(const tw_dictionary *dictionary)
{
    const size_t slots = slot_count(dictionary);
    return (size_t)dictionary->count >= slots / (slots < ROOMY_SLOTS ? 16 : 2);
}

static bool grow(tw_dictionary *dictionary)
{
    const tw_dictionary_slot *old = dictionary->slots;
    const size_t old_count = slot_count(dictionary);
    const int shift = old ? dictionary->shift - 2 : 64 - FIRST_BITS;
    const size_t last = ((size_t)1 << (64 - shift)) - 1;

    tw_arena arena = {0};
    tw_dictionary_slot *slots = TW_NEW(&arena, tw_dictionary_slot, (int64_t)last + 1);
    dictionary->failed |= !slots;
    if (!slots)
        return false;
    dictionary->slots = slots;
    dictionary->shift = shift;
    for (size_t i = 0; old && i < old_count; i++) {
        if (old[i].number == 0)
            continue;
        size_t at = home_of(dictionary, old[i].key);
        while (slots[at].number != 0)
            at = (at + 1) & last;
        slots[at] = old[i];
    }
    tw_arena_free(&dictionary->arena);
    dictionary->arena = arena;
    return true;
}

tw_text tw_dictionary_text(const tw_dictionary *dictionary, int32_t code)
{
    const size_t *ends = (const size_t *)dictionary->ends.bytes;
    const size_t start = code > 0 ? ends[code - 1] + 1 : 0;
    return (tw_text){dictionary->texts.bytes + start, ends[code] - start};
}

int64_t tw_dictionary_bytes(const tw_dictionary *dictionary)
{
    return (int64_t)(slot_count(dictionary) * sizeof(tw_dictionary_slot) +
                     dictionary->texts.capacity + dictionary->ends.capacity);
}

static inline uint64_t key_of(tw_text padded)
{
    uint64_t key = 0;
    if (padded.length > sizeof key)
        return XXH3_64bits(padded.bytes, padded.length);
    memcpy(&key, padded.bytes, sizeof key);
    return key & ~(UINT64_MAX << 4 * padded.length << 4 * padded.length);
}

static inline bool holds(const tw_dictionary *dictionary, const tw_dictionary_slot *slot,
                         uint64_t key, tw_text text)
{
    if (slot->key != key || slot->length != (uint32_t)text.length)
        return false;
    return text.length <= sizeof key ||
           memcmp(tw_dictionary_text(dictionary, slot->number - 1).bytes, text.bytes,
                  text.length) == 0;
}

/* The text's slot, or the empty one where it belongs. */
static inline tw_dictionary_slot *slot_for(const tw_dictionary *dictionary, uint64_t key,
                                           tw_text text)
{
    size_t at = home_of(dictionary, key);
    while (!holds(dictionary, &dictionary->slots[at], key, text) &&
           dictionary->slots[at].number != 0)
        at = (at + 1) & UINT64_MAX >> dictionary->shift;
    return &dictionary->slots[at];
}

static int32_t insert(tw_dictionary *dictionary, uint64_t key, tw_text text)
{
    const size_t end = dictionary->texts.size + text.length;
    tw_buffer_append(&dictionary->texts, text.bytes, text.length);
    tw_buffer_append(&dictionary->ends, &end, sizeof end);
    dictionary->failed |= dictionary->texts.failed || dictionary->ends.failed ||
                          dictionary->count == INT32_MAX || text.length > UINT32_MAX;
    if (dictionary->failed || (is_crowded(dictionary) && !grow(dictionary)))
        return TW_CODE_MISSING;

    dictionary->texts.size++; /* keeps the terminator */
    tw_dictionary_slot *slot = slot_for(dictionary, key, text);
    *slot = (tw_dictionary_slot){key, (uint32_t)text.length, ++dictionary->count};
    return slot->number - 1;
}

void tw_dictionary_add_all(tw_dictionary *dictionary, int64_t count, const tw_text *texts,
                           int32_t *codes)
{
    if (!dictionary->slots && !grow(dictionary)) {
        for (int64_t i = 0; i < count; i++)
            codes[i] = TW_CODE_MISSING;
        return;
    }

    /* A large table misses the cache at every text, so all the slots are sent for at once. */
    uint64_t keys[TW_DICTIONARY_BATCH];
    for (int64_t i = 0; i < count; i++)
        keys[i] = key_of(texts[i]);
    for (int64_t i = 0; i < count && dictionary->count > ROOMY_SLOTS; i++)
        __builtin_prefetch(&dictionary->slots[home_of(dictionary, keys[i])]);

    for (int64_t i = 0; i < count; i++) {
        codes[i] = slot_for(dictionary, keys[i], texts[i])->number - 1;
        if (codes[i] < 0 && texts[i].length > 0)
            codes[i] = insert(dictionary, keys[i], texts[i]);
    }
}

int32_t tw_dictionary_add(tw_dictionary *dictionary, tw_text text)
{
    char padded[sizeof(uint64_t)] = {0};
    int32_t code = TW_CODE_MISSING;

    if (text.length == 0)
        return code;
    if (text.length < sizeof padded)
        text.bytes = memcpy(padded, text.bytes, text.length);
    tw_dictionary_add_all(dictionary, 1, &text, &code);
    return code;
}

/* Appends nothing, and returns false, if the text is not UTF-8. */
static bool append_level(tw_dictionary *dictionary, tw_text text)
{
    const bool valid = tw_is_utf8(text);
    dictionary->met_invalid |= !valid;
    tw_normalise(text.bytes, valid ? text.length : 0, false, &dictionary->scratch);
    dictionary->failed |= dictionary->scratch.failed;
    return valid;
}

int32_t tw_dictionary_add_level(tw_dictionary *dictionary, tw_text text)
{
    dictionary->scratch.size = 0;
    if (!append_level(dictionary, text))
        return TW_CODE_NOT_UTF8;
    return tw_dictionary_add(dictionary,
                             (tw_text){dictionary->scratch.bytes, dictionary->scratch.size});
}

/* Adds the levels that lie one after another in the scratch buffer, and have these lengths. */
static void add_scratch(tw_dictionary *levels, int64_t count, tw_text *texts, int32_t *codes)
{
    levels->failed |= !tw_buffer_reserve(&levels->scratch, sizeof(uint64_t));
    if (levels->failed)
        return;
    const char *bytes = levels->scratch.bytes;
    for (int64_t i = 0; i < count; bytes += texts[i++].length)
        texts[i].bytes = bytes;
    tw_dictionary_add_all(levels, count, texts, codes);
}

const int32_t *tw_dictionary_merge(tw_dictionary *levels, const tw_dictionary *raw,
                                   tw_text_filter filter, const void *context, tw_arena *arena)
{
    int32_t *map = TW_NEW(arena, int32_t, (int64_t)raw->count + 1);
    if (!map)
        return NULL;
    *map++ = TW_CODE_MISSING;

    tw_buffer filtered = {0};
    for (int64_t first = 0; first < raw->count; first += TW_DICTIONARY_BATCH) {
        const int64_t count = tw_min(TW_DICTIONARY_BATCH, raw->count - first);
        tw_text texts[TW_DICTIONARY_BATCH];
        bool valid[TW_DICTIONARY_BATCH];

        levels->scratch.size = 0;
        for (int64_t i = 0; i < count; i++) {
            const tw_text text = tw_dictionary_text(raw, (int32_t)(first + i));
            const size_t before = levels->scratch.size;
            filtered.size = 0;
            valid[i] = append_level(levels, filter ? filter(context, text, &filtered) : text);
            texts[i].length = levels->scratch.size - before;
        }
        add_scratch(levels, count, texts, map + first);
        for (int64_t i = 0; i < count; i++)
            map[first + i] = valid[i] ? map[first + i] : TW_CODE_NOT_UTF8;
    }
    arena->failed |= raw->failed || levels->failed || filtered.failed;
    tw_buffer_free(&filtered);
    return arena->failed ? NULL : map;
}

void tw_dictionary_finish(const tw_dictionary *levels, const tw_data *table, tw_column *column,
                          int32_t *codes, tw_arena *arena)
{
    const char **names = TW_NEW(arena, const char *, levels->count);
    const char *texts = tw_arena_slice(arena, levels->texts.bytes, levels->texts.size);
    arena->failed |= levels->failed;
    if (arena->failed)
        return;
    for (int32_t code = 0; code < levels->count; code++)
        names[code] = texts + (tw_dictionary_text(levels, code).bytes - levels->texts.bytes);
    column->kind = TW_COLUMN_TEXT;
    column->codes = codes;
    column->levels = names;
    column->level_count = levels->count;

    for (int64_t row = 0; levels->met_invalid && row < table->rows; row++) {
        if (codes[row] != TW_CODE_NOT_UTF8)
            continue;
        codes[row] = TW_CODE_MISSING;
        if (!column->fault)
            tw_column_fault(column, arena, "%s, column '%s': " TW_NOT_UTF8,
                            tw_table_place(table, row).text, column->name);
    }
}

void tw_recode(int64_t count, const int32_t *map, int32_t *codes)
{
    for (int64_t i = 0; i < count; i++)
        codes[i] = map[codes[i]];
}

void tw_dictionary_free(tw_dictionary *dictionary)
{
    tw_buffer_free(&dictionary->texts);
    tw_buffer_free(&dictionary->ends);
    tw_buffer_free(&dictionary->scratch);
    tw_arena_free(&dictionary->arena);
    *dictionary = (tw_dictionary){0};
}
