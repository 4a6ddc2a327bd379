/* What values a column has: their range, and how many differ. Ranks compare them by hash. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/budget.h"
#include "prepare/job.h"

enum { MOST_POOLED = 1 << 20 };

tw_extent tw_extent_across(tw_cluster *cluster, int64_t rows, const double *values,
                           const double *weight)
{
    tw_extent extent = tw_extent_of(rows, values, weight);
    extent.least = tw_cluster_min(cluster, extent.least);
    extent.greatest = tw_cluster_max(cluster, extent.greatest);
    extent.whole = !tw_cluster_any(cluster, !extent.whole);
    return extent;
}

/* A number in [0, 1) that stands for a value on every rank. */
static double hash_of_text(tw_text text)
{
    return (double)(XXH3_64bits(text.bytes, text.length) >> 11) * 0x1p-53;
}

static double hash_of_number(double number)
{
    number += 0.0; /* -0 becomes 0 */
    return hash_of_text((tw_text){(const char *)&number, sizeof number});
}

static double hash_of(const tw_column *column, int64_t row)
{
    return column->kind == TW_COLUMN_TEXT ? hash_of_text(tw_level_text(column, column->codes[row]))
                                          : hash_of_number(column->numbers[row]);
}

/* How many hashes the ranks offer, and how many of those differ. */
typedef struct pool {
    int64_t offered, distinct;
} pool;

static tw_status pool_hashes(tw_cluster *cluster, const double *hashes, int64_t count, pool *found,
                             tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_gathered all;
    tw_coding coding;
    const double *distinct = NULL;

    TW_TRY(tw_cluster_gather(cluster, hashes, count * (int64_t)sizeof *hashes, &arena, &all, err));
    found->offered = all.size / (int64_t)sizeof *hashes;
    TW_TRY(tw_code_numbers(found->offered, (const double *)all.bytes, &arena, &coding, &distinct,
                           err));
    found->distinct = coding.count;
done:
    tw_arena_free(&arena);
    return status;
}

tw_status tw_count_distinct(tw_cluster *cluster, const tw_column *column, int64_t rows,
                            int64_t *count, tw_error *err)
{
    const bool text = column->kind == TW_COLUMN_TEXT;
    const int64_t most = text ? tw_min(column->level_count, TW_MOST_COUNTED) : TW_MOST_COUNTED;
    double seen[TW_MOST_COUNTED];
    double hashes[TW_MOST_COUNTED];
    pool found = {0};

    for (int64_t i = 0; i < rows && found.distinct < most; i++) {
        if (tw_column_misses(column, i))
            continue;
        const double value = text ? column->codes[i] : column->numbers[i];
        bool known = false;
        for (int64_t k = 0; k < found.distinct; k++)
            known |= seen[k] == value;
        if (known)
            continue;
        hashes[found.distinct] = hash_of(column, i);
        seen[found.distinct++] = value;
    }
    if (cluster)
        TW_CHECK(pool_hashes(cluster, hashes, found.distinct, &found, err));
    *count = tw_min(found.distinct, TW_MOST_COUNTED);
    return TW_OK;
}

/* A value is sampled on all ranks or on none, so the sample shows how often they repeat each other.
 */
typedef struct counter {
    const tw_job *job;
    const tw_column *column;
    tw_variety *found;
    double sampled_share;
    tw_buffer sample; /* of hashes */
    tw_arena arena;
} counter;

static bool counts(const counter *self, int64_t row)
{
    return !tw_column_misses(self->column, row) && tw_job_uses(self->job, row);
}

static void add_distinct(counter *self, double hash)
{
    self->found->distinct++;
    if (hash < self->sampled_share)
        tw_buffer_append(&self->sample, &hash, sizeof hash);
}

static tw_status count_levels(counter *self, tw_error *err)
{
    const tw_column *column = self->column;
    bool *seen = TW_NEW(&self->arena, bool, column->level_count);

    TW_CHECK(tw_arena_check(&self->arena, err));
    for (int64_t i = 0; i < self->job->rows; i++)
        if (counts(self, i))
            seen[column->codes[i]] = true;
    for (int32_t code = 0; code < column->level_count; code++)
        if (seen[code])
            add_distinct(self, hash_of_text(tw_level_text(column, code)));
    return TW_OK;
}

static tw_status count_pile(counter *self, const double *numbers, int64_t count, tw_error *err)
{
    tw_arena scratch = {0};
    tw_coding coding;
    const double *distinct = NULL;

    const tw_status status = tw_code_numbers(count, numbers, &scratch, &coding, &distinct, err);
    for (int64_t i = 0; status == TW_OK && i < coding.count; i++)
        add_distinct(self, hash_of_number(distinct[i]));
    tw_arena_free(&scratch);
    return status;
}

/* The numbers are first sorted into piles by their hash, so that each pile's table fits in memory.
 */
static tw_status count_numbers(counter *self, tw_error *err)
{
    enum { BYTES_IN_TABLE = 64 };
    const double *numbers = self->column->numbers;
    const int64_t rows = self->job->rows, piles = 1 + rows * BYTES_IN_TABLE / tw_budget_workspace();
    int64_t *next = TW_NEW(&self->arena, int64_t, piles + 1);
    double *piled = TW_NEW(&self->arena, double, rows);

    TW_CHECK(tw_arena_check(&self->arena, err));
    for (int64_t i = 0; i < rows; i++)
        if (counts(self, i))
            next[1 + (int64_t)(hash_of_number(numbers[i]) * (double)piles)]++;
    for (int64_t pile = 0; pile < piles; pile++)
        next[pile + 1] += next[pile];
    for (int64_t i = 0; i < rows; i++)
        if (counts(self, i))
            piled[next[(int64_t)(hash_of_number(numbers[i]) * (double)piles)]++] = numbers[i];
    for (int64_t pile = 0, start = 0; pile < piles; start = next[pile++])
        TW_CHECK(count_pile(self, piled + start, next[pile] - start, err));
    return TW_OK;
}

tw_status tw_job_measure_variety(const tw_job *job, const tw_column *column, tw_variety *found,
                                 tw_error *err)
{
    tw_status status = TW_OK;
    tw_cluster *cluster = job->options->cluster;
    counter self = {job, column, .found = found};
    pool pooled = {0};

    for (int64_t i = 0; i < job->rows; i++)
        found->filled += counts(&self, i);
    found->filled = tw_cluster_count(cluster, found->filled);
    self.sampled_share = cluster ? MOST_POOLED / (double)found->filled : 0.0;
    TW_TRY(column->kind == TW_COLUMN_TEXT ? count_levels(&self, err) : count_numbers(&self, err));
    TW_TRY(tw_buffer_check(&self.sample, err));

    found->distinct = tw_cluster_count(cluster, found->distinct);
    if (cluster)
        TW_TRY(pool_hashes(cluster, (const double *)self.sample.bytes,
                           (int64_t)(self.sample.size / sizeof(double)), &pooled, err));
    if (pooled.offered > 0)
        found->distinct =
            llround((double)found->distinct * ((double)pooled.distinct / (double)pooled.offered));
done:
    tw_buffer_free(&self.sample);
    tw_arena_free(&self.arena);
    return status;
}
