/*
 * Expressions such as "a*exp(-b*x)+c", and their derivatives. An expression is a graph in which
 * equal subexpressions are one node; differentiating adds nodes to it. program.h evaluates them.
 */
#ifndef TW_EXPR_EXPR_H
#define TW_EXPR_EXPR_H

#include "base/memory.h"

enum {
    TW_EXPR_MAX_LENGTH = 100000, /* bytes */
    TW_EXPR_MAX_DEPTH = 200,     /* brackets, calls, signs and powers inside one another */
    TW_EXPR_MAX_NAMES = 2000
};

typedef struct tw_expr tw_expr;

/* The value of the whole expression, of a part of it, or of a derivative. */
typedef int32_t tw_node;

/* A fault is TW_ERROR_USAGE. Its message ends with the text around it and a caret beneath. */
tw_status tw_expr_parse(const char *text, tw_expr **expr, tw_error *err);
void tw_expr_free(tw_expr *expr);

tw_node tw_expr_root(const tw_expr *expr);

/* The variables, numbered in the order in which they first appear, without their quotes. */
int tw_expr_name_count(const tw_expr *expr);
const char *tw_expr_name(const tw_expr *expr, int name);

/* The number of the variable called `text`, or -1. */
int tw_expr_find(const tw_expr *expr, const char *text);

/* Adds the text around a variable's first use, and a caret, to the message already in `err`. */
void tw_expr_point_at(const tw_expr *expr, int name, tw_error *err);

/* Fails at the first variable that is not one of `known`, with "did you mean" or else `advice`. */
tw_status tw_expr_check_names(const tw_expr *expr, const char *const *known, int64_t count,
                              const char *advice, tw_error *err);

/*
 * Sets gradient[name] to the derivative of `node` in each variable, for a few times the cost of
 * `node` itself. Apply it to one of those for second derivatives. At a kink of abs, min or max the
 * derivative is the mean of the two sides; that of `if` is that of the branch taken.
 */
tw_status tw_expr_gradient(tw_expr *expr, tw_node node, tw_node *gradient, tw_error *err);

/* Whether `node` is the same number everywhere, and which. */
bool tw_expr_is_constant(const tw_expr *expr, tw_node node, double *value);

/* Whether a variable reaches abs, min, max, a comparison or the like, where slopes can jump. */
tw_status tw_expr_has_kinks(const tw_expr *expr, int name, bool *kinks, tw_error *err);

#endif
