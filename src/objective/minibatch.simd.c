#include "objective/minibatch.h"

#include "base/simd.h"
#include "base/vector.h"
#include "matrix/kernels.h"

enum { CACHE_LINE = 64, MOST_PREFETCHED = 1024 /* bytes; the processor takes over from there */ };

/* The block kernels pay for their call from this many rows. */
enum { MANY_ROWS = 6 };

TW_INLINE int64_t value_size(const tw_block *block)
{
    return block->type == TW_FLOAT32 ? sizeof(float) : sizeof(double);
}

TW_INLINE void prefetch_bytes(const void *values, int64_t first, int64_t count, int64_t size)
{
    const char *bytes = (const char *)values + first * size;
    const int64_t length = tw_min(count * size, MOST_PREFETCHED);

    for (int64_t at = 0; at < length; at += CACHE_LINE)
        __builtin_prefetch(bytes + at, 0, 2);
    __builtin_prefetch(bytes + length, 0, 2);
}

/* Shuffled rows are all cache misses, so each step starts on a row that a later one will need. */
TW_INLINE void prefetch_row(const tw_examples *examples, int64_t row)
{
    const tw_matrix *x = &examples->x;

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        if (block->kind == TW_BLOCK_ROWS) {
            prefetch_bytes(block->values, row * block->row_stride, block->columns,
                           value_size(block));
        } else if (block->kind == TW_BLOCK_CSR) {
            const int64_t first = tw_index_at(block->starts, block->index_type, row);
            const int64_t count = tw_index_at(block->starts, block->index_type, row + 1) - first;
            prefetch_bytes(block->values, first, count, value_size(block));
            prefetch_bytes(block->indices, first, count, block->index_type == TW_INT32 ? 4 : 8);
        }
    }
}

/* Asking for many rows' first bytes at once lets their page lookups overlap. */
static void prefetch_starts(const tw_examples *examples, const int64_t *rows, int64_t count)
{
    const tw_matrix *x = &examples->x;

    for (int64_t i = 0; i < count; i++)
        __builtin_prefetch(examples->y + rows[i], 0, 2);
    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        for (int64_t i = 0; i < count; i++) {
            if (block->kind == TW_BLOCK_ROWS)
                prefetch_bytes(block->values, rows[i] * block->row_stride, 0, value_size(block));
            else if (block->kind == TW_BLOCK_CODES)
                prefetch_bytes(block->codes, rows[i], 0, sizeof *block->codes);
            else if (block->kind == TW_BLOCK_CSR)
                prefetch_bytes(block->starts, rows[i], 0, block->index_type == TW_INT32 ? 4 : 8);
        }
    }
}

TW_INLINE void copy_dense_row(const tw_block *block, int64_t row, double *to)
{
    const int64_t first = row * block->row_stride;
    int64_t j = 0;

    for (; j + TW_LANES <= block->columns; j += TW_LANES) {
        const vreal x = block->type == TW_FLOAT32
                            ? v_load_floats((const float *)block->values + first + j)
                            : v_load((const double *)block->values + first + j);
        v_store(to + j, block->centre ? x - v_load(block->centre + j) : x);
    }
    for (; j < block->columns; j++)
        to[j] = tw_dense_at(block, row, j);
}

TW_INLINE void spread_sparse_row(const tw_block *block, int64_t row, double *to)
{
    tw_zero(block->columns, to);
    if (block->kind == TW_BLOCK_CSR) {
        const int64_t end = tw_index_at(block->starts, block->index_type, row + 1);
        for (int64_t at = tw_index_at(block->starts, block->index_type, row); at < end; at++)
            to[tw_index_at(block->indices, block->index_type, at)] +=
                tw_real_at(block->values, block->type, at);
    } else if (block->codes[row] >= 0) {
        to[block->codes[row]] = tw_element_or(block->values, row, 1.0);
    }
}

