/*
 * Reverse-mode differentiation. The chain rule multiplies with TW_OP_CHAIN, so a branch that is not
 * taken adds nothing even where it is undefined, and the derivative of x^b in b is 0 at x = 0.
 */
#include <math.h>

#include "expr/graph.h"

static tw_node plus(tw_expr *expr, tw_node a, tw_node b)
{
    return tw_graph_binary(expr, TW_OP_ADD, a, b);
}

static tw_node minus(tw_expr *expr, tw_node a, tw_node b)
{
    return tw_graph_binary(expr, TW_OP_SUBTRACT, a, b);
}

static tw_node times(tw_expr *expr, tw_node a, tw_node b)
{
    return tw_graph_binary(expr, TW_OP_MULTIPLY, a, b);
}

static tw_node chain(tw_expr *expr, tw_node a, tw_node b)
{
    return tw_graph_binary(expr, TW_OP_CHAIN, a, b);
}

static tw_node negated(tw_expr *expr, tw_node a)
{
    return tw_graph_unary(expr, TW_OP_NEGATE, a);
}

static tw_node over(tw_expr *expr, double number, tw_node a)
{
    return tw_graph_binary(expr, TW_OP_DIVIDE, tw_graph_number(expr, number), a);
}

/* The derivative of f = op(a) in a. */
static tw_node unary_partial(tw_expr *expr, tw_op op, tw_node f, tw_node a)
{
    switch (op) {
    case TW_OP_NEGATE:
        return tw_graph_number(expr, -1.0);
    case TW_OP_ABS:
        return tw_graph_unary(expr, TW_OP_SIGN, a);
    case TW_OP_SQRT:
        return over(expr, 0.5, f);
    case TW_OP_EXP:
        return f;
    case TW_OP_EXPM1:
        return tw_graph_unary(expr, TW_OP_EXP, a);
    case TW_OP_LOG:
        return over(expr, 1.0, a);
    case TW_OP_LOG1P:
        return over(expr, 1.0, plus(expr, TW_ONE, a));
    case TW_OP_LOG2:
        return over(expr, M_LOG2E, a);
    case TW_OP_LOG10:
        return over(expr, M_LOG10E, a);
    case TW_OP_SIN:
        return tw_graph_unary(expr, TW_OP_COS, a);
    case TW_OP_COS:
        return negated(expr, tw_graph_unary(expr, TW_OP_SIN, a));
    case TW_OP_TAN:
        return plus(expr, TW_ONE, times(expr, f, f));
    case TW_OP_ASIN:
    case TW_OP_ACOS: {
        const tw_node gap = times(expr, minus(expr, TW_ONE, a), plus(expr, TW_ONE, a));
        return over(expr, op == TW_OP_ASIN ? 1.0 : -1.0, tw_graph_unary(expr, TW_OP_SQRT, gap));
    }
    case TW_OP_ATAN:
        return over(expr, 1.0, plus(expr, TW_ONE, times(expr, a, a)));
    case TW_OP_SINH:
        return tw_graph_unary(expr, TW_OP_COSH, a);
    case TW_OP_COSH:
        return tw_graph_unary(expr, TW_OP_SINH, a);
    case TW_OP_TANH:
        return minus(expr, TW_ONE, times(expr, f, f));
    case TW_OP_ERF:
        return times(expr, tw_graph_number(expr, M_2_SQRTPI),
                     tw_graph_unary(expr, TW_OP_EXP, negated(expr, times(expr, a, a))));
    default: /* steps; and a tail, whose effect its users account for */
        return TW_ZERO;
    }
}

/* 1 if a > b, 0 if a < b, and a half at a tie. */
static tw_node share_of_larger(tw_expr *expr, tw_node a, tw_node b)
{
    const tw_node sign = tw_graph_unary(expr, TW_OP_SIGN, minus(expr, a, b));
    return times(expr, tw_graph_number(expr, 0.5), plus(expr, TW_ONE, sign));
}

