#include "objective/curve.h"

#include "base/threads.h"
#include "base/vector.h"
#include "matrix/moments.h"
#include "matrix/pass.h"

enum { TILE = 256 };

/* One thread's tile and sums. */
typedef struct tw_curve_part {
    const double **inputs;
    double **outputs; /* the scores, then a row of derivatives for each parameter */
    double *curvature, *weighted;
    double *gathered; /* for rows out of order: the labels, weights, offsets and columns */
    double *scratch;
    double value, *gradient, *gram;
} tw_curve_part;

/* Up to TILE rows, side by side. The columns are already among the part's inputs. */
typedef struct tile {
    int64_t count;
    const double *y, *weight, *offset;
} tile;

static const double *column_of(const tw_curve *curve, int64_t column)
{
    return curve->objective.rows->x.blocks[0].column[column];
}

static tile slice(const tw_curve *curve, tw_curve_part *part, int64_t first, int64_t end)
{
    const tw_examples *examples = curve->objective.rows;

    for (int64_t column = 0; column < examples->x.columns; column++)
        part->inputs[curve->numbers[curve->objective.size + column]] =
            column_of(curve, column) + first;
    return (tile){tw_min(TILE, end - first), examples->y + first,
                  examples->weight ? examples->weight + first : NULL,
                  examples->offset ? examples->offset + first : NULL};
}

static const double *pick(const double *from, const int64_t *rows, int64_t count, double *to)
{
    for (int64_t i = 0; from && i < count; i++)
        to[i] = from[rows[i]];
    return from ? to : NULL;
}

static tile gather(const tw_curve *curve, tw_curve_part *part, const int64_t *rows, int64_t count)
{
    const tw_examples *examples = curve->objective.rows;
    double *room = part->gathered;

    for (int64_t column = 0; column < examples->x.columns; column++, room += TILE)
        part->inputs[curve->numbers[curve->objective.size + column]] =
            pick(column_of(curve, column), rows, count, room);
    return (tile){count, pick(examples->y, rows, count, room),
                  pick(examples->weight, rows, count, room + TILE),
                  pick(examples->offset, rows, count, room + (int64_t)2 * TILE)};
}

/* A row of no weight may lie where the formula is undefined. */
static void linearise(const tw_curve *curve, const tw_curve_part *part, const double *parameters,
                      tile rows)
{
    const int64_t size = curve->objective.size;

    for (int64_t j = 0; j < size; j++)
        part->inputs[curve->numbers[j]] = &parameters[j];
    tw_program_run(&curve->program, rows.count, part->inputs, part->outputs, part->scratch);
    if (rows.offset)
        tw_add_scaled(rows.count, part->outputs[0], 1.0, rows.offset, part->outputs[0]);
    for (int64_t i = 0; rows.weight && i < rows.count; i++)
        for (int64_t j = 1; rows.weight[i] == 0.0 && j <= size; j++)
            part->outputs[j][i] = 0.0;
}

/* Negative curvature is left out, which keeps the matrix positive semidefinite. */
static void add_gram(int64_t size, const tw_curve_part *part, int64_t count)
{
    const double *restrict curvature = part->curvature;
    double *restrict weighted = part->weighted;

    for (int64_t j = 0; j < size; j++) {
        const double *restrict derivative = part->outputs[1 + j];
        for (int64_t i = 0; i < count; i++)
            weighted[i] = (curvature[i] > 0.0 ? curvature[i] : 0.0) * derivative[i];
        for (int64_t k = 0; k <= j; k++)
            part->gram[j * size + k] += tw_dot(count, weighted, part->outputs[1 + k]);
    }
}

