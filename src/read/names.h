/* Names and levels: when two spellings are the same text. */
#ifndef TW_READ_NAMES_H
#define TW_READ_NAMES_H

#include "base/memory.h"

/* Bytes that belong to somebody else. They are not terminated. */
typedef struct tw_text {
    const char *bytes;
    size_t length;
} tw_text;

bool tw_is_utf8(tw_text text);

/* The words for text that is not UTF-8, to follow its place. */
#define TW_NOT_UTF8 \
    "the text is not UTF-8; name its encoding, as in --encoding windows-1252 or --encoding utf-16"

/* Without white space, of any script, and zero bytes at either end. */
tw_text tw_trim(tw_text text);

/*
 * Appends text as a level is stored: trimmed and in Unicode NFC. Folding also evens out what tells
 * near-twins apart: letter case, the width of letters and a final full stop.
 */
void tw_normalise(const char *text, size_t length, bool fold_case, tw_buffer *out);

/* Finds names in a list, in logarithmic time. An empty index is {0}. */
typedef struct tw_name_index {
    struct tw_name_entry *entries;
    int64_t count;
} tw_name_index;

enum { TW_NAME_ABSENT = -1, TW_NAME_AMBIGUOUS = -2 };

/* The names, but not the list, must outlive the index. A failure shows in the arena. */
tw_name_index tw_name_index_new(const char *const *names, int64_t count, tw_arena *arena);

/* The first position of exactly this name, else the only one that differs in case and spaces. */
int64_t tw_name_index_find(const tw_name_index *index, const char *name);

#endif
