/* Tables that borrow a sparse matrix. A "line" is a row of CSR or a column of CSC. */
#include <inttypes.h>

#include "base/threads.h"
#include "read/elements.h"
#include "read/table.h"

static int64_t line_count(const tw_sparse *x)
{
    return x->by_column ? x->columns : x->rows;
}

static int64_t line_length(const tw_sparse *x)
{
    return x->by_column ? x->rows : x->columns;
}

static tw_range entries_of(const tw_sparse *x, int64_t line)
{
    return (tw_range){tw_index_at(x->starts, x->index_type, line),
                      tw_index_at(x->starts, x->index_type, line + 1)};
}

static tw_status check_shape(const tw_sparse *x, tw_error *err)
{
    if (x->rows < 0 || x->columns < 0)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "a sparse matrix cannot have %" PRId64 " rows and %" PRId64 " columns",
                       x->rows, x->columns);
    if ((x->type != TW_FLOAT64 && x->type != TW_FLOAT32) ||
        (x->index_type != TW_INT32 && x->index_type != TW_INT64))
        return TW_FAIL(err, TW_ERROR_USAGE, "a sparse matrix has an unknown type or index type");
    if (!x->starts || tw_index_at(x->starts, x->index_type, 0) != 0)
        return TW_FAIL(err, TW_ERROR_DATA, "a sparse matrix's starts must begin with 0");

    for (int64_t line = 0; line < line_count(x); line++) {
        const tw_range entries = entries_of(x, line);
        if (entries.end < entries.begin)
            return TW_FAIL(err, TW_ERROR_DATA,
                           "%s %" PRId64 " of the sparse matrix ends before it starts",
                           x->by_column ? "column" : "row", line);
    }
    if (tw_index_at(x->starts, x->index_type, line_count(x)) > 0 && (!x->values || !x->indices))
        return TW_FAIL(err, TW_ERROR_USAGE, "the sparse matrix's values or indices are NULL");
    return TW_OK;
}

/* What one thread found in its lines. */
typedef struct verdict {
    bool out_of_range, repeats;
    int64_t line, index; /* of the first index out of range */
    uint64_t *seen;      /* a bit for each index, clear between lines */
    tw_arena arena;
} verdict;

typedef struct inspection {
    const tw_sparse *x;
    verdict *verdicts;
} inspection;

/* Has no early exit, so that it is vectorised. */
static bool ascends(const tw_sparse *x, tw_range entries)
{
    const int32_t *narrow = x->indices;
    const int64_t *wide = x->indices;
    int descents = 0;

    if (x->index_type == TW_INT32)
        for (int64_t at = entries.begin + 1; at < entries.end; at++)
            descents |= narrow[at] <= narrow[at - 1];
    else
        for (int64_t at = entries.begin + 1; at < entries.end; at++)
            descents |= wide[at] <= wide[at - 1];
    return !descents;
}

static bool in_range(const tw_sparse *x, int64_t at, verdict *found)
{
    found->index = tw_index_at(x->indices, x->index_type, at);
    found->out_of_range = found->index < 0 || found->index >= line_length(x);
    return !found->out_of_range;
}

static bool inspect_unsorted(const tw_sparse *x, tw_range entries, verdict *found)
{
    if (!found->seen)
        found->seen = TW_NEW(&found->arena, uint64_t, line_length(x) / 64 + 1);
    if (!found->seen)
        return false;

    for (int64_t at = entries.begin; at < entries.end; at++) {
        if (!in_range(x, at, found))
            return false;
        const uint64_t bit = UINT64_C(1) << (found->index & 63);
        found->repeats |= (found->seen[found->index >> 6] & bit) != 0;
        found->seen[found->index >> 6] |= bit;
    }
    for (int64_t at = entries.begin; at < entries.end; at++)
        found->seen[tw_index_at(x->indices, x->index_type, at) >> 6] = 0;
    return true;
}

