/* AdamW (Loshchilov and Hutter, 2019): Adam, with a weight decay that bypasses the moments. */
#ifndef TW_SOLVER_RULES_ADAMW_H
#define TW_SOLVER_RULES_ADAMW_H

#include "solver/rules/adam.h"

DEFINE_RULE(adamw, adam_move, 2, ADAM_FIELDS, .epsilon = 1e-8, .weight_decay = 0.01);

#endif