/* Adds to the part's value and gradient, and to its matrix if asked. */
static void add_tile(const tw_curve *curve, tw_curve_part *part, const double *parameters,
                     tile rows, bool second_order)
{
    linearise(curve, part, parameters, rows);
    part->value += curve->loss->type->evaluate(
        curve->loss, &(tw_loss_tile){.count = rows.count,
                                     .y = rows.y,
                                     .weight = rows.weight,
                                     .score = part->outputs[0],
                                     .curvature = second_order ? part->curvature : NULL,
                                     .scratch = part->scratch});
    for (int64_t j = 0; j < curve->objective.size; j++)
        part->gradient[j] += tw_dot(rows.count, part->outputs[0], part->outputs[1 + j]);
    if (second_order)
        add_gram(curve->objective.size, part, rows.count);
}

typedef struct pass {
    const tw_curve *curve;
    const double *parameters;
    double *scores, *jacobian;
} pass;

static void sum_share(void *context, int number, int parts)
{
    const pass *job = context;
    const tw_curve *curve = job->curve;
    const int64_t size = curve->objective.size;
    const tw_range share = tw_share(curve->objective.rows->x.rows, TILE, number, parts);
    tw_curve_part part = curve->part[number]; /* a copy, so that threads share no cache line */

    part.value = 0.0;
    tw_zero(size, part.gradient);
    tw_zero(curve->second_order ? size * size : 0, part.gram);
    for (int64_t first = share.begin; first < share.end; first += TILE)
        add_tile(curve, &part, job->parameters, slice(curve, &part, first, share.end),
                 curve->second_order);
    curve->part[number].value = part.value;
}

static tw_status check_loss(const tw_curve *curve, tw_error *err)
{
    return curve->loss->type->check ? curve->loss->type->check(curve->loss, err) : TW_OK;
}

static tw_status evaluate(tw_objective *objective, const double *parameters, double *value,
                          double *gradient, tw_error *err)
{
    const tw_curve *curve = (const tw_curve *)objective;

    tw_parallel(curve->parts, sum_share, &(pass){.curve = curve, .parameters = parameters});
    *value = 0.0;
    tw_zero(objective->size, gradient);
    for (const tw_curve_part *part = curve->part; part < curve->part + curve->parts; part++) {
        *value += part->value / curve->weight_sum;
        tw_add_scaled(objective->size, gradient, 1.0 / curve->weight_sum, part->gradient, gradient);
    }
    return check_loss(curve, err);
}

static tw_status hessian(tw_objective *objective, const double *parameters, double *matrix,
                         tw_error *err)
{
    const tw_curve *curve = (const tw_curve *)objective;
    const int64_t size = objective->size;

    (void)parameters, (void)err;
    for (int64_t j = 0; j < size; j++) {
        for (int64_t k = 0; k <= j; k++) {
            double sum = 0.0;
            for (int number = 0; number < curve->parts; number++)
                sum += curve->part[number].gram[j * size + k];
            matrix[j * size + k] = matrix[k * size + j] = sum / curve->weight_sum;
        }
    }
    return TW_OK;
}

static tw_status add_rows(tw_objective *objective, const int64_t *rows, int64_t count,
                          double factor, const double *parameters, double *gradient, tw_error *err)
{
    const tw_curve *curve = (const tw_curve *)objective;
    tw_curve_part *part = curve->part;

    tw_zero(objective->size, part->gradient);
    for (int64_t first = 0; first < count; first += TILE)
        add_tile(curve, part, parameters,
                 gather(curve, part, rows + first, tw_min(TILE, count - first)), false);
    tw_add_scaled(objective->size, gradient, factor, part->gradient, gradient);
    return check_loss(curve, err);
}

static const tw_objective_type CURVE = {
    .evaluate = evaluate, .hessian = hessian, .add_rows = add_rows};

tw_curve *tw_curve_of(tw_objective *objective)
{
    return objective->type == &CURVE ? (tw_curve *)objective : NULL;
}

