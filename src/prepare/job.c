/* The order of the steps. */
#include "prepare/job.h"

#include <stdatomic.h>

#include "base/budget.h"
#include "base/text.h"
#include "base/threads.h"

typedef struct shift {
    tw_worker worker;
    tw_status status;
    int64_t index; /* of the last step taken */
    tw_error err;
} shift;

typedef struct crew {
    const tw_job *job;
    tw_step step;
    int64_t count;
    atomic_int_fast64_t next; /* steps differ in cost, so each thread takes the next in line */
    shift *shifts;
} crew;

static void work(void *context, int part, int parts)
{
    (void)parts;
    crew *team = context;
    shift *own = &team->shifts[part];

    own->worker.err = &own->err;
    own->worker.design.bulk = true;
    while (own->status == TW_OK && (own->index = team->next++) < team->count) {
        tw_budget_pace();
        own->status = team->step(team->job, own->index, &own->worker);
    }
}

tw_status tw_job_each(const tw_job *job, int64_t count, tw_step step, tw_error *err)
{
    if (count == 0)
        return TW_OK;

    tw_arena scratch = {0};
    const int parts = job->options->cluster
                          ? 1
                          : (int)tw_min(tw_threads_for((double)count * (double)job->rows), count);
    crew team = {.job = job, .step = step, .count = count};
    team.shifts = TW_NEW(&scratch, shift, parts);
    if (!team.shifts)
        return TW_FAIL_MEMORY(err);
    tw_parallel(parts, work, &team);

    const shift *failed = NULL;
    for (shift *each = team.shifts; each < team.shifts + parts; each++) {
        if (each->status != TW_OK && (!failed || each->index < failed->index))
            failed = each;
        if (job->draft)
            tw_arena_adopt(&job->draft->arena, &each->worker.plan);
        tw_arena_adopt(&job->design->arena, &each->worker.design);
        tw_arena_free(&each->worker.scratch);
    }
    const tw_status status =
        failed ? TW_FAIL(err, failed->status, "%s", failed->err.message) : TW_OK;
    tw_arena_free(&scratch);
    return status;
}

static bool has_same_names(const tw_plan *plan, const tw_data *table)
{
    for (int64_t j = 0; plan->feature_names && table->names && j < plan->feature_count; j++)
        if (j >= tw_table_width(table) || !tw_is(table->names[j], plan->feature_names[j]))
            return false;
    return true;
}

/* Whether the table can be the design as it stands. Gaps in a dense array need a term each. */
static bool can_borrow_whole(const tw_job *job)
{
    const tw_data *table = job->table;
    if (table->layout == TW_TABLE_COLUMNS || !has_same_names(job->plan, table))
        return false;
    return table->layout == TW_TABLE_SPARSE || job->assume_finite ||
           !tw_cluster_any(job->options->cluster, !tw_dense_is_finite(&table->dense));
}

static tw_status finish_rows(tw_job *job, tw_error *err)
{
    TW_CHECK(tw_job_count_rows(job, err));
    return job->labelled ? tw_job_code_target(job, err) : TW_OK;
}

static tw_status design_by_terms(tw_job *job, tw_error *err)
{
    TW_CHECK(tw_job_bind_sources(job, err));
    TW_CHECK(finish_rows(job, err));
    if (job->draft)
        TW_CHECK(tw_job_learn_variables(job, err));
    TW_CHECK(tw_job_apply_variables(job, err));
    return tw_job_build_blocks(job, err);
}

static tw_status design_by_array(tw_job *job, tw_error *err)
{
    TW_CHECK(tw_job_borrow_array(job, err));
    return finish_rows(job, err);
}

static tw_status apply(tw_job *job, const bool *selected, tw_error *err)
{
    job->rows = job->table->rows;
    TW_CHECK(tw_job_weigh_rows(job, selected, err));
    if (job->plan->whole_array) {
        if (can_borrow_whole(job))
            return design_by_array(job, err);
        if (!job->plan->feature_names && tw_table_width(job->table) < job->plan->feature_count)
            return tw_fail_width(job->table, job->plan->feature_count, err);

        tw_plan *by_terms = NULL;
        TW_CHECK(tw_plan_term_for_each_feature(job->plan, &job->design->arena, &by_terms, err));
        job->plan = by_terms;
    }
    return design_by_terms(job, err);
}

