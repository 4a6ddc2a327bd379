/* RMSProp (Tieleman and Hinton, 2012). */
#ifndef TW_SOLVER_RULES_RMSPROP_H
#define TW_SOLVER_RULES_RMSPROP_H

#include "solver/rules/sweep.h"

TW_INLINE rule_move rmsprop_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal square = slot[0] = running_mean(slot[0], grad * grad, step->beta2);
    const vreal gain = step->rate / (v_sqrt(square) + step->epsilon);

    return (rule_move){gain * grad, gain};
}

DEFINE_RULE(rmsprop, rmsprop_move, 1, .idling = TW_IDLE_FORGETS, .beta2 = 0.9, .epsilon = 1e-8,
            .stride = 0.01);

#endif
