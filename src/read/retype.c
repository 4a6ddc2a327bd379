/* A data frame's text, read as the same cells of a file would be. */
#include "read/dictionary.h"
#include "read/pool.h"

static bool has_missing_level(const tw_column *column, const tw_missing *missing)
{
    for (int32_t code = 0; code < column->level_count; code++)
        if (tw_is_missing(missing, tw_level_text(column, code)))
            return true;
    return false;
}

static tw_status drop_missing_levels(const tw_data *table, const tw_missing *missing,
                                     tw_arena *arena, tw_column *column, tw_error *err)
{
    int32_t *level_of = TW_NEW(arena, int32_t, column->level_count + 1);
    const char **levels = TW_NEW(arena, const char *, column->level_count);
    int32_t *codes = TW_COPY(arena, int32_t, column->codes, table->rows);
    TW_CHECK(tw_arena_check(arena, err));

    int32_t count = 0;
    *level_of++ = TW_CODE_MISSING;
    for (int32_t code = 0; code < column->level_count; code++) {
        levels[count] = column->levels[code];
        level_of[code] =
            tw_is_missing(missing, tw_level_text(column, code)) ? TW_CODE_MISSING : count++;
    }
    tw_recode(table->rows, level_of, codes);
    column->codes = codes;
    column->levels = levels;
    column->level_count = count;
    return TW_OK;
}

/*
 * Whoever keeps a few numbers, or clean integers, as strings means categories. Many numbers with
 * marks or gaps among them are strings only because the frame's reader gave up on them.
 */
static bool meant_as_categories(const tw_evidence *evidence, bool has_gaps)
{
    const bool clean = evidence->seen == 1U << TW_CELL_NUMBER && !has_gaps;
    return evidence->seen != 1U << TW_CELL_TRUTH &&
           (clean || evidence->numeric_levels <= TW_FEW_LEVELS);
}

tw_status tw_column_retype(const tw_data *table, tw_want want, tw_spelling training,
                           const tw_options *options, tw_arena *arena, tw_column *column,
                           tw_error *err)
{
    if (column->kind != TW_COLUMN_TEXT || column->origin == TW_TEXT_TYPED)
        return TW_OK;

    const tw_missing missing = tw_missing_new(options->na, arena);
    const bool inferred = want == TW_WANT_INFERRED || want == TW_WANT_TARGET;
    TW_CHECK(tw_arena_check(arena, err));
    const bool has_gaps = tw_cluster_any(options->cluster, has_missing_level(column, &missing));
    tw_column_kind kind = TW_COLUMN_TEXT;
    tw_evidence evidence = {0};

    if (inferred ? column->origin == TW_TEXT_STRINGS : want != TW_WANT_TEXT) {
        evidence = tw_evidence_of_levels(column, table->rows, &missing, arena);
        TW_CHECK(tw_arena_check(arena, err));
        TW_CHECK(tw_pool_evidence(options->cluster, &evidence, 1, err));
        TW_CHECK(tw_pool_levels(&evidence, column, want, &missing, err));
        kind = tw_kind_of(&evidence, want);
        if (inferred && kind == TW_COLUMN_NUMBERS && meant_as_categories(&evidence, has_gaps))
            kind = TW_COLUMN_TEXT;
    }
    column->origin = TW_TEXT_TYPED;
    if (kind == TW_COLUMN_TEXT)
        return has_gaps && (missing.chosen || want == TW_WANT_TARGET)
                   ? drop_missing_levels(table, &missing, arena, column, err)
                   : TW_OK;

    const tw_clues clues = {.fixed = tw_spelling_of_options(options), .training = training};
    tw_settle(table, column, kind, want, &evidence, &clues, arena);
    if (column->fault)
        return TW_FAIL(err, TW_ERROR_DATA, "%s", column->fault);
    tw_convert_levels(column, kind, table->rows, &missing, arena);
    return tw_arena_check(arena, err);
}
