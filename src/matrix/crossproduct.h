/* The product of a wide matrix with itself, which is most of a Gram matrix and of its factor. */
#ifndef TW_MATRIX_CROSSPRODUCT_H
#define TW_MATRIX_CROSSPRODUCT_H

#include <stdint.h>

#include "base/isa.h"

/* sums += multiple A'A, in the upper triangle alone. Both matrices are row-major. */
typedef struct tw_crossproduct {
    const double *a;
    int64_t rows, columns, stride;
    double multiple;
    double *sums;
    int64_t sums_stride;
} tw_crossproduct;

typedef void tw_crossproduct_kernel(const tw_crossproduct *job);
TW_DECLARE_VARIANTS(tw_crossproduct_kernel, tw_crossproduct_adder);

/* Uses all threads, unless it is called from a parallel task. */
static inline void tw_add_crossproduct(tw_crossproduct job)
{
    TW_PICK(tw_crossproduct_adder)(&job);
}

#endif
