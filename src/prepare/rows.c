/* Which rows count and for how much: the target's gaps, weights, offsets and exposures. */
#include <inttypes.h>

#include "base/vector.h"
#include "prepare/job.h"

static const char *const ROLE_NAMES[] = {
    [TW_TARGET] = "target",
    [TW_WEIGHTS] = "weights",
    [TW_OFFSET] = "offset",
    [TW_EXPOSURE] = "exposure",
};

tw_status tw_role_find(const tw_data *table, const tw_options *options, tw_role role,
                       tw_column_request wanted, tw_arena *arena, tw_column *column,
                       int64_t *position, tw_error *err)
{
    *position = -1;
    *column = table->given[role];
    if (column->name)
        return column->fault ? TW_FAIL(err, TW_ERROR_DATA, "%s", column->fault) : TW_OK;
    if (!wanted.name && role == TW_TARGET)
        return TW_FAIL(err, TW_ERROR_USAGE, "there is no target: name its column with --target");
    if (!wanted.name)
        return TW_OK;

    const tw_status status = tw_table_find(table, wanted.name, position, err);
    if (status != TW_OK) {
        tw_error_prefix(err, "the %s: ", ROLE_NAMES[role]);
        return status;
    }
    TW_CHECK(tw_column_get(table, *position, arena, column, err));
    return tw_column_retype(table, wanted.want, wanted.spelling, options, arena, column, err);
}

/* The column that plays a role in this table: as the options say when learning, else as it was. */
static tw_column_request role_request(const tw_job *job, tw_role role)
{
    const tw_options *options = job->options;
    const char *const chosen[] = {
        [TW_TARGET] = options->target,
        [TW_WEIGHTS] = options->weights,
        [TW_OFFSET] = options->offset,
        [TW_EXPOSURE] = options->exposure,
    };
    if (job->draft || (role == TW_WEIGHTS && options->weights))
        return (tw_column_request){.name = chosen[role],
                                   .want = role == TW_TARGET ? TW_WANT_TARGET : TW_WANT_NUMBERS};

    tw_column_request learnt = tw_role_request(job->plan, role);
    if (role == TW_WEIGHTS && learnt.name && tw_table_lookup(job->table, learnt.name) < 0)
        learnt.name = NULL; /* new rows need no weights */
    return learnt;
}

/* Finds a role's column, whose name is NULL if there is none, and drops the rows that miss it. */
static tw_status take_role(tw_job *job, tw_role role, tw_column *column, tw_error *err)
{
    tw_arena *arena = &job->design->arena;
    const tw_column_request wanted = role_request(job, role);
    if (wanted.name && job->plan->roles[role].given && !job->table->given[role].name &&
        tw_table_lookup(job->table, wanted.name) < 0)
        return TW_FAIL(err, TW_ERROR_DATA, "the model needs the %s of each row, as in training",
                       ROLE_NAMES[role]);

    TW_CHECK(tw_role_find(job->table, job->options, role, wanted, arena, column,
                          &job->role_position[role], err));
    if (!column->name)
        return TW_OK;
    if (job->draft)
        job->draft->roles[role] = (tw_role_source){
            .name = tw_arena_string(&job->draft->arena, column->name),
            .given = job->role_position[role] < 0,
            .spelling = column->spelling,
        };
    if (role != TW_TARGET)
        TW_CHECK(tw_column_need(job->table, TW_COLUMN_NUMBERS, arena, column, err));

    bool has_gaps = false;
    TW_CHECK(tw_column_has_gaps(job->table, column, &has_gaps, err));
    return has_gaps ? tw_job_drop_gaps(job, column, err) : TW_OK;
}

tw_status tw_job_own_weight(tw_job *job, tw_error *err)
{
    if (job->own_weight)
        return TW_OK;
    job->own_weight = TW_NEW(&job->design->arena, double, job->rows);
    if (!job->own_weight)
        return TW_FAIL_MEMORY(err);
    if (job->weight)
        tw_copy(job->rows, job->weight, job->own_weight);
    else
        tw_fill(job->rows, 1.0, job->own_weight);
    job->weight = job->own_weight;
    return TW_OK;
}

void tw_job_tally_dropped(const tw_job *job, const char *column, int64_t count, int64_t first)
{
    if (job->tally && count > 0)
        tw_tally_add(job->tally, "dropped_rows", column, count, "row",
                     "with no value %s (first: %s)",
                     job->labelled ? "left out" : "given no prediction",
                     tw_table_place(job->table, first).text);
}

tw_status tw_job_drop_gaps(tw_job *job, const tw_column *column, tw_error *err)
{
    TW_CHECK(tw_job_own_weight(job, err));

    int64_t dropped = 0;
    int64_t first = 0;
    for (int64_t i = 0; i < job->rows; i++) {
        if (!tw_column_misses(column, i) || job->own_weight[i] == 0.0)
            continue;
        job->own_weight[i] = 0.0;
        first = dropped++ ? first : i;
    }
    tw_job_tally_dropped(job, column->name, dropped, first);
    return TW_OK;
}

