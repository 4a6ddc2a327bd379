/* AdaMax (Kingma and Ba, 2015, Algorithm 2). */
#ifndef TW_SOLVER_RULES_ADAMAX_H
#define TW_SOLVER_RULES_ADAMAX_H

#include "solver/rules/adam.h"

TW_INLINE rule_move adamax_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal mean = slot[0] = running_mean(slot[0], grad, step->beta1);
    const vreal peak = slot[1] = v_max(v_abs(grad), step->beta2 * slot[1]);
    const vreal gain = v_select(peak == 0.0, 0.0, step->rate / peak); /* no gradient, no move */

    return (rule_move){gain * (1.0 / (1.0 - step->power1)) * mean, gain};
}

DEFINE_RULE(adamax, adamax_move, 2, ADAM_FIELDS);

#endif
