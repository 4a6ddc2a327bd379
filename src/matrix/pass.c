#include "matrix/pass.h"

#include <stdatomic.h>

#include "base/vector.h"
#include "matrix/kernels.h"

/* A tile is read twice, so it should stay in cache; several outputs reuse it enough to leave L1. */
enum { TILE_ENTRIES = 5200, LEAST_TILE_ROWS = TW_SAMPLE_RUN, LEAST_COLUMN_RUN = 240 };

/* The kernels take 3, 4 or 6 vectors or lines at a time, and this wastes none. */
enum { TILE_GRAIN = 24 };

static int64_t choose_tile_rows(const tw_matrix *x, int64_t entries)
{
    int64_t least = LEAST_TILE_ROWS;
    for (int64_t b = 0; b < x->block_count; b++)
        if (x->blocks[b].kind == TW_BLOCK_COLUMNS)
            least = x->columns > 1000 ? TW_MOST_TILE_ROWS : LEAST_COLUMN_RUN;

    const int64_t fitting = TILE_ENTRIES * x->rows / tw_max(entries, 1);
    const int64_t rows =
        tw_max(tw_min(fitting, TW_MOST_TILE_ROWS), least) / TILE_GRAIN * TILE_GRAIN;
    return tw_min(rows, tw_round_up(tw_max(x->rows, 1), TW_MAX_LANES));
}

/* A sparse entry costs four dense ones; further outputs of a dense one wait for no memory. */
static double pass_work(const tw_matrix *x, int64_t outputs)
{
    const int64_t rows = tw_all_rows(x);
    int64_t dense = 0;
    for (int64_t b = 0; b < x->block_count; b++)
        if (x->blocks[b].kind != TW_BLOCK_CODES && x->blocks[b].kind != TW_BLOCK_CSR)
            dense += rows * x->blocks[b].columns;
    return (double)dense * (1.0 + 0.15 * (double)(outputs - 1)) +
           (double)outputs * (double)(4 * (tw_all_entries(x) - dense) + TW_LOSS_WORK * rows);
}

static int64_t sums_stride(const tw_pass *pass)
{
    return tw_round_up(pass->outputs * pass->x->columns, TW_MAX_LANES);
}

/* Each piece has a row of sums of its own, which must be nothing beside its work. */
static int choose_pieces(const tw_pass *pass, int64_t entries)
{
    enum { MOST_PIECES = 16, LEAST_ENTRIES = 250000, ENTRIES_PER_SUM = 500 };
    const int64_t least = LEAST_ENTRIES + ENTRIES_PER_SUM * sums_stride(pass);

    if (pass->parts == 1)
        return 1;
    return (int)tw_min(tw_max(entries / pass->parts / least, 1), MOST_PIECES);
}

tw_status tw_pass_init(tw_pass *pass, const tw_matrix *x, int64_t outputs, tw_arena *arena,
                       tw_error *err)
{
    const int64_t entries = tw_matrix_entries(x);

    *pass = (tw_pass){.x = x, .outputs = outputs, .tile_rows = choose_tile_rows(x, entries)};
    pass->work = pass_work(x, outputs);
    /* Each further part has a row of sums to clear and add, which its share must outweigh. */
    pass->parts = (int)tw_min(tw_threads_for(pass->work), 1 + entries / tw_max(x->columns, 1));
    pass->pieces = choose_pieces(pass, entries);

    const int64_t pieces = (int64_t)pass->parts * pass->pieces;
    pass->scores = TW_NEW(arena, double, (pass->parts * outputs * pass->tile_rows + pieces));
    pass->sums = pieces > 1 ? TW_NEW(arena, double, (pieces - 1) * sums_stride(pass)) : NULL;
    TW_CHECK(tw_arena_check(arena, err));
    pass->totals = pass->scores + pass->parts * outputs * pass->tile_rows;
    return TW_OK;
}

typedef struct running {
    const tw_pass *pass;
    const tw_pass_job *job;
    int pieces;
    atomic_int taken; /* of those beyond each part's first */
} running;

static void add_scores(const tw_pass *pass, const double *coef, const tw_tile *tile, int64_t ahead)
{
    const tw_matrix *x = pass->x;
    tw_product product = {.rows = tile->rows,
                          .ahead = ahead,
                          .outputs = pass->outputs,
                          .in = coef,
                          .in_stride = x->columns,
                          .out = tile->scores,
                          .out_stride = tile->stride};

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        if (block->columns > 0)
            tw_kernels_of(block)->scores(block, &product);
        product.in += block->columns;
    }
}

static void add_sums(const running *run, const tw_tile *tile, int64_t ahead, double *sums)
{
    const tw_matrix *x = run->pass->x;
    tw_product product = {.rows = tile->rows,
                          .ahead = ahead,
                          .outputs = run->pass->outputs,
                          .in = tile->scores,
                          .in_stride = tile->stride,
                          .out = sums,
                          .out_stride = x->columns};

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        const tw_block_kernels *kernels = tw_kernels_of(block);
        if (block->columns > 0)
            (run->job->squares ? kernels->squares : kernels->accumulate)(block, &product);
        product.out += block->columns;
    }
}

