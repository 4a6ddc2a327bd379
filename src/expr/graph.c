/* Building the graph: sharing equal nodes, and rewriting into cheaper or more accurate forms. */
#include "expr/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { FIRST_CAPACITY = 64, MOST_NODES = 1 << 28, LARGEST_UNROLLED_POWER = 16 };

static bool same_term(const tw_term *a, const tw_term *b)
{
    return a->op == b->op && memcmp(a->operand, b->operand, sizeof a->operand) == 0 &&
           (a->number == b->number || (isnan(a->number) && isnan(b->number)));
}

static tw_node *bucket_for(const tw_expr *expr, const tw_term *term)
{
    const size_t mask = 2 * (size_t)expr->capacity - 1;

    for (size_t at = XXH3_64bits(term, sizeof *term);; at++) {
        tw_node *bucket = &expr->buckets[at & mask];
        if (*bucket < 0 || same_term(&expr->terms[*bucket], term))
            return bucket;
    }
}

static void grow(tw_expr *expr)
{
    const int64_t capacity = tw_max(FIRST_CAPACITY, 2 * (int64_t)expr->capacity);
    tw_term *terms = TW_NEW(&expr->arena, tw_term, capacity);
    tw_node *buckets = TW_NEW(&expr->arena, tw_node, 2 * capacity);

    expr->arena.failed |= capacity > MOST_NODES;
    if (expr->arena.failed)
        return;
    memset(buckets, -1, 2 * (size_t)capacity * sizeof *buckets);
    expr->buckets = buckets;
    expr->capacity = (int32_t)capacity;

    const tw_term *old = expr->terms;
    expr->terms = terms;
    for (tw_node node = 0; node < expr->count; node++) {
        terms[node] = old[node];
        *bucket_for(expr, &terms[node]) = node;
    }
}

static tw_node intern(tw_expr *expr, tw_term term)
{
    if (expr->count == expr->capacity && !expr->arena.failed)
        grow(expr);
    if (expr->arena.failed)
        return TW_ZERO;

    tw_node *bucket = bucket_for(expr, &term);
    if (*bucket < 0) {
        *bucket = expr->count++;
        expr->terms[*bucket] = term;
    }
    return *bucket;
}

tw_status tw_graph_new(const char *text, tw_expr **expr, tw_error *err)
{
    tw_arena arena = {0};
    tw_expr *made = TW_NEW(&arena, tw_expr, 1);

    if (!made)
        return TW_FAIL_MEMORY(err);
    made->arena = arena;
    made->text = tw_arena_string(&made->arena, text);
    made->variables =
        TW_NEW(&made->arena, tw_variable, tw_min((int64_t)strlen(text), TW_EXPR_MAX_NAMES));
    tw_graph_number(made, 0.0);
    tw_graph_number(made, 1.0);
    if (made->arena.failed) {
        tw_expr_free(made);
        return TW_FAIL_MEMORY(err);
    }
    *expr = made;
    return TW_OK;
}

void tw_expr_free(tw_expr *expr)
{
    if (expr)
        tw_arena_free(&expr->arena);
}

tw_node tw_expr_root(const tw_expr *expr)
{
    return expr->root;
}

bool tw_expr_is_constant(const tw_expr *expr, tw_node node, double *value)
{
    *value = expr->terms[node].number;
    return expr->terms[node].op == TW_OP_NUMBER;
}

tw_node tw_graph_number(tw_expr *expr, double number)
{
    return intern(expr, (tw_term){.op = TW_OP_NUMBER, .number = number == 0.0 ? 0.0 : number});
}

tw_node tw_graph_name(tw_expr *expr, int name)
{
    return intern(expr, (tw_term){.op = TW_OP_NAME, .operand = {name}});
}

tw_node tw_graph_with_tail(tw_expr *expr, tw_op op, tw_node a)
{
    return tw_graph_binary(expr, op, a, tw_graph_unary(expr, TW_OP_TAIL, a));
}

static tw_node negate(tw_expr *expr, tw_node a)
{
    return tw_graph_unary(expr, TW_OP_NEGATE, a);
}

/* The logistic loss, in each way that people write it, must not overflow for a large score. */
tw_node tw_graph_unary(tw_expr *expr, tw_op op, tw_node a)
{
    const tw_term inner = expr->terms[a];
    const tw_node first = inner.operand[0];

    if (op == TW_OP_NEGATE && inner.op == TW_OP_NUMBER)
        return tw_graph_number(expr, -inner.number);
    if (op == TW_OP_NEGATE && inner.op == TW_OP_NEGATE)
        return first;
    if (op == TW_OP_TAIL && inner.op == TW_OP_NEGATE)
        return tw_graph_unary(expr, op, first);
    if (op == TW_OP_LOG && inner.op == TW_OP_ADD && first == TW_ONE)
        return tw_graph_unary(expr, TW_OP_LOG1P, inner.operand[1]);
    if (op == TW_OP_LOG1P && inner.op == TW_OP_EXP)
        return tw_graph_with_tail(expr, TW_OP_SOFTPLUS, first);
    if (op == TW_OP_LOG && inner.op == TW_OP_SIGMOID)
        return negate(expr, tw_graph_with_tail(expr, TW_OP_SOFTPLUS, negate(expr, first)));
    return intern(expr, (tw_term){.op = op, .operand = {a}});
}

