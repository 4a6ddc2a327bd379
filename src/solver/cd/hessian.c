/* The stored Hessian of the model, extended from the columns as coordinates join. */
#include "base/vector.h"
#include "matrix/kernels.h"
#include "solver/cd/quadratic.h"

/* A block of new columns stays in the second cache while a few old ones at a time stream past. */
enum { BLOCK_COLUMNS = 32, BLOCK_ROWS = 1024, STREAMED_COLUMNS = 12 };

/* How many blocked multiply-adds take as long as reading one value of a column. */
static const double BLOCKED_SPEED = 8.0;

static bool is_blockable(const tw_cd_quadratic *model)
{
    for (int64_t a = 0; a < model->count; a++)
        if (model->coordinates[a].column->rows)
            return false;
    return true;
}

/* What an entry of a column costs if its row is looked up; infinite where that cannot be done. */
static double row_lookup_price(const tw_cd_quadratic *model)
{
    const tw_matrix *x = &model->risk->examples.x;
    return model->coupling ? INFINITY
                           : 20.0 + 2.0 * (double)tw_all_entries(x) / (double)tw_all_rows(x);
}

double tw_cd_storing_price(const tw_cd_quadratic *model, double entries)
{
    const double count = (double)model->count;
    const double old = (double)model->stored;
    const double row_work = 4.0 * (double)(model->risk->outputs * tw_risk_rows(model->risk));

    const double each = 0.5 * entries * (1.0 + old / count);
    const double sparse = fmin(each + row_work, entries / count * row_lookup_price(model));
    const double filling = (count - old) * (is_blockable(model) ? each / BLOCKED_SPEED : sparse);
    const double factoring = (count * count * count - old * old * old) / 6.0 / BLOCKED_SPEED;
    return filling + factoring + 10.0 * count * count;
}

tw_status tw_cd_reserve_hessian(tw_cd_quadratic *model, tw_error *err)
{
    if (model->count <= model->stride)
        return TW_OK;

    const double *old = model->hessian;
    const int64_t old_stride = model->stride;

    model->stride = tw_min(model->count + model->count / 2, model->risk->objective.size);
    model->hessian = TW_NEW(model->arena, double, model->stride * model->stride);
    for (int64_t a = 0; model->hessian && a < model->stored; a++)
        tw_copy(model->stored, old + a * old_stride, model->hessian + a * model->stride);
    return tw_arena_check(model->arena, err);
}

typedef struct block_job {
    const tw_cd_quadratic *model;
    const void **column;
    tw_range lines;   /* of the Hessian */
    double *weighted; /* for each part, BLOCK_COLUMNS x BLOCK_ROWS */
} block_job;

/* The new columns, times each row's second derivative in their output and `output`. */
static void weigh_lines(const block_job *job, tw_range rows, int64_t output, double *weighted)
{
    const tw_cd_quadratic *model = job->model;
    const int64_t stride = model->risk->examples.x.rows;
    const int64_t count = rows.end - rows.begin;

    for (int64_t a = job->lines.begin; a < job->lines.end; a++, weighted += BLOCK_ROWS) {
        const tw_coordinate *c = &model->coordinates[a];
        const tw_column piece = {count, NULL, c->column->values + rows.begin};
        const int64_t own = c->output * stride + rows.begin;
        const int64_t other = output * stride + rows.begin;

        for (int64_t i = 0; i < count; i++)
            weighted[i] = model->coupling ? -piece.values[i] * model->coupling[own + i] *
                                                model->coupling[other + i]
                                          : 0.0;
        if (c->output == output)
            TW_PICK(tw_column_kernel)->add(&piece, 1.0, model->curvature + own, weighted);
    }
}

static void fill_block_part(void *context, int part, int parts)
{
    const block_job *job = context;
    const tw_cd_quadratic *model = job->model;
    const int64_t rows = model->risk->examples.x.rows;
    const tw_range share = tw_share(job->lines.end, STREAMED_COLUMNS, part, parts);
    double *weighted = job->weighted + (int64_t)part * BLOCK_COLUMNS * BLOCK_ROWS;

    for (int64_t top = 0; top < rows; top += BLOCK_ROWS) {
        tw_product product = {.rows = {top, tw_min(top + BLOCK_ROWS, rows)},
                              .outputs = job->lines.end - job->lines.begin,
                              .in = weighted,
                              .in_stride = BLOCK_ROWS,
                              .out_stride = model->stride};
        for (int64_t left = share.begin, output = -1; left < share.end;) {
            tw_block block = {.kind = TW_BLOCK_COLUMNS, .column = job->column + left};
            if (model->coordinates[left].output != output) {
                output = model->coordinates[left].output;
                weigh_lines(job, product.rows, output, weighted);
            }
            product.out = model->hessian + job->lines.begin * model->stride + left;
            for (; left < share.end && block.columns < STREAMED_COLUMNS &&
                   model->coordinates[left].output == output;
                 left++)
                block.columns++;
            tw_budget_pace();
            tw_kernels_of(&block)->accumulate(&block, &product);
        }
    }
}