static tw_status fail_negative(const tw_job *job, const tw_column *column, int64_t row,
                               const char *what, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_DATA, "%s, column '%s': the %s %g is negative",
                   tw_table_place(job->table, row).text, column->name, what, column->numbers[row]);
}

static tw_status take_weights(tw_job *job, tw_error *err)
{
    tw_column column;
    TW_CHECK(take_role(job, TW_WEIGHTS, &column, err));
    if (!column.name)
        return TW_OK;

    const double *given = column.numbers;
    if (tw_extent_of(job->rows, given, NULL).least <= 0.0) {
        int64_t zeros = 0;
        for (int64_t i = 0; i < job->rows; i++) {
            if (given[i] < 0.0)
                return fail_negative(job, &column, i, "weight", err);
            zeros += given[i] == 0.0 && tw_job_uses(job, i);
        }
        tw_tally_add(job->tally, "zero_weight", column.name, zeros, "row", "of weight 0 left out");
    }
    if (!job->weight)
        job->weight = given;
    for (int64_t i = 0; job->own_weight && i < job->rows; i++)
        job->own_weight[i] = job->own_weight[i] > 0.0 ? given[i] : 0.0;
    return TW_OK;
}

/* Nothing can happen in no time, so such a row says nothing, unless it claims that something did.
 */
static tw_status drop_unexposed(tw_job *job, const tw_column *exposure, tw_error *err)
{
    int64_t dropped = 0;
    for (int64_t i = 0; i < job->rows; i++) {
        if (!tw_job_uses(job, i) || exposure->numbers[i] > 0.0)
            continue;
        if (exposure->numbers[i] < 0.0)
            return fail_negative(job, exposure, i, "exposure", err);
        if (!job->labelled)
            continue;
        if (job->target.kind != TW_COLUMN_NUMBERS || job->target.numbers[i] != 0.0)
            return TW_FAIL(err, TW_ERROR_DATA,
                           "%s, column '%s': the exposure is 0, but '%s' is not",
                           tw_table_place(job->table, i).text, exposure->name, job->target.name);
        TW_CHECK(tw_job_own_weight(job, err));
        job->own_weight[i] = 0.0;
        dropped++;
    }
    tw_tally_add(job->tally, "zero_exposure", exposure->name, dropped, "row",
                 "of exposure 0 left out");
    return TW_OK;
}

static tw_status take_offsets(tw_job *job, tw_error *err)
{
    tw_column offset;
    tw_column exposure;
    TW_CHECK(take_role(job, TW_OFFSET, &offset, err));
    TW_CHECK(take_role(job, TW_EXPOSURE, &exposure, err));

    if (!exposure.name && (!offset.name || tw_all_finite(job->rows, offset.numbers))) {
        job->design->examples.offset = offset.name ? offset.numbers : NULL;
        return TW_OK;
    }
    if (exposure.name)
        TW_CHECK(drop_unexposed(job, &exposure, err));

    double *sum = TW_NEW(&job->design->arena, double, job->rows);
    if (!sum)
        return TW_FAIL_MEMORY(err);
    for (int64_t i = 0; i < job->rows; i++)
        if (tw_job_uses(job, i))
            sum[i] = (offset.name ? offset.numbers[i] : 0.0) +
                     (exposure.name ? log(exposure.numbers[i]) : 0.0);
    job->design->examples.offset = sum;
    return TW_OK;
}

tw_status tw_job_weigh_rows(tw_job *job, const bool *selected, tw_error *err)
{
    for (int role = 0; role < TW_ROLE_COUNT; role++)
        job->role_position[role] = -1;
    if (selected) {
        TW_CHECK(tw_job_own_weight(job, err));
        for (int64_t i = 0; i < job->rows; i++)
            job->own_weight[i] = selected[i];
    }
    if (job->labelled) {
        TW_CHECK(take_role(job, TW_TARGET, &job->target, err));
        TW_CHECK(take_weights(job, err));
    }
    return take_offsets(job, err);
}

tw_status tw_job_count_rows(tw_job *job, tw_error *err)
{
    int64_t used = job->weight ? 0 : job->rows;
    for (int64_t i = 0; job->weight && i < job->rows; i++)
        used += job->weight[i] > 0.0;

    tw_design *design = job->design;
    tw_matrix *x = &design->examples.x;
    x->cluster = job->options->cluster;
    x->rows = job->rows;
    x->other_rows = tw_cluster_count(x->cluster, job->rows) - job->rows;
    design->rows_used = tw_cluster_count(x->cluster, used);
    design->examples.weight = design->row_weight = job->weight;

    if (design->rows_used > 0 || !job->labelled)
        return TW_OK;
    if (tw_all_rows(x) == 0)
        return TW_FAIL(err, TW_ERROR_DATA, "the data has no rows");
    return TW_FAIL(err, TW_ERROR_DATA,
                   "no rows are left: each of the %" PRId64 " has a weight of zero, or misses the "
                   "target '%s' or another value that is needed",
                   tw_all_rows(x), job->target.name);
}
