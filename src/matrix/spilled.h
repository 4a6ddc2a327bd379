/* Matrices that lie on disk, and are cheap to walk in order only. */
#ifndef TW_MATRIX_SPILLED_H
#define TW_MATRIX_SPILLED_H

#include "matrix/matrix.h"

/* Whether visiting this rank's rows at random would go to the disk, for them or for their labels.
 */
bool tw_matrix_is_spilled(const tw_matrix *x);

/*
 * A walk over a block of columns keeps a piece of each resident for every thread, and reads the
 * disk in as many places. Where they are too many for that, the block becomes a copy in row-major
 * order.
 */
tw_status tw_block_pack_if_spilled(tw_block *block, int64_t rows, tw_arena *arena, tw_error *err);

#endif
