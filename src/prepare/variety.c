/* What values a column has: their range, and how many differ. Ranks compare them by hash. */
#define XXH_INLINE_ALL
#include <xxhash.h>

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

/* A number in [0, 1) that stands for a row's value on every rank. */
static double hash_of(const tw_column *column, int64_t row)
{
    const double number = column->kind == TW_COLUMN_TEXT ? 0.0 : column->numbers[row] + 0.0;
    const tw_text text = column->kind == TW_COLUMN_TEXT
                             ? tw_level_text(column, column->codes[row])
                             : (tw_text){(const char *)&number, sizeof number};
    return (double)(XXH3_64bits(text.bytes, text.length) >> 11) * 0x1p-53;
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
static tw_status discount_repeats(const tw_job *job, const tw_column *column,
                                  const tw_coding *coding, bool *seen, tw_variety *found,
                                  tw_error *err)
{
    tw_status status = TW_OK;
    tw_cluster *cluster = job->options->cluster;
    tw_buffer sample = {0};
    pool pooled;

    found->filled = tw_cluster_count(cluster, found->filled);
    found->distinct = tw_cluster_count(cluster, found->distinct);
    for (int64_t i = 0; i < job->rows; i++) {
        if (coding->codes[i] < 0 || !seen[coding->codes[i]])
            continue;
        seen[coding->codes[i]] = false;
        const double hash = hash_of(column, i);
        if (hash * (double)found->distinct < MOST_POOLED)
            tw_buffer_append(&sample, &hash, sizeof hash);
    }
    TW_TRY(tw_buffer_check(&sample, err));
    TW_TRY(pool_hashes(cluster, (const double *)sample.bytes,
                       (int64_t)(sample.size / sizeof(double)), &pooled, err));
    if (pooled.offered > 0)
        found->distinct =
            llround((double)found->distinct * ((double)pooled.distinct / (double)pooled.offered));
done:
    tw_buffer_free(&sample);
    return status;
}

tw_status tw_job_measure_variety(const tw_job *job, const tw_column *column, tw_variety *found,
                                 tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena scratch = {0};
    tw_coding coding = {.codes = column->codes, .count = column->level_count};
    const double *distinct = NULL;

    if (column->kind != TW_COLUMN_TEXT)
        TW_TRY(tw_code_numbers(job->rows, column->numbers, &scratch, &coding, &distinct, err));
    bool *seen = TW_NEW(&scratch, bool, coding.count);
    TW_TRY(tw_arena_check(&scratch, err));
    for (int64_t i = 0; i < job->rows; i++) {
        if (coding.codes[i] < 0 || !tw_job_uses(job, i))
            continue;
        found->filled++;
        found->distinct += !seen[coding.codes[i]];
        seen[coding.codes[i]] = true;
    }
    if (job->options->cluster)
        status = discount_repeats(job, column, &coding, seen, found, err);
done:
    tw_arena_free(&scratch);
    return status;
}
