/* The loop that every rule is inlined into. */
#ifndef TW_SOLVER_RULES_SWEEP_H
#define TW_SOLVER_RULES_SWEEP_H

#include "base/simd.h"
#include "solver/rules/rule.h"

/*
 * `delta` is subtracted from the weights. `gain` is delta over the gradient once a steady gradient
 * has filled the rule's memory; an L1 step scaled by it leaves the true optimum a fixed point.
 */
typedef struct rule_move {
    vreal delta, gain;
} rule_move;

typedef rule_move rule_formula(vreal grad, vreal slot[TW_RULE_SLOTS], const tw_rule_step *step);

TW_INLINE vreal running_mean(vreal mean, vreal value, double decay)
{
    return decay * mean + (1.0 - decay) * value;
}

/* The arguments are copies, which the stores cannot alias. */
TW_INLINE void sweep_arrays(rule_formula *formula, int slots, tw_rule_arrays at,
                            tw_rule_gradient gradient, tw_rule_step step)
{
    for (int64_t i = 0; i < at.size; i += TW_LANES) {
        vreal weight = v_load(at.weights + i), slot[TW_RULE_SLOTS];
        const vreal grad = gradient.multiple * v_load(gradient.direction + i) +
                           (gradient.l2 ? v_load(gradient.l2 + i) * weight : v_splat(-0.0));
        for (int s = 0; s < slots; s++)
            slot[s] = v_load(at.slot[s] + i);
        const rule_move move = formula(grad, slot, &step);
        for (int s = 0; s < slots; s++)
            v_store(at.slot[s] + i, slot[s]);

        if (at.decays)
            weight -= step.rate * step.weight_decay * v_load(at.decays + i) * weight;
        weight -= move.delta;
        if (at.l1) {
            const vreal reach = move.gain * v_load(at.l1 + i);
            weight -= v_min(v_max(weight, -reach), reach);
        }
        if (at.lower)
            weight = v_min(v_max(weight, v_load(at.lower + i)), v_load(at.upper + i));
        v_store(at.weights + i, weight);
    }
}

/* The usual case gets a loop of its own, with no tests in it. */
TW_INLINE void sweep(rule_formula *formula, int slots, const tw_rule_arrays *at,
                     const tw_rule_gradient *gradient, const tw_rule_step *step)
{
    const tw_rule_arrays plain = {
        .size = at->size, .weights = at->weights, .slot = {at->slot[0], at->slot[1], at->slot[2]}};

    if (at->decays || at->l1 || at->lower)
        sweep_arrays(formula, slots, *at, *gradient, *step);
    else
        sweep_arrays(formula, slots, plain, *gradient, *step);
}

/* Defines the tw_rule `title`_rule. Further arguments are its fields. */
#define DEFINE_RULE(title, formula, slot_count, ...)                                       \
    static void title##_update(const tw_rule_arrays *at, const tw_rule_gradient *gradient, \
                               const tw_rule_step *step)                                   \
    {                                                                                      \
        sweep(formula, slot_count, at, gradient, step);                                    \
    }                                                                                      \
    static const tw_rule title##_rule = {                                                  \
        .name = #title, .slots = (slot_count), .update = title##_update, __VA_ARGS__}

#endif
