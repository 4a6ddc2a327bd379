/*
 * A dense tile is a set of contiguous lines: its rows, or its columns. A product either takes the
 * dot product of each line with a vector, or adds up multiples of the lines. Transposing swaps
 * the two, so they serve both layouts.
 */
#include "base/simd.h"
#include "matrix/kernels.h"

/* Every call passes constants, so each combination compiles to a loop of its own. */
typedef struct shape {
    bool by_column, single, squared;
    int outputs;
} shape;

typedef struct tile {
    const tw_block *block;
    tw_product product;
    int64_t lines, length;
    int64_t ahead; /* where to prefetch: bytes on from a column's start, or from the first row */
    int64_t pace;  /* how many bytes to prefetch for each 2^PACE_BITS that are read */
    const double *centre; /* indexed through `centre_mask`, which is 0 if there is no centre */
    int64_t centre_mask;
} tile;

/* The sums in progress must fit in the registers, of which AVX-512 has twice as many. */
enum { ROOMY = TW_LANES == 8, MOST_OUTPUTS = 4 + ROOMY };
enum { MOST_LINES = 4, MOST_VECTORS = 8, CACHE_LINE = 64 };

/* More columns than this at once would be more streams than the processor follows. */
enum { COLUMN_STREAMS = 8 };

enum { PACE_BITS = 10 };

/* A wider tile does not stay in cache, so it is its own next columns that are worth fetching. */
enum { MOST_CACHED_COLUMNS = 1000 };

TW_INLINE int64_t element_size(shape s)
{
    return s.single ? sizeof(float) : sizeof(double);
}

TW_INLINE const char *line_start(const tile *t, shape s, int64_t line)
{
    const int64_t first_row = t->product.rows.begin;
    if (s.by_column)
        return (const char *)t->block->column[line] + first_row * element_size(s);
    return (const char *)t->block->values +
           (first_row + line) * t->block->row_stride * element_size(s);
}

TW_INLINE vreal load(const tile *t, shape s, const char *start, int64_t line, int64_t at)
{
    vreal v =
        s.single ? v_load_floats((const float *)start + at) : v_load((const double *)start + at);
    v -= s.by_column ? v_splat(t->centre[line & t->centre_mask])
                     : v_load(t->centre + (at & t->centre_mask));
    return s.squared ? v * v : v;
}

TW_INLINE void prefetch_bytes(const char *from, int64_t bytes)
{
    TW_UNROLL
    for (int64_t byte = 0; byte < bytes; byte += CACHE_LINE)
        __builtin_prefetch(from + byte, 0, 2);
}

/*
 * Each of a tile's two products fetches half of the next tile, and each group of outputs its share
 * of that, so that memory is never idle. Rows lie end to end, and are fetched in that order
 * whatever the order of the work.
 */
TW_INLINE void prefetch(tile *t, shape s, const char *const *start, int lines, int64_t at,
                        int vectors)
{
    const int64_t bytes = element_size(s) * vectors * TW_LANES;

    if (s.by_column) {
        TW_UNROLL
        for (int l = 0; l < lines; l++)
            prefetch_bytes(start[l] + t->ahead + (at * element_size(s) * t->pace >> PACE_BITS),
                           bytes);
    } else {
        prefetch_bytes((const char *)t->block->values + t->ahead, lines * bytes / 2);
        t->ahead += lines * bytes * t->pace >> PACE_BITS;
    }
}

/* A line's last vector overlaps the one before it; this marks the lanes that are new. */
TW_INLINE vmask tail_lanes(const tile *t)
{
    return ~v_first(TW_LANES - t->length % TW_LANES);
}

TW_INLINE void dot_step(tile *t, shape s, int64_t line, int lines, const char *const *start,
                        int64_t at, bool tail, vreal sum[MOST_LINES][MOST_OUTPUTS])
{
    vreal x[MOST_LINES];
    prefetch(t, s, start, lines, at, 1);
    TW_UNROLL
    for (int l = 0; l < lines; l++)
        x[l] = load(t, s, start[l], line + l, at);
    TW_UNROLL
    for (int k = 0; k < s.outputs; k++) {
        vreal in = v_load(t->product.in + k * t->product.in_stride + at);
        if (tail)
            in = v_select(tail_lanes(t), in, 0.0);
        TW_UNROLL
        for (int l = 0; l < lines; l++)
            sum[l][k] += x[l] * in;
    }
}

TW_INLINE void dot_lines(tile *t, shape s, int64_t line, int lines)
{
    vreal sum[MOST_LINES][MOST_OUTPUTS] = {{{0}}};
    const char *start[MOST_LINES];
    TW_UNROLL
    for (int l = 0; l < lines; l++)
        start[l] = line_start(t, s, line + l);

    int64_t at = 0;
    for (; at + TW_LANES <= t->length; at += TW_LANES)
        dot_step(t, s, line, lines, start, at, false, sum);
    if (at < t->length)
        dot_step(t, s, line, lines, start, t->length - TW_LANES, true, sum);

    TW_UNROLL
    for (int k = 0; k < s.outputs; k++) {
        TW_UNROLL
        for (int l = 0; l < lines; l++)
            t->product.out[k * t->product.out_stride + line + l] += v_sum(sum[l][k]);
    }
}