static bool picks_columns(const tw_job *job)
{
    const tw_options *options = job->options;
    for (int role = 0; role < TW_ROLE_COUNT; role++)
        if (job->role_position[role] >= 0)
            return true;
    return options->features || options->drop || options->categorical || options->ref ||
           job->request->variables;
}

static tw_status learn(tw_job *job, tw_error *err)
{
    TW_CHECK(tw_job_weigh_rows(job, job->request->training, err));
    if (!picks_columns(job) && can_borrow_whole(job)) {
        TW_CHECK(tw_job_learn_array(job, err));
        return design_by_array(job, err);
    }
    TW_CHECK(tw_job_choose_terms(job, err));
    return design_by_terms(job, err);
}

static tw_plan *new_plan(const tw_data *table, const tw_options *options,
                         const tw_plan_request *request)
{
    tw_arena arena = {0};
    tw_plan *plan = TW_NEW(&arena, tw_plan, 1);
    if (!plan)
        return NULL;

    *plan = (tw_plan){
        .coding = request->target,
        .balanced = options->class_weight != NULL,
        .missing = tw_is(options->missing, "drop")    ? TW_MISSING_DROP
                   : tw_is(options->missing, "error") ? TW_MISSING_ERROR
                                                      : TW_MISSING_IMPUTE,
        .width = tw_table_width(table),
        .unnamed = table->layout != TW_TABLE_COLUMNS && !table->names && !table->libsvm,
        .libsvm = table->libsvm,
        .columnar = request->variables != NULL,
        .arena = arena,
    };
    return plan;
}

tw_status tw_prepare(const tw_data *table, const tw_options *options,
                     const tw_plan_request *request, tw_plan **plan, tw_design *design,
                     tw_notes *notes, tw_error *err)
{
    *plan = new_plan(table, options, request);
    if (!*plan)
        return TW_FAIL_MEMORY(err);

    tw_tally tally = {0};
    tw_job job = {
        .table = table,
        .options = options,
        .plan = *plan,
        .draft = *plan,
        .request = request,
        .labelled = true,
        .assume_finite = request->assume_finite,
        .rows = table->rows,
        .design = design,
        .tally = notes ? &tally : NULL,
        .notes = notes,
    };
    tw_status status = learn(&job, err);
    if (status == TW_OK)
        status = tw_tally_pool(job.tally, options->cluster, err);
    tw_tally_close(&tally, notes);
    if (status == TW_OK)
        status = tw_arena_check(&(*plan)->arena, err);
    if (status != TW_OK) {
        tw_design_free(design);
        tw_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

tw_status tw_plan_examples(const tw_plan *plan, const tw_data *table, const tw_options *options,
                           const bool *selected, tw_design *design, tw_notes *notes, tw_error *err)
{
    tw_tally tally = {0};
    tw_job job = {
        .table = table,
        .options = options,
        .plan = plan,
        .labelled = true,
        .design = design,
        .tally = notes ? &tally : NULL,
    };
    tw_status status = apply(&job, selected, err);
    if (status == TW_OK)
        status = tw_tally_pool(job.tally, options->cluster, err);
    tw_tally_close(&tally, notes);
    return status;
}

tw_status tw_plan_features(const tw_plan *plan, const tw_data *table, const tw_options *options,
                           bool assume_finite, tw_design *design, tw_tally *tally, tw_error *err)
{
    tw_job job = {
        .table = table,
        .options = options,
        .plan = plan,
        .assume_finite = assume_finite,
        .design = design,
        .tally = tally,
    };
    return apply(&job, NULL, err);
}

bool tw_plan_may_trust(const tw_plan *plan, const tw_data *table)
{
    return plan->whole_array && table->layout != TW_TABLE_COLUMNS && !table->libsvm;
}

void tw_design_free(tw_design *design)
{
    tw_arena_free(&design->arena);
    *design = (tw_design){0};
}
