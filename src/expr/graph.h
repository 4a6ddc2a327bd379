/* The inside of an expression. A node's operands always come before it. */
#ifndef TW_EXPR_GRAPH_H
#define TW_EXPR_GRAPH_H

#include "expr/expr.h"

/* Grouped by the number of operands. */
typedef enum tw_op {
    TW_OP_NUMBER,
    TW_OP_NAME,

    TW_OP_NEGATE,
    TW_OP_ABS,
    TW_OP_SIGN,
    TW_OP_FLOOR,
    TW_OP_SQRT,
    TW_OP_EXP,
    TW_OP_EXPM1,
    TW_OP_LOG,
    TW_OP_LOG1P,
    TW_OP_LOG2,
    TW_OP_LOG10,
    TW_OP_SIN,
    TW_OP_COS,
    TW_OP_TAN,
    TW_OP_ASIN,
    TW_OP_ACOS,
    TW_OP_ATAN,
    TW_OP_SINH,
    TW_OP_COSH,
    TW_OP_TANH,
    TW_OP_ERF,
    TW_OP_TAIL, /* exp(-|a|): the costly part of a sigmoid and a softplus, which they share */

    TW_OP_ADD,
    TW_OP_SUBTRACT,
    TW_OP_MULTIPLY,
    TW_OP_CHAIN, /* a product that is 0 if either factor is, even if the other is not finite */
    TW_OP_DIVIDE,
    TW_OP_POWER,
    TW_OP_ATAN2,
    TW_OP_MIN,
    TW_OP_MAX,
    TW_OP_LESS,
    TW_OP_AT_MOST,
    TW_OP_EQUAL,
    TW_OP_SIGMOID,  /* of a, where b is its tail */
    TW_OP_SOFTPLUS, /* likewise */

    TW_OP_IF
} tw_op;

static inline int tw_op_arity(tw_op op)
{
    return (op >= TW_OP_NEGATE) + (op >= TW_OP_ADD) + (op >= TW_OP_IF);
}

/* Has no padding, so that it can be hashed as bytes. */
typedef struct tw_term {
    int32_t op;
    tw_node operand[3]; /* for a name, the first is its number */
    double number;
} tw_term;

typedef struct tw_variable {
    const char *name;
    size_t position; /* of its first use */
} tw_variable;

struct tw_expr {
    const char *text;
    tw_node root;

    tw_variable *variables;
    int variable_count;

    tw_term *terms;
    int32_t count, capacity;
    tw_node *buckets; /* an open hash table of twice the capacity; -1 where empty */

    tw_arena arena; /* once this has failed, every new node is TW_ZERO */
};

/* The first two nodes of every graph. */
enum { TW_ZERO, TW_ONE };

tw_status tw_graph_new(const char *text, tw_expr **expr, tw_error *err);

/* Each returns a node for its value, simplified, and shared with any equal node. */
tw_node tw_graph_number(tw_expr *expr, double number);
tw_node tw_graph_name(tw_expr *expr, int name);
tw_node tw_graph_unary(tw_expr *expr, tw_op op, tw_node a);
tw_node tw_graph_binary(tw_expr *expr, tw_op op, tw_node a, tw_node b);
tw_node tw_graph_if(tw_expr *expr, tw_node condition, tw_node yes, tw_node no);

/* `op` is TW_OP_SIGMOID or TW_OP_SOFTPLUS. */
tw_node tw_graph_with_tail(tw_expr *expr, tw_op op, tw_node a);

/* Adds the text around byte `position`, and a caret under it, to the message in `err`. */
void tw_point_at(const char *text, size_t position, tw_error *err);

#endif
