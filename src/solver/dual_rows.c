#include "solver/dual_rows.h"

#include <math.h>

#include "base/vector.h"

enum { ANCHORED = UINT8_MAX, COMMON = UINT8_MAX - 1 };

typedef struct compaction {
    tw_dual_rows *rows;
    const tw_risk *risk;
    int parts;
    uint8_t *counts;  /* parts x width, saturating */
    int32_t *slot_of; /* for each column; -1 for none */
    int64_t *columns; /* parts x width */
    double *values;
} compaction;

static void count_share(void *context, int part, int parts)
{
    const compaction *job = context;
    const tw_matrix *x = &job->risk->examples.x;
    const tw_range share = tw_share(x->rows, 1, part, parts);
    uint8_t *counts = job->counts + part * x->columns;
    int64_t *columns = job->columns + part * x->columns;

    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t entries = tw_matrix_row(x, i, columns, job->values + part * x->columns);
        job->rows->ends[i] = entries;
        for (int64_t e = 0; e < entries; e++)
            counts[columns[e]] += counts[columns[e]] < COMMON;
    }
}

/* A counting sort, by falling count. */
static tw_status assign_slots(compaction *job, tw_arena *arena, tw_error *err)
{
    const tw_penalty *penalty = &job->risk->objective.penalty;
    const int64_t width = job->risk->width;
    tw_dual_rows *rows = job->rows;
    int64_t next[ANCHORED + 1] = {0};

    for (int64_t j = 0; j < width; j++) {
        int64_t count = 0;
        for (int part = 0; part < job->parts; part++)
            count += job->counts[part * width + j];
        job->counts[j] = (uint8_t)(tw_is_plain(penalty, j) ? tw_min(count, COMMON) : ANCHORED);
        next[job->counts[j]]++;
    }
    rows->anchored = next[ANCHORED];
    for (int count = ANCHORED; count >= 2; count--) {
        rows->slots += next[count];
        next[count] = rows->slots - next[count];
    }

    rows->column_of = TW_NEW(arena, int64_t, rows->slots + 1);
    rows->scale = TW_NEW(arena, double, rows->slots);
    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t j = 0; j < width; j++) {
        const bool kept = job->counts[j] >= 2;
        const int64_t slot = next[job->counts[j]]++;
        job->slot_of[j] = kept ? (int32_t)slot : -1;
        rows->column_of[kept ? slot : rows->slots] = j;
    }
    for (int64_t slot = rows->anchored; slot < rows->slots; slot++)
        rows->scale[slot] = 1.0 / sqrt(penalty->l2[rows->column_of[slot]]);
    return TW_OK;
}

/* A row's squared length over the columns that have a ridge, judged from a few rows. */
static double usual_length(const compaction *job)
{
    enum { PROBES = 64 };
    const tw_matrix *x = &job->risk->examples.x;
    const double *l2 = job->risk->objective.penalty.l2;
    double sum = 0.0;

    for (int64_t probe = 0; l2 && probe < PROBES; probe++) {
        const int64_t entries =
            tw_matrix_row(x, probe * x->rows / PROBES, job->columns, job->values);
        for (int64_t e = 0; e < entries; e++)
            if (l2[job->columns[e]] > 0.0)
                sum += job->values[e] * job->values[e] / l2[job->columns[e]];
    }
    return sum / PROBES;
}

/*
 * A column without a ridge gets a proximal term in its place. A weak one lets the column move fast
 * but lengthens the rows, which slows everything else. With no ridge anywhere, the rows are made
 * just long enough that one of them can move its own score by a typical error.
 */
static void scale_anchored(const compaction *job, double typical_error)
{
    const tw_risk *risk = job->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    const tw_dual_rows *rows = job->rows;
    const double usual = usual_length(job);
    double *squares = job->values;
    int64_t ridgeless = 0;

    if (rows->anchored == risk->intercept && tw_element_or(penalty->l2, 0, 0.0) == 0.0)
        squares[0] = risk->weight_sum;
    else
        tw_pass_sums(&risk->pass, risk->examples.weight, true, squares);
    for (int64_t slot = 0; slot < rows->anchored; slot++)
        ridgeless += tw_element_or(penalty->l2, rows->column_of[slot], 0.0) == 0.0 &&
                     squares[rows->column_of[slot]] > 0.0;

    const double added =
        usual > 0.0 ? 0.05 * usual : 1.0 * typical_error * (double)risk->examples.x.rows;
    for (int64_t slot = 0; slot < rows->anchored; slot++) {
        const int64_t j = rows->column_of[slot];
        const double l2 = tw_element_or(penalty->l2, j, 0.0);
        if (l2 > 0.0)
            rows->scale[slot] = 1.0 / sqrt(l2);
        else if (squares[j] > 0.0 && !(penalty->held && penalty->held[j]))
            rows->scale[slot] = sqrt(added / (double)ridgeless * risk->weight_sum / squares[j]);
    }
}

