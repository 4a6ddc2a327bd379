/*
 * A recursive-descent parser. From the loosest binding to the tightest:
 *
 *     or    and    < <= > >= == !=    + -    * /    a sign    ^ (rightmost first)
 */
#include <math.h>
#include <utf8proc.h>

#include "base/number.h"
#include "base/text.h"
#include "expr/graph.h"

/* The first fault sticks; after it nothing is accepted, so every level returns at once. */
typedef struct parser {
    tw_expr *expr;
    const char *at, *end;
    int depth;
    bool failed;
    tw_error *err;
} parser;

static tw_node parse_or(parser *in);
static tw_node parse_signed(parser *in);

TW_PRINTF(3) static tw_node fault(parser *in, const char *where, const char *format, ...)
{
    if (!in->failed) {
        char cause[256];
        va_list arguments;
        va_start(arguments, format);
        tw_vformat(cause, sizeof cause, format, arguments);
        va_end(arguments);
        tw_error_set(in->err, 0, "%s", cause);
        tw_point_at(in->expr->text, (size_t)(where - in->expr->text), in->err);
    }
    in->failed = true;
    return TW_ZERO;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The bytes of the character at `at` if its Unicode category is from `first` to `last`, else 0. */
static size_t character_in(const char *at, utf8proc_category_t first, utf8proc_category_t last)
{
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &point);
    const utf8proc_category_t category = utf8proc_category(point);
    return length > 0 && category >= first && category <= last ? (size_t)length : 0;
}

/* The length of the name at `at`: letters, marks and '_', and after the first, digits and '.'. */
static size_t name_length(const char *at)
{
    for (size_t length = 0;;) {
        const char c = at[length];
        const size_t step =
            c == '_' || (length > 0 && (c == '.' || is_digit(c)))
                ? 1
                : character_in(at + length, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_ME);
        if (step == 0)
            return length;
        length += step;
    }
}

static void skip_blanks(parser *in)
{
    for (size_t step = 1; step > 0; in->at += step)
        step = strspn(in->at, "\t\r\n") > 0
                   ? strspn(in->at, "\t\r\n")
                   : character_in(in->at, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZS);
}

/* Takes `symbol` if it comes next. A word must be whole. */
static bool accept(parser *in, const char *symbol)
{
    const size_t length = strlen(symbol);

    skip_blanks(in);
    if (in->failed || strncmp(in->at, symbol, length) != 0 ||
        (name_length(symbol) > 0 && name_length(in->at) != length))
        return false;
    in->at += length;
    return true;
}

/* Text pasted from a page has the typographic minus. */
static bool accept_minus(parser *in)
{
    return accept(in, "-") || accept(in, "\u2212");
}

/* Words the fault of finding something else where an operator or `wanted` could stand. */
static tw_node unexpected(parser *in, const char *wanted)
{
    if (*in->at == '=' || *in->at == '~')
        return fault(in, in->at, "write only the right-hand side of a formula; == tests equality");
    if (name_length(in->at) > 0 || is_digit(*in->at) || *in->at == '(')
        return fault(in, in->at,
                     "an operator is missing: write a product as 2*x, and a name with spaces as "
                     "`unit price`");
    return fault(in, in->at, "expected %s", wanted);
}

static void close_bracket(parser *in, const char *opening)
{
    if (accept(in, ")"))
        return;
    if (in->at == in->end)
        fault(in, opening, "this bracket is never closed");
    else
        unexpected(in, "an operator or ')'");
}

static tw_node variable(parser *in, const char *name, size_t length, const char *where)
{
    tw_expr *expr = in->expr;

    for (int i = 0; i < expr->variable_count; i++) {
        const char *known = expr->variables[i].name;
        if (strncmp(known, name, length) == 0 && known[length] == '\0')
            return tw_graph_name(expr, i);
    }
    if (expr->variable_count == TW_EXPR_MAX_NAMES)
        return fault(in, where, "an expression can have at most %d names", TW_EXPR_MAX_NAMES);

    const char *copy = tw_arena_slice(&expr->arena, name, length);
    if (!copy)
        return TW_ZERO;
    expr->variables[expr->variable_count] = (tw_variable){copy, (size_t)(where - expr->text)};
    return tw_graph_name(expr, expr->variable_count++);
}

static tw_node parse_quoted(parser *in)
{
    const char *opening = in->at;
    const char *closing = strchr(opening + 1, *opening);

    if (!closing)
        return fault(in, opening, "this quote is never closed");
    if (closing == opening + 1)
        return fault(in, opening, "there is no name between these quotes");
    in->at = closing + 1;
    return variable(in, opening + 1, (size_t)(closing - opening - 1), opening);
}

static tw_node parse_number(parser *in)
{
    double number = 0.0;
    const char *end = tw_number_scan(in->at, in->end, &number);

    if (!end || !isfinite(number))
        return fault(in, in->at, "this number is too large");
    in->at = end;
    return tw_graph_number(in->expr, number);
}

