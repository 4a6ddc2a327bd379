/* One tile's contribution to a Gram matrix. */
#include "matrix/gram.h"

#include "base/simd.h"
#include "matrix/crossproduct.h"

/* Up to this width a tile stays in cache as it is, and needs no repacking. */
enum { WIDEST_OWN_PRODUCT = 256 };

enum { STRIP_ROWS = 4, STRIP_VECTORS = 3, CACHE_LINE = 64 };

TW_INLINE void pack_typed(const tw_block *from, tw_block_kind kind, tw_real_type type,
                          tw_row_list tile, const double *roots, double *restrict out,
                          int64_t width)
{
    enum { TOGETHER = 4 };
    tw_block block = *from;
    block.kind = kind;
    block.type = type;

    /* Columns go a few at a time, so that each store is a whole vector. */
    int64_t first = 0;
    for (; kind == TW_BLOCK_COLUMNS && first + TOGETHER <= block.columns; first += TOGETHER) {
        for (int64_t i = 0; i < tile.count; i++) {
            TW_UNROLL
            for (int64_t j = 0; j < TOGETHER; j++)
                out[i * width + first + j] =
                    roots[i] * tw_dense_at(&block, tile.rows[i], first + j);
        }
    }
    for (; kind == TW_BLOCK_COLUMNS && first < block.columns; first++)
        for (int64_t i = 0; i < tile.count; i++)
            out[i * width + first] = roots[i] * tw_dense_at(&block, tile.rows[i], first);
    for (int64_t i = 0; kind == TW_BLOCK_ROWS && i < tile.count; i++)
        for (int64_t j = 0; j < block.columns; j++)
            out[i * width + j] = roots[i] * tw_dense_at(&block, tile.rows[i], j);
}

static void pack_block(const tw_block *block, tw_row_list tile, const double *roots, double *out,
                       int64_t width)
{
    if (block->kind == TW_BLOCK_ONES)
        for (int64_t i = 0; i < tile.count; i++)
            out[i * width] = roots[i];
    else if (block->kind == TW_BLOCK_ROWS && block->type == TW_FLOAT64)
        pack_typed(block, TW_BLOCK_ROWS, TW_FLOAT64, tile, roots, out, width);
    else if (block->kind == TW_BLOCK_ROWS)
        pack_typed(block, TW_BLOCK_ROWS, TW_FLOAT32, tile, roots, out, width);
    else if (block->type == TW_FLOAT64)
        pack_typed(block, TW_BLOCK_COLUMNS, TW_FLOAT64, tile, roots, out, width);
    else
        pack_typed(block, TW_BLOCK_COLUMNS, TW_FLOAT32, tile, roots, out, width);
}

/* The next tile of the widest dense block, which trickles in while the arithmetic runs. */
typedef struct upcoming {
    const tw_block *block;
    tw_row_list tile;
    int64_t line, lines; /* its rows, or its columns */
} upcoming;

static upcoming look_ahead(const tw_matrix *x, tw_row_list next)
{
    upcoming ahead = {.tile = next};

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++)
        if (tw_block_is_dense(block) && (!ahead.block || block->columns > ahead.block->columns))
            ahead.block = block;
    if (ahead.block && next.count > 0)
        ahead.lines = ahead.block->kind == TW_BLOCK_ROWS ? next.count : ahead.block->columns;
    return ahead;
}

