#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "check.h"
#include "expr/program.h"

enum { VALUE, IN_X, IN_X_TWICE, RESULTS };

/* An expression in x and perhaps y, with its first two derivatives in x. */
static void evaluate(const char *text, double x, double y, double result[RESULTS])
{
    tw_expr *expr = NULL;
    tw_arena arena = {0};
    tw_program program;
    tw_node nodes[RESULTS] = {0}, gradient[2];

    assert_ok(tw_expr_parse(text, &expr, &err));
    const int name = tw_expr_find(expr, "x");
    nodes[VALUE] = tw_expr_root(expr);
    for (int order = IN_X; name >= 0 && order < RESULTS; order++) {
        assert_ok(tw_expr_gradient(expr, nodes[order - 1], gradient, &err));
        nodes[order] = gradient[name];
    }
    const bool per_row[] = {name == 0, name == 1};
    const double *inputs[] = {name == 0 ? &x : &y, name == 1 ? &x : &y};
    double *outputs[] = {&result[VALUE], &result[IN_X], &result[IN_X_TWICE]};
    assert_ok(tw_program_compile(expr, nodes, RESULTS, per_row, &arena, &program, &err));
    tw_expr_free(expr);
    tw_program_run(&program, 1, inputs, outputs, TW_NEW(&arena, double, program.scratch_size));
    tw_arena_free(&arena);
}

static double at(const char *text, int which, double x, double y)
{
    double result[RESULTS];
    evaluate(text, x, y, result);
    return result[which];
}

static void operators_bind_as_in_mathematics(void **state)
{
    const struct {
        const char *text;
        double want;
    } cases[] = {
        {"1+2*3", 7},     {"-x^2", -9},      {"2^3^2", 512},          {"2**-1", 0.5},
        {"8/4/2", 1},     {"1-2-3", -4},     {"x>2 and x<3", 0},      {"x<2 or x>=3", 1},
        {"1+x != 4", 0},  {"max(1,x,2)", 3}, {"if(x==3,.5,1e1)", .5}, {"2\u00d7x \u2212 1", 5},
        {"`x`*\"x\"", 9}, {"cos(pi)", -1},   {"floor(-x/2)", -2}};

    for (int i = 0; i < TW_COUNT(cases); i++)
        assert_close(at(cases[i].text, VALUE, 3, 0), cases[i].want, 1e-15);
}

static void functions_match_libm_and_derivatives_match_differences(void **state)
{
    const double x = 0.37, y = 1.9, h = 1e-6;
    const struct {
        const char *text;
        double want;
    } cases[] = {{"abs(x-y)*sign(x)", y - x},
                 {"sqrt(x)", sqrt(x)},
                 {"exp(-y*x)", exp(-y * x)},
                 {"expm1(x)", expm1(x)},
                 {"log(x)", log(x)},
                 {"log(x+1)", log1p(x)},
                 {"log2(x)*log10(x)", log2(x) * log10(x)},
                 {"sin(x)*cos(y*x)", sin(x) * cos(y * x)},
                 {"tan(x)", tan(x)},
                 {"asin(x)/acos(x)", asin(x) / acos(x)},
                 {"atan(x)", atan(x)},
                 {"atan2(x,y-x)", atan2(x, y - x)},
                 {"sinh(x)-cosh(2*x)", sinh(x) - cosh(2 * x)},
                 {"tanh(x)", tanh(x)},
                 {"erf(x)", erf(x)},
                 {"sigmoid(-x)", 1 / (1 + exp(x))},
                 {"softplus(x)", log(1 + exp(x))},
                 {"log(1-1/(1+exp(-x)))", log(1 - 1 / (1 + exp(-x)))},
                 {"x^y+y^x+pow(x,x)", pow(x, y) + pow(y, x) + pow(x, x)},
                 {"x^7+x^-2+x^2.5+x^-.5", pow(x, 7) + pow(x, -2) + pow(x, 2.5) + pow(x, -0.5)},
                 {"min(x^2,y)*max(x^3,-y)", pow(x, 5)},
                 {"if(x<y,x^3,x)", pow(x, 3)}};

    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        for (int i = 0; i < TW_COUNT(cases); i++) {
            double here[RESULTS], above[RESULTS], below[RESULTS];
            evaluate(cases[i].text, x, y, here);
            evaluate(cases[i].text, x + h, y, above);
            evaluate(cases[i].text, x - h, y, below);
            assert_close(here[VALUE], cases[i].want, 1e-14);
            assert_close(here[IN_X], (above[VALUE] - below[VALUE]) / (2 * h), 1e-8);
            assert_close(here[IN_X_TWICE], (above[IN_X] - below[IN_X]) / (2 * h), 1e-8);
        }
    }
}

