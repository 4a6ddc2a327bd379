/* From a table's columns to a plan's variables: gaps, medians, dates and levels. */
#include <inttypes.h>

#include "base/quantile.h"
#include "base/text.h"
#include "prepare/job.h"
#include "prepare/list.h"

static const double DAYS_IN_YEAR = 365.25;

/* With fewer gaps than this, an indicator's coefficient would be mostly noise. */
static const double LEAST_GAPS_TO_MARK = 20.0;

static bool is_named(const tw_data *table, int64_t position, const char *name)
{
    tw_name_scratch scratch;
    return position < tw_table_width(table) &&
           tw_is(tw_column_name(table, position, &scratch), name);
}

/*
 * By name, where both sides have names. Otherwise the table must have the columns of training, or
 * just those of the model, in order.
 */
static tw_status locate_sources(tw_job *job, tw_error *err)
{
    const tw_plan *plan = job->plan;
    const tw_data *table = job->table;
    const int64_t width = tw_table_width(table);
    const bool named = table->layout == TW_TABLE_COLUMNS || table->names || table->libsvm;
    const bool as_trained =
        job->draft ||
        (width == plan->width &&
         (!named || (plan->unnamed && tw_table_lookup(table, plan->variables[0].name) < 0)));
    if (!as_trained && !named && (plan->unnamed || width != plan->variable_count))
        return tw_fail_width(table, plan->unnamed ? plan->width : plan->variable_count, err);

    int64_t next = 0; /* columns mostly come in order, which saves a search for each */
    for (int64_t v = 0; v < plan->variable_count; v++) {
        const tw_plan_variable *variable = &plan->variables[v];
        int64_t *position = &job->sources[v].position;
        if (as_trained || (named && is_named(table, variable->position, variable->name)))
            *position = variable->position;
        else if (!named || is_named(table, next, variable->name))
            *position = next;
        else
            TW_CHECK(tw_table_find(table, variable->name, position, err));
        next = *position + 1;
    }
    return TW_OK;
}

/* Marks the sources that can stay in their dense array. One pass serves all its columns. */
static tw_status find_clean_columns(tw_job *job, tw_error *err)
{
    const tw_dense *x = &job->table->dense;
    uint8_t *irregular = NULL;

    if (tw_cluster_any(job->options->cluster, !tw_dense_is_finite(x))) {
        irregular = TW_NEW(&job->design->arena, uint8_t, x->columns);
        if (!irregular)
            return TW_FAIL_MEMORY(err);
        tw_dense_mark_irregular(x, irregular);
        TW_CHECK(tw_cluster_or(job->options->cluster, irregular, x->columns, err));
    }
    for (int64_t v = 0; v < job->plan->variable_count; v++) {
        tw_source *source = &job->sources[v];
        source->in_array = job->plan->variables[v].kind == TW_VARIABLE_NUMBER &&
                           !job->plan->columnar && !(irregular && irregular[source->position]);
    }
    return TW_OK;
}

static void count_gaps(const tw_job *job, tw_source *source)
{
    for (int64_t i = 0; i < job->rows; i++) {
        if (!tw_column_misses(&source->column, i) || !tw_job_uses(job, i))
            continue;
        source->first_gap = source->gaps++ ? source->first_gap : i;
        source->gap_weight += job->weight ? job->weight[i] : 1.0;
    }
}

static tw_status learn_number(const tw_job *job, int64_t index, tw_worker *worker)
{
    tw_plan_variable *variable = &job->draft->variables[index];
    const tw_source *source = &job->sources[index];
    const double *numbers = source->column.numbers;
    tw_cluster *cluster = job->options->cluster;
    if (variable->kind == TW_VARIABLE_DATE) {
        const double earliest = tw_extent_across(cluster, job->rows, numbers, job->weight).least;
        variable->origin = isfinite(earliest) ? floor(earliest) : 0.0;
    }
    if (job->plan->missing != TW_MISSING_IMPUTE)
        return TW_OK;

    if (source->in_array)
        TW_CHECK(tw_worker_gather(job, source, worker, &numbers));
    double median = NAN;
    TW_CHECK(
        tw_cluster_quantile(cluster, numbers, job->weight, job->rows, 0.5, &median, worker->err));
    variable->fill = isnan(median) ? variable->origin : median + 0.0; /* not -0 */
    return TW_OK;
}

