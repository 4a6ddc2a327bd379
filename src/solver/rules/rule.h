/* Update rules: how a textbook method turns a gradient into a move, one coordinate at a time. */
#ifndef TW_SOLVER_RULES_RULE_H
#define TW_SOLVER_RULES_RULE_H

#include <stdint.h>

#include "base/isa.h"

enum { TW_RULE_SLOTS = 3 };

/* The numbers that all coordinates share during update t, counted from 1. */
typedef struct tw_rule_step {
    double rate;
    double beta1, beta2, epsilon, weight_decay;
    double power1, power2; /* beta1^t and beta2^t */
} tw_rule_step;

/* Each array is padded with zeros to a multiple of TW_MAX_LANES. */
typedef struct tw_rule_arrays {
    int64_t size;
    double *weights;
    double *slot[TW_RULE_SLOTS]; /* the rule's memory */
    double *decays;              /* 1 where weight decay applies; NULL without any */
    double *l1;                  /* NULL without an L1 penalty */
    double *lower, *upper;       /* both NULL without bounds */
} tw_rule_arrays;

/* multiple * direction + l2 * weights: in this form one row's gradient need not be written out. */
typedef struct tw_rule_gradient {
    const double *direction;
    double multiple;
    const double *l2; /* or NULL */
} tw_rule_gradient;

/* What a gradient of zero does, which decides whether a sparse row's step can skip a coordinate. */
typedef enum tw_rule_idling {
    TW_IDLE_STILL,   /* nothing */
    TW_IDLE_FORGETS, /* the slots decay by beta2 */
    TW_IDLE_COASTS,  /* the velocity in slot 0 decays by beta1, and moves the weight */
    TW_IDLE_MOVES    /* something with no closed form */
} tw_rule_idling;

typedef struct tw_rule {
    const char *name;
    int slots;
    tw_rule_idling idling;
    double beta1, beta2, epsilon, weight_decay; /* defaults; 0 for what the rule does not use */
    bool looks_ahead;                           /* the move uses the next velocity */

    /*
     * An adaptive rule moves by about the rate, whatever the gradient. Its default rate is
     * `fixed_rate`, or else `stride` times the length of a safe gradient step.
     */
    double stride, fixed_rate;

    /* Moves the weights, then shrinks them for L1 and clamps them to their bounds. */
    void (*update)(const tw_rule_arrays *at, const tw_rule_gradient *gradient,
                   const tw_rule_step *step);
} tw_rule;

/* Ends with NULL. */
typedef const tw_rule *const *const tw_rule_list;
TW_DECLARE_VARIANTS(tw_rule_list, tw_rules);

/* NULL unless `name` is a textbook method. */
const tw_rule *tw_rule_find(const char *name);

#endif
