/* One tile's contribution to a Gram matrix. */
#include "matrix/gram.h"

#include <cblas.h>

#include "base/simd.h"

/* Up to this width our kernel is about twice as fast as dsyrk, which repacks its input. */
enum { WIDEST_OWN_PRODUCT = 256 };

enum { STRIP_ROWS = 4, STRIP_VECTORS = 3, CACHE_LINE = 64 };

/* Memory to prefetch, a line at a time, while the arithmetic runs. */
typedef struct upcoming {
    const char *next, *end;
} upcoming;

TW_INLINE void pack_typed(const tw_block *from, tw_block_kind kind, tw_real_type type,
                          tw_range rows, const double *roots, double *restrict out, int64_t width)
{
    tw_block block = *from;
    block.kind = kind;
    block.type = type;

    if (kind == TW_BLOCK_ROWS) {
        for (int64_t i = 0; i < rows.end - rows.begin; i++)
            for (int64_t j = 0; j < block.columns; j++)
                out[i * width + j] = roots[i] * tw_dense_at(&block, rows.begin + i, j);
    } else {
        for (int64_t j = 0; j < block.columns; j++)
            for (int64_t i = 0; i < rows.end - rows.begin; i++)
                out[i * width + j] = roots[i] * tw_dense_at(&block, rows.begin + i, j);
    }
}

static void pack_block(const tw_block *block, tw_range rows, const double *roots, double *out,
                       int64_t width)
{
    if (block->kind == TW_BLOCK_ONES)
        for (int64_t i = 0; i < rows.end - rows.begin; i++)
            out[i * width] = roots[i];
    else if (block->kind == TW_BLOCK_ROWS && block->type == TW_FLOAT64)
        pack_typed(block, TW_BLOCK_ROWS, TW_FLOAT64, rows, roots, out, width);
    else if (block->kind == TW_BLOCK_ROWS)
        pack_typed(block, TW_BLOCK_ROWS, TW_FLOAT32, rows, roots, out, width);
    else if (block->type == TW_FLOAT64)
        pack_typed(block, TW_BLOCK_COLUMNS, TW_FLOAT64, rows, roots, out, width);
    else
        pack_typed(block, TW_BLOCK_COLUMNS, TW_FLOAT32, rows, roots, out, width);
}

/* Starts fetching a dense block's next tile. A row-major one is left to trickle in later. */
static void look_ahead(const tw_block *block, tw_range next, upcoming *ahead)
{
    const int64_t size = block->type == TW_FLOAT32 ? sizeof(float) : sizeof(double);

    if (block->kind == TW_BLOCK_ROWS && next.begin < next.end) {
        ahead->next = (const char *)block->values + next.begin * block->row_stride * size;
        ahead->end =
            ahead->next + ((next.end - next.begin - 1) * block->row_stride + block->columns) * size;
    }
    for (int64_t j = 0; block->kind == TW_BLOCK_COLUMNS && j < block->columns; j++)
        for (int64_t at = next.begin * size; at < next.end * size; at += CACHE_LINE)
            __builtin_prefetch((const char *)block->column[j] + at, 0, 2);
}

/* Adds the products of a few packed columns from `top` with a few vectors of them from `left`. */
TW_INLINE void add_strip(const double *packed, int64_t count, int64_t width, int64_t top,
                         int64_t left, int vectors, double *sums)
{
    vreal sum[STRIP_ROWS][STRIP_VECTORS] = {{{0}}};

    for (const double *row = packed; row < packed + count * width; row += width) {
        TW_UNROLL
        for (int64_t r = 0; r < STRIP_ROWS; r++) {
            TW_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                sum[r][v] += row[top + r] * v_load(row + left + v * TW_LANES);
        }
    }
    TW_UNROLL
    for (int64_t r = 0; r < STRIP_ROWS; r++) {
        TW_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            double *out = sums + (top + r) * width + left + v * TW_LANES;
            v_store(out, v_load(out) + sum[r][v]);
        }
    }
}

