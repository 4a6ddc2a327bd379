/* X' D X for a diagonal D. Square matrices are row-major, and only their upper triangle is used. */
#ifndef TW_MATRIX_GRAM_H
#define TW_MATRIX_GRAM_H

#include "base/isa.h"
#include "base/options.h"
#include "matrix/tiles.h"

enum { TW_FEW_FACTORS = 10 };

/* Scratch for the Gram matrices of one matrix, which must have no CSC block. */
typedef struct tw_gram {
    const tw_matrix *x;
    const tw_options *options; /* to report progress */
    int64_t dense, sparse;     /* how many columns of each sort; ones count as dense */
    int64_t width;             /* `dense`, padded to whole vectors */
    int64_t *column_of;        /* the matrix's column for each dense, then each sparse one */
    int64_t tile_rows;
    int parts;
    struct tw_gram_part *part;

    /* Where the sparse blocks are just a few plain factors; else `factors` is 0. */
    int factors;
    const int32_t *factor_codes[TW_FEW_FACTORS];
    int64_t factor_first[TW_FEW_FACTORS]; /* among the sparse columns */
} tw_gram;

/* A thread's sums, and its tile: the dense columns packed and multiplied by the roots of D. */
typedef struct tw_gram_part {
    double *dense_dense;   /* width x width */
    double *sparse_dense;  /* sparse x width */
    double *sparse_sparse; /* sparse x sparse; a pair is in either triangle */
    double *packed;        /* tile_rows x width */
    double *roots;
    int64_t *rows;         /* of this tile and the next */
    int64_t *entry_column; /* of one row's sparse entries */
    double *entry_value;
} tw_gram_part;

/* About what a Gram matrix costs, in the units of tw_pass.work. */
double tw_gram_work(const tw_matrix *x);

tw_status tw_gram_init(tw_gram *gram, const tw_matrix *x, const tw_options *options,
                       tw_arena *arena, tw_error *err);

/* `weights` is the diagonal, NULL for ones; negative ones count as 0. Fills both triangles. */
tw_status tw_gram_compute(const tw_gram *gram, const double *weights, tw_sample sample, double *out,
                          tw_error *err);

/* Rows without weight are passed over, so a tile is a list. */
typedef struct tw_row_list {
    int64_t *rows;
    int64_t count;
} tw_row_list;

/* Adds one tile to a part's sums, and prefetches the next. */
typedef void tw_gram_kernel(const tw_gram *gram, const tw_gram_part *part, const double *weights,
                            tw_row_list tile, tw_row_list next);
TW_DECLARE_VARIANTS(tw_gram_kernel, tw_gram_add_tile);

#endif
