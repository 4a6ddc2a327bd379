/* Runs a program. Choosing an operation once for a whole tile makes the choice nearly free. */
#include "base/simd_math.h"
#include "expr/program.h"

#ifdef TW_HAVE_MVEC
vreal TW_MVEC(sin)(vreal);
vreal TW_MVEC(cos)(vreal);
#if TW_LANES == 8
#define v_pow _ZGVeN8vv_pow
#elif TW_LANES == 4
#define v_pow _ZGVdN4vv_pow
#else
#define v_pow _ZGVbN2vv_pow
#endif
vreal v_pow(vreal, vreal);
#else
#define v_pow TW_SLEEF(pow)
#endif

/* Results too small for a normal double are 0, which keeps clear of libmvec's slow path. */
TW_INLINE vreal flushed_exp(vreal a)
{
    return v_select(a < -708.0, 0.0, v_exp(v_at_least(a, -708.0)));
}

TW_INLINE vmask either_is_nan(vreal a, vreal b)
{
    return ~((a <= INFINITY) & (b <= INFINITY));
}

TW_INLINE vreal keep_nan(vreal a, vreal b, vreal result)
{
    return (vreal)((vmask)result | either_is_nan(a, b)); /* all ones is a NaN */
}

TW_INLINE vreal truth(vreal a, vreal b, vmask holds)
{
    return keep_nan(a, b, v_select(holds, 1.0, 0.0));
}

TW_INLINE vreal floor_of(vreal a)
{
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        a[lane] = floor(a[lane]);
    return a;
}

TW_INLINE vreal operand(const double *scratch, tw_slot slot, int64_t row)
{
    return v_load(scratch + slot.offset + (row & slot.mask));
}

/* One case of the switch below: `formula`, in the operands a, b and c, for each row. */
#define EACH_ROW(op, formula)                                       \
    case op:                                                        \
        for (int64_t row = 0; row < rows; row += TW_LANES) {        \
            const vreal a = operand(scratch, step.operand[0], row); \
            const vreal b = operand(scratch, step.operand[1], row); \
            const vreal c = operand(scratch, step.operand[2], row); \
            (void)b, (void)c;                                       \
            v_store(scratch + step.result.offset + row, formula);   \
        }                                                           \
        break

TW_INLINE void compute(tw_instruction step, int64_t rows, double *scratch)
{
    switch (step.op) {
        EACH_ROW(TW_OP_NEGATE, -a);
        EACH_ROW(TW_OP_ABS, v_abs(a));
        EACH_ROW(TW_OP_SIGN, v_select(a > 0.0, 1.0, v_select(a < 0.0, -1.0, a)));
        EACH_ROW(TW_OP_FLOOR, floor_of(a));
        EACH_ROW(TW_OP_SQRT, v_sqrt(a));
        EACH_ROW(TW_OP_EXP, flushed_exp(a));
        EACH_ROW(TW_OP_EXPM1, TW_SLEEF(expm1)(a));
        EACH_ROW(TW_OP_LOG, v_log(a));
        EACH_ROW(TW_OP_LOG1P, v_select((a == -1.0) | (a == INFINITY), a * INFINITY, v_log1p(a)));
        EACH_ROW(TW_OP_LOG2, TW_SLEEF(log2)(a));
        EACH_ROW(TW_OP_LOG10, TW_SLEEF(log10)(a));
        EACH_ROW(TW_OP_SIN, TW_FASTEST(sin)(a));
        EACH_ROW(TW_OP_COS, TW_FASTEST(cos)(a));
        EACH_ROW(TW_OP_TAN, TW_SLEEF(tan)(a));
        EACH_ROW(TW_OP_ASIN, TW_SLEEF(asin)(a));
        EACH_ROW(TW_OP_ACOS, TW_SLEEF(acos)(a));
        EACH_ROW(TW_OP_ATAN, TW_SLEEF(atan)(a));
        EACH_ROW(TW_OP_SINH, TW_SLEEF(sinh)(a));
        EACH_ROW(TW_OP_COSH, TW_SLEEF(cosh)(a));
        EACH_ROW(TW_OP_TANH, TW_SLEEF(tanh)(a));
        EACH_ROW(TW_OP_ERF, TW_SLEEF(erf)(a));
        EACH_ROW(TW_OP_TAIL, flushed_exp(-v_abs(a)));
        EACH_ROW(TW_OP_ADD, a + b);
        EACH_ROW(TW_OP_SUBTRACT, a - b);
        EACH_ROW(TW_OP_MULTIPLY, a * b);
        EACH_ROW(TW_OP_CHAIN, v_select((a == 0.0) | (b == 0.0), 0.0, a * b));
        EACH_ROW(TW_OP_DIVIDE, a / b);
        EACH_ROW(TW_OP_POWER, keep_nan(a, b, v_pow(a, b)));
        EACH_ROW(TW_OP_ATAN2, TW_SLEEF(atan2)(a, b));
        EACH_ROW(TW_OP_MIN, keep_nan(a, b, v_min(a, b)));
        EACH_ROW(TW_OP_MAX, keep_nan(a, b, v_max(a, b)));
        EACH_ROW(TW_OP_LESS, truth(a, b, a < b));
        EACH_ROW(TW_OP_AT_MOST, truth(a, b, a <= b));
        EACH_ROW(TW_OP_EQUAL, truth(a, b, a == b));
        EACH_ROW(TW_OP_SIGMOID, v_select(a < 0.0, b, 1.0) / (1.0 + b));
        EACH_ROW(TW_OP_SOFTPLUS, v_at_least(a, 0.0) + v_log1p(b));
        EACH_ROW(TW_OP_IF, keep_nan(a, a, v_choose(a != 0.0, b, c)));
    default:
        break;
    }
}

/* Spare lanes repeat the last row: a zero could send log or pow down a slow path. */
TW_INLINE void load(const double *from, int64_t rows, double *to)
{
    int64_t row = 0;

    for (; row + TW_LANES <= rows; row += TW_LANES)
        v_store(to + row, v_load(from + row));
    if (row < rows) {
        vreal last = v_splat(from[rows - 1]);
        TW_UNROLL
        for (int lane = 0; lane < TW_LANES - 2; lane++)
            if (row + lane < rows - 1)
                last[lane] = from[row + lane];
        v_store(to + row, last);
    }
}

static void execute(const tw_instruction *step, const tw_instruction *end,
                    const double *const *inputs, int64_t first, int64_t rows, double *scratch)
{
    for (; step < end; step++) {
        if (step->op == TW_OP_NUMBER)
            v_store(scratch + step->result.offset, v_splat(step->number));
        else if (step->op == TW_OP_NAME)
            load(inputs[step->name] + first, rows, scratch + step->result.offset);
        else
            compute(*step, rows, scratch);
    }
}

static void run(const tw_program *program, int64_t rows, const double *const *inputs,
                double *const *outputs, double *scratch)
{
    const tw_instruction *per_row = program->code + program->shared_length;

    execute(program->code, per_row, inputs, 0, 1, scratch);
    for (int64_t first = 0; first < rows; first += TW_PROGRAM_TILE) {
        const int64_t count = tw_min(TW_PROGRAM_TILE, rows - first);
        execute(per_row, program->code + program->length, inputs, first, count, scratch);
        for (int32_t i = 0; i < program->output_count; i++) {
            const tw_slot slot = program->outputs[i];
            double *out = outputs[i] + first;
            for (int64_t row = 0; row < count; row += TW_LANES)
                v_store_some(out + row, operand(scratch, slot, row), count - row);
        }
    }
}

const tw_program_kernels TW_VARIANT(tw_interpreter) = {.run = run};
