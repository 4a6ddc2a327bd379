/* Eigenvalues of a small symmetric matrix. */
#ifndef TW_SOLVER_EIGEN_H
#define TW_SOLVER_EIGEN_H

#include "base/memory.h"

typedef struct tw_eigen {
    int64_t size;
    double *matrix; /* the caller fills it; afterwards its rows are the eigenvectors, if wanted */
    double *values; /* ascending */
    double *work;
    int *indices;
} tw_eigen;

tw_status tw_eigen_init(tw_eigen *eigen, int64_t size, tw_arena *arena, tw_error *err);

/* False if the matrix is not finite. */
bool tw_eigen_solve(const tw_eigen *eigen, bool vectors);

#endif