static void load_block(tw_block block, const int64_t *rows, int64_t count, double *to,
                       int64_t stride)
{
    if (block.kind == TW_BLOCK_COLUMNS) {
        for (int64_t j = 0; j < block.columns; j++)
            for (int64_t i = 0; i < count; i++)
                to[i * stride + j] = tw_dense_at(&block, rows[i], j);
        return;
    }
    for (int64_t i = 0; i < count; i++, to += stride) {
        if (block.kind == TW_BLOCK_ROWS)
            copy_dense_row(&block, rows[i], to);
        else if (block.kind == TW_BLOCK_ONES)
            *to = 1.0;
        else
            spread_sparse_row(&block, rows[i], to);
    }
}

static void load_dense(tw_minibatch *batch, const int64_t *rows, int64_t count)
{
    const tw_risk *risk = batch->risk;
    const tw_matrix *x = &risk->examples.x;

    for (int64_t b = 0, first = 0; b < x->block_count; first += x->blocks[b++].columns)
        load_block(x->blocks[b], rows, count, batch->values + first, batch->stride);
    for (int64_t i = 0; risk->scale && i < count; i++) {
        double *row = batch->values + i * batch->stride;
        for (int64_t j = 0; j < x->columns; j++)
            row[j] = (row[j] - tw_element_or(risk->unapplied, j, 0.0)) * risk->scale[j];
    }
}

static void load_sparse(tw_minibatch *batch, const int64_t *rows, int64_t count)
{
    const tw_risk *risk = batch->risk;

    for (int64_t i = 0; i < count; i++) {
        const int64_t first = batch->starts[i];
        batch->starts[i + 1] = first + tw_matrix_row(&risk->examples.x, rows[i],
                                                     batch->columns + first, batch->values + first);
    }
    for (int64_t at = 0; risk->scale && at < batch->starts[count]; at++)
        batch->values[at] *= risk->scale[batch->columns[at]];
}

static void load(tw_minibatch *batch, const int64_t *rows, int64_t count)
{
    const tw_examples *examples = &batch->risk->examples;

    if (batch->upcoming)
        prefetch_starts(examples, batch->upcoming, count);
    for (int64_t i = 0; i < count; i++) {
        batch->y[i] = examples->y[rows[i]];
        batch->weight[i] = tw_element_or(examples->weight, rows[i], 1.0);
        batch->offset[i] = tw_element_or(examples->offset, rows[i], 0.0);
    }
    (batch->sparse ? load_sparse : load_dense)(batch, rows, count);
}

TW_INLINE double row_dot(const tw_minibatch *batch, int64_t row, const double *parameters,
                         int64_t column_stride)
{
    if (batch->sparse) {
        double sum = 0.0;
        for (int64_t at = batch->starts[row]; at < batch->starts[row + 1]; at++)
            sum += batch->values[at] * parameters[batch->columns[at] * column_stride];
        return sum;
    }

    const double *values = batch->values + row * batch->stride;
    const int64_t width = batch->risk->width;
    vreal even = {0}, odd = {0};
    int64_t j = 0;
    for (; j + TW_LANES < width; j += (int64_t)2 * TW_LANES) {
        even += v_load(values + j) * v_load(parameters + j);
        odd += v_load(values + j + TW_LANES) * v_load(parameters + j + TW_LANES);
    }
    if (j < width)
        even += v_load(values + j) * v_load(parameters + j);
    return v_sum(even + odd);
}

TW_INLINE void add_row(const tw_minibatch *batch, int64_t row, double multiple, double *gradient,
                       int64_t column_stride)
{
    if (batch->sparse) {
        for (int64_t at = batch->starts[row]; at < batch->starts[row + 1]; at++)
            gradient[batch->columns[at] * column_stride] += multiple * batch->values[at];
        return;
    }

    const double *values = batch->values + row * batch->stride;
    const int64_t width = batch->risk->width;
    for (int64_t j = 0; j < width; j += TW_LANES)
        v_store(gradient + j, v_load(gradient + j) + multiple * v_load(values + j));
}

