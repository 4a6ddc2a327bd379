/*
 * X' D X + ridge for a matrix with one factor of very many levels. That factor's block is diagonal,
 * so it is eliminated first, and only the other columns' Schur complement is factored.
 */
#ifndef TW_MATRIX_ABSORBED_H
#define TW_MATRIX_ABSORBED_H

#include "matrix/gram.h"
#include "matrix/triangle.h"

typedef struct tw_absorbed {
    const tw_block *factor;
    int64_t first; /* the factor's first column */
    tw_matrix others;

    double *diagonal;     /* of X' D X, for every column */
    double *roots;        /* for each level: 1 over the root of its pivot, or 0 if it is skipped */
    double *cross;        /* levels x other columns, times `roots` */
    tw_triangle triangle; /* of the other columns */

    tw_gram gram;
    bool *held;
    int64_t *entry_column;
    double *scratch;
} tw_absorbed;

/* The factor with the most levels, if it has enough to be worth absorbing; else NULL. */
const tw_block *tw_factor_to_absorb(const tw_matrix *x);

/* It must not move. */
tw_status tw_absorbed_init(tw_absorbed *absorbed, const tw_matrix *x, const tw_options *options,
                           tw_arena *arena, tw_error *err);

/* D is `scale` times the weights. As in tw_triangle_factor, `held` and dependent columns are
 * skipped. */
typedef struct tw_absorbed_job {
    const double *weights, *ridge;
    const bool *held;
    double scale, tolerance;
    tw_sample sample;
} tw_absorbed_job;

tw_status tw_absorbed_factor(tw_absorbed *absorbed, const tw_absorbed_job *job, tw_error *err);
void tw_absorbed_solve(const tw_absorbed *absorbed, double *b);

/* The matrix's column for one of the other columns. */
static inline int64_t tw_absorbed_column(const tw_absorbed *absorbed, int64_t other)
{
    return other < absorbed->first ? other : other + absorbed->factor->columns;
}

#endif
