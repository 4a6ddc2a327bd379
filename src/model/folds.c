/*
 * Each row in use has a place in its class, in the order of the table. A seeded permutation of
 * those places deals the rows out, so a rank needs to know only how many came before its own.
 */
#include "model/folds.h"

#include <inttypes.h>
#include <math.h>

#include "base/random.h"

typedef struct stratum {
    int64_t size; /* on all ranks */
    int64_t next; /* the place of this rank's next row */
    int64_t due;  /* the first row's turn among the folds, or how many rows are held out */
} stratum;

typedef struct strata {
    const tw_examples *examples;
    int64_t classes, count;
    stratum *each;
    tw_arena arena;
} strata;

/* NULL for a row that is not in use. */
static stratum *stratum_of(const strata *groups, int64_t row)
{
    const tw_examples *examples = groups->examples;
    if (examples->weight && examples->weight[row] == 0.0)
        return NULL;
    return &groups->each[groups->classes > 0 ? (int64_t)examples->y[row] : 0];
}

static tw_status stratify(strata *groups, tw_error *err)
{
    tw_cluster *cluster = groups->examples->x.cluster;
    const int64_t count = groups->count = tw_max(groups->classes, 1);
    int64_t *own = TW_NEW(&groups->arena, int64_t, count);
    tw_gathered all;

    groups->each = TW_NEW(&groups->arena, stratum, count);
    TW_CHECK(tw_arena_check(&groups->arena, err));
    for (int64_t i = 0; i < groups->examples->x.rows; i++) {
        const stratum *group = stratum_of(groups, i);
        if (group)
            own[group - groups->each]++;
    }
    TW_CHECK(
        tw_cluster_gather(cluster, own, count * (int64_t)sizeof *own, &groups->arena, &all, err));
    for (int64_t at = 0; at < all.ranks * count; at++) {
        stratum *group = &groups->each[at % count];
        if (cluster && at / count == cluster->rank)
            group->next = group->size;
        group->size += ((const int64_t *)all.bytes)[at];
    }
    return TW_OK;
}

static int64_t draw_place(const strata *groups, stratum *group, int64_t seed)
{
    const uint64_t key =
        (uint64_t)seed * (uint64_t)groups->count + (uint64_t)(group - groups->each);
    return tw_random_place(key, group->next++, group->size);
}

tw_status tw_assign_folds(const tw_examples *examples, int64_t classes, int64_t folds, int64_t seed,
                          int32_t *fold, tw_error *err)
{
    tw_status status = TW_OK;
    strata groups = {.examples = examples, .classes = classes};
    int64_t dealt = 0;

    TW_TRY(stratify(&groups, err));
    for (stratum *group = groups.each; group < groups.each + groups.count; group++) {
        group->due = dealt;
        dealt += group->size > 1 ? group->size : 0;
    }
    for (int64_t i = 0; i < examples->x.rows; i++) {
        stratum *group = stratum_of(&groups, i);
        fold[i] = group && group->size > 1
                      ? (int32_t)((group->due + draw_place(&groups, group, seed)) % folds)
                      : TW_NEVER_HELD_OUT;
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
    strata groups = {.examples = examples, .classes = classes};
    int64_t rows = 0;
    int64_t held = 0;

    TW_TRY(stratify(&groups, err));
    for (stratum *group = groups.each; group < groups.each + groups.count; group++) {
        /* Rounding the running total keeps many small classes from all rounding the same way. */
        rows += group->size;
        group->due = tw_max(tw_min(llround(share * (double)rows) - held, group->size - 1), 0);
        held += group->due;
    }
    for (int64_t i = 0; i < examples->x.rows; i++) {
        stratum *group = stratum_of(&groups, i);
        fold[i] = group && draw_place(&groups, group, seed) < group->due ? 0 : TW_NEVER_HELD_OUT;
    }
    if (held == 0)
        status = TW_FAIL(err, TW_ERROR_DATA, "--holdout %g of %" PRId64 " rows holds none out",
                         share, rows);
done:
    tw_arena_free(&groups.arena);
    return status;
}