static tw_status bind_source(const tw_job *job, int64_t index, tw_worker *worker)
{
    const tw_variable_kind kind = job->plan->variables[index].kind;
    tw_source *source = &job->sources[index];
    tw_column *column = &source->column;
    if (source->in_array)
        return job->draft ? learn_number(job, index, worker) : TW_OK;

    TW_CHECK(tw_column_get(job->table, source->position, &worker->design, column, worker->err));
    if (job->typed)
        *column = job->typed[source->position];
    const tw_column_request wanted = tw_variable_request(&job->plan->variables[index]);
    TW_CHECK(tw_column_retype(job->table, wanted.want, wanted.spelling, job->options,
                              &worker->design, column, worker->err));
    if (kind != TW_VARIABLE_FACTOR)
        TW_CHECK(tw_column_need(job->table,
                                kind == TW_VARIABLE_DATE ? TW_COLUMN_DATES : TW_COLUMN_NUMBERS,
                                &worker->design, column, worker->err));
    else if (column->kind == TW_COLUMN_TEXT && !job->options->na &&
             (job->draft || job->plan->variables[index].levels.numbered))
        TW_CHECK(tw_column_find_gap_words(job->options->cluster, column, job->rows, !job->draft,
                                          &worker->design, worker->err));

    /* The median comes first, since its arithmetic hides the wait for the column to reach cache. */
    if (job->draft && kind != TW_VARIABLE_FACTOR)
        TW_CHECK(learn_number(job, index, worker));
    TW_CHECK(tw_column_has_gaps(job->table, column, &source->has_gaps, worker->err));
    if (source->has_gaps)
        count_gaps(job, source);
    if (job->draft)
        source->gap_weight = tw_cluster_sum(job->options->cluster, source->gap_weight);
    if (kind == TW_VARIABLE_FACTOR)
        TW_CHECK(tw_column_as_text(column, job->rows, &worker->design, worker->err));
    return TW_OK;
}

tw_status tw_job_bind_sources(tw_job *job, tw_error *err)
{
    const tw_plan *plan = job->plan;
    if (plan->variable_count == 0)
        return TW_OK;
    job->sources = TW_NEW(&job->design->arena, tw_source, plan->variable_count);
    if (!job->sources)
        return TW_FAIL_MEMORY(err);

    TW_CHECK(locate_sources(job, err));
    if (job->table->layout == TW_TABLE_DENSE)
        TW_CHECK(find_clean_columns(job, err));
    TW_CHECK(tw_job_each(job, plan->variable_count, bind_source, err));

    for (int64_t v = 0; plan->missing != TW_MISSING_IMPUTE && v < plan->variable_count; v++) {
        tw_source *source = &job->sources[v];
        source->gap_weight = 0.0;
        if (source->gaps == 0)
            continue;
        if (plan->missing == TW_MISSING_ERROR)
            return tw_fail_missing(job, source->first_gap, plan->variables[v].name, err);
        TW_CHECK(tw_job_drop_gaps(job, &source->column, err));
        source->gaps = 0;
    }
    return TW_OK;
}

static tw_status learn_factor(const tw_job *job, int64_t index, tw_worker *worker)
{
    tw_plan_variable *variable = &job->draft->variables[index];
    tw_source *source = &job->sources[index];
    if (variable->kind != TW_VARIABLE_FACTOR)
        return TW_OK;

    const tw_column *text = &source->column;
    const tw_coding codes = {.codes = text->codes, .count = text->level_count};
    source->code_weight = tw_code_weights(job->rows, &codes, job->weight, &worker->design);
    if (!source->code_weight)
        return TW_FAIL_MEMORY(worker->err);

    tw_levels *levels = &variable->levels;
    TW_CHECK(tw_levels_learn(job->options->cluster, text, source->code_weight, &worker->plan,
                             levels, worker->err));
    TW_CHECK(tw_levels_match(levels, text, &worker->design, &source->levels, worker->err));

    double *level_weight = TW_NEW(&worker->scratch, double, levels->count);
    if (!level_weight)
        return TW_FAIL_MEMORY(worker->err);
    for (int64_t code = 0; code < codes.count; code++) /* not -1: a gap makes a poor base */
        if (source->code_weight[code] > 0.0)
            level_weight[source->levels.key[code]] += source->code_weight[code];
    tw_cluster_add(job->options->cluster, level_weight, levels->count, NULL);
    for (int64_t level = 1; level < levels->count; level++)
        if (level_weight[level] > level_weight[variable->base])
            variable->base = level;
    return TW_OK;
}