/* Applies a block kernel to the job's rows. */
static void multiply(const tw_minibatch *batch, const tw_minibatch_job *job, bool transposed)
{
    const tw_block block = {.kind = TW_BLOCK_ROWS,
                            .columns = batch->risk->width,
                            .values = batch->values,
                            .row_stride = batch->stride};
    const tw_product product = {.rows = job->rows,
                                .outputs = batch->risk->outputs,
                                .in = transposed ? batch->scores : job->parameters,
                                .in_stride = transposed ? TW_MINIBATCH_ROWS : job->output_stride,
                                .out = transposed ? job->gradient : batch->scores,
                                .out_stride = transposed ? job->output_stride : TW_MINIBATCH_ROWS};

    (transposed ? tw_kernels_of(&block)->accumulate : tw_kernels_of(&block)->scores)(&block,
                                                                                     &product);
}

static void add_gradient_of_several(const tw_minibatch *batch, const tw_minibatch_job *job)
{
    const tw_loss *loss = batch->risk->loss;
    const int64_t first = job->rows.begin, count = job->rows.end - first;
    const bool by_kernel = !batch->sparse && count >= MANY_ROWS;

    for (int64_t i = 0; i < count; i++) {

        for (int64_t k = 0; k < loss->outputs; k++)
            batch->scores[k * TW_MINIBATCH_ROWS + i] =
                batch->offset[first + i] +
                (by_kernel ? 0.0
                           : row_dot(batch, first + i, job->parameters + k * job->output_stride,
                                     job->column_stride));
    }
    if (by_kernel)
        multiply(batch, job, false);
    loss->type->evaluate(loss, &(tw_loss_tile){.count = count,
                                               .y = batch->y + first,
                                               .weight = batch->weight + first,
                                               .score = batch->scores,
                                               .stride = TW_MINIBATCH_ROWS,
                                               .scratch = batch->risk->loss_scratch});
    for (int64_t k = 0; k < loss->outputs; k++)
        tw_scale(count, job->factor, batch->scores + k * TW_MINIBATCH_ROWS);
    if (by_kernel)
        multiply(batch, job, true);
    for (int64_t i = 0; !by_kernel && i < count; i++)
        for (int64_t k = 0; k < loss->outputs; k++)
            add_row(batch, first + i, batch->scores[k * TW_MINIBATCH_ROWS + i],
                    job->gradient + k * job->output_stride, job->column_stride);
}

static double row_slope(const tw_minibatch *batch, int64_t row, const double *parameters)
{
    const tw_loss *loss = batch->risk->loss;

    if (batch->upcoming)
        prefetch_row(&batch->risk->examples, batch->upcoming[row]);
    const double score = batch->offset[row] + row_dot(batch, row, parameters, 1);
    return batch->weight[row] * loss->type->derivatives(loss, score, batch->y[row]).slope;
}

static void add_gradient(const tw_minibatch *batch, const tw_minibatch_job *job)
{
    const int64_t row = job->rows.begin;

    if (job->rows.end - row == 1 && batch->risk->loss->type->derivatives) {
        add_row(batch, row, job->factor * row_slope(batch, row, job->parameters), job->gradient, 1);
        return;
    }
    for (int64_t i = row; batch->upcoming && i < job->rows.end; i++)
        prefetch_row(&batch->risk->examples, batch->upcoming[i]);
    add_gradient_of_several(batch, job);
}

static void start_gradient(int64_t size, const double *l2, const double *parameters,
                           double *gradient)
{
    for (int64_t j = 0; j < size; j += TW_LANES)
        v_store(gradient + j, l2 ? v_load(l2 + j) * v_load(parameters + j) : v_splat(0.0));
}

const tw_minibatch_kernels TW_VARIANT(tw_minibatch) = {.load = load,
                                                       .row_slope = row_slope,
                                                       .start_gradient = start_gradient,
                                                       .add_gradient = add_gradient};
