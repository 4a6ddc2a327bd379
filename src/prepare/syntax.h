/* The terms of -x: columns, a:b, a*b, poly(a,3) and functions of one column. */
#ifndef TW_PREPARE_SYNTAX_H
#define TW_PREPARE_SYNTAX_H

#include "prepare/terms.h"

/*
 * Appends each distinct term to `terms`. A part's `variable` is its column's position, and a plain
 * column is TW_PART_POWER whatever it holds. The parts live in `arena`.
 */
tw_status tw_terms_parse(const tw_data *table, const char *text, tw_arena *arena, tw_buffer *terms,
                         tw_error *err);

/* Fills in `program` from `expression`, which must have exactly one variable. */
tw_status tw_part_compile(tw_part *part, tw_arena *arena, tw_error *err);

/* Whether `small` has exactly the parts of `large` other than `skipped`, which may be NULL. */
bool tw_term_matches(const tw_plan_term *small, const tw_plan_term *large, const tw_part *skipped);

#endif
