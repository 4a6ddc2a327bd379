/*
 * The one pass over the data. For each tile of rows it computes scores, lets the caller turn them
 * into multipliers, and accumulates X' times those while the tile is still in cache.
 */
#ifndef TW_MATRIX_PASS_H
#define TW_MATRIX_PASS_H

#include "matrix/tiles.h"

enum { TW_MOST_TILE_ROWS = 512 };

/* What applying a loss to a row costs, where a dense entry costs 1. */
enum { TW_LOSS_WORK = 20 };

typedef struct tw_tile {
    tw_range rows;
    int part;
    double *scores; /* scores[k * stride + i]; aligned, and padded to whole vectors */
    int64_t stride;
} tw_tile;

/* Replaces the scores with multipliers. What it returns is summed over the tiles. */
typedef double (*tw_tile_step)(void *context, const tw_tile *tile);

typedef struct tw_pass_job {
    const double *coef; /* outputs x columns; NULL leaves the scores zero */
    tw_tile_step step;
    void *context;
    double *sums; /* outputs x columns, overwritten; NULL to accumulate nothing */
    bool squares; /* accumulate with each element of X squared */
    tw_sample sample;
    bool serial; /* keep to the calling thread */
    bool local;  /* nothing is summed, so other ranks need not be told */
} tw_pass_job;

/* Scratch for passes over one matrix, which must have no CSC block. */
typedef struct tw_pass {
    const tw_matrix *x;
    int64_t outputs;
    int64_t tile_rows;
    double work; /* what a pass costs all ranks, where a dense entry costs 1 */
    int parts;
    int pieces; /* of the rows, for each part: a thread that is ahead takes the next one */
    double *scores;
    double *sums;   /* of the pieces after the first */
    double *totals; /* of each piece's steps */
} tw_pass;

tw_status tw_pass_init(tw_pass *pass, const tw_matrix *x, int64_t outputs, tw_arena *arena,
                       tw_error *err);

/*
 * Returns the sum of the steps. The pieces are added in order, so the same bits come back, and one
 * reduction adds the other ranks' rows to it and to `sums`.
 */
double tw_pass_run(const tw_pass *pass, const tw_pass_job *job);

/*
 * scores = X coef and sums = X' multipliers, where vectors over rows are outputs x rows and NULL
 * multipliers are ones. */
void tw_pass_scores(const tw_pass *pass, const double *coef, double *scores);
void tw_pass_sums(const tw_pass *pass, const double *multipliers, bool squares, double *sums);

#endif
