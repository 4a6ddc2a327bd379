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

/* Returns the text at *next, and moves past it. */
static const char *take_text(const char **next)
{
    const char *text = *next;
    *next += strlen(text) + 1;
    return text;
}

tw_status tw_tally_pool(tw_tally *tally, tw_cluster *cluster, tw_error *err)
{
    if (!tally || !cluster)
        return TW_OK;

    tw_status status = TW_OK;
    tw_buffer own = {0};
    tw_gathered all;

    for (int64_t i = 0; i < entry_count(tally); i++) {
        const entry *each = (const entry *)tally->entries.bytes + i;
        const char *const texts[] = {each->code, each->subject, each->noun, each->phrase};
        tw_buffer_append(&own, &each->count, sizeof each->count);
        for (int t = 0; t < TW_COUNT(texts); t++)
            tw_buffer_append(&own, texts[t], strlen(texts[t]) + 1);
    }
    TW_TRY(tw_buffer_check(&own, err));
    TW_TRY(tw_cluster_gather(cluster, own.bytes, (int64_t)own.size, &tally->arena, &all, err));

    tally->entries.size = 0;
    for (const char *next = all.bytes; next < all.bytes + all.size;) {
        entry each;
        memcpy(&each.count, next, sizeof each.count);
        next += sizeof each.count;
        each.code = take_text(&next);
        each.subject = take_text(&next);
        each.noun = take_text(&next);
        each.phrase = take_text(&next);
        tw_tally_add(tally, each.code, each.subject, each.count, each.noun, "%s", each.phrase);
    }
done:
    tw_buffer_free(&own);
    return status;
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
