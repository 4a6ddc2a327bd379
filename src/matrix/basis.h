/*
 * Fewer columns that give a wide matrix's penalised fit exactly. An empty column has the
 * coefficient 0 under any penalty. Under a ridge alone the coefficients are a combination of the
 * rows, so a dense matrix needs only as many columns as it has rows: X X' = Z Z', with Z
 * triangular.
 */
#ifndef TW_MATRIX_BASIS_H
#define TW_MATRIX_BASIS_H

#include "matrix/pass.h"
#include "matrix/triangle.h"

/* Starts as {0}, which is no change of basis. It points into itself, so it must not move. */
typedef struct tw_basis {
    const tw_matrix *given;
    tw_matrix x; /* the new columns */
    tw_block block;

    int64_t *column_of; /* if empty columns were dropped: the given column of each that is left */

    /* Otherwise Z is the transpose of `factor`. */
    tw_triangle factor;
    tw_matrix centred;
    const double *centre, *scale;
    tw_pass pass;
    double *multiples; /* of the rows */
} tw_basis;

/* Does nothing unless `x` is sparse, with more columns than entries. */
tw_status tw_basis_without_empty(tw_basis *basis, const tw_matrix *x, tw_arena *arena,
                                 tw_error *err);

/* Whether `x` is dense, and so wide that its rows' span costs less than `passes` would save. */
bool tw_span_pays(const tw_matrix *x, double passes);

/* The span of the rows of (x - centre) times `scale`. `centre` may be NULL. */
typedef struct tw_span_job {
    const tw_matrix *x;
    const double *centre, *scale;
    const tw_options *options;
} tw_span_job;

/* Does nothing if the rows are so nearly dependent that X X' would lose digits. */
tw_status tw_basis_of_rows(tw_basis *basis, const tw_span_job *job, tw_arena *arena, tw_error *err);

/* Turns coefficients of the new columns into the given ones', and returns the intercept's change.
 */
double tw_basis_expand(const tw_basis *basis, const double *few, double *all);

#endif
