/* Products of one block's tile of rows with a few vectors. Dispatch is once for each tile. */
#ifndef TW_MATRIX_KERNELS_H
#define TW_MATRIX_KERNELS_H

#include "base/isa.h"
#include "base/threads.h"
#include "matrix/matrix.h"

/* For k below `outputs`, adds a product with in[k * in_stride ...] to out[k * out_stride ...]. */
typedef struct tw_product {
    tw_range rows;
    int64_t ahead; /* how many rows on the next tile starts, to prefetch it; or 0 */
    int64_t outputs;
    const double *in;
    int64_t in_stride;
    double *out;
    int64_t out_stride;
} tw_product;

typedef void tw_product_kernel(const tw_block *block, const tw_product *product);

/* Vectors over rows are indexed from the tile's first row. */
typedef struct tw_block_kernels {
    tw_product_kernel *scores;     /* X w */
    tw_product_kernel *accumulate; /* X' r */
    tw_product_kernel *squares;    /* X' r with each element of X squared */
} tw_block_kernels;

TW_DECLARE_VARIANTS(const tw_block_kernels, tw_dense_kernels);
TW_DECLARE_VARIANTS(const tw_block_kernels, tw_ones_kernels);
TW_DECLARE_VARIANTS(const tw_block_kernels, tw_codes_kernels);
TW_DECLARE_VARIANTS(const tw_block_kernels, tw_csr_kernels);

static inline const tw_block_kernels *tw_kernels_of(const tw_block *block)
{
    switch (block->kind) {
    case TW_BLOCK_ONES:
        return TW_PICK(tw_ones_kernels);
    case TW_BLOCK_CODES:
        return TW_PICK(tw_codes_kernels);
    case TW_BLOCK_CSR:
        return TW_PICK(tw_csr_kernels);
    default:
        return TW_PICK(tw_dense_kernels);
    }
}

#endif