TW_INLINE void dots(tile *t, shape s)
{
    const int together = s.outputs <= 2 || ROOMY ? 4 : 3;
    int64_t line = 0;
    for (; line + together <= t->lines; line += together)
        dot_lines(t, s, line, together);
    for (; line < t->lines; line++)
        dot_lines(t, s, line, 1);
}

TW_INLINE void combine_vectors(tile *t, shape s, tw_range lines, int64_t at, int vectors, bool tail)
{
    vreal sum[MOST_OUTPUTS][MOST_VECTORS] = {{{0}}};

    for (int64_t line = lines.begin; line < lines.end; line++) {
        const char *start = line_start(t, s, line);
        vreal x[MOST_VECTORS];
        prefetch(t, s, &start, 1, at, vectors);
        TW_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            x[v] = load(t, s, start, line, at + v * TW_LANES);
        TW_UNROLL
        for (int k = 0; k < s.outputs; k++) {
            const double multiple = t->product.in[k * t->product.in_stride + line];
            TW_UNROLL
            for (int v = 0; v < vectors; v++)
                sum[k][v] += multiple * x[v];
        }
    }
    TW_UNROLL
    for (int k = 0; k < s.outputs; k++) {
        TW_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            double *out = t->product.out + k * t->product.out_stride + at + v * TW_LANES;
            v_store(out,
                    v_load(out) + (tail ? v_select(tail_lanes(t), sum[k][v], 0.0) : sum[k][v]));
        }
    }
}

TW_INLINE void combine(tile *t, shape s)
{
    const int64_t together = s.outputs == 1 ? 6 : s.outputs == 2 || ROOMY ? 4 : 3;
    const int64_t group = s.by_column ? COLUMN_STREAMS : t->lines;

    for (int64_t line = 0; line < t->lines; line += group) {
        const tw_range lines = {line, tw_min(line + group, t->lines)};
        int64_t at = 0;
        for (; at + together * TW_LANES <= t->length; at += together * TW_LANES)
            combine_vectors(t, s, lines, at, (int)together, false);
        for (; at + TW_LANES <= t->length; at += TW_LANES)
            combine_vectors(t, s, lines, at, 1, false);
        if (at < t->length)
            combine_vectors(t, s, lines, t->length - TW_LANES, 1, true);
    }
}

/* Multiplies for `s.outputs` of the product's outputs, from `first` on. */
TW_INLINE void multiply_shape(const tw_block *block, const tw_product *product, shape s,
                              int64_t first, bool transposed)
{
    static const double NO_CENTRE[TW_LANES];
    const int64_t rows = product->rows.end - product->rows.begin;
    const int64_t ahead = product->ahead + (s.by_column ? 0 : product->rows.begin);
    const int64_t row_size = element_size(s) * (s.by_column ? 1 : block->row_stride);
    const int64_t done = first + (transposed ? product->outputs : 0), all = 2 * product->outputs;
    tile t = {
        .block = block,
        .product = *product,
        .lines = s.by_column ? block->columns : rows,
        .length = s.by_column ? rows : block->columns,
        .ahead = ahead * row_size + rows * row_size * done / all,
        .pace = (s.outputs << PACE_BITS) / all,
        .centre = block->centre ? block->centre : NO_CENTRE,
        .centre_mask = block->centre ? -1 : 0,
    };
    t.product.in += first * product->in_stride;
    t.product.out += first * product->out_stride;
    if (s.by_column && block->columns > MOST_CACHED_COLUMNS) {
        t.ahead = (intptr_t)block->column[COLUMN_STREAMS] - (intptr_t)block->column[0];
        t.pace = 1 << PACE_BITS;
    }
    if (transposed == s.by_column)
        dots(&t, s);
    else
        combine(&t, s);
}

/* The outputs go in as few groups as may be, of nearly equal size. */
TW_INLINE void multiply_outputs(const tw_block *block, const tw_product *product, shape s,
                                bool transposed)
{
    const int most = s.squared ? 1 : MOST_OUTPUTS;

    for (int64_t first = 0, size = 0; first < product->outputs; first += size) {
        const int64_t left = product->outputs - first;
        size = left <= most ? left : left / ((left + most - 1) / most);
        TW_UNROLL
        for (int outputs = 1; outputs <= most; outputs++) {
            s.outputs = outputs;
            if (outputs == size)
                multiply_shape(block, product, s, first, transposed);
        }
    }
}