static tw_status set_base(const tw_job *job, int64_t position, const char *level, tw_error *err)
{
    tw_plan *plan = job->draft;
    tw_plan_variable *variable = plan->variables;
    while (variable < plan->variables + plan->variable_count && variable->position != position)
        variable++;

    tw_name_scratch scratch;
    const char *name = tw_column_name(job->table, position, &scratch);
    if (variable == plan->variables + plan->variable_count || variable->kind != TW_VARIABLE_FACTOR)
        return TW_FAIL(err, TW_ERROR_USAGE, "--ref: '%s' is not a categorical column of the model",
                       name);

    variable->base = tw_levels_find(&variable->levels, level);
    if (variable->base != TW_UNSEEN)
        return TW_OK;
    tw_near_miss miss = {.typed = level};
    for (int64_t i = 0; i < variable->levels.count; i++)
        tw_near_miss_offer(&miss, variable->levels.names[i], strlen(variable->levels.names[i]));
    return TW_FAIL(err, TW_ERROR_USAGE, "--ref: no training row has '%s' in column '%s'%s", level,
                   name, miss.hint);
}

/* Reads "first", or COL=LEVEL,... A level runs up to the comma before the next COL=. */
static tw_status choose_bases(const tw_job *job, tw_error *err)
{
    tw_plan *plan = job->draft;
    tw_arena *arena = &job->design->arena;
    const char *rest = job->options->ref;

    if (tw_is(rest, "first") || strncmp(rest, "first,", strlen("first,")) == 0) {
        for (int64_t v = 0; v < plan->variable_count; v++)
            plan->variables[v].base = 0;
        rest += tw_is(rest, "first") ? strlen("first") : strlen("first,");
    }
    while (*rest) {
        const char *equals = strchr(rest, '=');
        if (!equals)
            return TW_FAIL(err, TW_ERROR_USAGE, "--ref takes COL=LEVEL or 'first', not '%s'", rest);
        const char *next = strchr(equals + 1, '=');
        const char *comma = next ? memrchr(equals, ',', (size_t)(next - equals)) : NULL;
        const char *end = comma ? comma : equals + strlen(equals);

        const char *name = tw_unquote(rest, equals, arena);
        const char *level = tw_unquote(equals + 1, end, arena);
        int64_t position = 0;
        TW_CHECK(tw_arena_check(arena, err));
        TW_CHECK(tw_table_find(job->table, name, &position, err));
        TW_CHECK(set_base(job, position, level, err));
        rest = comma ? comma + 1 : end;
    }
    return TW_OK;
}

static bool gets_indicator(const tw_job *job, int64_t v)
{
    return job->draft && !job->plan->columnar &&
           job->plan->variables[v].kind != TW_VARIABLE_FACTOR &&
           job->sources[v].gap_weight >= LEAST_GAPS_TO_MARK;
}

static tw_status add_indicators(const tw_job *job, tw_error *err)
{
    tw_plan *plan = job->draft;
    int64_t count = 0;
    for (int64_t v = 0; v < plan->variable_count; v++)
        count += gets_indicator(job, v);
    if (count == 0)
        return TW_OK;

    tw_plan_term *terms = TW_NEW(&plan->arena, tw_plan_term, plan->term_count + count);
    tw_part *part = TW_NEW(&plan->arena, tw_part, count);
    TW_CHECK(tw_arena_check(&plan->arena, err));
    plan->terms = memcpy(terms, plan->terms, (size_t)plan->term_count * sizeof *terms);
    for (int64_t v = 0; v < plan->variable_count; v++) {
        if (!gets_indicator(job, v))
            continue;
        *part = (tw_part){.kind = TW_PART_GAP, .variable = v};
        terms[plan->term_count++] = (tw_plan_term){.part_count = 1, .parts = part++};
    }
    return TW_OK;
}

