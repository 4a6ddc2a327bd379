#include "model/folds.h"

#include <inttypes.h>
#include <math.h>

#include "base/random.h"

/* The rows in use, class by class, and shuffled within each. */
typedef struct strata {
    int64_t count;
    int64_t *starts; /* count + 1 positions in `rows` */
    int64_t *rows;
    tw_arena arena;
} strata;

static int64_t stratum_of(const tw_examples *examples, int64_t classes, int64_t row)
{
    if (examples->weight && examples->weight[row] == 0.0)
        return -1;
    return classes > 0 ? (int64_t)examples->y[row] : 0;
}

static tw_status stratify(const tw_examples *examples, int64_t classes, int64_t seed, int32_t *fold,
                          strata *out, tw_error *err)
{
    out->count = tw_max(classes, 1);
    out->starts = TW_NEW(&out->arena, int64_t, out->count + 2);
    out->rows = TW_NEW(&out->arena, int64_t, examples->x.rows);
    TW_CHECK(tw_arena_check(&out->arena, err));

    /* A counting sort. While it fills, starts[k + 1] is the next place in stratum k. */
    int64_t *next = out->starts + 1;
    for (int64_t i = 0; i < examples->x.rows; i++) {
        const int64_t stratum = stratum_of(examples, classes, i);
        next[stratum + 1] += stratum >= 0;
        fold[i] = TW_NEVER_HELD_OUT;
    }
    for (int64_t k = 1; k < out->count; k++)
        next[k] += next[k - 1];
    for (int64_t i = 0; i < examples->x.rows; i++) {
        const int64_t stratum = stratum_of(examples, classes, i);
        if (stratum >= 0)
            out->rows[next[stratum]++] = i;
    }

    tw_random random = {(uint64_t)seed};
    for (int64_t k = 0; k < out->count; k++)
        tw_random_shuffle(&random, out->rows + out->starts[k], out->starts[k + 1] - out->starts[k]);
    return TW_OK;
}

tw_status tw_assign_folds(const tw_examples *examples, int64_t classes, int64_t folds, int64_t seed,
                          int32_t *fold, tw_error *err)
{
    tw_status status = TW_OK;
    strata groups = {0};
    int64_t dealt = 0;

    TW_TRY(stratify(examples, classes, seed, fold, &groups, err));
    for (int64_t k = 0; k < groups.count; k++) {
        const int64_t size = groups.starts[k + 1] - groups.starts[k];
        for (int64_t i = 0; size > 1 && i < size; i++)
            fold[groups.rows[groups.starts[k] + i]] = (int32_t)(dealt++ % folds);
    }
    if (dealt < folds)
        status = TW_FAIL(err, TW_ERROR_DATA,
                         "%" PRId64 " folds need as many rows to hold out, but there are %" PRId64
                         "; lower --cv",
                         folds, dealt);
done:
    tw_arena_free(&groups.arena);
    return status;
}

tw_status tw_assign_holdout(const tw_examples *examples, int64_t classes, double share,
                            int64_t seed, int32_t *fold, tw_error *err)
{
    tw_status status = TW_OK;
    strata groups = {0};
    int64_t held = 0;

    TW_TRY(stratify(examples, classes, seed, fold, &groups, err));
    for (int64_t k = 0; k < groups.count; k++) {
        /* Rounding the running total keeps many small classes from all rounding the same way. */
        const int64_t due = llround(share * (double)groups.starts[k + 1]) - held;
        const int64_t taken = tw_min(due, groups.starts[k + 1] - groups.starts[k] - 1);
        for (int64_t i = 0; i < taken; i++, held++)
            fold[groups.rows[groups.starts[k] + i]] = 0;
    }
    if (held == 0)
        status = TW_FAIL(err, TW_ERROR_DATA, "--holdout %g of %" PRId64 " rows holds none out",
                         share, groups.starts[groups.count]);
done:
    tw_arena_free(&groups.arena);
    return status;
}
