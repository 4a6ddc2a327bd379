#include "read/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { ZERO_WIDTH_SPACE = 0x200b, BYTE_ORDER_MARK = 0xfeff };

static const utf8proc_option_t COMPOSING = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
static const utf8proc_option_t FOLDING =
    UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_COMPAT;

/* The length of the first character, or 0 if it is not UTF-8. */
static size_t decode(const char *bytes, size_t length, utf8proc_int32_t *point)
{
    if ((unsigned char)bytes[0] < 0x80) {
        *point = (unsigned char)bytes[0];
        return 1;
    }
    const utf8proc_ssize_t used =
        utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)length, point);
    return used > 0 ? (size_t)used : 0;
}

static bool is_ascii(tw_text text)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < text.length; i++)
        bits |= (unsigned char)text.bytes[i];
    return bits < 0x80;
}

bool tw_is_utf8(tw_text text)
{
    if (is_ascii(text))
        return true;

    utf8proc_int32_t point = 0;
    for (size_t at = 0, used = 0; at < text.length; at += used) {
        used = decode(text.bytes + at, text.length - at, &point);
        if (used == 0)
            return false;
    }
    return true;
}

static bool is_blank(utf8proc_int32_t point)
{
    if (point < 0x80)
        return point == ' ' || point == '\0' || (point >= '\t' && point <= '\r');
    return point == ZERO_WIDTH_SPACE || point == BYTE_ORDER_MARK ||
           utf8proc_category(point) == UTF8PROC_CATEGORY_ZS;
}

tw_text tw_trim(tw_text text)
{
    utf8proc_int32_t point = 0;

    while (text.length > 0) {
        const size_t used = decode(text.bytes, text.length, &point);
        if (used == 0 || !is_blank(point))
            break;
        text = (tw_text){text.bytes + used, text.length - used};
    }
    while (text.length > 0) {
        size_t last = text.length - 1;
        while (last > 0 && ((unsigned char)text.bytes[last] & 0xc0) == 0x80)
            last--;
        const size_t used = decode(text.bytes + last, text.length - last, &point);
        if (last + used != text.length || !is_blank(point))
            break;
        text.length = last;
    }
    return text;
}

/*
 * Text that looks the same is the same: a no-break space is a space, and any line end is one.
 * Writes no more than the text and a terminator, and returns the length.
 */
static size_t copy_plainly(tw_text text, bool fold_case, char *out)
{
    unsigned char unusual = fold_case;
    for (size_t i = 0; i < text.length; i++)
        unusual |= (signed char)text.bytes[i] < ' ';
    if (!unusual) {
        *(char *)mempcpy(out, text.bytes, text.length) = '\0';
        return text.length;
    }

    char *to = out;
    text.length -= fold_case && text.length > 1 && text.bytes[text.length - 1] == '.';
    for (const char *from = text.bytes, *end = from + text.length; from < end; from++) {
        char byte = *from;
        const char next = from + 1 < end ? from[1] : '\0';
        if (byte == '\0' || (byte == '\r' && next == '\n'))
            continue;
        if (byte == '\r') {
            byte = '\n';
        } else if (byte == '\xc2' && next == '\xa0') {
            byte = ' ';
            from++;
        } else if (end - from >= 3 && memcmp(from, "\u202f", 3) == 0) {
            byte = ' ';
            from += 2;
        } else if (fold_case && byte >= 'A' && byte <= 'Z') {
            byte += 'a' - 'A';
        }
        *to++ = byte;
    }
    *to = '\0';
    return (size_t)(to - out);
}

