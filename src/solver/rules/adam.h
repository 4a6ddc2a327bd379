/* Adam (Kingma and Ba, 2015, Algorithm 1). */
#ifndef TW_SOLVER_RULES_ADAM_H
#define TW_SOLVER_RULES_ADAM_H

#include "solver/rules/sweep.h"

#define ADAM_FIELDS .idling = TW_IDLE_MOVES, .beta1 = 0.9, .beta2 = 0.999, .stride = 0.1

TW_INLINE rule_move adam_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal mean = slot[0] = running_mean(slot[0], grad, step->beta1);
    const vreal square = slot[1] = running_mean(slot[1], grad * grad, step->beta2);
    const double unbias1 = 1.0 / (1.0 - step->power1), unbias2 = 1.0 / (1.0 - step->power2);
    const vreal gain = step->rate / (v_sqrt(unbias2 * square) + step->epsilon);

    return (rule_move){gain * unbias1 * mean, gain};
}

DEFINE_RULE(adam, adam_move, 2, ADAM_FIELDS, .epsilon = 1e-8);

#endif
