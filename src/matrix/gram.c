#include "matrix/gram.h"

#include <math.h>

#include "base/vector.h"

/* Rows are done in rounds of about this much work, between which the caller may cancel. */
static const double ROUND_WORK = 4e8;

/* All the parts' sums together stay below this many doubles, where one part's do. */
static const double MOST_SUMS = 6.4e7;

static bool is_sparse(const tw_block *block)
{
    return block->kind == TW_BLOCK_CODES || block->kind == TW_BLOCK_CSR;
}

double tw_gram_work(const tw_matrix *x)
{
    double dense = 0.0;
    for (int64_t b = 0; b < x->block_count; b++)
        dense += is_sparse(&x->blocks[b]) ? 0.0 : (double)x->blocks[b].columns;
    const double rows = (double)tw_max(tw_all_rows(x), 1);
    const double sparse = (double)tw_all_entries(x) / rows - dense;

    /* Measured against a pass, which waits for memory: packed products are ten times cheaper. */
    return rows * (dense * (dense / 20.0 + 0.5) + sparse * (dense / 2.0 + sparse + 4.0) + 4.0);
}

static void order_columns(tw_gram *gram)
{
    const tw_matrix *x = gram->x;
    int64_t next[2] = {0, gram->dense};

    for (int64_t b = 0, column = 0; b < x->block_count; b++)
        for (int64_t j = 0; j < x->blocks[b].columns; j++)
            gram->column_of[next[is_sparse(&x->blocks[b])]++] = column++;
}

static void list_factors(tw_gram *gram)
{
    int64_t first = 0;

    for (const tw_block *block = gram->x->blocks; block < gram->x->blocks + gram->x->block_count;
         block++) {
        if (!is_sparse(block) || block->columns == 0)
            continue;
        if (block->kind != TW_BLOCK_CODES || block->values || gram->factors == TW_FEW_FACTORS) {
            gram->factors = 0;
            return;
        }
        gram->factor_codes[gram->factors] = block->codes;
        gram->factor_first[gram->factors++] = first;
        first += block->columns;
    }
}

tw_status tw_gram_init(tw_gram *gram, const tw_matrix *x, const tw_options *options,
                       tw_arena *arena, tw_error *err)
{
    *gram = (tw_gram){.x = x, .options = options};
    for (int64_t b = 0; b < x->block_count; b++)
        *(is_sparse(&x->blocks[b]) ? &gram->sparse : &gram->dense) += x->blocks[b].columns;
    gram->width = tw_round_up(gram->dense, TW_MAX_LANES);
    gram->tile_rows =
        tw_min(gram->width > 256 ? 11 : 5, x->rows / TW_SAMPLE_RUN + 1) * TW_SAMPLE_RUN;

    const double cells = (double)x->columns * (double)x->columns + 1.0;
    const double work = tw_gram_work(x);
    gram->parts = (int)fmin(tw_threads_for(work), 1.0 + fmin(MOST_SUMS, work) / cells);
    gram->column_of = TW_NEW(arena, int64_t, x->columns);
    gram->part = TW_NEW(arena, tw_gram_part, gram->parts);
    TW_CHECK(tw_arena_check(arena, err));

    order_columns(gram);
    list_factors(gram);
    for (tw_gram_part *part = gram->part; part < gram->part + gram->parts; part++) {
        part->dense_dense = TW_NEW(arena, double, gram->width * gram->width);
        part->packed = TW_NEW(arena, double, gram->tile_rows * gram->width);
        part->roots = TW_NEW(arena, double, tw_round_up(gram->tile_rows, TW_MAX_LANES));
        part->rows = TW_NEW(arena, int64_t, 2 * gram->tile_rows);
        if (gram->sparse > 0) {
            part->sparse_dense = TW_NEW(arena, double, gram->sparse * gram->width);
            part->sparse_sparse = TW_NEW(arena, double, gram->sparse * gram->sparse);
            part->entry_column = TW_NEW(arena, int64_t, gram->sparse + 1);
            part->entry_value = TW_NEW(arena, double, gram->sparse + 1);
        }
    }
    return tw_arena_check(arena, err);
}

typedef struct gram_round {
    const tw_gram *gram;
    const double *weights;
    tw_sample sample;
    int number, count;
} gram_round;

