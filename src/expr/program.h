/* Nodes of an expression, compiled to run on a tile of rows at a time. NaN in gives NaN out. */
#ifndef TW_EXPR_PROGRAM_H
#define TW_EXPR_PROGRAM_H

#include "base/isa.h"
#include "expr/graph.h"

/* Short enough for the live values to stay in the first-level cache. */
enum { TW_PROGRAM_TILE = 128 };

/* Where a value lives in scratch. `mask` is 0 for one that all rows share, else all ones. */
typedef struct tw_slot {
    int32_t offset, mask;
} tw_slot;

typedef struct tw_instruction {
    tw_op op;
    int32_t name;
    double number;
    tw_slot result, operand[3];
} tw_instruction;

/* Constant once made, and independent of its expression. Threads share it, but not its scratch. */
typedef struct tw_program {
    const tw_instruction *code;
    int32_t shared_length; /* the first instructions do not depend on the row */
    int32_t length;
    const tw_slot *outputs;
    int32_t output_count;
    int64_t scratch_size; /* in doubles */
} tw_program;

/* per_row[name] is false for a variable that all rows share. The program lives in `arena`. */
tw_status tw_program_compile(const tw_expr *expr, const tw_node *outputs, int32_t output_count,
                             const bool *per_row, tw_arena *arena, tw_program *program,
                             tw_error *err);

typedef struct tw_program_kernels {
    void (*run)(const tw_program *program, int64_t rows, const double *const *inputs,
                double *const *outputs, double *scratch);
} tw_program_kernels;

TW_DECLARE_VARIANTS(const tw_program_kernels, tw_interpreter);

/* inputs[name] holds `rows` numbers, or one if it is shared. Each output gets `rows` numbers. */
static inline void tw_program_run(const tw_program *program, int64_t rows,
                                  const double *const *inputs, double *const *outputs,
                                  double *scratch)
{
    TW_PICK(tw_interpreter)->run(program, rows, inputs, outputs, scratch);
}

/* The short way to the value of a whole expression: columns[name] holds `rows` numbers. */
tw_status tw_expr_evaluate(const tw_expr *expr, int64_t rows, const double *const *columns,
                           double *out, tw_error *err);

#endif