/* For lines shorter than a vector. */
TW_INLINE void multiply_plainly(const tw_block *block, const tw_product *product, bool transposed,
                                bool squared)
{
    const int64_t first = product->rows.begin;

    for (int64_t k = 0; k < product->outputs; k++) {
        const double *in = product->in + k * product->in_stride;
        double *restrict out = product->out + k * product->out_stride;
        for (int64_t j = 0; j < block->columns; j++) {
            for (int64_t i = 0; i < product->rows.end - first; i++) {
                const double x = tw_dense_at(block, first + i, j);
                out[transposed ? j : i] += (squared ? x * x : x) * in[transposed ? i : j];
            }
        }
    }
}

/* A vector of rows of one column. */
TW_INLINE vreal gather_column(const tw_block *block, bool single, int64_t row, int64_t column)
{
    vreal v;
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        v[lane] = tw_real_at(block->values, single ? TW_FLOAT32 : TW_FLOAT64,
                             (row + lane) * block->row_stride + column);
    return v;
}

/* Rows shorter than a vector go a vector of rows at a time. Returns how many rows that covers. */
TW_INLINE int64_t multiply_short_rows(const tw_block *block, const tw_product *product, bool single,
                                      bool transposed)
{
    const int64_t first = product->rows.begin;
    const int64_t count = (product->rows.end - first) / TW_LANES * TW_LANES;

    for (int64_t k = 0; k < product->outputs; k++) {
        const double *in = product->in + k * product->in_stride;
        double *restrict out = product->out + k * product->out_stride;
        for (int64_t j = 0; j < block->columns; j++) {
            const double centre = block->centre ? block->centre[j] : 0.0;
            vreal sum = {0};
            for (int64_t i = 0; i < count; i += TW_LANES) {
                const vreal x = gather_column(block, single, first + i, j) - centre;
                if (transposed)
                    sum += x * v_load(in + i);
                else
                    v_store(out + i, v_load(out + i) + x * in[j]);
            }
            if (transposed)
                out[j] += v_sum(sum);
        }
    }
    return count;
}

TW_INLINE void multiply_short_lines(const tw_block *block, const tw_product *product,
                                    bool transposed, bool squared)
{
    tw_product rest = *product;

    if (block->kind == TW_BLOCK_ROWS && !squared) {
        const int64_t done = block->type == TW_FLOAT32
                                 ? multiply_short_rows(block, product, true, transposed)
                                 : multiply_short_rows(block, product, false, transposed);
        rest.rows.begin += done;
        rest.in += transposed ? done : 0;
        rest.out += transposed ? 0 : done;
    }
    multiply_plainly(block, &rest, transposed, squared);
}

TW_INLINE void multiply(const tw_block *block, const tw_product *product, bool transposed,
                        bool squared)
{
    const bool by_column = block->kind == TW_BLOCK_COLUMNS;
    const bool single = block->type == TW_FLOAT32;

    if ((by_column ? product->rows.end - product->rows.begin : block->columns) < TW_LANES)
        multiply_short_lines(block, product, transposed, squared);
    else if (by_column && single)
        multiply_outputs(block, product,
                         (shape){.by_column = true, .single = true, .squared = squared},
                         transposed);
    else if (by_column)
        multiply_outputs(block, product, (shape){.by_column = true, .squared = squared},
                         transposed);
    else if (single)
        multiply_outputs(block, product, (shape){.single = true, .squared = squared}, transposed);
    else
        multiply_outputs(block, product, (shape){.squared = squared}, transposed);
}

static void scores(const tw_block *block, const tw_product *product)
{
    multiply(block, product, false, false);
}

static void accumulate_tile(const tw_block *block, const tw_product *product)
{
    multiply(block, product, true, false);
}

/* A tile of long rows does not stay in cache, so it is cut into patches that serve every output. */
static void accumulate(const tw_block *block, const tw_product *product)
{
    enum { PATCH_ROWS = 12, PATCH_COLUMNS = 960 };
    if (block->kind != TW_BLOCK_ROWS || block->columns < 2 * (int64_t)PATCH_COLUMNS) {
        accumulate_tile(block, product);
        return;
    }

    const int64_t size = element_size((shape){.single = block->type == TW_FLOAT32});
    for (int64_t top = product->rows.begin; top < product->rows.end; top += PATCH_ROWS) {
        for (int64_t left = 0; left < block->columns; left += PATCH_COLUMNS) {
            tw_block strip = *block;
            tw_product patch = *product;
            strip.values = (const char *)block->values + left * size;
            strip.centre = block->centre ? block->centre + left : NULL;
            strip.columns = tw_min(PATCH_COLUMNS, block->columns - left);
            patch.rows = (tw_range){top, tw_min(top + PATCH_ROWS, product->rows.end)};
            patch.ahead = -(patch.rows.end - top) / 2; /* prefetches the patch's own first row */
            patch.in += top - product->rows.begin;
            patch.out += left;
            accumulate_tile(&strip, &patch);
        }
    }
}

static void squares(const tw_block *block, const tw_product *product)
{
    multiply(block, product, true, true);
}

const tw_block_kernels TW_VARIANT(tw_dense_kernels) = {scores, accumulate, squares};
