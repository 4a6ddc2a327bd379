/* AdaGrad, in its diagonal form (Duchi, Hazan and Singer, 2011). */
#ifndef TW_SOLVER_RULES_ADAGRAD_H
#define TW_SOLVER_RULES_ADAGRAD_H

#include "solver/rules/sweep.h"

TW_INLINE rule_move adagrad_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    const vreal sum_of_squares = slot[0] += grad * grad;
    const vreal gain = step->rate / (v_sqrt(sum_of_squares) + step->epsilon);

    return (rule_move){gain * grad, gain};
}

DEFINE_RULE(adagrad, adagrad_move, 1, .idling = TW_IDLE_STILL, .epsilon = 1e-10, .stride = 1.0);

#endif
