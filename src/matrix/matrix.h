/* A design matrix: a list of column groups, each in the layout it came in. Nothing is owned. */
#ifndef TW_MATRIX_MATRIX_H
#define TW_MATRIX_MATRIX_H

#include <thalweg/data.h>

#include "base/cluster.h"
#include "read/elements.h"

typedef enum tw_block_kind {
    TW_BLOCK_ONES,    /* the intercept's column */
    TW_BLOCK_ROWS,    /* dense, row-major */
    TW_BLOCK_COLUMNS, /* dense, each column contiguous */
    TW_BLOCK_CODES,   /* at most one non-zero in a row: a categorical column */
    TW_BLOCK_CSR,
    TW_BLOCK_CSC
} tw_block_kind;

typedef struct tw_block {
    tw_block_kind kind;
    int64_t columns;
    tw_real_type type;

    /* ROWS: the first row. CSR, CSC: the non-zeros. CODES: a double for each row, or NULL for 1. */
    const void *values;
    int64_t row_stride;        /* ROWS, in elements */
    const void *const *column; /* COLUMNS: where each one starts */
    const int32_t *codes;      /* CODES: each row's column, or -1 for none */
    const void *indices;       /* CSR, CSC */
    const void *starts;        /* CSR, CSC */
    tw_index_type index_type;  /* CSR, CSC */
    int64_t other_entries;     /* CSR, CSC: how many non-zeros the other ranks hold */

    /* ROWS, COLUMNS: subtracted from each column as it is read; NULL for nothing. */
    const double *centre;
} tw_block;

typedef struct tw_matrix {
    int64_t rows;
    int64_t columns; /* the blocks' columns, side by side in their order */
    int64_t block_count;
    const tw_block *blocks;
    tw_cluster *cluster; /* holds the other rows: sums over rows then cover them all */
    int64_t other_rows;
} tw_matrix;

/* All ranks must make the same choices, so those go by this and tw_all_entries. */
static inline int64_t tw_all_rows(const tw_matrix *x)
{
    return x->rows + x->other_rows;
}

/* Other columns over the same rows. */
static inline tw_matrix tw_matrix_of(const tw_matrix *x, int64_t columns, int64_t block_count,
                                     const tw_block *blocks)
{
    return (tw_matrix){x->rows, columns, block_count, blocks, x->cluster, x->other_rows};
}

/* Rows to learn from. A row of weight 0 has no effect, whatever finite values it holds. */
typedef struct tw_examples {
    tw_matrix x;
    const double *y;      /* 0 or 1 for two classes, the class index for more */
    const double *weight; /* NULL for all 1 */
    const double *offset; /* NULL for all 0 */
} tw_examples;

static inline bool tw_block_is_dense(const tw_block *block)
{
    return block->kind == TW_BLOCK_ROWS || block->kind == TW_BLOCK_COLUMNS;
}

/* An element of a dense block, less its column's centre. */
static inline double tw_dense_at(const tw_block *block, int64_t row, int64_t column)
{
    const double value =
        block->kind == TW_BLOCK_ROWS
            ? tw_real_at(block->values, block->type, row * block->row_stride + column)
            : tw_real_at(block->column[column], block->type, row);
    return block->centre ? value - block->centre[column] : value;
}

/* 1 for a row that has a level, else 0, without a branch that would often be mispredicted. */
static inline double tw_code_presence(int32_t code)
{
    static const double PRESENCE[] = {0.0, 1.0};
    return PRESENCE[code >= 0];
}

/* How many values the matrix stores: here, and on all ranks. */
int64_t tw_matrix_entries(const tw_matrix *x);
int64_t tw_all_entries(const tw_matrix *x);

/* The same matrix with each CSC block copied to CSR. Whatever walks rows needs this form. */
tw_status tw_matrix_by_rows(const tw_matrix *x, tw_arena *arena, tw_matrix *by_rows, tw_error *err);

/*
 * A view for fitting: by rows, led by a column of ones if `intercept`, and with centre[j] (which
 * may be NULL) taken from column j of `x` where that is dense.
 */
tw_status tw_matrix_view(const tw_matrix *x, bool intercept, const double *centre, tw_arena *arena,
                         tw_matrix *view, tw_error *err);

/* No row stores more values than this. */
int64_t tw_longest_row(const tw_matrix *x);

/* Lists a row's columns, and their values unless that is NULL. Returns how many there are. */
int64_t tw_matrix_row(const tw_matrix *x, int64_t row, int64_t *columns, double *values);

/* scores[i * outputs + k] = intercept[k] + row i . coef[k * x->columns ...], on all threads. */
tw_status tw_matrix_scores(const tw_matrix *x, int64_t outputs, const double *intercept,
                           const double *coef, double *scores, tw_error *err);

#endif
