/* Matrices that lie on disk, and are cheap to walk in order only. */
#ifndef TW_MATRIX_SPILLED_H
#define TW_MATRIX_SPILLED_H

#include "matrix/matrix.h"

/* Whether visiting this rank's rows at random would go to the disk, for them or for their labels.
 */
bool tw_matrix_is_spilled(const tw_matrix *x);

/* Whether, on any rank, so many vectors with a number for each row would not all stay in memory. */
bool tw_rows_outgrow_memory(const tw_matrix *x, int64_t vectors);

/* In how many places each of so many threads may walk through spills at once. At least 1. */
int64_t tw_most_places(int threads);

/*
 * A walk over a block of columns keeps a piece of each resident for every thread, and reads the
 * disk in as many places. Where they are too many for that, the block becomes a copy in row-major
 * order.
 */
tw_status tw_block_pack_if_spilled(tw_block *block, int64_t rows, tw_arena *arena, tw_error *err);

#endif
