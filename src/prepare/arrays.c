/* Arrays taken whole: one block, which borrows the caller's memory. */
#include <inttypes.h>
#include <stdatomic.h>

#include "base/text.h"
#include "base/threads.h"
#include "prepare/job.h"

enum { SCAN_GRAIN = 4096 };

static const void *element(const void *values, tw_real_type type, int64_t at)
{
    return (const char *)values +
           at * (int64_t)(type == TW_FLOAT64 ? sizeof(double) : sizeof(float));
}

/* Runs of `length` numbers that start `stride` apart. */
typedef struct finite_scan {
    const void *values;
    tw_real_type type;
    int64_t runs, length, stride;
    atomic_bool irregular;
} finite_scan;

static void scan_part(void *context, int part, int parts)
{
    finite_scan *scan = context;
    const bool single = scan->runs == 1;
    const tw_range runs = single ? (tw_range){0, 1} : tw_share(scan->runs, 1, part, parts);
    const tw_range span = tw_share(scan->length, SCAN_GRAIN, single ? part : 0, single ? parts : 1);

    for (int64_t run = runs.begin; run < runs.end; run++) {
        const void *first = element(scan->values, scan->type, run * scan->stride + span.begin);
        if (!TW_PICK(tw_scan)->all_finite(span.end - span.begin, first, scan->type)) {
            scan->irregular = true;
            return;
        }
    }
}

static bool runs_are_finite(const void *values, tw_real_type type, int64_t runs, int64_t length,
                            int64_t stride)
{
    if (runs == 0 || length == 0)
        return true;
    const bool packed = stride == length;
    finite_scan scan = {values, type, packed ? 1 : runs, packed ? runs * length : length,
                        stride, false};
    tw_parallel(tw_threads_for(0.25 * (double)runs * (double)length), scan_part, &scan);
    return !scan.irregular;
}

bool tw_dense_is_finite(const tw_dense *x)
{
    return x->column_stride == 1
               ? runs_are_finite(x->values, x->type, x->rows, x->columns, x->row_stride)
               : runs_are_finite(x->values, x->type, x->columns, x->rows, x->column_stride);
}

void tw_dense_mark_irregular(const tw_dense *x, uint8_t *irregular)
{
    const bool by_row = x->column_stride == 1;
    for (int64_t j = 0; !by_row && j < x->columns; j++)
        irregular[j] = !runs_are_finite(element(x->values, x->type, j * x->column_stride), x->type,
                                        1, x->rows, x->rows);
    for (int64_t i = 0; by_row && i < x->rows; i++) {
        const void *row = element(x->values, x->type, i * x->row_stride);
        if (!TW_PICK(tw_scan)->all_finite(x->columns, row, x->type))
            for (int64_t j = 0; j < x->columns; j++)
                irregular[j] |= !isfinite(tw_real_at(row, x->type, j));
    }
}

tw_block tw_dense_block(const tw_dense *x, int64_t first, int64_t count, tw_arena *arena)
{
    tw_block block = {.kind = TW_BLOCK_ROWS, .columns = count, .type = x->type};
    if (x->column_stride == 1) {
        block.values = element(x->values, x->type, first);
        block.row_stride = x->row_stride;
        return block;
    }
    const void **starts = TW_NEW(arena, const void *, count);
    for (int64_t j = 0; starts && j < count; j++)
        starts[j] = element(x->values, x->type, (first + j) * x->column_stride);
    block.kind = TW_BLOCK_COLUMNS;
    block.column = starts;
    return block;
}

static int64_t line_count(const tw_sparse *x)
{
    return x->by_column ? x->columns : x->rows;
}

static int64_t line_start(const tw_sparse *x, int64_t line)
{
    return tw_index_at(x->starts, x->index_type, line);
}

static bool uses_index_zero(const tw_sparse *x)
{
    bool found = false;
    for (int64_t at = 0, end = line_start(x, x->rows); at < end; at++)
        found |= tw_index_at(x->indices, x->index_type, at) == 0;
    return found;
}

/* Renumbers a LIBSVM file's indices as the plan's features, and sets aside those it has none for.
 */
static tw_status renumber(const tw_job *job, tw_sparse *x, tw_error *err)
{
    const tw_plan *plan = job->plan;
    tw_arena *arena = &job->design->arena;
    const int64_t entries = line_start(x, x->rows);
    const size_t index_size = tw_index_size(x->index_type);
    const bool all_stay = job->draft != NULL; /* so the values need no copy */
    void *indices = tw_arena_alloc(arena, entries, index_size);
    void *starts = tw_arena_alloc(arena, x->rows + 1, index_size);
    double *values = all_stay ? NULL : TW_NEW(arena, double, entries);
    TW_CHECK(tw_arena_check(arena, err));

    int64_t kept = 0;
    int64_t first_unseen = -1;
    for (int64_t row = 0; row < x->rows; row++) {
        for (int64_t at = line_start(x, row), end = line_start(x, row + 1); at < end; at++) {
            const int64_t feature = tw_index_at(x->indices, x->index_type, at) - plan->first_index;
            if (feature < 0 || feature >= plan->feature_count) {
                first_unseen = first_unseen < 0 ? row : first_unseen;
                continue;
            }
            if (values)
                values[kept] = tw_real_at(x->values, x->type, at);
            tw_set_index(indices, x->index_type, kept++, feature);
        }
        tw_set_index(starts, x->index_type, row + 1, kept);
    }
    x->indices = indices;
    x->starts = starts;
    x->values = values ? values : x->values;
    x->type = values ? TW_FLOAT64 : x->type;
    if (first_unseen < 0)
        return TW_OK;

    const tw_place place = tw_table_place(job->table, first_unseen);
    if (!plan->libsvm || tw_is(job->options->unseen, "error"))
        return TW_FAIL(err, TW_ERROR_DATA,
                       "%s: an index is outside the model's, which run from %" PRId64
                       " to %" PRId64,
                       place.text, plan->first_index, plan->first_index + plan->feature_count - 1);
    tw_tally_add(job->tally, "unseen_index", "features", entries - kept, "value",
                 "at an index that training did not have counted as zero (first: %s)", place.text);
    return TW_OK;
}

