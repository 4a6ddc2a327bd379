#include "solver/dual_rows.h"

#include <inttypes.h>
#include <math.h>

#include "base/budget.h"
#include "base/vector.h"
#include "matrix/kernels.h"
#include "matrix/spilled.h"

enum { ANCHORED = UINT8_MAX, COMMON = UINT8_MAX - 1 };

/* With more entries for each column, a copy would outweigh the coefficients and gain little. */
enum { MOST_COPIED_DENSITY = 16 };

/* Working through this many entries takes about as long as a fetch from memory. */
enum { LEAD_ENTRIES = 160, MOST_LEAD = 8 };

typedef struct set_up {
    tw_dual_rows *rows;
    const tw_risk *risk;
    tw_arena *scratch;
    int parts;
    int64_t room;     /* for a row */
    int64_t *columns; /* parts x room */
    double *values;

    uint8_t *counts;  /* parts x width, saturating */
    int64_t *firsts;  /* where each part's entries start in the copy */
    int32_t *slot_of; /* for each column, its slot plus one; 0 for none */
} set_up;

static void count_share(void *context, int part, int parts)
{
    const set_up *job = context;
    const tw_matrix *x = &job->risk->examples.x;
    const tw_range share = tw_share(x->rows, 1, part, parts);
    uint8_t *restrict counts = job->counts + part * x->columns;
    int64_t *columns = job->columns + part * job->room;
    int64_t total = 0;

    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t entries = tw_matrix_row(x, i, columns, NULL);
        total += entries;
        for (int64_t e = 0; e < entries; e++)
            counts[columns[e]] += counts[columns[e]] < COMMON;
    }
    job->firsts[part + 1] = total;
}

/* Leaves each column's count, or ANCHORED, in the first part's counts. */
static void merge_counts(const set_up *job)
{
    const tw_penalty *penalty = &job->risk->objective.penalty;
    const int64_t width = job->risk->width;
    uint8_t *restrict counts = job->counts;

    for (int part = 1; part < job->parts; part++) {
        const uint8_t *other = counts + part * width;
        for (int64_t j = 0; j < width; j++)
            counts[j] = counts[j] + other[j] < COMMON ? (uint8_t)(counts[j] + other[j]) : COMMON;
        job->firsts[part + 1] += job->firsts[part];
    }
    for (int64_t j = 0; isnan(job->rows->plain_scale) && j < width; j++)
        if (!tw_penalty_is_smooth(penalty) || tw_element_or(penalty->l2, j, 0.0) == 0.0)
            counts[j] = ANCHORED;
    if (job->risk->intercept)
        counts[0] = ANCHORED;
}

/* A counting sort, by falling count. */
static tw_status assign_slots(const set_up *job, tw_arena *arena, tw_error *err)
{
    const int64_t width = job->risk->width;
    const uint8_t *counts = job->counts;
    tw_dual_rows *rows = job->rows;
    int32_t *kept = TW_NEW(job->scratch, int32_t, width);
    int32_t next[ANCHORED + 1] = {0};
    int64_t slots = 0;

    TW_CHECK(tw_arena_check(job->scratch, err));
    for (int64_t j = 0; j < width; j++) {
        kept[slots] = (int32_t)j;
        slots += counts[j] >= 2;
    }
    for (int64_t k = 0; k < slots; k++)
        next[counts[kept[k]]]++;
    rows->slots = slots;
    rows->anchored = next[ANCHORED];
    rows->column_of = TW_NEW(arena, int64_t, rows->anchored);
    TW_CHECK(tw_arena_check(arena, err));

    for (int32_t count = ANCHORED, taken = 0; count >= 2; count--) {
        taken += next[count];
        next[count] = taken - next[count];
    }
    for (int64_t k = 0; k < slots; k++) {
        const int32_t slot = next[counts[kept[k]]]++;
        job->slot_of[kept[k]] = slot + 1;
        if (slot < rows->anchored)
            rows->column_of[slot] = kept[k];
    }
    return TW_OK;
}