/* The derivative of f = op(a, b) in a if `first`, else in b. */
static tw_node binary_partial(tw_expr *expr, tw_op op, tw_node f, tw_node a, tw_node b, bool first)
{
    const tw_node own = first ? a : b, other = first ? b : a;

    switch (op) {
    case TW_OP_ADD:
        return TW_ONE;
    case TW_OP_SUBTRACT:
        return tw_graph_number(expr, first ? 1.0 : -1.0);
    case TW_OP_MULTIPLY:
    case TW_OP_CHAIN:
        return other;
    case TW_OP_DIVIDE:
        return first ? over(expr, 1.0, b) : negated(expr, chain(expr, f, over(expr, 1.0, b)));
    case TW_OP_POWER:
        return first ? chain(expr, b, tw_graph_binary(expr, op, a, minus(expr, b, TW_ONE)))
                     : chain(expr, f, tw_graph_unary(expr, TW_OP_LOG, a));
    case TW_OP_ATAN2: {
        const tw_node radius2 = plus(expr, times(expr, a, a), times(expr, b, b));
        return times(expr, other, over(expr, first ? 1.0 : -1.0, radius2));
    }
    case TW_OP_MIN:
        return share_of_larger(expr, other, own);
    case TW_OP_MAX:
        return share_of_larger(expr, own, other);
    case TW_OP_SIGMOID:
        return first ? times(expr, f, minus(expr, TW_ONE, f)) : TW_ZERO;
    case TW_OP_SOFTPLUS:
        return first ? tw_graph_with_tail(expr, TW_OP_SIGMOID, a) : TW_ZERO;
    default: /* comparisons */
        return TW_ZERO;
    }
}

/* What a node with the derivative `adjoint` passes on to its operand number `which`. */
static tw_node passed_on(tw_expr *expr, tw_node node, int which, tw_node adjoint)
{
    const tw_term term = expr->terms[node];
    const tw_node a = term.operand[0], b = term.operand[1];

    if (term.op == TW_OP_IF)
        return which == 0   ? TW_ZERO
               : which == 1 ? tw_graph_if(expr, a, adjoint, TW_ZERO)
                            : tw_graph_if(expr, a, TW_ZERO, adjoint);
    return chain(expr, adjoint,
                 tw_op_arity(term.op) == 1 ? unary_partial(expr, term.op, node, a)
                                           : binary_partial(expr, term.op, node, a, b, which == 0));
}

tw_status tw_expr_gradient(tw_expr *expr, tw_node node, tw_node *gradient, tw_error *err)
{
    tw_arena arena = {0};
    tw_node *adjoint = TW_NEW(&arena, tw_node, node + 1);

    TW_CHECK(tw_arena_check(&arena, err));
    for (int name = 0; name < expr->variable_count; name++)
        gradient[name] = TW_ZERO;

    adjoint[node] = TW_ONE;
    for (; node >= 0; node--) {
        const tw_term term = expr->terms[node];
        if (adjoint[node] == TW_ZERO)
            continue;
        if (term.op == TW_OP_NAME)
            gradient[term.operand[0]] = adjoint[node];
        for (int which = 0; which < tw_op_arity(term.op); which++) {
            tw_node *sum = &adjoint[term.operand[which]];
            if (expr->terms[term.operand[which]].op != TW_OP_NUMBER)
                *sum = plus(expr, *sum, passed_on(expr, node, which, adjoint[node]));
        }
    }
    tw_arena_free(&arena);
    return tw_arena_check(&expr->arena, err);
}

/* A root counts, since sqrt(r^2) is one way to write abs(r). */
static bool can_kink(tw_op op)
{
    return op == TW_OP_ABS || op == TW_OP_SIGN || op == TW_OP_FLOOR || op == TW_OP_SQRT ||
           (op >= TW_OP_MIN && op <= TW_OP_EQUAL) || op == TW_OP_IF;
}

tw_status tw_expr_has_kinks(const tw_expr *expr, int name, bool *kinks, tw_error *err)
{
    tw_arena arena = {0};
    bool *reached = TW_NEW(&arena, bool, expr->root + 1);

    TW_CHECK(tw_arena_check(&arena, err));
    *kinks = false;
    for (tw_node node = 0; node <= expr->root; node++) {
        const tw_term *term = &expr->terms[node];
        reached[node] = term->op == TW_OP_NAME && term->operand[0] == name;
        for (int which = 0; which < tw_op_arity(term->op); which++)
            reached[node] |= reached[term->operand[which]];
        *kinks |= can_kink(term->op) && reached[term->op == TW_OP_IF ? term->operand[0] : node];
    }
    tw_arena_free(&arena);
    return TW_OK;
}
