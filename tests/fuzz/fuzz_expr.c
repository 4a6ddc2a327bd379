/*
 * Any text must give a message with a caret, or an expression that can be differentiated twice and
 * gives equal rows equal results.
 */
#include <math.h>
#include <string.h>

#include "expr/program.h"
#include "support.h"

enum { ROWS = TW_PROGRAM_TILE + 3, ORDERS = 3 };

static void exercise(tw_expr *expr, tw_arena *arena)
{
    const int names = tw_expr_name_count(expr);
    tw_node nodes[ORDERS] = {tw_expr_root(expr)}, *gradient = TW_NEW(arena, tw_node, names + 1);
    const double **inputs = TW_NEW(arena, const double *, names);
    bool *per_row = TW_NEW(arena, bool, names);
    double column[ROWS], results[ORDERS][ROWS];
    tw_program program;

    for (int row = 0; row < ROWS; row++)
        column[row] = 0.75;
    for (int name = 0; name < names; name++) {
        inputs[name] = column;
        per_row[name] = name % 2 == 0;
    }
    for (int order = 1; order < ORDERS; order++) {
        require(tw_expr_gradient(expr, nodes[order - 1], gradient, NULL) == TW_OK);
        nodes[order] = gradient[0];
    }
    require(tw_program_compile(expr, nodes, ORDERS, per_row, arena, &program, NULL) == TW_OK);
    tw_program_run(&program, ROWS, inputs, (double *[]){results[0], results[1], results[2]},
                   TW_NEW(arena, double, program.scratch_size));
    for (int order = 0; order < ORDERS; order++) {
        const double first = results[order][0], last = results[order][ROWS - 1];
        require(first == last || (isnan(first) && isnan(last)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    tw_arena arena = {0};
    tw_expr *expr = NULL;
    tw_error err;

    if (tw_expr_parse(tw_arena_slice(&arena, (const char *)bytes, size), &expr, &err) == TW_OK)
        exercise(expr, &arena);
    else
        require(size > TW_EXPR_MAX_LENGTH || err.message[strlen(err.message) - 1] == '^');
    tw_expr_free(expr);
    tw_arena_free(&arena);
    return 0;
}