static void run_piece(const running *run, int part, int piece)
{
    const tw_pass *pass = run->pass;
    const tw_pass_job *job = run->job;
    const tw_tiles tiles =
        tw_tiles_of(pass->x->rows, pass->tile_rows, job->sample, piece, run->pieces);
    tw_tile tile = {.part = part,
                    .scores = pass->scores + part * pass->outputs * pass->tile_rows,
                    .stride = tiles.tile_rows};
    double *sums =
        piece > 0 && job->sums ? pass->sums + (piece - 1) * sums_stride(pass) : job->sums;
    double total = 0.0;

    if (sums)
        tw_zero(pass->outputs * pass->x->columns, sums);
    tw_range next = tw_tile_at(&tiles, tiles.share.begin);
    for (int64_t number = tiles.share.begin; number < tiles.share.end; number++) {
        tile.rows = next;
        next = tw_tile_at(&tiles, number + 1);
        if (tile.rows.begin == tile.rows.end)
            break;

        const int64_t ahead = next.end < pass->x->rows ? next.begin - tile.rows.begin : 0;
        tw_zero(pass->outputs * tile.stride, tile.scores);
        if (job->coef)
            add_scores(pass, job->coef, &tile, ahead);
        total += job->step(job->context, &tile);
        if (sums)
            add_sums(run, &tile, ahead, sums);
    }
    pass->totals[piece] = total;
}

static void run_part(void *context, int part, int parts)
{
    running *run = context;

    for (int piece = part; piece < run->pieces; piece = parts + run->taken++)
        run_piece(run, part, piece);
}

static void add_parts(void *context, int part, int parts)
{
    const running *run = context;
    const tw_pass *pass = run->pass;
    const tw_range share = tw_share(pass->outputs * pass->x->columns, TW_MAX_LANES, part, parts);
    double *sums = run->job->sums + share.begin;

    for (int other = 1; other < run->pieces; other++)
        tw_add_scaled(share.end - share.begin, sums, 1.0,
                      pass->sums + (other - 1) * sums_stride(pass) + share.begin, sums);
}

double tw_pass_run(const tw_pass *pass, const tw_pass_job *job)
{
    const double work = pass->work / tw_sample_factor(job->sample);
    const int parts =
        pass->parts > 1 && !job->serial ? (int)tw_min(pass->parts, tw_threads_for(work)) : 1;
    running run = {.pass = pass, .job = job, .pieces = parts > 1 ? parts * pass->pieces : 1};

    tw_parallel_walk(job->sample, parts, run_part, &run);
    if (run.pieces > 1 && job->sums)
        tw_parallel(tw_threads_for((double)(run.pieces * sums_stride(pass))), add_parts, &run);

    double total = 0.0;
    for (int piece = 0; piece < run.pieces; piece++)
        total += pass->totals[piece];
    if (!job->local)
        tw_cluster_add(pass->x->cluster, job->sums,
                       job->sums ? pass->outputs * pass->x->columns : 0, &total);
    return total;
}

/* Element (output k, row i) is at k * output_stride + i * row_stride. */
typedef struct row_vectors {
    int64_t outputs, output_stride, row_stride;
    const double *in; /* multipliers to read, or intercepts to add */
    double *out;
} row_vectors;

static double store_scores(void *context, const tw_tile *tile)
{
    const row_vectors *vectors = context;
    for (int64_t k = 0; k < vectors->outputs; k++) {
        const double intercept = vectors->in ? vectors->in[k] : 0.0;
        const double *scores = tile->scores + k * tile->stride;
        double *out = vectors->out + k * vectors->output_stride;
        for (int64_t i = tile->rows.begin; i < tile->rows.end; i++)
            out[i * vectors->row_stride] = intercept + scores[i - tile->rows.begin];
    }
    return 0.0;
}

static double load_multipliers(void *context, const tw_tile *tile)
{
    const row_vectors *vectors = context;
    const int64_t count = tile->rows.end - tile->rows.begin;
    for (int64_t k = 0; k < vectors->outputs; k++) {
        double *to = tile->scores + k * tile->stride;
        if (vectors->in)
            tw_copy(count, vectors->in + k * vectors->output_stride + tile->rows.begin, to);
        else
            tw_fill(count, 1.0, to);
    }
    return 0.0;
}

void tw_pass_scores(const tw_pass *pass, const double *coef, double *scores)
{
    row_vectors vectors = {pass->outputs, pass->x->rows, 1, NULL, scores};
    tw_pass_run(pass, &(tw_pass_job){
                          .coef = coef, .step = store_scores, .context = &vectors, .local = true});
}

void tw_pass_sums(const tw_pass *pass, const double *multipliers, bool squares, double *sums)
{
    row_vectors vectors = {pass->outputs, pass->x->rows, 1, multipliers, NULL};
    tw_pass_run(
        pass, &(tw_pass_job){
                  .step = load_multipliers, .context = &vectors, .sums = sums, .squares = squares});
}

tw_status tw_matrix_scores(const tw_matrix *x, int64_t outputs, const double *intercept,
                           const double *coef, double *scores, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_matrix by_rows;
    tw_pass pass;
    row_vectors vectors = {outputs, 1, outputs, intercept, scores};

    TW_TRY(tw_matrix_by_rows(x, &arena, &by_rows, err));
    TW_TRY(tw_pass_init(&pass, &by_rows, outputs, &arena, err));
    tw_pass_run(&pass, &(tw_pass_job){
                           .coef = coef, .step = store_scores, .context = &vectors, .local = true});
done:
    tw_arena_free(&arena);
    return status;
}