static tw_node whole_power(tw_expr *expr, tw_node base, int exponent)
{
    if (exponent == 0)
        return TW_ONE;
    const tw_node half = whole_power(expr, base, exponent / 2);
    const tw_node square = tw_graph_binary(expr, TW_OP_MULTIPLY, half, half);
    return exponent % 2 ? tw_graph_binary(expr, TW_OP_MULTIPLY, square, base) : square;
}

/* A few products and a root cost far less than pow. `halves` is twice the exponent. */
static tw_node unrolled_power(tw_expr *expr, tw_node base, int halves)
{
    tw_node power = whole_power(expr, base, abs(halves) / 2);

    if (halves % 2)
        power =
            tw_graph_binary(expr, TW_OP_MULTIPLY, power, tw_graph_unary(expr, TW_OP_SQRT, base));
    return halves < 0 ? tw_graph_binary(expr, TW_OP_DIVIDE, TW_ONE, power) : power;
}

/* The rewrites return NONE where they do not apply. Commuting operands arrive in order. */
enum { NONE = -1 };

static tw_node rewrite_sum(tw_expr *expr, tw_op op, tw_node a, tw_node b)
{
    const tw_term left = expr->terms[a], right = expr->terms[b];
    const bool adding = op == TW_OP_ADD;

    if (left.op == TW_OP_NUMBER && right.op == TW_OP_NUMBER)
        return tw_graph_number(expr, left.number + (adding ? right.number : -right.number));
    if (b == TW_ZERO)
        return a;
    if (a == TW_ZERO)
        return adding ? b : negate(expr, b);
    if (right.op == TW_OP_NEGATE)
        return tw_graph_binary(expr, adding ? TW_OP_SUBTRACT : TW_OP_ADD, a, right.operand[0]);
    if (adding && left.op == TW_OP_NEGATE)
        return tw_graph_binary(expr, TW_OP_SUBTRACT, b, left.operand[0]);
    if (!adding && a == TW_ONE && right.op == TW_OP_SIGMOID)
        return tw_graph_with_tail(expr, TW_OP_SIGMOID, negate(expr, right.operand[0]));
    return NONE;
}

static bool is_plain_factor(const tw_term *term)
{
    return term->op == TW_OP_NUMBER && isfinite(term->number);
}

static tw_node rewrite_product(tw_expr *expr, tw_op op, tw_node a, tw_node b)
{
    const tw_term left = expr->terms[a], right = expr->terms[b];

    if (op == TW_OP_CHAIN && a == TW_ZERO)
        return TW_ZERO;
    if (left.op == TW_OP_NUMBER && right.op == TW_OP_NUMBER)
        return tw_graph_number(expr, left.number * right.number);
    if (a == TW_ONE)
        return b;
    if (left.op == TW_OP_NUMBER && left.number == -1.0)
        return negate(expr, b);
    if (right.op == TW_OP_NUMBER && right.number == -1.0)
        return negate(expr, a);
    if (op == TW_OP_CHAIN && (is_plain_factor(&left) || is_plain_factor(&right)))
        return tw_graph_binary(expr, TW_OP_MULTIPLY, a, b);
    return NONE;
}

static tw_node rewrite_quotient(tw_expr *expr, tw_node a, tw_node b)
{
    const tw_term left = expr->terms[a], right = expr->terms[b];

    if (left.op == TW_OP_NUMBER && right.op == TW_OP_NUMBER)
        return tw_graph_number(expr, left.number / right.number);
    if (b == TW_ONE)
        return a;
    if (a == TW_ONE && right.op == TW_OP_ADD && right.operand[0] == TW_ONE) {
        const tw_term added = expr->terms[right.operand[1]];
        if (added.op == TW_OP_EXP)
            return tw_graph_with_tail(expr, TW_OP_SIGMOID, negate(expr, added.operand[0]));
    }
    return NONE;
}

static tw_node rewrite_power(tw_expr *expr, tw_node a, tw_node b)
{
    double exponent = 0.0;

    if (tw_expr_is_constant(expr, b, &exponent) && fabs(exponent) <= LARGEST_UNROLLED_POWER &&
        2.0 * exponent == trunc(2.0 * exponent))
        return unrolled_power(expr, a, (int)(2.0 * exponent));
    return NONE;
}

tw_node tw_graph_binary(tw_expr *expr, tw_op op, tw_node a, tw_node b)
{
    const bool product = op == TW_OP_MULTIPLY || op == TW_OP_CHAIN;
    tw_node rewritten = NONE;

    if ((product || op == TW_OP_ADD) && a > b)
        return tw_graph_binary(expr, op, b, a);
    if (op == TW_OP_ADD || op == TW_OP_SUBTRACT)
        rewritten = rewrite_sum(expr, op, a, b);
    else if (product)
        rewritten = rewrite_product(expr, op, a, b);
    else if (op == TW_OP_DIVIDE)
        rewritten = rewrite_quotient(expr, a, b);
    else if (op == TW_OP_POWER)
        rewritten = rewrite_power(expr, a, b);
    return rewritten != NONE ? rewritten : intern(expr, (tw_term){.op = op, .operand = {a, b}});
}

tw_node tw_graph_if(tw_expr *expr, tw_node condition, tw_node yes, tw_node no)
{
    return intern(expr, (tw_term){.op = TW_OP_IF, .operand = {condition, yes, no}});
}
