#include "read/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text is read eight bytes at a time");

enum { FIRST_BITS = 5, ROOMY_SLOTS = 1 << 14 };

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
    if (!slots)
        return false;
    dictionary->slots = slots;
    dictionary->shift = shift;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].number == 0)
            continue;
        size_t at = tw_dictionary_home(dictionary, old[i].key);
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

static uint64_t key_of(tw_text text)
{
    uint64_t key = 0;
    if (text.length > sizeof key)
        return XXH3_64bits(text.bytes, text.length);
    for (size_t i = 0; i < text.length; i++)
        key |= (uint64_t)(unsigned char)text.bytes[i] << (8 * i);
    return key;
}

static bool holds(const tw_dictionary *dictionary, const tw_dictionary_slot *slot, tw_text text)
{
    if (text.length <= sizeof slot->key)
        return slot->length == text.length;
    const tw_text known = tw_dictionary_text(dictionary, slot->number - 1);
    return known.length == text.length && memcmp(known.bytes, text.bytes, text.length) == 0;
}

static int32_t insert(tw_dictionary *dictionary, tw_dictionary_slot *slot, uint64_t key,
                      tw_text text)
{
    const size_t end = dictionary->texts.size + text.length;
    tw_buffer_append(&dictionary->texts, text.bytes, text.length);
    tw_buffer_append(&dictionary->texts, "", 1);
    tw_buffer_append(&dictionary->ends, &end, sizeof end);
    if (dictionary->texts.failed || dictionary->ends.failed || dictionary->count == INT32_MAX) {
        dictionary->failed = true;
        return TW_CODE_MISSING;
    }
    *slot = (tw_dictionary_slot){key, (uint32_t)text.length, ++dictionary->count};
    return slot->number - 1;
}

int32_t tw_dictionary_add(tw_dictionary *dictionary, tw_text text)
{
    if (text.length == 0 || dictionary->failed)
        return TW_CODE_MISSING;
    if (is_crowded(dictionary) && !grow(dictionary)) {
        dictionary->failed = true;
        return TW_CODE_MISSING;
    }

    const uint64_t key = key_of(text);
    const size_t last = slot_count(dictionary) - 1;
    for (size_t at = tw_dictionary_home(dictionary, key);; at = (at + 1) & last) {
        tw_dictionary_slot *slot = &dictionary->slots[at];
        if (slot->number == 0)
            return insert(dictionary, slot, key, text);
        if (slot->key == key && holds(dictionary, slot, text))
            return slot->number - 1;
    }
}

int32_t tw_dictionary_add_level(tw_dictionary *dictionary, tw_text text)
{
    if (!tw_is_utf8(text)) {
        dictionary->met_invalid = true;
        return TW_CODE_NOT_UTF8;
    }
    tw_buffer *level = &dictionary->scratch;
    level->size = 0;
    tw_normalise(text.bytes, text.length, false, level);
    dictionary->failed |= level->failed;
    return tw_dictionary_add(dictionary, (tw_text){level->bytes, level->size});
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

int32_t *tw_dictionary_map(const tw_dictionary *dictionary, tw_arena *arena)
{
    int32_t *map = TW_NEW(arena, int32_t, (int64_t)dictionary->count + 1);
    arena->failed |= dictionary->failed;
    if (!map)
        return NULL;
    *map = TW_CODE_MISSING;
    return map + 1;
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