enum { TWO_OR_MORE = -1 };

static const struct function {
    const char *name;
    tw_op op;
    int arguments;
} FUNCTIONS[] = {
    {"abs", TW_OP_ABS, 1},
    {"sign", TW_OP_SIGN, 1},
    {"floor", TW_OP_FLOOR, 1},
    {"sqrt", TW_OP_SQRT, 1},
    {"exp", TW_OP_EXP, 1},
    {"expm1", TW_OP_EXPM1, 1},
    {"log", TW_OP_LOG, 1},
    {"ln", TW_OP_LOG, 1},
    {"log1p", TW_OP_LOG1P, 1},
    {"log2", TW_OP_LOG2, 1},
    {"log10", TW_OP_LOG10, 1},
    {"sin", TW_OP_SIN, 1},
    {"cos", TW_OP_COS, 1},
    {"tan", TW_OP_TAN, 1},
    {"asin", TW_OP_ASIN, 1},
    {"arcsin", TW_OP_ASIN, 1},
    {"acos", TW_OP_ACOS, 1},
    {"arccos", TW_OP_ACOS, 1},
    {"atan", TW_OP_ATAN, 1},
    {"arctan", TW_OP_ATAN, 1},
    {"sinh", TW_OP_SINH, 1},
    {"cosh", TW_OP_COSH, 1},
    {"tanh", TW_OP_TANH, 1},
    {"erf", TW_OP_ERF, 1},
    {"sigmoid", TW_OP_SIGMOID, 1},
    {"softplus", TW_OP_SOFTPLUS, 1},
    {"pow", TW_OP_POWER, 2},
    {"atan2", TW_OP_ATAN2, 2},
    {"min", TW_OP_MIN, TWO_OR_MORE},
    {"max", TW_OP_MAX, TWO_OR_MORE},
    {"if", TW_OP_IF, 3},
};

static const struct function *find_function(parser *in, const char *name, size_t length)
{
    char typed[80];
    tw_near_miss miss = {.typed = typed};

    tw_format(typed, sizeof typed, "%.*s", (int)length, name);
    for (int i = 0; i < TW_COUNT(FUNCTIONS); i++)
        if (tw_is(FUNCTIONS[i].name, typed))
            return &FUNCTIONS[i];

    const char *dot = strrchr(typed, '.'); /* as in np.exp */
    miss.typed = dot ? dot + 1 : typed;
    for (int i = 0; i < TW_COUNT(FUNCTIONS); i++)
        tw_near_miss_offer(&miss, FUNCTIONS[i].name, strlen(FUNCTIONS[i].name));
    fault(in, name, "unknown function '%s'%s", typed,
          miss.hint[0] ? miss.hint : "; write a product as a*(b)");
    return NULL;
}

static tw_node parse_call(parser *in, const char *name, size_t length)
{
    const char *opening = in->at - 1;
    const struct function *function = find_function(in, name, length);
    tw_node argument[3] = {0};
    int count = 0;

    if (!function)
        return TW_ZERO;
    const bool folds = function->arguments == TWO_OR_MORE;
    do {
        const tw_node next = parse_or(in);
        if (folds && count > 0)
            argument[0] = tw_graph_binary(in->expr, function->op, argument[0], next);
        else if (count < TW_COUNT(argument))
            argument[count] = next;
        count++;
    } while (accept(in, ","));
    close_bracket(in, opening);

    if (folds)
        return count > 1 ? argument[0]
                         : fault(in, name, "%s takes two or more arguments", function->name);
    if (count != function->arguments)
        return fault(in, name, "%s takes %d argument%s, not %d", function->name,
                     function->arguments, function->arguments == 1 ? "" : "s", count);
    if (count == 3)
        return tw_graph_if(in->expr, argument[0], argument[1], argument[2]);
    if (count == 2)
        return tw_graph_binary(in->expr, function->op, argument[0], argument[1]);
    return tw_op_arity(function->op) == 2 ? tw_graph_with_tail(in->expr, function->op, argument[0])
                                          : tw_graph_unary(in->expr, function->op, argument[0]);
}

static tw_node parse_value(parser *in)
{
    if (accept(in, "pi"))
        return tw_graph_number(in->expr, M_PI);

    const char *start = in->at;
    const size_t length = name_length(start);
    if (in->failed)
        return TW_ZERO;
    if (length > 0) {
        in->at += length;
        return accept(in, "(") ? parse_call(in, start, length) : variable(in, start, length, start);
    }
    if (is_digit(start[*start == '.']))
        return parse_number(in);
    if (*start == '`' || *start == '"')
        return parse_quoted(in);
    if (!accept(in, "("))
        return fault(in, start, "expected a number, a name or '('");

    const tw_node inside = parse_or(in);
    close_bracket(in, start);
    return inside;
}

