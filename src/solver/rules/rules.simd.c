/* Every update rule, compiled for one instruction set. */
#include "solver/rules/adadelta.h"
#include "solver/rules/adagrad.h"
#include "solver/rules/adam.h"
#include "solver/rules/adamax.h"
#include "solver/rules/adamw.h"
#include "solver/rules/amsgrad.h"
#include "solver/rules/gd.h"
#include "solver/rules/momentum.h"
#include "solver/rules/nadam.h"
#include "solver/rules/nesterov.h"
#include "solver/rules/rmsprop.h"

static const tw_rule *const RULES[] = {
    &gd_rule,   &momentum_rule, &nesterov_rule, &adagrad_rule, &adadelta_rule, &rmsprop_rule,
    &adam_rule, &adamw_rule,    &adamax_rule,   &nadam_rule,   &amsgrad_rule,  NULL};

tw_rule_list TW_VARIANT(tw_rules) = RULES;
