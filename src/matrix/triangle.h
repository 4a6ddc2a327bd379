/* A symmetric matrix A in the factored form R'R, from A itself or, more accurately, from X. */
#ifndef TW_MATRIX_TRIANGLE_H
#define TW_MATRIX_TRIANGLE_H

#include "base/options.h"
#include "matrix/matrix.h"

/*
 * A column that depends on earlier ones is skipped: its row of R is zero, its column of R holds
 * the relation, and solutions are zero there.
 */
typedef struct tw_triangle {
    int64_t size;
    double *r; /* size x size, row-major, upper */
    bool *skipped;
    double *diagonal; /* of A */

    int64_t dependent;  /* columns skipped other than those held */
    double least_pivot; /* the least R[j][j]^2 / A[j][j] among the columns kept */
} tw_triangle;

/* Whether --memory holds a matrix of so many cells, with the copies that summing and factoring
 * make. */
bool tw_factor_fits(double cells);

/* Refuses a size that does not fit, since the matrix is visited at random. */
tw_status tw_triangle_init(tw_triangle *triangle, int64_t size, tw_arena *arena, tw_error *err);

/*
 * Cholesky factorisation of the matrix in `r`, in place. It skips the `held` columns (NULL for
 * none) and those whose relative pivot is not above `tolerance`, negative ones included.
 */
void tw_triangle_factor(tw_triangle *triangle, const bool *held, double tolerance);

/* A = X' diag(weights) X + diag(ridge), by Householder QR. Either array may be NULL. */
typedef struct tw_qr_job {
    const tw_matrix *x;
    const double *weights;
    const double *ridge;
    const bool *held;

    /* Of R[j][j] to the column's length, which is centred if the first block is ones. */
    double tolerance;
    const tw_options *options;
} tw_qr_job;

tw_status tw_triangle_from_rows(tw_triangle *triangle, const tw_qr_job *job, tw_error *err);

/* QR does dense arithmetic whatever the layout, which a large sparse matrix cannot afford. */
static inline bool tw_qr_is_affordable(const tw_matrix *x)
{
    const double dense_work = (double)tw_all_rows(x) * (double)x->columns * (double)x->columns;
    return dense_work < 2e11 ||
           4.0 * (double)tw_all_entries(x) > (double)tw_all_rows(x) * (double)x->columns;
}

/* Whether a Cholesky factor has kept enough digits for its inverse to be reported. */
static inline bool tw_triangle_is_sound(const tw_triangle *triangle)
{
    return triangle->least_pivot > 1e-8;
}

/* Replaces b with the solution of A x = b. */
void tw_triangle_solve(const tw_triangle *triangle, double *b);

/* Solves with the leading `count` rows and columns of R alone. */
void tw_triangle_back_substitute(const tw_triangle *triangle, int64_t count, double *b);

/* The multiples of the kept columns before `column` that come closest to it. Fills `size`. */
void tw_triangle_relation(const tw_triangle *triangle, int64_t column, double *multiples);

/* Fills both triangles of the inverse of A, with zeros for the skipped columns. */
void tw_triangle_invert(const tw_triangle *triangle, double *inverse);

#endif
