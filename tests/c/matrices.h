/* Random matrices in every layout, each beside its plain dense twin. */
#ifndef TESTS_MATRICES_H
#define TESTS_MATRICES_H

#include "base/random.h"
#include "matrix/matrix.h"

typedef struct test_matrix {
    tw_matrix x;
    double *plain; /* row-major, centred as the blocks are */
} test_matrix;

/* Between one and five blocks of random kinds, types and widths, none of them CSC. */
test_matrix random_matrix(tw_random *random, int64_t rows, int64_t widest, tw_arena *arena);

double *random_normals(tw_random *random, int64_t count, tw_arena *arena);

/* Between 0 and 3, with about one in five exactly 0. */
double *random_weights(tw_random *random, int64_t count, tw_arena *arena);

#endif