static tw_status fill_by_blocks(const tw_cd_quadratic *model, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_risk *risk = model->risk;
    block_job job = {
        .model = model,
        .column = TW_NEW(&arena, const void *, model->count),
        .weighted = TW_NEW(&arena, double, ((int64_t)model->parts * BLOCK_COLUMNS * BLOCK_ROWS))};

    TW_TRY(tw_arena_check(&arena, err));
    for (int64_t a = 0; a < model->count; a++)
        job.column[a] = model->coordinates[a].column->values;
    for (int64_t first = model->stored; first < model->count; first = job.lines.end) {
        job.lines = (tw_range){first, tw_min(first + BLOCK_COLUMNS, model->count)};
        for (int64_t a = first; a < job.lines.end; a++)
            tw_zero(job.lines.end, model->hessian + a * model->stride);

        const int64_t work = (job.lines.end - first) * job.lines.end * risk->examples.x.rows;
        tw_parallel((int)tw_min(model->parts, tw_threads_for((double)work / BLOCKED_SPEED)),
                    fill_block_part, &job);
        TW_TRY(tw_progress(risk->options, "fitting", NAN, err));
    }
done:
    tw_arena_free(&arena);
    return status;
}

static tw_status fill_by_lines(const tw_cd_quadratic *model, tw_error *err)
{
    for (int64_t a = model->stored; a < model->count; a++) {
        tw_cd_combine(model, (tw_cd_selection){&a, 1}, &(double){1.0});
        tw_cd_bend(model);
        tw_cd_correlate(model, (tw_cd_selection){NULL, a + 1}, model->hessian + a * model->stride);
        TW_CHECK(tw_progress(model->risk->options, "fitting", NAN, err));
    }
    return TW_OK;
}

/* A sparse column meets only the columns that are in its own rows. */
static tw_status fill_by_rows(const tw_cd_quadratic *model, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_matrix *x = &model->risk->examples.x;
    int32_t *place = TW_NEW(&arena, int32_t, x->columns); /* in the model, from 1 */
    int64_t *columns = TW_NEW(&arena, int64_t, x->columns);
    double *values = TW_NEW(&arena, double, x->columns);

    TW_TRY(tw_arena_check(&arena, err));
    for (int64_t a = 0; a < model->count; a++)
        place[model->coordinates[a].parameter] = (int32_t)a + 1;
    for (int64_t a = model->stored; a < model->count; a++) {
        const tw_column *column = model->coordinates[a].column;
        double *line = model->hessian + a * model->stride;
        tw_zero(model->count, line);
        for (int64_t at = 0; at < column->count; at++) {
            const int64_t i = column->rows ? column->rows[at] : at;
            const double multiple = model->curvature[i] * column->values[at];
            const int64_t entries = multiple != 0.0 ? tw_matrix_row(x, i, columns, values) : 0;
            for (int64_t e = 0; e < entries; e++)
                if (place[columns[e]] > 0)
                    line[place[columns[e]] - 1] += multiple * values[e];
        }
        TW_TRY(tw_progress(model->risk->options, "fitting", NAN, err));
    }
done:
    tw_arena_free(&arena);
    return status;
}

static tw_status fill(const tw_cd_quadratic *model, tw_error *err)
{
    if (is_blockable(model))
        return fill_by_blocks(model, err);
    const bool rows_are_short =
        2.0 * row_lookup_price(model) < (double)(model->count + model->stored);
    return rows_are_short ? fill_by_rows(model, err) : fill_by_lines(model, err);
}

/* Adds the other ranks' rows to the new lines, which are packed to go in one message. */
static tw_status add_ranks(const tw_cd_quadratic *model, tw_error *err)
{
    tw_arena arena = {0};
    const int64_t count = (model->count - model->stored) * (model->count + model->stored + 1) / 2;
    double *packed = TW_NEW(&arena, double, count);
    TW_CHECK(tw_arena_check(&arena, err));

    for (int64_t a = model->stored, at = 0; a < model->count; at += ++a)
        tw_copy(a + 1, model->hessian + a * model->stride, packed + at);
    tw_cluster_add(tw_cd_cluster(model), packed, count, NULL);
    for (int64_t a = model->stored, at = 0; a < model->count; at += ++a)
        tw_copy(a + 1, packed + at, model->hessian + a * model->stride);
    tw_arena_free(&arena);
    return TW_OK;
}

tw_status tw_cd_store_hessian(tw_cd_quadratic *model, tw_error *err)
{
    if (model->stored == model->count)
        return TW_OK;

    TW_CHECK(tw_cd_reserve_hessian(model, err));
    TW_CHECK(fill(model, err));
    if (tw_cd_cluster(model))
        TW_CHECK(add_ranks(model, err));
    for (int64_t first = model->stored; first < model->count; first += BLOCK_COLUMNS) {
        const int64_t end = tw_min(first + BLOCK_COLUMNS, model->count);
        for (int64_t b = 0; b < end; b++)
            for (int64_t a = tw_max(first, b + 1); a < end; a++)
                model->hessian[b * model->stride + a] = model->hessian[a * model->stride + b];
    }
    model->stored = model->count;
    return TW_OK;
}