static void add_dense(const tw_gram *gram, const tw_gram_part *part, int64_t count, upcoming ahead)
{
    const int64_t width = gram->width;
    if (width > WIDEST_OWN_PRODUCT) {
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)gram->dense, (int)count, 1.0,
                    part->packed, (int)width, 1.0, part->dense_dense, (int)width);
        return;
    }

    const int64_t end = tw_round_up(gram->dense, TW_LANES);
    const int64_t span = (int64_t)STRIP_VECTORS * TW_LANES;
    const int64_t lines =
        1 + (ahead.end - ahead.next) / CACHE_LINE / (1 + end * end / (2 * span * STRIP_ROWS));
    for (int64_t top = 0; top < gram->dense; top += STRIP_ROWS) {
        for (int64_t left = top / TW_LANES * TW_LANES; left < end; left += span) {
            for (int64_t line = 0; line < lines && ahead.next < ahead.end; line++) {
                __builtin_prefetch(ahead.next, 0, 2);
                ahead.next += CACHE_LINE;
            }
            if (end - left >= span)
                add_strip(part->packed, count, width, top, left, 3, part->dense_dense);
            else if (end - left > TW_LANES)
                add_strip(part->packed, count, width, top, left, 2, part->dense_dense);
            else
                add_strip(part->packed, count, width, top, left, 1, part->dense_dense);
        }
    }
}

/* Lists a row's entries in the sparse columns, each times `root`. */
TW_INLINE int64_t list_entries(const tw_matrix *x, int64_t row, double root,
                               int64_t *restrict column, double *restrict value)
{
    int64_t count = 0;
    int64_t first = 0;

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        if (block->kind == TW_BLOCK_CODES) {
            column[count] = first + block->codes[row];
            value[count] = block->values ? root * ((const double *)block->values)[row] : root;
            count += block->codes[row] >= 0;
            first += block->columns;
        } else if (block->kind == TW_BLOCK_CSR) {
            const int64_t end = tw_index_at(block->starts, block->index_type, row + 1);
            for (int64_t at = tw_index_at(block->starts, block->index_type, row); at < end; at++) {
                column[count] = first + tw_index_at(block->indices, block->index_type, at);
                value[count++] = root * tw_real_at(block->values, block->type, at);
            }
            first += block->columns;
        }
    }
    return count;
}

static void add_sparse(const tw_gram *gram, const tw_gram_part *part, tw_range rows)
{
    const int64_t *column = part->entry_column;
    const double *value = part->entry_value;
    const int64_t width = gram->width;
    const int64_t dense = gram->dense;
    const int64_t sparse = gram->sparse;

    for (int64_t i = 0; i < rows.end - rows.begin; i++) {
        const double *packed = part->packed + i * width;
        const int64_t count = list_entries(gram->x, rows.begin + i, part->roots[i],
                                           part->entry_column, part->entry_value);
        for (int64_t a = 0; a < count; a++) {
            const double x = value[a];
            double *with_dense = part->sparse_dense + column[a] * width;
            double *with_sparse = part->sparse_sparse + column[a] * sparse;
            for (int64_t j = 0; j < dense; j += TW_LANES)
                v_store(with_dense + j, v_load(with_dense + j) + x * v_load(packed + j));
            for (int64_t b = a; b < count; b++)
                with_sparse[column[b]] += x * value[b];
        }
    }
}

void TW_VARIANT(tw_gram_add_tile)(const tw_gram *gram, const tw_gram_part *part,
                                  const double *weights, tw_range rows, tw_range next)
{
    const int64_t count = rows.end - rows.begin;
    if (count == 0)
        return;
    for (int64_t i = 0; i < count; i += TW_LANES) {
        const vreal weight =
            weights ? v_load_some(weights + rows.begin + i, count - i) : v_splat(1.0);
        v_store_some(part->roots + i, v_sqrt(v_at_least(weight, 0.0)), count - i);
    }

    upcoming ahead = {0};
    double *out = part->packed;
    for (const tw_block *block = gram->x->blocks; block < gram->x->blocks + gram->x->block_count;
         block++) {
        if (block->kind == TW_BLOCK_ONES || tw_block_is_dense(block)) {
            pack_block(block, rows, part->roots, out, gram->width);
            look_ahead(block, next, &ahead);
            out += block->columns;
        }
    }
    add_dense(gram, part, count, ahead);
    if (gram->sparse > 0)
        add_sparse(gram, part, rows);
}