/* What --missing says about one gap in a sparse array, whose value becomes 0. */
static tw_status take_sparse_gap(tw_job *job, int64_t row, int64_t position, double value,
                                 tw_error *err)
{
    tw_name_scratch scratch;
    const char *name = tw_column_name(job->table, position, &scratch);
    if (isinf(value))
        return tw_fail_infinite(job->table, row, name, err);
    if (!tw_job_uses(job, row))
        return TW_OK;

    switch (job->plan->missing) {
    case TW_MISSING_ERROR:
        return tw_fail_missing(job, row, name, err);
    case TW_MISSING_DROP:
        TW_CHECK(tw_job_own_weight(job, err));
        job->own_weight[row] = 0.0;
        tw_job_tally_dropped(job, name, 1, row);
        break;
    case TW_MISSING_IMPUTE:
        tw_tally_add(job->tally, "filled_gaps", name, 1, "gap",
                     "filled with 0, like every absent entry of a sparse array");
    }
    return TW_OK;
}

static tw_status mend_sparse(tw_job *job, tw_sparse *x, tw_error *err)
{
    double *values = TW_NEW(&job->design->arena, double, line_start(x, line_count(x)));
    if (!values)
        return TW_FAIL_MEMORY(err);

    for (int64_t line = 0; line < line_count(x); line++) {
        for (int64_t at = line_start(x, line); at < line_start(x, line + 1); at++) {
            const double value = tw_real_at(x->values, x->type, at);
            const int64_t index = tw_index_at(x->indices, x->index_type, at);
            if (isfinite(value))
                values[at] = value;
            else
                TW_CHECK(take_sparse_gap(job, x->by_column ? index : line,
                                         x->by_column ? line : index, value, err));
        }
    }
    x->values = values;
    x->type = TW_FLOAT64;
    return TW_OK;
}

static tw_status sparse_block(tw_job *job, tw_block *block, tw_error *err)
{
    const tw_plan *plan = job->plan;
    tw_sparse x = job->table->sparse;
    const int64_t entries = line_start(&x, line_count(&x));

    if (!job->assume_finite && !runs_are_finite(x.values, x.type, 1, entries, entries))
        TW_CHECK(mend_sparse(job, &x, err));
    if (job->table->libsvm && (plan->first_index > 0 || x.columns > plan->feature_count))
        TW_CHECK(renumber(job, &x, err));

    *block = (tw_block){
        .kind = x.by_column ? TW_BLOCK_CSC : TW_BLOCK_CSR,
        .columns = plan->feature_count,
        .type = x.type,
        .values = x.values,
        .indices = x.indices,
        .starts = x.starts,
        .index_type = x.index_type,
        .other_entries = tw_cluster_count(job->options->cluster, entries) - entries,
    };
    return TW_OK;
}

tw_status tw_job_learn_array(tw_job *job, tw_error *err)
{
    const tw_data *table = job->table;
    tw_plan *plan = job->draft;

    plan->whole_array = true;
    plan->first_index = table->libsvm && plan->width > 0 &&
                        !tw_cluster_any(job->options->cluster, uses_index_zero(&table->sparse));
    plan->feature_count = plan->width - plan->first_index;
    if (!table->names)
        return TW_OK;

    tw_buffer names = {0};
    for (int64_t j = 0; j < plan->width; j++)
        tw_buffer_append(&names, table->names[j], strlen(table->names[j]) + 1);
    return tw_plan_adopt_names(plan, &names, err);
}

tw_status tw_job_borrow_array(tw_job *job, tw_error *err)
{
    const tw_data *table = job->table;
    const int64_t features = job->plan->feature_count;
    tw_arena *arena = &job->design->arena;
    if (!table->libsvm && tw_table_width(table) != features)
        return tw_fail_width(table, features, err);

    tw_block *block = TW_NEW(arena, tw_block, 1);
    if (!block)
        return TW_FAIL_MEMORY(err);
    if (table->layout == TW_TABLE_SPARSE)
        TW_CHECK(sparse_block(job, block, err));
    else
        *block = tw_dense_block(&table->dense, 0, features, arena);

    tw_matrix *x = &job->design->examples.x;
    x->columns = features;
    x->block_count = features > 0;
    x->blocks = block;
    return tw_arena_check(arena, err);
}