/* A row's squared length over the columns that have a ridge, judged from a few rows. */
static double usual_length(const set_up *job)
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
 * just long enough that one of them can move its own score by `least_reach`.
 */
static tw_status scale_anchored(const set_up *job, double least_reach, tw_arena *arena,
                                tw_error *err)
{
    const tw_risk *risk = job->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    tw_dual_rows *rows = job->rows;
    const double usual = usual_length(job);
    const bool only_intercept = rows->anchored == risk->intercept;
    double *squares = TW_NEW(job->scratch, double, only_intercept ? 1 : risk->width);
    int64_t ridgeless = 0;

    rows->scale = TW_NEW(arena, double, rows->anchored);
    TW_CHECK(tw_arena_check(arena, err));
    TW_CHECK(tw_arena_check(job->scratch, err));
    if (only_intercept)
        squares[0] = risk->weight_sum;
    else
        tw_pass_sums(&risk->pass, risk->examples.weight, true, squares);
    for (int64_t slot = 0; slot < rows->anchored; slot++)
        ridgeless += tw_element_or(penalty->l2, rows->column_of[slot], 0.0) == 0.0 &&
                     squares[rows->column_of[slot]] > 0.0;

    const double added =
        usual > 0.0 ? fmax(0.05 * usual, least_reach) : least_reach * (double)risk->examples.x.rows;
    for (int64_t slot = 0; slot < rows->anchored; slot++) {
        const int64_t j = rows->column_of[slot];
        const double l2 = tw_element_or(penalty->l2, j, 0.0);
        if (l2 > 0.0)
            rows->scale[slot] = 1.0 / sqrt(l2);
        else if (squares[j] > 0.0 && !(penalty->held && penalty->held[j]))
            rows->scale[slot] = sqrt(added / (double)ridgeless * risk->weight_sum / squares[j]);
    }
    return TW_OK;
}

static void scale_row(const set_up *job, int64_t entries, const int64_t *columns, double *values)
{
    const tw_dual_rows *rows = job->rows;
    const double *l2 = job->risk->objective.penalty.l2;

    if (!isnan(rows->plain_scale)) {
        tw_scale(entries, rows->plain_scale, values);
        if (job->risk->intercept)
            values[0] = rows->scale[0];
        return;
    }
    for (int64_t e = 0; e < entries; e++)
        values[e] *= job->counts[columns[e]] == ANCHORED ? rows->scale[job->slot_of[columns[e]] - 1]
                                                         : 1.0 / sqrt(l2[columns[e]]);
}

/* Measures the rows, and copies them if there is to be a copy. */
static void read_share(void *context, int part, int parts)
{
    const set_up *job = context;
    const tw_dual_rows rows = *job->rows;
    const tw_matrix *x = &job->risk->examples.x;
    const tw_range share = tw_share(x->rows, 1, part, parts);
    const int32_t *slot_of = job->slot_of;
    int64_t *columns = job->columns + part * job->room;
    double *values = job->values + part * job->room;
    int64_t end = rows.ranges ? job->firsts[part] : 0;

    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t entries = tw_matrix_row(x, i, columns, values), begin = end;
        scale_row(job, entries, columns, values);
        rows.length[i] = tw_dot(entries, values, values);
        if (!rows.ranges)
            continue;

        /* Two loops, so that no store's address waits on a cache miss. */
        for (int64_t e = 0; e < entries; e++)
            columns[e] = slot_of[columns[e]];
        for (int64_t e = 0; e < entries; e++) {
            rows.slot[end] = (int32_t)columns[e] - 1;
            rows.value[end] = values[e];
            end += columns[e] > 0;
        }
        rows.ranges[i] = (tw_range){begin, end};
        if (end - begin < entries)
            rows.solitary[i] =
                rows.length[i] - tw_dot(end - begin, rows.value + begin, rows.value + begin);
    }
}

