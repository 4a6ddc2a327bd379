/* Copies of single columns, for methods that move one coefficient at a time. */
#ifndef TW_MATRIX_COLUMNS_H
#define TW_MATRIX_COLUMNS_H

#include "base/isa.h"
#include "matrix/matrix.h"

typedef struct tw_column {
    int64_t count;
    uint32_t *rows; /* ascending and distinct; NULL if there is a value for every row */
    double *values;
} tw_column;

/* The columns of a matrix that have been asked for so far. */
typedef struct tw_columns {
    const tw_matrix *x; /* with no CSC block */
    tw_column **copy;   /* for each column, or NULL */
    int64_t dense_count;
    tw_arena *arena;
} tw_columns;

tw_status tw_columns_init(tw_columns *columns, const tw_matrix *x, tw_arena *arena, tw_error *err);

/* Copies the `wanted` columns, which ascend and are not yet copied, in one walk over the rows. */
tw_status tw_columns_fetch(tw_columns *columns, const int64_t *wanted, int64_t count,
                           tw_error *err);

/* Vectors have an element for each row. A NULL `weights` stands for ones, a NULL `less` for 0. */
typedef struct tw_column_kernels {
    /* sum of x weights vector */
    double (*dot)(const tw_column *column, const double *weights, const double *vector);

    /* vector += multiple x weights */
    void (*add)(const tw_column *column, double multiple, const double *weights, double *vector);

    /* sum of x^2 (diagonal - less^2) */
    double (*squares)(const tw_column *column, const double *diagonal, const double *less);
} tw_column_kernels;

TW_DECLARE_VARIANTS(const tw_column_kernels, tw_column_kernel);

#endif