TW_INLINE void prefetch_line(const upcoming *ahead)
{
    const tw_block *block = ahead->block;
    const int64_t size = block->type == TW_FLOAT32 ? sizeof(float) : sizeof(double);

    if (block->kind == TW_BLOCK_ROWS) {
        const char *row =
            (const char *)block->values + ahead->tile.rows[ahead->line] * block->row_stride * size;
        for (int64_t byte = 0; byte < block->columns * size; byte += CACHE_LINE)
            __builtin_prefetch(row + byte, 0, 2);
    } else {
        for (int64_t i = 0; i < ahead->tile.count; i += CACHE_LINE / size)
            __builtin_prefetch(
                (const char *)block->column[ahead->line] + ahead->tile.rows[i] * size, 0, 2);
    }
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
        tw_add_crossproduct((tw_crossproduct){part->packed, count, gram->dense, width, 1.0,
                                              part->dense_dense, width});
        return;
    }

    const int64_t end = tw_round_up(gram->dense, TW_LANES);
    const int64_t span = (int64_t)STRIP_VECTORS * TW_LANES;
    const int64_t strips = 1 + end * end / (2 * span * STRIP_ROWS);
    int64_t strip = 0;

    /* A panel of columns stays in the first-level cache while the others pass by. */
    for (int64_t right = end; right > 0; right -= span) {
        for (int64_t top = 0; top < tw_min(right, gram->dense); top += STRIP_ROWS) {
            const int64_t left = tw_max(right - span, top / TW_LANES * TW_LANES);
            for (strip++; ahead.line < ahead.lines && ahead.line * strips < strip * ahead.lines;
                 ahead.line++)
                prefetch_line(&ahead);
            if (right - left == span)
                add_strip(part->packed, count, width, top, left, 3, part->dense_dense);
            else if (right - left > TW_LANES)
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

/* Adds the products of a row's sparse entries with its dense ones. */
TW_INLINE void add_mixed(const tw_gram *gram, const tw_gram_part *part, const double *packed,
                         const int64_t *column, const double *value, int64_t count)
{
    for (int64_t j = 0; j < gram->dense; j += TW_LANES) {
        const vreal dense = v_load(packed + j);
        for (int64_t a = 0; a < count; a++) {
            double *sums = part->sparse_dense + column[a] * gram->width + j;
            v_store(sums, v_load(sums) + value[a] * dense);
        }
    }
}

static void add_sparse(const tw_gram *shared, const tw_gram_part *own, tw_row_list tile)
{
    const tw_gram gram = *shared; /* copies, which the stores cannot alias */
    const tw_gram_part part = *own;

    for (int64_t i = 0; i < tile.count; i++) {
        int64_t *column = part.entry_column;
        double *value = part.entry_value;
        const int64_t count = list_entries(gram.x, tile.rows[i], part.roots[i], column, value);
        add_mixed(&gram, &part, part.packed + i * gram.width, column, value, count);
        for (int64_t a = 0; a < count; a++)
            for (int64_t b = a; b < count; b++)
                part.sparse_sparse[column[a] * gram.sparse + column[b]] += value[a] * value[b];
    }
}

/* With `count` a constant, a row's entries stay in registers and its loops unroll. */
TW_INLINE void add_some_factors(const tw_gram *shared, const tw_gram_part *own, tw_row_list tile,
                                int count)
{
    const tw_gram gram = *shared;
    const tw_gram_part part = *own;

    for (int64_t i = 0; i < tile.count; i++) {
        const int64_t row = tile.rows[i];
        int64_t column[TW_FEW_FACTORS];
        double value[TW_FEW_FACTORS];
        TW_UNROLL
        for (int f = 0; f < count; f++) {
            const int32_t code = gram.factor_codes[f][row];
            column[f] = gram.factor_first[f] + tw_max(code, 0);
            value[f] = part.roots[i] * tw_code_presence(code);
        }
        add_mixed(&gram, &part, part.packed + i * gram.width, column, value, count);
        TW_UNROLL
        for (int a = 0; a < count; a++) {
            TW_UNROLL
            for (int b = a; b < count; b++)
                part.sparse_sparse[column[a] * gram.sparse + column[b]] += value[a] * value[b];
        }
    }
}

static void add_factors(const tw_gram *gram, const tw_gram_part *part, tw_row_list tile)
{
    TW_UNROLL
    for (int count = 1; count <= TW_FEW_FACTORS; count++)
        if (count == gram->factors)
            add_some_factors(gram, part, tile, count);
}

void TW_VARIANT(tw_gram_add_tile)(const tw_gram *gram, const tw_gram_part *part,
                                  const double *weights, tw_row_list tile, tw_row_list next)
{
    const tw_matrix *x = gram->x;

    for (int64_t i = 0; i < tile.count; i++)
        part->roots[i] = weights ? weights[tile.rows[i]] : 1.0;
    for (int64_t i = 0; weights && i < tile.count; i += TW_LANES)
        v_store(part->roots + i, v_sqrt(v_load(part->roots + i)));

    double *out = part->packed;
    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        if (block->kind == TW_BLOCK_ONES || tw_block_is_dense(block)) {
            pack_block(block, tile, part->roots, out, gram->width);
            out += block->columns;
        }
    }
    add_dense(gram, part, tile.count, look_ahead(x, next));
    if (gram->factors > 0)
        add_factors(gram, part, tile);
    else if (gram->sparse > 0)
        add_sparse(gram, part, tile);
}
