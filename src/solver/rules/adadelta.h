/* AdaDelta (Zeiler, 2012, Algorithm 1), which is this at rate 1. */
#ifndef TW_SOLVER_RULES_ADADELTA_H
#define TW_SOLVER_RULES_ADADELTA_H

#include "solver/rules/sweep.h"

TW_INLINE rule_move adadelta_move(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step)
{
    enum { GRAD_SQUARE, MOVE_SQUARE };

    slot[GRAD_SQUARE] = running_mean(slot[GRAD_SQUARE], grad * grad, step->beta2);
    const vreal ratio =
        v_sqrt((slot[MOVE_SQUARE] + step->epsilon) / (slot[GRAD_SQUARE] + step->epsilon));
    const vreal move = ratio * grad;
    slot[MOVE_SQUARE] = running_mean(slot[MOVE_SQUARE], move * move, step->beta2);

    return (rule_move){step->rate * move, step->rate * ratio};
}

DEFINE_RULE(adadelta, adadelta_move, 2, .idling = TW_IDLE_FORGETS, .beta2 = 0.95, .epsilon = 1e-6,
            .fixed_rate = 1.0);

#endif
