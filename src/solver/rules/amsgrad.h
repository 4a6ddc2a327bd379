/* AMSGrad (Reddi, Kale and Kumar, 2018, Algorithm 2), which has no bias correction. */
#ifndef TW_SOLVER_RULES_AMSGRAD_H
#define TW_SOLVER_RULES_AMSGRAD_H

#include "solver/rules/adam.h"

TW_INLINE rule_move amsgrad_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal mean = slot[0] = running_mean(slot[0], grad, step->beta1);
    const vreal square = slot[1] = running_mean(slot[1], grad * grad, step->beta2);
    const vreal largest = slot[2] = v_max(square, slot[2]);
    const vreal gain = step->rate / (v_sqrt(largest) + step->epsilon);

    return (rule_move){gain * mean, gain};
}

DEFINE_RULE(amsgrad, amsgrad_move, 3, ADAM_FIELDS, .epsilon = 1e-8);

#endif
