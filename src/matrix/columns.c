#include "matrix/columns.h"

#include "base/budget.h"
#include "base/threads.h"
#include "base/vector.h"
#include "matrix/spilled.h"

/* A row-major block is read this many rows at a time, which fills whole lines of the copies. */
enum { STRIP_ROWS = 16, COLUMN_STRIP_ROWS = 1 << 16 };

/* For 32 columns of a sparse block: which are wanted, and how many were before them. */
typedef struct wanted_run {
    uint32_t bits, before;
} wanted_run;

/* The columns wanted from one block. */
typedef struct request {
    const tw_block *block;
    int64_t rows;
    int64_t first; /* the matrix's number for the block's first column */
    const int64_t *wanted;
    int64_t count;
    tw_column *copies;

    wanted_run *runs;
    int64_t *next; /* parts x count: a tally of entries, and then where the next goes */
    bool filling;
} request;

tw_status tw_columns_init(tw_columns *columns, const tw_matrix *x, tw_arena *arena, tw_error *err)
{
    *columns = (tw_columns){.x = x, .copy = TW_NEW(arena, tw_column *, x->columns), .arena = arena};
    return tw_arena_check(arena, err);
}

static void copy_dense_part(void *context, int part, int parts)
{
    const request *job = context;
    const tw_block block = *job->block;
    const tw_range share = tw_share(job->rows, STRIP_ROWS, part, parts);
    const int64_t strip = block.kind == TW_BLOCK_ROWS ? STRIP_ROWS : COLUMN_STRIP_ROWS;

    for (int64_t top = share.begin; top < share.end; top += strip) {
        const int64_t bottom = tw_min(top + strip, share.end);
        for (int64_t c = 0; c < job->count; c++) {
            double *restrict values = job->copies[c].values;
            const int64_t column = job->wanted[c] - job->first;
            if (strip > STRIP_ROWS || c == 0)
                tw_budget_pace();
            for (int64_t i = top; i < bottom; i++)
                values[i] = block.kind == TW_BLOCK_ONES ? 1.0 : tw_dense_at(&block, i, column);
        }
    }
}

static tw_status copy_dense(request *job, tw_arena *arena, tw_error *err)
{
    const int64_t stride = tw_round_up(job->rows, TW_MAX_LANES);
    double *values = TW_NEW(arena, double, (job->count * stride));
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t c = 0; c < job->count; c++)
        job->copies[c] = (tw_column){.count = job->rows, .values = values + c * stride};

    /* Each thread writes to every copy at once, which on disk must be few. */
    const int parts = tw_threads_for(4.0 * (double)(job->count * job->rows));
    const int64_t most = tw_is_spilled(values) ? tw_most_places(parts) : job->count;
    for (request some = *job; some.copies < job->copies + job->count;
         some.copies += some.count, some.wanted += some.count) {
        some.count = tw_min(most, job->copies + job->count - some.copies);
        tw_parallel(parts, copy_dense_part, &some);
    }
    return TW_OK;
}

/* The table is small enough to stay in cache, which a place for each column would not be. */
static inline void visit(const request *job, int64_t *next, uint64_t column, int64_t row,
                         int64_t at)
{
    const wanted_run run = job->runs[column / 32];
    const uint32_t bit = 1U << column % 32;
    if (!(run.bits & bit))
        return;

    const int64_t place = run.before + __builtin_popcount(run.bits & (bit - 1));
    const int64_t slot = next[place]++;
    if (job->filling) {
        job->copies[place].rows[slot] = (uint32_t)row;
        job->copies[place].values[slot] =
            job->block->values ? tw_real_at(job->block->values, job->block->type, at) : 1.0;
    }
}

static void scan_sparse_part(void *context, int part, int parts)
{
    const request job = *(const request *)context;
    const tw_block block = *job.block;
    const tw_range share = tw_share(job.rows, 1, part, parts);
    int64_t *next = job.next + part * job.count;

    for (int64_t i = share.begin; i < share.end; i++) {
        tw_budget_pace_at(i);
        if (block.kind == TW_BLOCK_CODES) {
            if (block.codes[i] >= 0)
                visit(&job, next, (uint64_t)block.codes[i], i, i);
            continue;
        }
        const int64_t end = tw_index_at(block.starts, block.index_type, i + 1);
        for (int64_t at = tw_index_at(block.starts, block.index_type, i); at < end; at++)
            visit(&job, next, (uint64_t)tw_index_at(block.indices, block.index_type, at), i, at);
    }
}

