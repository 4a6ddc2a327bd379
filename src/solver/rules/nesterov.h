/* Nesterov's momentum (Sutskever et al., 2013), with the look-ahead point as the iterate. */
#ifndef TW_SOLVER_RULES_NESTEROV_H
#define TW_SOLVER_RULES_NESTEROV_H

#include "solver/rules/sweep.h"

TW_INLINE rule_move nesterov_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal velocity = slot[0] = step->beta1 * slot[0] + grad;

    return (rule_move){step->rate * (grad + step->beta1 * velocity),
                       v_splat(step->rate / (1.0 - step->beta1))};
}

DEFINE_RULE(nesterov, nesterov_move, 1, .idling = TW_IDLE_COASTS, .beta1 = 0.9,
            .looks_ahead = true);

#endif
