#include "read/pool.h"

#define XXH_INLINE_ALL
#include <stdlib.h>
#include <xxhash.h>

#include "base/text.h"
#include "read/dictionary.h"

/* A column's evidence as things to add up. */
typedef struct sums {
    double seen[TW_EVIDENCE_BITS];
    double numbers, dates, strays, numeric_levels, text_levels, ranks_with_levels;
} sums;

static sums sums_of(const tw_evidence *own)
{
    sums terms = {
        .numbers = (double)own->numbers,
        .dates = (double)own->dates,
        .strays = (double)own->strays,
        .numeric_levels = (double)own->numeric_levels,
        .text_levels = (double)own->text_levels,
        .ranks_with_levels = own->has_levels,
    };
    for (int bit = 0; bit < TW_EVIDENCE_BITS; bit++)
        terms.seen[bit] = own->seen >> bit & 1;
    return terms;
}

static void take_sums(tw_evidence *evidence, const sums *all, tw_cluster *cluster)
{
    *evidence = (tw_evidence){
        .numbers = (int64_t)all->numbers,
        .dates = (int64_t)all->dates,
        .strays = (int64_t)all->strays,
        .sightings = evidence->sightings,
        .cluster = cluster,
        .has_levels = all->ranks_with_levels == cluster->size,
        .numeric_levels = (int64_t)all->numeric_levels,
        .text_levels = (int64_t)all->text_levels,
    };
    for (int bit = 0; bit < TW_EVIDENCE_BITS; bit++)
        evidence->seen |= (uint32_t)(all->seen[bit] > 0.0) << bit;
}

tw_status tw_pool_evidence(tw_cluster *cluster, tw_evidence *evidence, int64_t count, tw_error *err)
{
    if (!cluster)
        return TW_OK;

    tw_arena arena = {0};
    sums *all = TW_NEW(&arena, sums, count);
    TW_CHECK(tw_arena_check(&arena, err));
    for (int64_t j = 0; j < count; j++)
        all[j] = sums_of(&evidence[j]);
    tw_cluster_add(cluster, (double *)all, count * (int64_t)(sizeof *all / sizeof(double)), NULL);
    for (int64_t j = 0; j < count; j++)
        take_sums(&evidence[j], &all[j], cluster);
    tw_arena_free(&arena);
    return tw_cluster_check(cluster, err);
}

/*
 * The true counts lie between the ranks' mean and their sum. If both ends lead to one type, as they
 * do for identifiers, then no level need travel.
 */
static bool level_counts_matter(const tw_evidence *pooled, tw_want want)
{
    const int ranks = pooled->cluster->size;
    tw_evidence wordiest = *pooled, most_numeric = *pooled;

    wordiest.numeric_levels = (pooled->numeric_levels + ranks - 1) / ranks;
    most_numeric.text_levels = (pooled->text_levels + ranks - 1) / ranks;
    const tw_column_kind kind = tw_kind_of(&most_numeric, want);
    return kind != tw_kind_of(&wordiest, want) ||
           (kind == TW_COLUMN_NUMBERS && wordiest.numeric_levels <= TW_FEW_LEVELS &&
            most_numeric.numeric_levels > TW_FEW_LEVELS);
}

static int compare_hashes(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

tw_status tw_pool_levels(tw_evidence *pooled, const tw_column *column, tw_want want,
                         const tw_missing *missing, tw_error *err)
{
    if (!pooled->cluster || !pooled->has_levels || !level_counts_matter(pooled, want))
        return TW_OK;

    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_gathered all;
    uint64_t *hashes = TW_NEW(&arena, uint64_t, column->level_count); /* odd for words */
    int64_t count = 0;

    TW_TRY(tw_arena_check(&arena, err));
    for (int32_t code = 0; code < column->level_count; code++) {
        const tw_text text = tw_level_text(column, code);
        const tw_cell_kind kind = tw_cell_read(text, missing).kind;
        if (kind != TW_CELL_MISSING)
            hashes[count++] = XXH3_64bits(text.bytes, text.length) << 1 | tw_is_word(kind);
    }
    TW_TRY(tw_cluster_gather(pooled->cluster, hashes, count * (int64_t)sizeof *hashes, &arena, &all,
                             err));
    hashes = (uint64_t *)all.bytes;
    count = all.size / (int64_t)sizeof *hashes;
    qsort(hashes, (size_t)count, sizeof *hashes, compare_hashes);

    pooled->numeric_levels = pooled->text_levels = 0;
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || hashes[i] != hashes[i - 1])
            ++*(hashes[i] & 1 ? &pooled->text_levels : &pooled->numeric_levels);
done:
    tw_arena_free(&arena);
    return status;
}

tw_status tw_pool_faults(tw_cluster *cluster, tw_column *columns, int64_t count, tw_arena *arena,
                         tw_error *err)
{
    /* Faults are rare, so the ranks go from one to the next. */
    for (int64_t j = 0; cluster; j++) {
        while (j < count && !columns[j].fault)
            j++;
        const int64_t own = j;
        j = count - (int64_t)tw_cluster_max(cluster, (double)(count - own));
        if (j >= count)
            break;

        tw_error first = {0};
        if (j == own)
            tw_format(first.message, sizeof first.message, "%s", columns[j].fault);
        tw_cluster_first(cluster, j == own, first.message, sizeof first.message);
        columns[j].fault = tw_arena_string(arena, first.message);
        TW_CHECK(tw_arena_check(arena, err));
    }
    return tw_cluster_check(cluster, err);
}

tw_status tw_pool_notes(tw_cluster *cluster, tw_notes *notes, tw_error *err)
{
    if (!cluster)
        return TW_OK;

    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_buffer own = {0};
    tw_dictionary messages = {0};
    tw_gathered all;

    for (const tw_note *note = notes->items; note < notes->items + notes->count; note++) {
        tw_buffer_append(&own, note->code, strlen(note->code) + 1);
        tw_buffer_append(&own, note->message, strlen(note->message) + 1);
    }
    own.failed |= notes->arena.failed;
    TW_TRY(tw_buffer_check(&own, err));
    TW_TRY(tw_cluster_gather(cluster, own.bytes, (int64_t)own.size, &arena, &all, err));

    tw_notes_free(notes);
    for (const char *code = all.bytes; code < all.bytes + all.size;) {
        const char *message = code + strlen(code) + 1;
        if (tw_dictionary_add(&messages, (tw_text){message, strlen(message)}) == notes->count)
            tw_notes_add(notes, code, "%s", message);
        code = message + strlen(message) + 1;
    }
    notes->arena.failed |= messages.failed;
done:
    tw_dictionary_free(&messages);
    tw_buffer_free(&own);
    tw_arena_free(&arena);
    return status;
}
