/* The Cholesky factor R'R of some rows and columns of a matrix, kept up as they come and go. */
#ifndef TW_MATRIX_SUBMATRIX_FACTOR_H
#define TW_MATRIX_SUBMATRIX_FACTOR_H

#include "base/memory.h"

/* Starts as {.arena}. */
typedef struct tw_submatrix_factor {
    int64_t count, capacity;
    int64_t *member; /* which row and column of the matrix each of R's stands for */
    double *r;       /* upper, row-major, with rows `capacity` apart */
    tw_arena *arena;
} tw_submatrix_factor;

/* A semidefinite matrix, with both triangles filled, plus a positive diagonal. */
typedef struct tw_ridged_matrix {
    const double *values;
    int64_t stride;
    const double *ridge;
} tw_ridged_matrix;

/* Each of the `joining` costs about count^2, and less in company. */
tw_status tw_submatrix_append(tw_submatrix_factor *factor, tw_ridged_matrix matrix,
                              const int64_t *joining, int64_t count, tw_error *err);

/* Takes out member[place]; the later ones move up. The last is the cheapest to remove. */
void tw_submatrix_remove(tw_submatrix_factor *factor, int64_t place);

/*
 * Replaces b with the solution of R'R x = b. What the earlier members leave of b[place] counts as
 * zero if it is within noise[member[place]], so that a column which repeats others stays still.
 */
void tw_submatrix_solve(const tw_submatrix_factor *factor, const double *noise, double *b);

#endif
