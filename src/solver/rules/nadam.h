/* Nadam (Dozat, 2016), with constant momentum: Adam with the next step's mean. */
#ifndef TW_SOLVER_RULES_NADAM_H
#define TW_SOLVER_RULES_NADAM_H

#include "solver/rules/adam.h"

TW_INLINE rule_move nadam_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal gain = adam_move(grad, slot, step).gain;
    const double of_mean = step->beta1 / (1.0 - step->power1 * step->beta1);
    const double of_grad = (1.0 - step->beta1) / (1.0 - step->power1);

    return (rule_move){gain * (of_mean * slot[0] + of_grad * grad), gain};
}

DEFINE_RULE(nadam, nadam_move, 2, ADAM_FIELDS, .epsilon = 1e-8);

#endif
