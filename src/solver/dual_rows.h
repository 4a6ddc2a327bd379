/* The rows as dual coordinate ascent wants them: compact, and scaled so that every ridge is 1. */
#ifndef TW_SOLVER_DUAL_ROWS_H
#define TW_SOLVER_DUAL_ROWS_H

#include "objective/risk.h"

/*
 * A column with a ridge alone that occurs in one row only, as most words of a text do, is left out:
 * all it does is add to that row's `solitary` length. The others get slots, the commonest first.
 */
typedef struct tw_dual_rows {
    int64_t slots;
    int64_t anchored;   /* the first slots: columns that are not plain */
    int64_t *column_of; /* for each slot */
    double *scale;      /* for each slot: a coefficient is this times the slot's value */

    /* Row i runs from starts[i] to ends[i]. From there to the next row come its solitary columns,
     * by their own numbers, with the multiples of its pull that are their coefficients. */
    int64_t *starts, *ends;
    int32_t *slot;
    double *value;
    double *length;   /* each row's squared length, over all its columns */
    double *solitary; /* the part of that which is left out */
} tw_dual_rows;

/* Whether a column has a ridge and nothing else. */
static inline bool tw_is_plain(const tw_penalty *penalty, int64_t column)
{
    return tw_penalty_is_smooth(penalty) && tw_element_or(penalty->l2, column, 0.0) > 0.0;
}

/* `typical_error` is how far a score may be from its kink; it matters only without any ridge. */
tw_status tw_dual_rows_init(tw_dual_rows *rows, const tw_risk *risk, double typical_error,
                            tw_arena *arena, tw_error *err);

#endif
