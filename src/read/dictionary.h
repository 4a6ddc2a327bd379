/* Numbers the distinct texts of a column, in the order met. */
#ifndef TW_READ_DICTIONARY_H
#define TW_READ_DICTIONARY_H

#include "read/table.h"

/* Starts as {0}, and a failure sticks. */
typedef struct tw_dictionary {
    struct tw_dictionary_slot *slots;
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

/* The same for up to a batch of texts, several times faster. Eight bytes of each must be readable.
 */
enum { TW_DICTIONARY_BATCH = 128 };
void tw_dictionary_add_all(tw_dictionary *dictionary, int64_t count, const tw_text *texts,
                           int32_t *codes);

/* The code of the text once it is normalised. */
int32_t tw_dictionary_add_level(tw_dictionary *dictionary, tw_text text);

/* What a raw text stands for. It may be written to `scratch`, which is empty. */
typedef tw_text (*tw_text_filter)(const void *context, tw_text raw, tw_buffer *scratch);

/*
 * Adds each text of `raw` as a level, through `filter` unless that is NULL. Returns a map for
 * tw_recode, or NULL with the failure in the arena.
 */
const int32_t *tw_dictionary_merge(tw_dictionary *levels, const tw_dictionary *raw,
                                   tw_text_filter filter, const void *context, tw_arena *arena);

tw_text tw_dictionary_text(const tw_dictionary *dictionary, int32_t code);
int64_t tw_dictionary_bytes(const tw_dictionary *dictionary);

/*
 * Makes `column` a text column of these levels, which are copied to `arena`, where a failure shows.
 * A row whose code is TW_CODE_NOT_UTF8 is the column's fault.
 */
void tw_dictionary_finish(const tw_dictionary *levels, const tw_data *table, tw_column *column,
                          int32_t *codes, tw_arena *arena);

/* Replaces each code with map[code]. Entry -1 is for the missing code. */
void tw_recode(int64_t count, const int32_t *map, int32_t *codes);

void tw_dictionary_free(tw_dictionary *dictionary);

#endif