/* Turns the parts' tallies into places, and gives each copy its storage. */
static tw_status lay_out(const request *job, int parts, tw_arena *arena, tw_error *err)
{
    int64_t entries = 0;
    for (int64_t c = 0; c < job->count; c++) {
        for (int part = 0; part < parts; part++) {
            const int64_t tally = job->next[part * job->count + c];
            job->next[part * job->count + c] = job->copies[c].count;
            job->copies[c].count += tally;
        }
        entries += job->copies[c].count;
    }

    uint32_t *rows = TW_NEW(arena, uint32_t, entries);
    double *values = TW_NEW(arena, double, entries);
    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t c = 0, at = 0; c < job->count; at += job->copies[c++].count) {
        job->copies[c].rows = rows + at;
        job->copies[c].values = values + at;
    }
    return TW_OK;
}

/* A row may list a column twice, which means their sum. */
static void merge_repeats(tw_column *column)
{
    int64_t kept = 0;
    for (int64_t at = 0; at < column->count; at++) {
        if (kept > 0 && column->rows[at] == column->rows[kept - 1]) {
            column->values[kept - 1] += column->values[at];
        } else {
            column->rows[kept] = column->rows[at];
            column->values[kept++] = column->values[at];
        }
    }
    column->count = kept;
}

/* Makes the scan see only these of the wanted columns. */
static void aim_at(const request *job, tw_range some)
{
    memset(job->runs, 0, (size_t)(job->block->columns / 32 + 1) * sizeof *job->runs);
    for (int64_t c = some.end - 1; c >= some.begin; c--) {
        const int64_t column = job->wanted[c] - job->first;
        job->runs[column / 32].bits |= 1U << column % 32;
        job->runs[column / 32].before = (uint32_t)c;
    }
}

/* Copies on disk are filled a few at a time, since their entries arrive in no order. */
static void fill_sparse(request *job, int parts)
{
    const bool spilled = tw_is_spilled(job->copies->rows) || tw_is_spilled(job->copies->values);
    const int64_t most = spilled ? tw_budget_workspace() / 16 : INT64_MAX;

    job->filling = true;
    for (tw_range some = {0, 0}; some.end < job->count; some.begin = some.end) {
        int64_t entries = job->copies[some.end++].count;
        while (some.end < job->count && (entries += job->copies[some.end].count) <= most)
            some.end++;
        aim_at(job, some);
        tw_parallel(parts, scan_sparse_part, job);
    }
}

/* A counting sort of the wanted entries by column. */
static tw_status copy_sparse(request *job, tw_arena *arena, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena scratch = {0};
    const tw_matrix alone = {.rows = job->rows, .block_count = 1, .blocks = job->block};
    const int parts = tw_threads_for((double)tw_matrix_entries(&alone));

    if (job->rows > UINT32_MAX)
        return TW_FAIL(err, TW_ERROR_DATA, "--method cd takes at most 2^32 - 1 sparse rows");

    job->runs = TW_NEW(&scratch, wanted_run, job->block->columns / 32 + 1);
    job->next = TW_NEW(&scratch, int64_t, parts * job->count);
    TW_TRY(tw_arena_check(&scratch, err));
    aim_at(job, (tw_range){0, job->count});
    tw_parallel(parts, scan_sparse_part, job);
    TW_TRY(lay_out(job, parts, arena, err));
    fill_sparse(job, parts);
    for (int64_t c = 0; c < job->count; c++)
        merge_repeats(&job->copies[c]);
done:
    tw_arena_free(&scratch);
    return status;
}

tw_status tw_columns_fetch(tw_columns *columns, const int64_t *wanted, int64_t count, tw_error *err)
{
    const tw_matrix *x = columns->x;
    tw_column *copies = TW_NEW(columns->arena, tw_column, count);
    TW_CHECK(tw_arena_check(columns->arena, err));

    for (int64_t b = 0, first = 0, done = 0; done < count; first += x->blocks[b++].columns) {
        const tw_block *block = &x->blocks[b];
        request job = {block, x->rows, first, wanted + done, .copies = copies + done};

        for (; done < count && wanted[done] < first + block->columns; done++, job.count++)
            columns->copy[wanted[done]] = &copies[done];
        if (job.count == 0)
            continue;
        if (block->kind == TW_BLOCK_CSR || block->kind == TW_BLOCK_CODES) {
            TW_CHECK(copy_sparse(&job, columns->arena, err));
        } else {
            TW_CHECK(copy_dense(&job, columns->arena, err));
            columns->dense_count += job.count;
        }
    }
    return TW_OK;
}
