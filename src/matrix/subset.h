/* Compact copies: a mini-batch, or the rows or columns that still matter. */
#ifndef TW_MATRIX_SUBSET_H
#define TW_MATRIX_SUBSET_H

#include "matrix/matrix.h"

/* Starts as {0}. Dense blocks become row-major doubles, already centred. */
typedef struct tw_subset {
    tw_examples examples;
    char *storage; /* reused by the next gather */
    size_t capacity;
    tw_arena arena;
} tw_subset;

/* `from` must have no CSC block. */
tw_status tw_subset_gather(tw_subset *subset, const tw_examples *from, const int64_t *rows,
                           int64_t count, tw_error *err);

/* The same in two steps, into memory of the caller's. */
size_t tw_subset_size(const tw_examples *from, const int64_t *rows, int64_t count);
tw_examples tw_subset_copy(const tw_examples *from, const int64_t *rows, int64_t count,
                           void *memory);

/* Copies some columns: column j becomes column place[j], or is left out for -1. */
tw_status tw_subset_columns(const tw_matrix *from, const int64_t *place, int64_t count,
                            tw_arena *arena, tw_matrix *to, tw_error *err);

void tw_subset_free(tw_subset *subset);

#endif