static tw_status plan_copy(set_up *job, tw_arena *arena, tw_error *err)
{
    tw_arena *scratch = job->scratch;
    tw_dual_rows *rows = job->rows;
    const int64_t width = job->risk->width;

    if (width >= INT32_MAX)
        return TW_FAIL(err, TW_ERROR_DATA, "this fit takes fewer than %d columns", INT32_MAX);
    job->counts = TW_NEW(scratch, uint8_t, job->parts * width);
    job->firsts = TW_NEW(scratch, int64_t, job->parts + 1);
    job->slot_of = TW_NEW(scratch, int32_t, width);
    TW_CHECK(tw_arena_check(scratch, err));

    tw_parallel(job->parts, count_share, job);
    merge_counts(job);
    rows->ranges = TW_NEW(arena, tw_range, job->risk->examples.x.rows);
    rows->slot = TW_NEW(arena, int32_t, job->firsts[job->parts]);
    rows->value = TW_NEW(arena, double, job->firsts[job->parts]);
    return assign_slots(job, arena, err);
}

static double plain_scale(const tw_risk *risk)
{
    const tw_penalty *penalty = &risk->objective.penalty;
    const double l2 = tw_risk_common_strength(risk, penalty->l2);
    return tw_penalty_is_smooth(penalty) && l2 > 0.0 ? 1.0 / sqrt(l2) : NAN;
}

static bool suits_reading_in_place(const tw_risk *risk)
{
    const tw_matrix *x = &risk->examples.x;

    for (int64_t b = 0; b < x->block_count; b++)
        if (x->blocks[b].kind != TW_BLOCK_ONES && x->blocks[b].kind != TW_BLOCK_ROWS &&
            x->blocks[b].kind != TW_BLOCK_CSR)
            return false;
    return !isnan(plain_scale(risk)) && tw_matrix_entries(x) > MOST_COPIED_DENSITY * x->columns;
}

bool tw_dual_rows_fit(const tw_risk *risk)
{
    enum { ENTRY_BYTES = 20, ROW_BYTES = 100 }; /* with the room that a block must leave free */
    const tw_matrix *x = &risk->examples.x;
    const bool in_memory = suits_reading_in_place(risk) && !tw_matrix_is_spilled(x);
    const int64_t entries = in_memory ? 0 : tw_matrix_entries(x);

    return ENTRY_BYTES * entries + ROW_BYTES * x->rows <= tw_budget_room();
}

tw_status tw_dual_rows_init(tw_dual_rows *rows, const tw_risk *risk, double least_reach,
                            tw_arena *arena, tw_error *err)
{
    if (!tw_dual_rows_fit(risk))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "with this many columns the %s loss is solved by visiting the rows at "
                       "random, which the %" PRId64 " MB of --memory cannot hold; "
                       "raise that, or use a smooth loss such as %s, or --method sgd",
                       risk->loss->type->name, tw_budget_bytes() >> 20,
                       risk->loss->type->link == TW_LINK_MARGIN ? "squared-hinge" : "huber");

    tw_status status = TW_OK;
    tw_arena scratch = {0};
    const tw_matrix *x = &risk->examples.x;
    const int parts = risk->pass.parts;
    const int64_t room = tw_longest_row(x) + TW_MAX_LANES;
    set_up job = {.rows = rows,
                  .scratch = &scratch,
                  .room = room,
                  .risk = risk,
                  .parts = parts,
                  .columns = TW_NEW(&scratch, int64_t, (parts * room)),
                  .values = TW_NEW(&scratch, double, (parts * room))};

    *rows = (tw_dual_rows){
        .risk = risk,
        .slots = risk->width,
        .anchored = risk->intercept,
        .column_of = TW_NEW(arena, int64_t, 1),
        .plain_scale = plain_scale(risk),
        .length = TW_NEW(arena, double, x->rows),
        .solitary = TW_NEW(arena, double, x->rows),
        .lead = tw_min(1 + LEAD_ENTRIES * x->rows / (tw_matrix_entries(x) + 1), MOST_LEAD),
    };
    TW_TRY(tw_arena_check(&scratch, err));
    TW_TRY(tw_arena_check(arena, err));
    if (!suits_reading_in_place(risk))
        TW_TRY(plan_copy(&job, arena, err));
    TW_TRY(scale_anchored(&job, least_reach, arena, err));
    tw_parallel(parts, read_share, &job);
