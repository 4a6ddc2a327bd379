/* The rows as dual coordinate ascent wants them: one at a time, scaled so that every ridge is 1. */
#ifndef TW_SOLVER_DUAL_ROWS_H
#define TW_SOLVER_DUAL_ROWS_H

#include "matrix/scatter.h"
#include "objective/risk.h"

/*
 * Each column has a slot, which holds its coefficient over its scale. A column is plain if it has a
 * ridge and nothing else; the others, and the intercept, are anchored, and have the first slots.
 *
 * Where most columns are rare, as the words of a text are, the rows are copied: the commonest
 * columns then share the cache, and a plain one that occurs in one row only gets no slot, since all
 * it does is add to that row's `solitary` length. Else they are read in place, if they can be.
 */
typedef struct tw_dual_rows {
    const tw_risk *risk;
    int64_t slots, anchored;
    int64_t *column_of; /* for each anchored slot */
    double *scale;      /* the same */
    double plain_scale; /* NaN unless all the coefficients are plain, and alike */

    double *length;   /* each row's squared length, over all its columns */
    double *solitary; /* the part of that which has no slot */
    int64_t lead;     /* how many rows ahead to prefetch */

    tw_range *ranges; /* of the copy; NULL if there is none */
    int32_t *slot;
    double *value;
} tw_dual_rows;

/* Whether they would stay in memory, as they must, since they are visited at random. */
bool tw_dual_rows_fit(const tw_risk *risk);

/*
 * The columns without a ridge together add at least `least_reach` to a row's squared length, which
 * is how far an epoch moves the scores for each unit of mean slope.
 */
tw_status tw_dual_rows_init(tw_dual_rows *rows, const tw_risk *risk, double least_reach,
                            tw_arena *arena, tw_error *err);

/* A row's dot product with the slots. Meanwhile it fetches the entries of the row `upcoming`. */
double tw_dual_rows_dot(const tw_dual_rows *rows, int64_t row, int64_t upcoming,
                        const double *slots);

void tw_dual_rows_add(const tw_dual_rows *rows, int64_t row, double multiple, double *slots);

/* Fetches what must be known of a row before its entries can be. */
void tw_dual_rows_prefetch(const tw_dual_rows *rows, int64_t row);

#endif