static void derivatives_are_right_at_edges(void **state)
{
    assert_true(at("y^x", IN_X, 0.5, 0) == 0 && at("y^x", IN_X_TWICE, 0.5, 0) == 0);
    assert_true(at("x^y", IN_X, 0, 1) == 1 && at("x^y", IN_X, 0, 0) == 0);
    assert_true(at("(y/x)^0.3", IN_X, 2, 0) == 0);
    assert_true(at("sqrt(x*y)", IN_X, 2, 0) == 0);
    assert_true(at("if(x>0, sqrt(x)*log(x), 3*x)", IN_X, -1, 0) == 3);
    assert_true(at("if(x>0, sqrt(x), x^2)", IN_X_TWICE, -1, 0) == 2);
    assert_true(at("y/(2+exp(x))", IN_X, 1000, 1) == 0);
    assert_true(at("abs(x)", IN_X, 0, 0) == 0 && at("max(0,x)", IN_X, 0, 0) == 0.5);
    assert_true(at("log(1+exp(x))", VALUE, 1000, 0) == 1000);
    assert_true(at("log(1+exp(x))", IN_X_TWICE, 0, 0) == 0.25);
    assert_true(at("log(1-sigmoid(x))", IN_X, 1000, 0) == -1);
    assert_true(at("log(1+x)", VALUE, -1, 0) == -INFINITY);
}

static void a_missing_value_stays_missing(void **state)
{
    const char *texts[] = {"x>0", "if(x,1,2)", "max(1,x)", "min(x,1)", "sign(x)", "0*x", "exp(x)"};

    for (int i = 0; i < TW_COUNT(texts); i++)
        assert_true(isnan(at(texts[i], VALUE, NAN, 0)));
    assert_true(at("x>0 and log(x)>1", VALUE, -1, 0) == 0);
}

static void every_row_count_is_evaluated_in_full(void **state)
{
    tw_expr *expr = NULL;

    assert_ok(tw_expr_parse("(`unit price`+1)*`unit price`-gr\u00f6\u00dfe", &expr, &err));
    assert_string_equal(tw_expr_name(expr, 0), "unit price");
    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        for (int rows = 1; rows < 2 * TW_PROGRAM_TILE + 10; rows++) {
            tw_arena arena = {0};
            double *x = TW_NEW(&arena, double, rows), *out = TW_NEW(&arena, double, rows);
            for (int i = 0; i < rows; i++)
                x[i] = i + 1;
            assert_ok(tw_expr_evaluate(expr, rows, (const double *[]){x, x}, out, &err));
            for (int i = 0; i < rows; i++)
                assert_true(out[i] == x[i] * x[i]);
            tw_arena_free(&arena);
        }
    }
    tw_expr_free(expr);
}

static void faults_get_a_caret(void **state)
{
    const char *cases[][2] = {
        {"a*(x+", "a name or '('\n  a*(x+\n       ^"},
        {"a*(x+1", "never closed\n  a*(x+1\n    ^"},
        {"x)", "never opened\n  x)\n   ^"},
        {"\u00e9+2x", "2*x, and a name with spaces as `unit price`\n  \u00e9+2x\n     ^"},
        {"1+epx(x)", "did you mean 'exp'?\n  1+epx(x)\n    ^"},
        {"np.log(x)", "did you mean 'log'?"},
        {"if(x,1)", "takes 3 arguments, not 2"},
        {"y = a*x", "right-hand side"},
        {"0<x<1", "do not chain"},
        {"`x", "quote is never closed"},
        {"1e999", "too large"},
        {"x\033[2J", "\n  x?[2J\n   ^"},
        {"", "expected a number"}};
    tw_expr *expr = NULL;

    for (int i = 0; i < TW_COUNT(cases); i++)
        assert_fails(tw_expr_parse(cases[i][0], &expr, &err), TW_ERROR_USAGE, cases[i][1]);

    assert_ok(tw_expr_parse("y-perd", &expr, &err));
    assert_fails(tw_expr_check_names(expr, (const char *[]){"y", "pred"}, 2, "", &err),
                 TW_ERROR_USAGE, "did you mean 'pred'?\n  y-perd\n    ^");
    tw_expr_free(expr);
}

static tw_status parse_repeated(const char *before, const char *after, int count)
{
    tw_buffer text = {0};
    tw_expr *expr = NULL;

    for (int i = 0; i < count; i++)
        tw_buffer_print(&text, before, i);
    tw_buffer_print(&text, "1");
    for (int i = 0; i < count; i++)
        tw_buffer_print(&text, "%s", after);
    const tw_status status = tw_expr_parse(text.bytes, &expr, &err);
    tw_expr_free(expr);
    tw_buffer_free(&text);
    return status;
}

static void limits_are_as_stated(void **state)
{
    assert_ok(parse_repeated("(", ")", TW_EXPR_MAX_DEPTH));
    assert_fails(parse_repeated("(", ")", TW_EXPR_MAX_DEPTH + 1), TW_ERROR_USAGE, "200 deep");
    assert_fails(parse_repeated("-", "", 50000), TW_ERROR_USAGE, "200 deep");
    assert_fails(parse_repeated("x^", "", 40000), TW_ERROR_USAGE, "200 deep");
    assert_ok(parse_repeated("x+", "", 40000));
    assert_fails(parse_repeated("x+", "", 50000), TW_ERROR_USAGE, "bytes long");
    assert_ok(parse_repeated("x%d+", "", TW_EXPR_MAX_NAMES));
    assert_fails(parse_repeated("x%d+", "", TW_EXPR_MAX_NAMES + 1), TW_ERROR_USAGE, "names");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_mathematics),
        cmocka_unit_test(functions_match_libm_and_derivatives_match_differences),
        cmocka_unit_test(derivatives_are_right_at_edges),
        cmocka_unit_test(a_missing_value_stays_missing),
        cmocka_unit_test(every_row_count_is_evaluated_in_full),
        cmocka_unit_test(faults_get_a_caret),
        cmocka_unit_test(limits_are_as_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