done:
    tw_arena_free(&scratch);
    return status;
}

static tw_entries copied_entries(const tw_dual_rows *rows)
{
    return (tw_entries){rows->value, rows->slot, TW_FLOAT64, TW_INT32};
}

/* The fetches are spread among the arithmetic, which they would hold up if they came at once. */
static double copied_dot(const tw_dual_rows *rows, tw_range own, tw_range upcoming,
                         const double *slots)
{
    enum { PIECE = 8 };
    const tw_entries e = copied_entries(rows);
    vgroup sums[2] = {{0}};

    for (; own.begin + PIECE <= own.end; own.begin += PIECE, upcoming.begin += PIECE) {
        __builtin_prefetch(rows->value + upcoming.begin);
        __builtin_prefetch(rows->slot + upcoming.begin);
        TW_UNROLL
        for (int at = 0; at < PIECE; at += TW_GROUP_SIZE)
            sums[at >= PIECE / 2] +=
                tw_group_values(e, own.begin + at, false) * tw_group_load(e, own.begin + at, slots);
    }
    tw_prefetch_entries(e, upcoming);
    return tw_group_sum(sums[0] + sums[1]) + tw_gather(e, own, slots);
}

double tw_dual_rows_dot(const tw_dual_rows *rows, int64_t row, int64_t upcoming,
                        const double *slots)
{
    if (rows->ranges)
        return copied_dot(rows, rows->ranges[row], rows->ranges[upcoming], slots);

    const tw_matrix *x = &rows->risk->examples.x;
    double dot = 0.0;
    tw_product product = {.rows = {row, row + 1},
                          .ahead = upcoming - row,
                          .outputs = 1,
                          .in = slots + rows->anchored,
                          .out = &dot};
    for (const tw_block *block = x->blocks + rows->anchored; block < x->blocks + x->block_count;
         product.in += block++->columns) {
        if (block->kind == TW_BLOCK_CSR)
            tw_prefetch_entries(tw_entries_of(block), tw_row_range(block, upcoming));
        tw_kernels_of(block)->scores(block, &product);
    }
    return rows->plain_scale * dot + (rows->anchored ? rows->scale[0] * slots[0] : 0.0);
}

void tw_dual_rows_add(const tw_dual_rows *rows, int64_t row, double multiple, double *slots)
{
    if (rows->ranges) {
        tw_scatter(copied_entries(rows), rows->ranges[row], multiple, false, slots);
        return;
    }

    const tw_matrix *x = &rows->risk->examples.x;
    tw_product product = {.rows = {row, row + 1},
                          .outputs = 1,
                          .in = &(double){multiple * rows->plain_scale},
                          .out = slots + rows->anchored};
    for (const tw_block *block = x->blocks + rows->anchored; block < x->blocks + x->block_count;
         product.out += block++->columns)
        tw_kernels_of(block)->accumulate(block, &product);
    if (rows->anchored)
        slots[0] += multiple * rows->scale[0];
}

void tw_dual_rows_prefetch(const tw_dual_rows *rows, int64_t row)
{
    const tw_matrix *x = &rows->risk->examples.x;
    const tw_block *last = x->blocks + x->block_count - 1;

    __builtin_prefetch(rows->length + row);
    __builtin_prefetch(rows->solitary + row);
    if (rows->ranges)
        __builtin_prefetch(rows->ranges + row);
    else if (last->kind == TW_BLOCK_CSR)
        __builtin_prefetch((const char *)last->starts + row * tw_index_size(last->index_type));
}
