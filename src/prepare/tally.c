#include "prepare/tally.h"

#include <inttypes.h>

#include "base/text.h"

/* Beyond this many subjects of one code, a wide table would bury the other notes. */
enum { MOST_SUBJECTS = 20 };
static const char OTHERS[] = "other columns";

typedef struct entry {
    const char *code, *subject, *noun, *phrase;
    int64_t count;
} entry;

static int64_t entry_count(const tw_tally *tally)
{
    return (int64_t)(tally->entries.size / sizeof(entry));
}

/* The entry that counts `subject`, or NULL, in which case *subjects says how many the code has. */
static entry *find_entry(const tw_tally *tally, const char *code, const char *subject,
                         int *subjects)
{
    entry *entries = (entry *)tally->entries.bytes;
    for (int64_t i = 0; i < entry_count(tally); i++) {
        if (!tw_is(entries[i].code, code))
            continue;
        if (entries[i].subject == OTHERS || tw_is(entries[i].subject, subject))
            return &entries[i];
        ++*subjects;
    }
    return NULL;
}

void tw_tally_add(tw_tally *tally, const char *code, const char *subject, int64_t count,
                  const char *noun, const char *phrase, ...)
{
    if (!tally || count == 0)
        return;

    int subjects = 0;
    entry *known = find_entry(tally, code, subject, &subjects);
    if (known) {
        known->count += count;
        return;
    }

    entry added = {code, OTHERS, noun, "treated likewise", count};
    if (subjects < MOST_SUBJECTS) {
        tw_buffer text = {0};
        va_list arguments;
        va_start(arguments, phrase);
        tw_buffer_vprint(&text, phrase, arguments);
        va_end(arguments);
        added.subject = tw_arena_string(&tally->arena, subject);
        added.phrase = tw_arena_string(&tally->arena, text.bytes);
        tally->arena.failed |= text.failed;
        tw_buffer_free(&text);
    }
    if (!tally->arena.failed)
        tw_buffer_append(&tally->entries, &added, sizeof added);
}

void tw_tally_close(tw_tally *tally, tw_notes *notes)
{
    const entry *entries = (const entry *)tally->entries.bytes;
    for (int64_t i = 0; i < entry_count(tally); i++) {
        const entry *each = &entries[i];
        tw_notes_add(notes, each->code, "%s: %" PRId64 " %s%s %s", each->subject, each->count,
                     each->noun, each->count == 1 ? "" : "s", each->phrase);
    }
    if (notes)
        notes->arena.failed |= tally->arena.failed || tally->entries.failed;
    tw_buffer_free(&tally->entries);
    tw_arena_free(&tally->arena);
}
