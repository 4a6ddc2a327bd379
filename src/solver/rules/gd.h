/* Gradient descent. */
#ifndef TW_SOLVER_RULES_GD_H
#define TW_SOLVER_RULES_GD_H

#include "solver/rules/sweep.h"

TW_INLINE rule_move gd_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    (void)slot;
    return (rule_move){step->rate * grad, v_splat(step->rate)};
}

DEFINE_RULE(gd, gd_move, 0, .idling = TW_IDLE_STILL);

#endif