/* Lists the rows that have weight, from the runs still to come, until a tile is full. */
static void fill_tile(const tw_gram *gram, const double *weights, tw_tiles *runs, tw_row_list *tile)
{
    int64_t count = 0;

    for (; runs->share.begin < runs->share.end && count + runs->tile_rows <= gram->tile_rows;
         runs->share.begin++) {
        const tw_range run = tw_tile_at(runs, runs->share.begin);
        for (int64_t row = run.begin; row < run.end; row++) {
            tile->rows[count] = row;
            count += !weights || !(weights[row] <= 0.0);
        }
    }
    tile->count = count;
}

static void run_part(void *context, int number, int parts)
{
    const gram_round *round = context;
    const tw_gram *gram = round->gram;
    const tw_gram_part *part = &gram->part[number];
    tw_row_list tile = {part->rows, 0};
    tw_row_list next = {part->rows + gram->tile_rows, 0};
    tw_tiles runs = tw_tiles_of(gram->x->rows, TW_SAMPLE_RUN, round->sample,
                                number * round->count + round->number, parts * round->count);

    if (round->number == 0) {
        tw_zero(gram->width * gram->width, part->dense_dense);
        if (gram->sparse > 0) {
            tw_zero(gram->sparse * gram->width, part->sparse_dense);
            tw_zero(gram->sparse * gram->sparse, part->sparse_sparse);
        }
    }
    tw_gram_kernel *add_tile = TW_PICK(tw_gram_add_tile);
    for (fill_tile(gram, round->weights, &runs, &next); next.count > 0;) {
        const tw_row_list spent = tile;
        tile = next;
        next = spent;
        fill_tile(gram, round->weights, &runs, &next);
        add_tile(gram, part, round->weights, tile, next);
    }
}

/* One part's sum for columns a <= b, numbered as in `column_of`. */
static double part_sum(const tw_gram *gram, const tw_gram_part *part, int64_t a, int64_t b)
{
    if (b < gram->dense)
        return part->dense_dense[a * gram->width + b];
    b -= gram->dense;
    if (a < gram->dense)
        return part->sparse_dense[b * gram->width + a];
    a -= gram->dense;
    const double *sums = part->sparse_sparse;
    return sums[a * gram->sparse + b] + (a == b ? 0.0 : sums[b * gram->sparse + a]);
}

typedef struct assembly {
    const tw_gram *gram;
    int parts;
    double factor;
    double *out;
} assembly;

static void assemble(void *context, int share, int shares)
{
    enum { SQUARE = 32 }; /* both triangles are touched, so go by squares that fit in cache */
    const assembly job = *(const assembly *)context;
    const tw_gram *gram = job.gram;
    const int64_t size = gram->x->columns;

    for (int64_t left = (int64_t)share * SQUARE; left < size; left += (int64_t)shares * SQUARE) {
        for (int64_t a = 0; a < tw_min(left + SQUARE, size); a++) {
            for (int64_t b = tw_max(a, left); b < tw_min(left + SQUARE, size); b++) {
                double sum = 0.0;
                for (int part = 0; part < job.parts; part++)
                    sum += part_sum(gram, &gram->part[part], a, b);
                const int64_t i = gram->column_of[a];
                const int64_t j = gram->column_of[b];
                job.out[i * size + j] = job.out[j * size + i] = job.factor * sum;
            }
        }
    }
}

tw_status tw_gram_compute(const tw_gram *gram, const double *weights, tw_sample sample, double *out,
                          tw_error *err)
{
    const double work = tw_gram_work(gram->x) / tw_sample_factor(sample);
    const int parts = (int)tw_min(gram->parts, tw_threads_for(work));
    gram_round round = {gram, weights, sample, .count = 1 + (int)fmin(work / ROUND_WORK, 1e4)};

    for (; round.number < round.count; round.number++) {
        if (round.number > 0)
            TW_CHECK(tw_progress(gram->options, "fitting", NAN, err));
        tw_parallel_walk(sample, parts, run_part, &round);
    }
    tw_parallel(tw_threads_for(2.0 * (double)gram->x->columns * (double)gram->x->columns), assemble,
                &(assembly){gram, parts, tw_sample_factor(sample), out});
    tw_cluster_add(gram->x->cluster, out, gram->x->columns * gram->x->columns, NULL);
    return tw_cluster_check(gram->x->cluster, err);
}