static void note_variable(const tw_job *job, const tw_plan_variable *variable)
{
    if (variable->kind == TW_VARIABLE_DATE) {
        char origin[TW_NUMBER_TEXT_SIZE];
        tw_date_text(variable->origin, origin);
        tw_notes_add(job->notes, "date", "%s: dates are used as years since %s", variable->name,
                     origin);
    }
    if (variable->kind != TW_VARIABLE_FACTOR)
        return;

    const bool from_file = tw_cluster_any(job->options->cluster, job->table->line_runs.size > 0);
    if (from_file && !job->options->na && tw_levels_find(&variable->levels, "NA") != TW_UNSEEN)
        tw_notes_add(job->notes, "na_level",
                     "%s: 'NA' is a level like any other; --na NA makes it a missing value",
                     variable->name);
    if (variable->levels.count == 1)
        tw_notes_add(job->notes, "single_level", "%s: every row has '%s', so it explains nothing",
                     variable->name, tw_level_label(variable->levels.names[0]));
    tw_levels_note_twins(&variable->levels, variable->name, job->notes);
}

tw_status tw_job_learn_variables(tw_job *job, tw_error *err)
{
    const tw_plan *plan = job->plan;
    TW_CHECK(tw_job_each(job, plan->variable_count, learn_factor, err));
    if (job->options->ref)
        TW_CHECK(choose_bases(job, err));
    for (int64_t v = 0; job->notes && v < plan->variable_count; v++)
        note_variable(job, &plan->variables[v]);
    return add_indicators(job, err);
}

static tw_status apply_variable(const tw_job *job, int64_t index, tw_worker *worker)
{
    const tw_plan_variable *variable = &job->plan->variables[index];
    tw_source *source = &job->sources[index];
    if (variable->kind == TW_VARIABLE_FACTOR)
        return job->draft ? TW_OK
                          : tw_levels_match(&variable->levels, &source->column, &worker->design,
                                            &source->levels, worker->err);

    const double *numbers = source->values = source->column.numbers;
    if (!source->has_gaps && variable->kind == TW_VARIABLE_NUMBER)
        return TW_OK;
    if (source->gaps > 0 && isnan(variable->fill))
        return tw_fail_missing(job, source->first_gap, variable->name, worker->err);

    double *values = TW_NEW(&worker->design, double, job->rows);
    if (!values)
        return TW_FAIL_MEMORY(worker->err);
    const double fill = isnan(variable->fill) ? variable->origin : variable->fill;
    for (int64_t i = 0, rows = job->rows; i < rows; i++)
        values[i] = isnan(numbers[i]) ? fill : numbers[i];
    for (int64_t i = 0; variable->kind == TW_VARIABLE_DATE && i < job->rows; i++)
        values[i] = (values[i] - variable->origin) / DAYS_IN_YEAR;
    source->values = values;
    return TW_OK;
}

static void tally_gaps(const tw_job *job, int64_t v)
{
    const tw_plan_variable *variable = &job->plan->variables[v];
    const int64_t gaps = job->sources[v].gaps;
    if (variable->kind == TW_VARIABLE_FACTOR) {
        if (job->draft)
            tw_tally_add(job->tally, "missing_level", variable->name, gaps, "gap",
                         "kept as the level %s", tw_level_label(""));
        return;
    }
    char fill[TW_NUMBER_TEXT_SIZE];
    if (variable->kind == TW_VARIABLE_DATE)
        tw_date_text(variable->fill, fill);
    else
        tw_format(fill, sizeof fill, "%.10g", variable->fill);
    tw_tally_add(job->tally, "filled_gaps", variable->name, gaps, "gap",
                 "filled with the training median, %s%s", fill,
                 gets_indicator(job, v) ? ", and marked by an indicator" : "");
}

tw_status tw_job_apply_variables(tw_job *job, tw_error *err)
{
    TW_CHECK(tw_job_each(job, job->plan->variable_count, apply_variable, err));
    for (int64_t v = 0; job->tally && v < job->plan->variable_count; v++)
        if (job->sources[v].gaps > 0)
            tally_gaps(job, v);
    return TW_OK;
}
