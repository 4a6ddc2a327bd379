#include "matrix/basis.h"

#include <math.h>

#include "base/budget.h"
#include "base/vector.h"
#include "matrix/crossproduct.h"

/* The coefficients' error is about the rounding of X X' over its least relative pivot. */
static const double LEAST_PIVOT = 1e-6;

/* Columns are done in rounds of about this many multiply-adds; the caller may cancel between. */
static const double ROUND_WORK = 4e9;

/* How many multiply-adds of a matrix product take as long as one entry of a pass. */
static const double PRODUCT_SPEED = 15.0;

enum { PANEL = 128 };

static void adopt_block(tw_basis *basis, const tw_matrix *given, tw_block block)
{
    basis->given = given;
    basis->block = block;
    basis->x = tw_matrix_of(given, block.columns, 1, &basis->block);
}

static tw_status drop_from_columns(tw_basis *basis, tw_block *block, tw_arena *arena, tw_error *err)
{
    const tw_index_type type = block->index_type;
    const int64_t entries = tw_index_at(block->starts, type, block->columns);
    void *starts = tw_arena_alloc(arena, entries + 2, tw_index_size(type));
    int64_t used = 0;

    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t j = 0; j < block->columns; j++) {
        const int64_t start = tw_index_at(block->starts, type, j);
        tw_set_index(starts, type, used, start);
        basis->column_of[used] = j;
        used += tw_index_at(block->starts, type, j + 1) > start;
    }
    tw_set_index(starts, type, used, entries);
    block->starts = starts;
    block->columns = used;
    return TW_OK;
}

/* For 64 columns: which are used, and how many were before them. This table stays in cache. */
typedef struct used_run {
    uint64_t bits;
    int64_t before;
} used_run;

static tw_status drop_from_rows(tw_basis *basis, int64_t rows, tw_block *block, tw_arena *arena,
                                tw_error *err)
{
    const tw_index_type type = block->index_type;
    const int64_t begin = tw_index_at(block->starts, type, 0);
    const int64_t end = tw_index_at(block->starts, type, rows);
    used_run *runs = TW_NEW(arena, used_run, block->columns / 64 + 1);
    void *indices = tw_arena_alloc(arena, end, tw_index_size(type));
    int64_t used = 0;

    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t at = begin; at < end; at++) {
        const uint64_t j = (uint64_t)tw_index_at(block->indices, type, at);
        runs[j / 64].bits |= UINT64_C(1) << j % 64;
    }
    for (int64_t run = 0; run <= block->columns / 64; run++) {
        runs[run].before = used;
        for (uint64_t bits = runs[run].bits; bits; bits &= bits - 1)
            basis->column_of[used++] = 64 * run + __builtin_ctzll(bits);
    }
    for (int64_t at = begin; at < end; at++) {
        const uint64_t j = (uint64_t)tw_index_at(block->indices, type, at);
        const uint64_t earlier = runs[j / 64].bits & ((UINT64_C(1) << j % 64) - 1);
        tw_set_index(indices, type, at, runs[j / 64].before + __builtin_popcountll(earlier));
    }
    block->indices = indices;
    block->columns = used;
    return TW_OK;
}

tw_status tw_basis_without_empty(tw_basis *basis, const tw_matrix *x, tw_arena *arena,
                                 tw_error *err)
{
    const int64_t entries = tw_matrix_entries(x);
    if (x->block_count != 1 || entries == 0 || entries >= x->columns)
        return TW_OK;

    tw_block block = x->blocks[0];
    if (block.kind != TW_BLOCK_CSR && block.kind != TW_BLOCK_CSC)
        return TW_OK;
    basis->column_of = TW_NEW(arena, int64_t, entries + 1);
    TW_CHECK(block.kind == TW_BLOCK_CSR ? drop_from_rows(basis, x->rows, &block, arena, err)
                                        : drop_from_columns(basis, &block, arena, err));
    adopt_block(basis, x, block);
    return TW_OK;
}

bool tw_span_pays(const tw_matrix *x, double passes)
{
    const double rows = (double)x->rows;
    const double columns = (double)x->columns;

    for (int64_t b = 0; b < x->block_count; b++)
        if (!tw_block_is_dense(&x->blocks[b]))
            return false;
    const double products = rows * rows * (columns / 2.0 + rows / 6.0) / PRODUCT_SPEED;
    return products + 3.0 * rows * columns < passes * rows * (columns - rows) &&
           rows * rows * sizeof(double) < (double)tw_budget_workspace();
}

typedef struct round_job {
    const tw_block *block;
    const double *scale; /* of the block's columns */
    int64_t rows;
    tw_range columns;
    double *panels; /* for each part, PANEL columns, each contiguous */
    double **sums;  /* for each part, rows x rows */
} round_job;

/* An odd number of cache lines spreads a column over the whole cache. */
static int64_t panel_stride(int64_t rows)
{
    return tw_round_up(rows, 16) + 8;
}

