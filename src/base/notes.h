/* What was decided or noticed along the way. A list starts as {0}, and a failure sticks. */
#ifndef TW_BASE_NOTES_H
#define TW_BASE_NOTES_H

#include <thalweg/model.h>

#include "base/memory.h"

typedef struct tw_notes {
    tw_arena arena;
    tw_note *items;
    int64_t count, capacity;
} tw_notes;

/* Does nothing if `notes` is NULL. The message is made safe to print. */
void tw_notes_add(tw_notes *notes, const char *code, const char *format, ...) TW_PRINTF(3);
void tw_notes_extend(tw_notes *notes, const tw_notes *more);
bool tw_notes_have(const tw_notes *notes, const char *code);
void tw_notes_free(tw_notes *notes);

#endif