static void copy_share(void *context, int part, int parts)
{
    const compaction *job = context;
    const tw_dual_rows rows = *job->rows;
    const tw_matrix *x = &job->risk->examples.x;
    const double *l2 = job->risk->objective.penalty.l2;
    const tw_range share = tw_share(x->rows, 1, part, parts);
    int64_t *columns = job->columns + part * x->columns;
    double *values = job->values + part * x->columns;

    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t entries = tw_matrix_row(x, i, columns, values);
        int64_t end = rows.starts[i];
        int64_t left_out = 0;
        for (int64_t e = 0; e < entries; e++) { /* splits the entries two ways, without a branch */
            const int32_t slot = job->slot_of[columns[e]];
            rows.slot[end] = slot;
            rows.value[end] = values[left_out] = values[e];
            columns[left_out] = columns[e];
            end += slot >= 0;
            left_out += slot < 0;
        }
        rows.ends[i] = end;

        double solitary = 0.0;
        for (int64_t e = 0; e < left_out; e++) {
            rows.slot[end + e] = (int32_t)columns[e];
            rows.value[end + e] = values[e] / l2[columns[e]];
            solitary += values[e] * rows.value[end + e];
        }
        double length = solitary;
        for (int64_t at = rows.starts[i]; at < end; at++) {
            rows.value[at] *= rows.scale[rows.slot[at]];
            length += rows.value[at] * rows.value[at];
        }
        rows.solitary[i] = solitary;
        rows.length[i] = length;
    }
}

static tw_status compact(compaction *job, double typical_error, tw_arena *arena, tw_error *err)
{
    tw_dual_rows *rows = job->rows;
    const int64_t count = job->risk->examples.x.rows;
    int64_t entries = 0;

    if (job->risk->width > INT32_MAX)
        return TW_FAIL(err, TW_ERROR_DATA, "this fit takes at most %d columns", INT32_MAX);
    tw_parallel(job->parts, count_share, job);
    for (int64_t i = 0; i < count; i++) {
        rows->starts[i] = entries;
        entries += rows->ends[i];
    }
    rows->starts[count] = entries;
    rows->slot = TW_NEW(arena, int32_t, entries);
    rows->value = TW_NEW(arena, double, entries);
    TW_CHECK(assign_slots(job, arena, err));
    scale_anchored(job, typical_error);
    tw_parallel(job->parts, copy_share, job);
    return TW_OK;
}

tw_status tw_dual_rows_init(tw_dual_rows *rows, const tw_risk *risk, double typical_error,
                            tw_arena *arena, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena scratch = {0};
    const int64_t count = risk->examples.x.rows;
    const int parts = risk->pass.parts;
    compaction job = {
        .rows = rows,
        .risk = risk,
        .parts = parts,
        .counts = TW_NEW(&scratch, uint8_t, parts * risk->width),
        .slot_of = TW_NEW(&scratch, int32_t, risk->width),
        .columns = TW_NEW(&scratch, int64_t, parts * risk->width),
        .values = TW_NEW(&scratch, double, parts * risk->width),
    };

    *rows = (tw_dual_rows){
        .starts = TW_NEW(arena, int64_t, count + 1),
        .ends = TW_NEW(arena, int64_t, count),
        .length = TW_NEW(arena, double, count),
        .solitary = TW_NEW(arena, double, count),
    };
    TW_TRY(tw_arena_check(&scratch, err));
    TW_TRY(tw_arena_check(arena, err));
    TW_TRY(compact(&job, typical_error, arena, err));
done:
    tw_arena_free(&scratch);
    return status;
}