static void inspect_lines(void *context, int part, int parts)
{
    const inspection *job = context;
    const tw_sparse x = *job->x;
    const tw_range lines = tw_share(line_count(&x), 1, part, parts);
    verdict found = {0};

    for (found.line = lines.begin; found.line < lines.end; found.line++) {
        const tw_range entries = entries_of(&x, found.line);
        if (entries.begin == entries.end)
            continue;
        const bool sound = ascends(&x, entries) ? in_range(&x, entries.begin, &found) &&
                                                      in_range(&x, entries.end - 1, &found)
                                                : inspect_unsorted(&x, entries, &found);
        if (!sound)
            break;
    }
    job->verdicts[part] = found;
}

static tw_status check_indices(const tw_sparse *x, bool *repeats, tw_error *err)
{
    const int parts = tw_threads_for((double)tw_index_at(x->starts, x->index_type, line_count(x)));
    tw_arena arena = {0};
    inspection job = {.x = x, .verdicts = TW_NEW(&arena, verdict, parts)};
    if (!job.verdicts)
        return TW_FAIL_MEMORY(err);
    tw_parallel(parts, inspect_lines, &job);

    tw_status status = TW_OK;
    for (int part = 0; part < parts; part++) {
        verdict *found = &job.verdicts[part];
        *repeats |= found->repeats;
        tw_arena_adopt(&arena, &found->arena);
        if (found->out_of_range && status == TW_OK)
            status = TW_FAIL(err, TW_ERROR_DATA,
                             "%s %" PRId64 " of the sparse matrix has the index %" PRId64
                             ", but there are %" PRId64 " %s",
                             x->by_column ? "column" : "row", found->line, found->index,
                             line_length(x), x->by_column ? "rows" : "columns");
    }
    if (status == TW_OK)
        status = tw_arena_check(&arena, err);
    tw_arena_free(&arena);
    return status;
}

/* Replaces the borrowed arrays with ones in which each repeated index is summed. */
static tw_status sum_repeats(tw_sparse *x, tw_arena *arena, tw_error *err)
{
    const tw_index_type type = x->index_type;
    const size_t index_size = type == TW_INT32 ? sizeof(int32_t) : sizeof(int64_t);
    const int64_t entry_count = tw_index_at(x->starts, type, line_count(x));
    double *values = TW_NEW(arena, double, entry_count);
    void *indices = tw_arena_alloc(arena, entry_count, index_size);
    void *starts = tw_arena_alloc(arena, line_count(x) + 1, index_size);
    TW_CHECK(tw_arena_check(arena, err));

    tw_arena scratch = {0};
    int64_t *after = TW_NEW(&scratch, int64_t, line_length(x)); /* each index's latest entry, + 1 */
    if (!after)
        return TW_FAIL_MEMORY(err);

    for (int64_t line = 0, count = 0; line < line_count(x); line++) {
        const tw_range entries = entries_of(x, line);
        const int64_t first = count;
        for (int64_t at = entries.begin; at < entries.end; at++) {
            const int64_t index = tw_index_at(x->indices, type, at);
            if (after[index] <= first) {
                tw_set_index(indices, type, count, index);
                after[index] = ++count;
            }
            values[after[index] - 1] += tw_real_at(x->values, x->type, at);
        }
        tw_set_index(starts, type, line + 1, count);
    }
    tw_arena_free(&scratch);

    x->type = TW_FLOAT64;
    x->values = values;
    x->indices = indices;
    x->starts = starts;
    return TW_OK;
}

tw_status tw_data_from_sparse(const tw_sparse *x, tw_data **data, tw_error *err)
{
    bool repeats = false;

    *data = NULL;
    TW_CHECK(check_shape(x, err));
    TW_CHECK(check_indices(x, &repeats, err));
    TW_CHECK(tw_table_new(TW_TABLE_SPARSE, data, err));
    (*data)->rows = x->rows;
    (*data)->sparse = *x;

    const tw_status status = repeats ? sum_repeats(&(*data)->sparse, &(*data)->arena, err) : TW_OK;
    if (status != TW_OK) {
        tw_data_free(*data);
        *data = NULL;
    }
    return status;
}