static void linearise_share(void *context, int number, int parts)
{
    const pass *job = context;
    const tw_curve *curve = job->curve;
    const int64_t count = curve->objective.rows->x.rows;
    const tw_range share = tw_share(count, TILE, number, parts);
    tw_curve_part *part = &curve->part[number];

    for (int64_t first = share.begin; first < share.end; first += TILE) {
        const tile rows = slice(curve, part, first, share.end);
        linearise(curve, part, job->parameters, rows);
        tw_copy(rows.count, part->outputs[0], job->scores + first);
        for (int64_t j = 0; job->jacobian && j < curve->objective.size; j++)
            tw_copy(rows.count, part->outputs[1 + j], job->jacobian + j * count + first);
    }
}

void tw_curve_linearise(const tw_curve *curve, const double *parameters, double *scores,
                        double *jacobian)
{
    tw_parallel(curve->parts, linearise_share, &(pass){curve, parameters, scores, jacobian});
}

static tw_status compile(const tw_curve_request *request, tw_arena *arena, tw_program *program,
                         tw_error *err)
{
    const int names = tw_expr_name_count(request->expr);
    tw_node *by_name = TW_NEW(arena, tw_node, names), *nodes = TW_NEW(arena, tw_node, 1 + names);
    bool *per_row = TW_NEW(arena, bool, names);

    TW_CHECK(tw_arena_check(arena, err));
    nodes[0] = tw_expr_root(request->expr);
    TW_CHECK(tw_expr_gradient(request->expr, nodes[0], by_name, err));
    for (int j = 0; j < names; j++) {
        nodes[1 + j] = by_name[request->numbers[j]];
        per_row[request->numbers[j]] = j >= request->parameter_count;
    }
    return tw_program_compile(request->expr, nodes, 1 + request->parameter_count, per_row, arena,
                              program, err);
}

static void allocate_part(const tw_curve *curve, tw_curve_part *part, tw_arena *arena)
{
    const int64_t size = curve->objective.size, columns = curve->objective.rows->x.columns;
    double *terms = TW_NEW(arena, double, (1 + size) * TILE);

    *part = (tw_curve_part){
        .inputs = TW_NEW(arena, const double *, size + columns),
        .outputs = TW_NEW(arena, double *, 1 + size),
        .curvature = TW_NEW(arena, double, TILE),
        .weighted = TW_NEW(arena, double, TILE),
        .gathered = TW_NEW(arena, double, (3 + columns) * TILE),
        .scratch =
            TW_NEW(arena, double, tw_max(curve->program.scratch_size, curve->loss->scratch_size)),
        .gradient = TW_NEW(arena, double, size),
        .gram = TW_NEW(arena, double, (curve->second_order ? size * size : 0)),
    };
    for (int64_t j = 0; !arena->failed && j <= size; j++)
        part->outputs[j] = terms + j * TILE;
}

tw_status tw_curve_new(const tw_curve_request *request, tw_arena *arena, tw_curve **curve,
                       tw_error *err)
{
    const tw_loss *loss = request->loss;
    tw_curve made = {
        .objective = {.type = &CURVE,
                      .size = request->parameter_count,
                      .name = tw_loss_is(loss, TW_LOSS_QUADRATIC) ? "mse" : NULL,
                      .rows = request->examples},
        .loss = loss,
        .second_order = request->second_order,
        .weight_sum = tw_weight_sum(request->examples),
        .numbers = TW_COPY(arena, int, request->numbers, tw_expr_name_count(request->expr)),
    };

    TW_CHECK(compile(request, arena, &made.program, err));
    const double work = (double)request->examples->x.rows * (TW_LOSS_WORK + made.program.length);
    made.parts = tw_loss_is(loss, TW_LOSS_SERIAL) ? 1 : tw_threads_for(work);
    made.part = TW_NEW(arena, tw_curve_part, made.parts);
    for (int number = 0; made.part && number < made.parts; number++)
        allocate_part(&made, &made.part[number], arena);
    *curve = TW_COPY(arena, tw_curve, &made, 1);
    return tw_arena_check(arena, err);
}