static tw_node parse_power(parser *in)
{
    const tw_node base = parse_value(in);

    if (accept(in, "^") || accept(in, "**"))
        return tw_graph_binary(in->expr, TW_OP_POWER, base, parse_signed(in));
    return base;
}

/* Every cycle of the grammar passes through here, so this is where depth is limited. */
static tw_node parse_signed(parser *in)
{
    tw_node node = TW_ZERO;

    if (in->depth++ > TW_EXPR_MAX_DEPTH)
        fault(in, in->at, "an expression can be nested at most %d deep", TW_EXPR_MAX_DEPTH);
    else if (accept_minus(in))
        node = tw_graph_unary(in->expr, TW_OP_NEGATE, parse_signed(in));
    else
        node = accept(in, "+") ? parse_signed(in) : parse_power(in);
    in->depth--;
    return node;
}

static tw_node parse_product(parser *in)
{
    for (tw_node node = parse_signed(in);;) {
        if (accept(in, "*") || accept(in, "\u00d7"))
            node = tw_graph_binary(in->expr, TW_OP_MULTIPLY, node, parse_signed(in));
        else if (accept(in, "/"))
            node = tw_graph_binary(in->expr, TW_OP_DIVIDE, node, parse_signed(in));
        else
            return node;
    }
}

static tw_node parse_sum(parser *in)
{
    for (tw_node node = parse_product(in);;) {
        if (accept(in, "+"))
            node = tw_graph_binary(in->expr, TW_OP_ADD, node, parse_product(in));
        else if (accept_minus(in))
            node = tw_graph_binary(in->expr, TW_OP_SUBTRACT, node, parse_product(in));
        else
            return node;
    }
}

static tw_node is_false(tw_expr *expr, tw_node node)
{
    return tw_graph_binary(expr, TW_OP_EQUAL, node, TW_ZERO);
}

static const struct comparison {
    const char *symbol;
    tw_op op;
    bool swapped, negated;
} COMPARISONS[] = {
    {"<=", TW_OP_AT_MOST, false, false}, {">=", TW_OP_AT_MOST, true, false},
    {"<", TW_OP_LESS, false, false},     {">", TW_OP_LESS, true, false},
    {"==", TW_OP_EQUAL, false, false},   {"!=", TW_OP_EQUAL, false, true},
};

static const struct comparison *accept_comparison(parser *in)
{
    for (int i = 0; i < TW_COUNT(COMPARISONS); i++)
        if (accept(in, COMPARISONS[i].symbol))
            return &COMPARISONS[i];
    return NULL;
}

static tw_node parse_comparison(parser *in)
{
    const tw_node left = parse_sum(in);
    const struct comparison *test = accept_comparison(in);

    if (!test)
        return left;
    const tw_node right = parse_sum(in);
    const char *next = in->at;
    if (accept_comparison(in))
        return fault(in, next, "comparisons do not chain: write a < x and x < b");

    const tw_node node = test->swapped ? tw_graph_binary(in->expr, test->op, right, left)
                                       : tw_graph_binary(in->expr, test->op, left, right);
    return test->negated ? is_false(in->expr, node) : node;
}

/* One false side settles it, even where the other is undefined. */
static tw_node not_both(tw_expr *expr, tw_node a, tw_node b)
{
    return is_false(expr, tw_graph_binary(expr, TW_OP_CHAIN, a, b));
}

static tw_node parse_and(parser *in)
{
    tw_node node = parse_comparison(in);

    while (accept(in, "and") || accept(in, "&&") || accept(in, "&"))
        node = is_false(in->expr, not_both(in->expr, node, parse_comparison(in)));
    return node;
}

static tw_node parse_or(parser *in)
{
    tw_node node = parse_and(in);

    while (accept(in, "or") || accept(in, "||") || accept(in, "|")) {
        const tw_node other = parse_and(in);
        node = not_both(in->expr, is_false(in->expr, node), is_false(in->expr, other));
    }
    return node;
}

tw_status tw_expr_parse(const char *text, tw_expr **expr, tw_error *err)
{
    const size_t length = strnlen(text, TW_EXPR_MAX_LENGTH + 1);
    parser in = {.err = err};

    if (length > TW_EXPR_MAX_LENGTH)
        return TW_FAIL(err, TW_ERROR_USAGE, "an expression can be at most %d bytes long",
                       TW_EXPR_MAX_LENGTH);
    TW_CHECK(tw_graph_new(text, &in.expr, err));
    in.at = in.expr->text;
    in.end = in.at + length;
    in.expr->root = parse_or(&in);
    if (*in.at == ')')
        fault(&in, in.at, "this bracket was never opened");
    else if (in.at != in.end)
        unexpected(&in, "an operator");

    const tw_status status = in.failed ? TW_ERROR_USAGE : tw_arena_check(&in.expr->arena, err);
    if (status == TW_OK)
        *expr = in.expr;
    else
        tw_expr_free(in.expr);
    return status;
}
