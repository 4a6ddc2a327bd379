/* Numbers the distinct texts of a column, in the order met. */
#ifndef TW_READ_DICTIONARY_H
#define TW_READ_DICTIONARY_H

#include <string.h>

#include "read/table.h"

typedef struct tw_dictionary_slot {
    uint64_t key; /* a short text itself, or the hash of a long one */
    uint32_t length;
    int32_t number; /* the code plus 1, so that a zeroed slot stands for the empty text */
} tw_dictionary_slot;

/* Starts as {0}, and a failure sticks. */
typedef struct tw_dictionary {
    tw_dictionary_slot *slots;
    int shift; /* 64 less the bits of a slot's index */
    int32_t count;
    tw_buffer texts; /* each one terminated */
    tw_buffer ends;  /* of size_t: where each text's terminator is */
    tw_buffer scratch;
    tw_arena arena;
    bool failed, met_invalid;
} tw_dictionary;

enum { TW_CODE_MISSING = -1, TW_CODE_NOT_UTF8 = -2 };

/* The code of these very bytes, new or not. The empty text is missing. */
int32_t tw_dictionary_add(tw_dictionary *dictionary, tw_text text);

/* The code of the text once it is normalised. */
int32_t tw_dictionary_add_level(tw_dictionary *dictionary, tw_text text);

tw_text tw_dictionary_text(const tw_dictionary *dictionary, int32_t code);

/*
 * Makes `column` a text column of these levels, which are copied to `arena`, where a failure shows.
 * A row whose code is TW_CODE_NOT_UTF8 is the column's fault.
 */
void tw_dictionary_finish(const tw_dictionary *levels, const tw_data *table, tw_column *column,
                          int32_t *codes, tw_arena *arena);

/* Room for a new code in place of each old one, with TW_CODE_MISSING at -1; NULL on failure. */
int32_t *tw_dictionary_map(const tw_dictionary *dictionary, tw_arena *arena);
void tw_recode(int64_t count, const int32_t *map, int32_t *codes);

void tw_dictionary_free(tw_dictionary *dictionary);

static inline size_t tw_dictionary_home(const tw_dictionary *dictionary, uint64_t key)
{
    return (size_t)(((key ^ key >> 29) * 0x9e3779b97f4a7c15U) >> dictionary->shift);
}

/* As tw_dictionary_add, but quicker, for text from whose start eight bytes may be read. */
static inline int32_t tw_dictionary_add_padded(tw_dictionary *dictionary, tw_text text)
{
    uint64_t key = 0;
    if (text.length - 1 < sizeof key && dictionary->slots) {
        memcpy(&key, text.bytes, sizeof key);
        key &= UINT64_MAX >> (64 - 8 * text.length);
        const tw_dictionary_slot *slot = &dictionary->slots[tw_dictionary_home(dictionary, key)];
        if (slot->key == key && slot->length == text.length)
            return slot->number - 1;
    }
    return tw_dictionary_add(dictionary, text);
}

#endif
