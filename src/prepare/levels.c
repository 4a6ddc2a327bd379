#include "prepare/levels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "read/cell.h"

enum { MOST_TWINS_NAMED = 5, EXACT_DIGITS = 15 };

/* What a level sorts by. `value` is 0 unless the levels are numbered. */
typedef struct sort_key {
    const char *name;
    double value;
} sort_key;

static int compare_keys(const void *left, const void *right)
{
    const sort_key *a = left;
    const sort_key *b = right;
    if (!a->name[0] || !b->name[0])
        return !a->name[0] - !b->name[0];
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return strcmp(a->name, b->name);
}

static bool parse_level(const char *name, double *value)
{
    return tw_number_parse(name, strlen(name), value) && isfinite(*value);
}

static bool is_gap_word(const char *name)
{
    return tw_is_missing(&(tw_missing){0}, (tw_text){name, strlen(name)});
}

tw_status tw_column_find_gap_words(tw_cluster *cluster, tw_column *text, int64_t rows,
                                   bool numbered, tw_arena *arena, tw_error *err)
{
    enum { GAP_WORDS, NUMBERS, OTHERS, SORTS };
    double found[SORTS] = {0};
    for (int32_t code = 0; code < text->level_count && found[OTHERS] == 0.0; code++) {
        double value = 0.0;
        const char *level = text->levels[code];
        found[is_gap_word(level)                       ? GAP_WORDS
              : numbered || parse_level(level, &value) ? NUMBERS
                                                       : OTHERS]++;
    }
    tw_cluster_add(cluster, found, SORTS, NULL);
    if (found[OTHERS] > 0.0 || found[GAP_WORDS] == 0.0 || (found[NUMBERS] == 0.0 && !numbered))
        return TW_OK;

    int32_t *recoded = TW_NEW(arena, int32_t, text->level_count);
    int32_t *codes = TW_NEW(arena, int32_t, rows);
    if (!recoded || !codes)
        return TW_FAIL_MEMORY(err);
    for (int32_t code = 0; code < text->level_count; code++)
        recoded[code] = is_gap_word(text->levels[code]) ? -1 : code;
    for (int64_t i = 0; i < rows; i++)
        codes[i] = text->codes[i] < 0 ? -1 : recoded[text->codes[i]];
    text->codes = codes;
    return TW_OK;
}

/* Appends a level's name. "10.0" is 10, but other spellings may matter, as in "007" or "1.10". */
static void append_level(tw_buffer *text, const char *name, bool numbered)
{
    const char *point = numbered ? strchr(name, '.') : NULL;
    const bool whole = point && point > name && tw_is_digit(point[-1]) &&
                       point - name <= EXACT_DIGITS && point[1 + strspn(point + 1, "0")] == '\0';
    tw_buffer_append(text, name, whole ? (size_t)(point - name) : strlen(name));
    tw_buffer_append(text, "", 1);
}

/* The names of the levels in use, each terminated. Ranks may repeat each other's. */
static tw_status gather_names(tw_cluster *cluster, const tw_column *text, const double *code_weight,
                              tw_arena *arena, tw_gathered *all, tw_error *err)
{
    tw_buffer own = {0};
    for (int32_t code = -1; code < text->level_count; code++)
        if (code_weight[code] != 0.0)
            append_level(&own, code < 0 ? "" : text->levels[code], false);

    const tw_status status =
        own.failed ? TW_FAIL_MEMORY(err)
                   : tw_cluster_gather(cluster, own.bytes, (int64_t)own.size, arena, all, err);
    tw_buffer_free(&own);
    return status;
}

/* Fills `keys` from consecutive names, and says whether they are numbered. */
static bool make_keys(const char *name, int64_t count, sort_key *keys)
{
    bool numbered = true;
    for (int64_t i = 0; i < count; i++, name += strlen(name) + 1) {
        keys[i].name = name;
        numbered = numbered && (!name[0] || parse_level(name, &keys[i].value));
    }
    for (int64_t i = 0; !numbered && i < count; i++)
        keys[i].value = 0.0;
    return numbered;
}

tw_status tw_levels_learn(tw_cluster *cluster, const tw_column *text, const double *code_weight,
                          tw_arena *arena, tw_levels *levels, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena scratch = {0};
    tw_buffer spelt = {0};
    tw_gathered used;
    int64_t count = 0;

    TW_TRY(gather_names(cluster, text, code_weight, &scratch, &used, err));
    for (int64_t at = 0; at < used.size; at++)
        count += used.bytes[at] == '\0';
    sort_key *keys = TW_NEW(&scratch, sort_key, count);
    TW_TRY(tw_arena_check(&scratch, err));
    const bool numbered = make_keys(used.bytes, count, keys);
    for (int64_t i = 0; i < count; i++)
        append_level(&spelt, keys[i].name, numbered);
    TW_TRY(tw_buffer_check(&spelt, err));

    const char *name = tw_arena_slice(arena, spelt.bytes, spelt.size);
    const char **names = TW_NEW(arena, const char *, count);
    TW_TRY(tw_arena_check(arena, err));
    for (int64_t i = 0; i < count; i++, name += strlen(name) + 1)
        keys[i].name = name;
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);

    *levels = (tw_levels){.names = names, .numbered = numbered};
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || !tw_is(keys[i].name, keys[i - 1].name))
            names[levels->count++] = keys[i].name;
done:
    tw_buffer_free(&spelt);
    tw_arena_free(&scratch);
    return status;
}