static void pack_panel(const round_job *job, tw_range columns, double *restrict panel)
{
    const tw_block block = *job->block;
    const double *scale = job->scale;
    const int64_t stride = panel_stride(job->rows);
    const int64_t strip = block.kind == TW_BLOCK_ROWS ? TW_MAX_LANES : job->rows;

    for (int64_t top = 0; top < job->rows; top += strip)
        for (int64_t j = columns.begin; j < columns.end; j++)
            for (int64_t i = top; i < tw_min(top + strip, job->rows); i++)
                panel[(j - columns.begin) * stride + i] = scale[j] * tw_dense_at(&block, i, j);
}

static void add_columns(void *context, int part, int parts)
{
    const round_job *job = context;
    const tw_range share = tw_share(job->columns.end - job->columns.begin, 8, part, parts);
    const int64_t end = job->columns.begin + share.end;
    const int64_t rows = job->rows;
    const int64_t stride = panel_stride(rows);
    double *panel = job->panels + part * stride * PANEL;

    for (int64_t first = job->columns.begin + share.begin; first < end; first += PANEL) {
        const int64_t count = tw_min(PANEL, end - first);
        tw_budget_pace();
        pack_panel(job, (tw_range){first, first + count}, panel);
        tw_add_crossproduct(
            (tw_crossproduct){panel, count, rows, stride, 1.0, job->sums[part], rows});
    }
}

/* Leaves X X' in the factor's place. */
static tw_status multiply_rows(const tw_basis *basis, const tw_options *options, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_matrix *x = &basis->centred;
    const int64_t cells = x->rows * x->rows;
    const int64_t stride = tw_max((int64_t)(ROUND_WORK / (double)cells), PANEL);
    const int parts = (int)tw_min(tw_threads_for((double)(x->rows * x->columns)),
                                  tw_max(x->columns / x->rows, 2));
    round_job job = {.scale = basis->scale,
                     .rows = x->rows,
                     .panels = TW_NEW(&arena, double, (parts * panel_stride(x->rows) * PANEL)),
                     .sums = TW_NEW(&arena, double *, parts)};

    TW_TRY(tw_arena_check(&arena, err));
    for (int part = 0; part < parts; part++)
        job.sums[part] = part == 0 ? basis->factor.r : TW_NEW(&arena, double, cells);
    TW_TRY(tw_arena_check(&arena, err));
    for (job.block = x->blocks; job.block < x->blocks + x->block_count; job.block++) {
        for (int64_t first = 0; first < job.block->columns; first += stride) {
            job.columns = (tw_range){first, tw_min(first + stride, job.block->columns)};
            tw_parallel(parts, add_columns, &job);
            TW_TRY(tw_progress(options, "fitting", NAN, err));
        }
        job.scale += job.block->columns;
    }
    for (int part = 1; part < parts; part++)
        tw_add_scaled(cells, job.sums[0], 1.0, job.sums[part], job.sums[0]);
done:
    tw_arena_free(&arena);
    return status;
}

tw_status tw_basis_of_rows(tw_basis *basis, const tw_span_job *job, tw_arena *arena, tw_error *err)
{
    const int64_t rows = job->x->rows;
    const void **lines = TW_NEW(arena, const void *, rows);

    basis->centre = job->centre;
    basis->scale = job->scale;
    basis->multiples = TW_NEW(arena, double, rows);
    TW_CHECK(tw_triangle_init(&basis->factor, rows, arena, err));
    TW_CHECK(tw_matrix_view(job->x, false, job->centre, arena, &basis->centred, err));
    TW_CHECK(multiply_rows(basis, job->options, err));
    tw_triangle_factor(&basis->factor, NULL, LEAST_PIVOT);
    if (basis->factor.dependent > 0)
        return TW_OK;

    for (int64_t j = 0; j < rows; j++)
        lines[j] = basis->factor.r + j * rows;
    adopt_block(basis, job->x,
                (tw_block){.kind = TW_BLOCK_COLUMNS, .columns = rows, .column = lines});
    return tw_pass_init(&basis->pass, &basis->centred, 1, arena, err);
}

double tw_basis_expand(const tw_basis *basis, const double *few, double *all)
{
    const int64_t columns = basis->given->columns;

    if (basis->column_of) {
        tw_zero(columns, all);
        for (int64_t j = 0; j < basis->x.columns; j++)
            all[basis->column_of[j]] = few[j];
        return 0.0;
    }
    tw_copy(basis->x.columns, few, basis->multiples);
    tw_triangle_back_substitute(&basis->factor, basis->x.columns, basis->multiples);
    tw_pass_sums(&basis->pass, basis->multiples, false, all);
    for (int64_t j = 0; j < columns; j++)
        all[j] *= basis->scale[j] * basis->scale[j];
    return basis->centre ? -tw_dot(columns, basis->centre, all) : 0.0;
}
