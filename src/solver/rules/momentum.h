/* The heavy ball (Polyak, 1964). */
#ifndef TW_SOLVER_RULES_MOMENTUM_H
#define TW_SOLVER_RULES_MOMENTUM_H

#include "solver/rules/sweep.h"

TW_INLINE rule_move momentum_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal velocity = slot[0] = step->beta1 * slot[0] + grad;

    return (rule_move){step->rate * velocity, v_splat(step->rate / (1.0 - step->beta1))};
}

DEFINE_RULE(momentum, momentum_move, 1, .idling = TW_IDLE_COASTS, .beta1 = 0.9);

#endif
