/* Compiling: keep the nodes that are needed, hoist those that rows share, and reuse dead tiles. */
#include "expr/program.h"

enum { UNUSED = 0, TO_THE_END = INT32_MAX };

typedef struct compiler {
    const tw_expr *expr;
    tw_node *last_use; /* the last node to read each node */
    tw_slot *slot;
    int32_t *spare; /* the offsets of tiles that are free again */
    int32_t spare_count;
    tw_instruction *code;
    int32_t length;
    int64_t scratch_size;
} compiler;

/* Returns how many nodes are needed. */
static int32_t find_last_uses(compiler *self)
{
    int32_t needed = 0;

    for (tw_node node = self->expr->count - 1; node >= 0; node--) {
        const tw_term *term = &self->expr->terms[node];
        if (self->last_use[node] == UNUSED)
            continue;
        needed++;
        for (int which = 0; which < tw_op_arity(term->op); which++)
            if (self->last_use[term->operand[which]] == UNUSED)
                self->last_use[term->operand[which]] = node;
    }
    return needed;
}

static void find_row_dependence(compiler *self, const bool *per_row)
{
    for (tw_node node = 0; node < self->expr->count; node++) {
        const tw_term *term = &self->expr->terms[node];
        self->slot[node].mask = term->op == TW_OP_NAME && per_row[term->operand[0]] ? -1 : 0;
        for (int which = 0; which < tw_op_arity(term->op); which++)
            self->slot[node].mask |= self->slot[term->operand[which]].mask;
    }
}

static void emit(compiler *self, tw_node node)
{
    const tw_term *term = &self->expr->terms[node];
    tw_instruction *instruction = &self->code[self->length++];
    tw_slot *result = &self->slot[node];

    *instruction = (tw_instruction){term->op, .name = term->operand[0], .number = term->number};
    for (int which = 0; which < tw_op_arity(term->op); which++) {
        const tw_node operand = term->operand[which];
        instruction->operand[which] = self->slot[operand];
        if (self->last_use[operand] == node && self->slot[operand].mask) {
            self->spare[self->spare_count++] = self->slot[operand].offset;
            self->last_use[operand] = UNUSED; /* x*x must free x once */
        }
    }
    if (result->mask && self->spare_count > 0) {
        result->offset = self->spare[--self->spare_count];
    } else {
        result->offset = (int32_t)self->scratch_size;
        self->scratch_size += result->mask ? TW_PROGRAM_TILE : TW_MAX_LANES;
    }
    instruction->result = *result;
}

static void emit_all(compiler *self, bool per_row)
{
    for (tw_node node = 0; node < self->expr->count; node++)
        if (self->last_use[node] != UNUSED && (self->slot[node].mask != 0) == per_row)
            emit(self, node);
}

tw_status tw_program_compile(const tw_expr *expr, const tw_node *outputs, int32_t output_count,
                             const bool *per_row, tw_arena *arena, tw_program *program,
                             tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena work = {0};
    compiler self = {.expr = expr,
                     .last_use = TW_NEW(&work, tw_node, expr->count),
                     .slot = TW_NEW(&work, tw_slot, expr->count),
                     .spare = TW_NEW(&work, int32_t, expr->count)};

    TW_TRY(tw_arena_check(&work, err));
    for (int32_t i = 0; i < output_count; i++)
        self.last_use[outputs[i]] = TO_THE_END;
    self.code = TW_NEW(arena, tw_instruction, find_last_uses(&self));
    tw_slot *results = TW_NEW(arena, tw_slot, output_count);
    TW_TRY(tw_arena_check(arena, err));

    find_row_dependence(&self, per_row);
    emit_all(&self, false);
    const int32_t shared_length = self.length;
    emit_all(&self, true);
    for (int32_t i = 0; i < output_count; i++)
        results[i] = self.slot[outputs[i]];
    *program = (tw_program){.code = self.code,
                            .shared_length = shared_length,
                            .length = self.length,
                            .outputs = results,
                            .output_count = output_count,
                            .scratch_size = self.scratch_size};
    if (self.scratch_size > INT32_MAX)
        status = TW_FAIL_MEMORY(err);
done:
    tw_arena_free(&work);
    return status;
}

tw_status tw_expr_evaluate(const tw_expr *expr, int64_t rows, const double *const *columns,
                           double *out, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_program program = {0};
    bool *per_row = TW_NEW(&arena, bool, expr->variable_count);

    TW_TRY(tw_arena_check(&arena, err));
    for (int name = 0; name < expr->variable_count; name++)
        per_row[name] = true;
    TW_TRY(tw_program_compile(expr, &expr->root, 1, per_row, &arena, &program, err));
    double *scratch = TW_NEW(&arena, double, program.scratch_size);
    TW_TRY(tw_arena_check(&arena, err));
    tw_program_run(&program, rows, columns, &out, scratch);
done:
    tw_arena_free(&arena);
    return status;
}
