#include "objective/quadratic.h"

#include <cblas.h>
#include <math.h>

#include "base/vector.h"
#include "matrix/triangle.h"

static tw_status factor_with_target(const tw_risk *risk, tw_triangle *triangle, tw_arena *arena,
                                    tw_error *err)
{
    const tw_examples *examples = &risk->examples;
    const tw_matrix *x = &examples->x;
    tw_block *blocks = TW_NEW(arena, tw_block, x->block_count + 1);
    double *shifted = examples->offset ? TW_NEW(arena, double, x->rows) : NULL;

    TW_CHECK(tw_triangle_init(triangle, x->columns + 1, arena, err));
    if (shifted)
        tw_add_scaled(x->rows, examples->y, -1.0, examples->offset, shifted);
    const void *target = shifted ? shifted : examples->y;
    memcpy(blocks, x->blocks, (size_t)x->block_count * sizeof *blocks);
    blocks[x->block_count] = (tw_block){.kind = TW_BLOCK_COLUMNS, .columns = 1, .column = &target};

    const tw_matrix both = tw_matrix_of(x, x->columns + 1, x->block_count + 1, blocks);
    return tw_triangle_from_rows(
        triangle, &(tw_qr_job){.x = &both, .weights = examples->weight, .options = risk->options},
        err);
}

tw_status tw_quadratic_init(tw_quadratic *quadratic, const tw_risk *risk, tw_arena *arena,
                            tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena work = {0};
    tw_triangle triangle;
    const int64_t size = risk->width, stride = tw_round_up(size, TW_MAX_LANES);
    const double per_row = 1.0 / sqrt(risk->weight_sum);

    *quadratic = (tw_quadratic){
        .objective = {.type = TW_PICK(tw_quadratic_type),
                      .size = size,
                      .penalty = risk->objective.penalty},
        .stride = stride,
        .rows = TW_NEW(arena, double, (size * stride)),
        .targets = TW_NEW(arena, double, size),
    };
    TW_TRY(tw_arena_check(arena, err));
    TW_TRY(factor_with_target(risk, &triangle, &work, err));

    for (int64_t i = 0; i < size; i++) {
        const double *row = triangle.r + i * (size + 1);
        for (int64_t j = i; j < size; j++)
            quadratic->rows[i * stride + j] =
                per_row * tw_element_or(risk->scale, j, 1.0) *
                (row[j] - tw_element_or(risk->unapplied, j, 0.0) * row[0]);
        quadratic->targets[i] = per_row * row[size];
    }
    const double unexplained = per_row * triangle.r[size * (size + 1) + size];
    quadratic->least = unexplained * unexplained;
done:
    tw_arena_free(&work);
    return status;
}

void tw_quadratic_hessian(const tw_quadratic *quadratic, double *hessian)
{
    const int size = (int)quadratic->objective.size, stride = (int)quadratic->stride;

    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, size, size, 2.0, quadratic->rows,
                stride, quadratic->rows, stride, 0.0, hessian, size);
    for (int64_t j = 0; j < size; j++)
        hessian[j * size + j] += tw_element_or(quadratic->objective.penalty.l2, j, 0.0);
}