void tw_normalise(const char *text, size_t length, bool fold_case, tw_buffer *out)
{
    const tw_text trimmed = tw_trim((tw_text){length ? text : "", length});
    const size_t start = out->size;
    char *room = tw_buffer_reserve(out, trimmed.length);

    if (room)
        out->size += copy_plainly(trimmed, fold_case, room);
    if (!room || is_ascii(trimmed))
        return;

    utf8proc_uint8_t *composed = NULL;
    const utf8proc_ssize_t size =
        utf8proc_map((utf8proc_uint8_t *)room, (utf8proc_ssize_t)(out->size - start), &composed,
                     fold_case ? FOLDING : COMPOSING);
    if (size > 0) {
        out->size = start;
        tw_buffer_append(out, composed, (size_t)size);
    }
    out->failed |= size == UTF8PROC_ERROR_NOMEM;
    free(composed);
}

enum { LONGEST_FOLDED = 1024 };

typedef struct fold_scratch {
    char plain[LONGEST_FOLDED + 1];
    utf8proc_int32_t points[LONGEST_FOLDED + 1];
} fold_scratch;

/* As tw_normalise, but with no allocation, so that a search cannot fail. A vast name stays as is.
 */
static const char *fold_name(const char *name, fold_scratch *scratch)
{
    const tw_text trimmed = tw_trim((tw_text){name, strlen(name)});
    if (trimmed.length > LONGEST_FOLDED)
        return name;

    const size_t length = copy_plainly(trimmed, true, scratch->plain);
    if (is_ascii(trimmed))
        return scratch->plain;
    const utf8proc_ssize_t count =
        utf8proc_decompose((utf8proc_uint8_t *)scratch->plain, (utf8proc_ssize_t)length,
                           scratch->points, LONGEST_FOLDED, FOLDING);
    return count > 0 && count <= LONGEST_FOLDED &&
                   utf8proc_reencode(scratch->points, count, FOLDING) > 0
               ? (const char *)scratch->points
               : scratch->plain;
}

struct tw_name_entry {
    const char *folded, *name;
    int64_t position;
};

static int compare_entries(const void *left, const void *right)
{
    const struct tw_name_entry *a = left, *b = right;
    int order = strcmp(a->folded, b->folded);
    if (order == 0)
        order = strcmp(a->name, b->name);
    return order != 0 ? order : (a->position > b->position) - (a->position < b->position);
}

tw_name_index tw_name_index_new(const char *const *names, int64_t count, tw_arena *arena)
{
    tw_buffer keys = {0};
    fold_scratch scratch;
    for (int64_t i = 0; i < count; i++) {
        const char *key = fold_name(names[i], &scratch);
        tw_buffer_append(&keys, key, strlen(key) + 1);
    }
    struct tw_name_entry *entries = TW_NEW(arena, struct tw_name_entry, count);
    const char *folded = tw_arena_slice(arena, keys.bytes, keys.size);
    arena->failed |= keys.failed;
    tw_buffer_free(&keys);
    if (arena->failed)
        return (tw_name_index){0};

    for (int64_t i = 0; i < count; i++, folded += strlen(folded) + 1)
        entries[i] = (struct tw_name_entry){.folded = folded, .name = names[i], .position = i};
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    return (tw_name_index){.entries = entries, .count = count};
}

/* The first entry that is not before this spelling. */
static int64_t lower_bound(const tw_name_index *index, const char *folded, const char *name)
{
    const struct tw_name_entry sought = {.folded = folded, .name = name, .position = -1};
    int64_t low = 0;
    for (int64_t high = index->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (compare_entries(&index->entries[middle], &sought) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool folds_to(const tw_name_index *index, int64_t entry, const char *folded)
{
    return entry < index->count && strcmp(index->entries[entry].folded, folded) == 0;
}

int64_t tw_name_index_find(const tw_name_index *index, const char *name)
{
    fold_scratch scratch;
    const char *folded = fold_name(name, &scratch);
    const int64_t exact = lower_bound(index, folded, name);
    if (exact < index->count && strcmp(index->entries[exact].name, name) == 0)
        return index->entries[exact].position;

    const int64_t first = lower_bound(index, folded, "");
    if (!folds_to(index, first, folded))
        return TW_NAME_ABSENT;
    return folds_to(index, first + 1, folded) ? TW_NAME_AMBIGUOUS : index->entries[first].position;
}
