#include "solver/rules/rule.h"

#include "base/text.h"

const tw_rule *tw_rule_find(const char *name)
{
    const tw_rule *const *rule = *TW_PICK(tw_rules);

    while (*rule && !tw_is(tw_is(name, "sgd") ? "gd" : name, (*rule)->name))
        rule++;
    return *rule;
}