static sort_key key_of(const tw_levels *levels, const char *name)
{
    sort_key key = {.name = name};
    if (levels->numbered && name[0] && !parse_level(name, &key.value))
        key.value = INFINITY;
    return key;
}

bool tw_levels_are_sorted(const tw_levels *levels)
{
    for (int64_t i = 1; i < levels->count; i++) {
        const sort_key before = key_of(levels, levels->names[i - 1]);
        const sort_key level = key_of(levels, levels->names[i]);
        if (compare_keys(&before, &level) >= 0)
            return false;
    }
    return true;
}

/* Whether `key` is level `index` in another spelling, as when a spreadsheet strips its zeros. */
static bool same_number(const tw_levels *levels, int64_t index, const sort_key *key)
{
    return levels->numbered && index >= 0 && index < levels->count && levels->names[index][0] &&
           key->name[0] && fabs(key->value) < 0x1p53 &&
           key_of(levels, levels->names[index]).value == key->value;
}

/* 1 for true or 1, 0 for false or 0, else -1. */
static int truth_of(const char *name)
{
    const tw_text text = {name, strlen(name)};
    if (tw_spells(text, "true") || tw_is(name, "1"))
        return 1;
    return tw_spells(text, "false") || tw_is(name, "0") ? 0 : -1;
}

/* A data frame has 1 and 0 where a file has True and FALSE. */
static int64_t find_truth(const tw_levels *levels, const char *name)
{
    int64_t found = TW_UNSEEN;
    for (int64_t i = 0; i < levels->count && levels->names[i][0]; i++) {
        const int truth = truth_of(levels->names[i]);
        if (truth < 0)
            return TW_UNSEEN;
        found = truth == truth_of(name) ? i : found;
    }
    return found;
}

int64_t tw_levels_find(const tw_levels *levels, const char *name)
{
    const sort_key key = key_of(levels, name);
    int64_t low = 0;
    int64_t high = levels->count;

    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        const sort_key level = key_of(levels, levels->names[middle]);
        const int order = compare_keys(&key, &level);
        if (order == 0)
            return middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    if (same_number(levels, low - 1, &key))
        return low - 1;
    return same_number(levels, low, &key) ? low : find_truth(levels, name);
}

tw_status tw_levels_match(const tw_levels *levels, const tw_column *text, tw_arena *arena,
                          tw_coding *coding, tw_error *err)
{
    int64_t *key = TW_NEW(arena, int64_t, text->level_count + INT64_C(1));
    if (!key)
        return TW_FAIL_MEMORY(err);

    key++;
    for (int32_t code = -1; code < text->level_count; code++)
        key[code] = tw_levels_find(levels, code < 0 ? "" : text->levels[code]);
    *coding = (tw_coding){.codes = text->codes, .count = text->level_count, .key = key};
    return TW_OK;
}

/* Appends a level without its case and separators, and a terminator. */
static void append_skeleton(tw_buffer *out, const char *name)
{
    const size_t start = out->size;
    tw_normalise(name, strlen(name), true, out);
    if (!out->bytes)
        return;

    size_t kept = start;
    for (size_t i = start; i < out->size; i++) {
        const bool inner = i > start && i + 1 < out->size; /* "A-" is a grade of its own */
        if (!(inner && strchr(" _-", out->bytes[i])))
            out->bytes[kept++] = out->bytes[i];
    }
    out->size = kept;
    tw_buffer_append(out, "", 1);
}

/* Lists the first few pairs of twins among `keys`, which hold skeletons and level indices. */
static int64_t list_twins(const tw_levels *levels, sort_key *keys, tw_buffer *list)
{
    int64_t pairs = 0;
    for (int64_t i = 1; i < levels->count; i++)
        if (tw_is(keys[i].name, keys[i - 1].name) && pairs++ < MOST_TWINS_NAMED)
            tw_buffer_print(list, "%s'%s' and '%s'", pairs > 1 ? ", " : "",
                            levels->names[(int64_t)keys[i - 1].value],
                            levels->names[(int64_t)keys[i].value]);
    if (pairs > MOST_TWINS_NAMED)
        tw_buffer_print(list, ", and %" PRId64 " more pairs", pairs - MOST_TWINS_NAMED);
    return pairs;
}

static int compare_skeletons(const void *left, const void *right)
{
    const int order = strcmp(((const sort_key *)left)->name, ((const sort_key *)right)->name);
    return order ? order : compare_keys(left, right);
}

void tw_levels_note_twins(const tw_levels *levels, const char *column, tw_notes *notes)
{
    if (!notes || levels->numbered)
        return;

    tw_arena scratch = {0};
    tw_buffer skeletons = {0};
    tw_buffer list = {0};
    sort_key *keys = TW_NEW(&scratch, sort_key, levels->count);
    for (int64_t i = 0; i < levels->count; i++)
        append_skeleton(&skeletons, levels->names[i]);

    if (keys && !skeletons.failed) {
        const char *skeleton = skeletons.bytes;
        for (int64_t i = 0; i < levels->count; i++, skeleton += strlen(skeleton) + 1)
            keys[i] = (sort_key){skeleton, (double)i};
        qsort(keys, (size_t)levels->count, sizeof *keys, compare_skeletons);
        if (list_twins(levels, keys, &list) > 0 && !list.failed)
            tw_notes_add(notes, "similar_levels",
                         "%s: %s are kept apart, but differ only in case or spacing", column,
                         list.bytes);
    }
    notes->arena.failed |= scratch.failed || skeletons.failed || list.failed;
    tw_buffer_free(&list);
    tw_buffer_free(&skeletons);
    tw_arena_free(&scratch);
}
