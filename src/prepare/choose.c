/* Which columns a plan uses, as what, and in which terms. */
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "prepare/job.h"
#include "prepare/list.h"
#include "prepare/syntax.h"

enum { DROPPED = 1, CATEGORICAL = 2, NUMERIC = 4, HAS_ROLE = 8 };

/* Text with this share of distinct values identifies rows, and does not describe them. */
static const double ID_LIKE_SHARE = 0.9;

static bool is_letter_between(char letter, char first, char last)
{
    return letter >= first && letter <= last;
}

/* "id", "policy_id", "PassengerId", "Order No.", the index that pandas or R wrote out. */
static bool has_id_like_name(const char *name)
{
    static const char *const WORDS[] = {"id",       "idx",    "index",  "key", "no",
                                        "nr",       "num",    "number", "row", "rowid",
                                        "rownames", "serial", "uid",    "#"};
    size_t end = strlen(name);
    if (end == 0 || strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0 ||
        strncasecmp_l(name, "id_", strlen("id_"), tw_c_locale()) == 0)
        return true;

    end -= name[end - 1] == '.';
    for (int i = 0; i < TW_COUNT(WORDS); i++) {
        const size_t length = strlen(WORDS[i]);
        if (length > end)
            continue;
        const char *word = name + end - length;
        const bool starts_word =
            word == name || strchr(" _.-", word[-1]) ||
            (is_letter_between(word[0], 'A', 'Z') && is_letter_between(word[-1], 'a', 'z'));
        if (starts_word && strncasecmp_l(word, WORDS[i], length, tw_c_locale()) == 0)
            return true;
    }
    return false;
}

static bool is_identifier(const tw_job *job, const tw_column *column, tw_variety found,
                          const char *hedge)
{
    const double share = column->kind == TW_COLUMN_NUMBERS ? 1.0 : ID_LIKE_SHARE;
    if (found.distinct <= 2 || (double)found.distinct < share * (double)found.filled)
        return false;
    tw_notes_add(job->notes, "id_column",
                 "%s: left out as an identifier, with %s%" PRId64 " distinct values in %" PRId64
                 " rows; name it in --features to use it",
                 column->name, hedge, found.distinct, found.filled);
    return true;
}

/* Whether a column that nobody asked for by name is empty or ID-like. A note says which. */
static tw_status is_useless(const tw_job *job, const tw_column *column, bool *useless,
                            tw_error *err)
{
    tw_cluster *cluster = job->options->cluster;
    if (column->kind == TW_COLUMN_SKIPPED)
        return TW_OK;

    int64_t row = 0;
    while (row < job->rows && (tw_column_misses(column, row) || !tw_job_uses(job, row)))
        row++;
    *useless = !tw_cluster_any(cluster, row < job->rows);
    if (*useless) {
        tw_notes_add(job->notes, "empty_column", "%s: left out, since it has no values",
                     column->name);
        return TW_OK;
    }

    /* Few levels prove that text is no identifier, unless few rows are filled or in use. */
    const bool text = column->kind == TW_COLUMN_TEXT;
    const bool suspect =
        text ? tw_cluster_count(cluster, 16 * (int64_t)column->level_count - job->rows) > 0
             : column->kind == TW_COLUMN_NUMBERS && has_id_like_name(column->name) &&
                   tw_extent_across(cluster, job->rows, column->numbers, job->weight).whole;
    tw_variety found = {0};
    if (suspect)
        TW_CHECK(tw_job_measure_variety(job, column, &found, err));
    *useless = is_identifier(job, column, found, "");
    return TW_OK;
}

/* A data frame's strings may spell numbers or dates. Asking a second time costs nothing. */
static tw_status settle_type(const tw_job *job, int64_t position, uint8_t mark, tw_error *err)
{
    const tw_want want = (mark & NUMERIC)       ? TW_WANT_NUMBERS
                         : (mark & CATEGORICAL) ? TW_WANT_TEXT
                                                : TW_WANT_INFERRED;
    if (!job->typed || tw_cluster_any(job->options->cluster, job->typed[position].fault != NULL))
        return TW_OK;
    return tw_column_retype(job->table, want, (tw_spelling){0}, job->options, &job->design->arena,
                            &job->typed[position], err);
}

/* A column whose texts were too many for some rank's memory is faulty, but they were counted. */
static tw_status screen_column(const tw_job *job, int64_t position, bool *useless, tw_error *err)
{
    tw_cluster *cluster = job->options->cluster;
    tw_column *column = &job->typed[position];

    if (tw_cluster_any(cluster, column->fault != NULL)) {
        tw_variety found = {.filled = tw_cluster_count(cluster, column->estimated.filled)};
        found.distinct = tw_cluster_count(cluster, column->estimated.distinct);
        *useless = is_identifier(job, column, found, "about ");
        return TW_OK;
    }
    TW_CHECK(tw_column_retype(job->table, TW_WANT_INFERRED, (tw_spelling){0}, job->options,
                              &job->design->arena, column, err));
    return is_useless(job, column, useless, err);
}

static void append_column(tw_buffer *terms, tw_part *part, int64_t position)
{
    *part = (tw_part){.kind = TW_PART_POWER, .variable = position, .power = 1};
    const tw_plan_term term = {.part_count = 1, .parts = part};
    tw_buffer_append(terms, &term, sizeof term);
}

static tw_status list_other_columns(const tw_job *job, const uint8_t *marks, tw_buffer *terms,
                                    tw_error *err)
{
    const tw_data *table = job->table;
    if (table->layout == TW_TABLE_SPARSE)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "sparse data is used whole, or by the columns named in --features: it takes "
                       "no other option that names a column");

    tw_part *parts = TW_NEW(&job->draft->arena, tw_part, job->plan->width);
    if (!parts)
        return TW_FAIL_MEMORY(err);
    for (int64_t j = 0; j < job->plan->width; j++) {
        bool left_out = marks[j] & (DROPPED | HAS_ROLE);
        if (!marks[j] && job->typed && !job->options->as_given)
            TW_CHECK(screen_column(job, j, &left_out, err));
        if (!left_out)
            append_column(terms, &parts[j], j);
    }
    return TW_OK;
}

static tw_status list_model_variables(const tw_job *job, tw_buffer *terms, tw_error *err)
{
    tw_part *parts = TW_NEW(&job->draft->arena, tw_part, job->request->variable_count);
    if (!parts)
        return TW_FAIL_MEMORY(err);
    for (int64_t v = 0; v < job->request->variable_count; v++) {
        int64_t position = 0;
        TW_CHECK(tw_table_find(job->table, job->request->variables[v], &position, err));
        append_column(terms, &parts[v], position);
    }
    return TW_OK;
}

static tw_status describe_column(const tw_job *job, int64_t position, uint8_t mark,
                                 tw_plan_variable *variable, tw_error *err)
{
    const tw_data *table = job->table;
    tw_name_scratch scratch;
    const char *name = tw_column_name(table, position, &scratch);
    if (position == job->role_position[TW_TARGET])
        return TW_FAIL(err, TW_ERROR_USAGE, "'%s' is the target, and cannot be a feature too",
                       name);
    if ((mark & CATEGORICAL) && (mark & NUMERIC))
        return TW_FAIL(err, TW_ERROR_USAGE, "'%s' is in both --categorical and --numeric", name);

    TW_CHECK(settle_type(job, position, mark, err));
    const tw_column column = job->typed ? job->typed[position] : (tw_column){0};
    const bool may_be_factor = !(mark & NUMERIC) && !job->plan->columnar;
    *variable = (tw_plan_variable){
        .name = tw_arena_string(&job->draft->arena, name),
        .position = position,
        .spelling = column.spelling,
        .fill = NAN,
    };
    if (may_be_factor && ((mark & CATEGORICAL) || column.kind == TW_COLUMN_TEXT))
        variable->kind = TW_VARIABLE_FACTOR;
    else if (column.kind == TW_COLUMN_DATES)
        variable->kind = TW_VARIABLE_DATE;
    return tw_arena_check(&job->draft->arena, err);
}

/* Gives each column that the terms use a variable, and makes the parts refer to those. */
static tw_status make_variables(const tw_job *job, const uint8_t *marks, tw_error *err)
{
    tw_plan *plan = job->draft;
    int64_t *variable_after = TW_NEW(&job->design->arena, int64_t, plan->width); /* index + 1 */
    plan->variables = TW_NEW(&plan->arena, tw_plan_variable,
                             tw_min(plan->width, plan->term_count * TW_MOST_PARTS));
    if (!variable_after || !plan->variables)
        return TW_FAIL_MEMORY(err);

    for (const tw_plan_term *term = plan->terms; term < plan->terms + plan->term_count; term++) {
        for (tw_part *part = term->parts; part < term->parts + term->part_count; part++) {
            const int64_t position = part->variable;
            if (!variable_after[position]) {
                tw_plan_variable *added = &plan->variables[plan->variable_count];
                TW_CHECK(describe_column(job, position, marks[position], added, err));
                variable_after[position] = ++plan->variable_count;
            }
            part->variable = variable_after[position] - 1;

            const tw_plan_variable *variable = &plan->variables[part->variable];
            if (variable->kind != TW_VARIABLE_FACTOR)
                continue;
            if (part->kind != TW_PART_POWER || part->power != 1)
                return TW_FAIL(err, TW_ERROR_USAGE,
                               "--features: '%s' is categorical, so it has no powers or functions",
                               variable->name);
            part->kind = TW_PART_LEVELS;
        }
    }
    return TW_OK;
}

/* Whether the model has the term that is left when `part` is taken out of `term`. */
static bool has_margin(const tw_plan *plan, const tw_plan_term *term, const tw_part *part)
{
    for (int64_t t = 0; t < plan->term_count; t++)
        if (tw_term_matches(&plan->terms[t], term, part))
            return true;
    return false;
}

/* A factor loses its base level where its levels would add up to something that the model has. */
static void choose_contrasts(tw_plan *plan, bool has_constant)
{
    for (const tw_plan_term *term = plan->terms; term < plan->terms + plan->term_count; term++) {
        for (tw_part *part = term->parts; part < term->parts + term->part_count; part++) {
            if (!tw_part_is_factor(part))
                continue;
            if (term->part_count == 1 ? has_constant : has_margin(plan, term, part))
                part->kind = TW_PART_CONTRASTS;
            has_constant |= term->part_count == 1;
        }
    }
}

static tw_status keep_terms(const tw_job *job, const uint8_t *marks, const tw_buffer *listed,
                            tw_error *err)
{
    tw_plan *plan = job->draft;
    const tw_plan_term *terms = (const tw_plan_term *)listed->bytes;
    const int64_t count = (int64_t)(listed->size / sizeof *terms);
    plan->terms = TW_NEW(&plan->arena, tw_plan_term, count);
    if (!plan->terms || listed->failed)
        return TW_FAIL_MEMORY(err);

    for (int64_t t = 0; t < count; t++) {
        bool dropped = false;
        for (int64_t i = 0; i < terms[t].part_count; i++)
            dropped |= marks[terms[t].parts[i].variable] & DROPPED;
        if (!dropped || plan->columnar)
            plan->terms[plan->term_count++] = terms[t];
    }
    return TW_OK;
}

tw_status tw_job_choose_terms(tw_job *job, tw_error *err)
{
    tw_status status = TW_OK;
    const tw_options *options = job->options;
    tw_buffer terms = {0};
    uint8_t *marks = TW_NEW(&job->design->arena, uint8_t, job->plan->width);
    if (job->table->layout == TW_TABLE_COLUMNS)
        job->typed = TW_COPY(&job->design->arena, tw_column, job->table->columns, job->plan->width);
    TW_CHECK(tw_arena_check(&job->design->arena, err));

    for (int role = 0; role < TW_ROLE_COUNT; role++)
        if (job->role_position[role] >= 0)
            marks[job->role_position[role]] |= HAS_ROLE;
    TW_TRY(tw_mark_columns(job->table, "drop", options->drop, DROPPED, marks, err));
    TW_TRY(
        tw_mark_columns(job->table, "categorical", options->categorical, CATEGORICAL, marks, err));
    TW_TRY(tw_mark_columns(job->table, "numeric", options->numeric, NUMERIC, marks, err));

    if (job->request->variables)
        TW_TRY(list_model_variables(job, &terms, err));
    else if (options->features)
        TW_TRY(tw_terms_parse(job->table, options->features, &job->draft->arena, &terms, err));
    else
        TW_TRY(list_other_columns(job, marks, &terms, err));

    TW_TRY(keep_terms(job, marks, &terms, err));
    TW_TRY(make_variables(job, marks, err));
    if (!job->request->every_level)
        choose_contrasts(job->draft, !options->no_intercept);
done:
    tw_buffer_free(&terms);
    return status;
}

tw_status tw_plan_term_for_each_feature(const tw_plan *whole, tw_arena *arena, tw_plan **expanded,
                                        tw_error *err)
{
    const int64_t count = whole->feature_count;
    tw_plan *plan = *expanded = TW_COPY(arena, tw_plan, whole, 1);
    tw_plan_variable *variables = TW_NEW(arena, tw_plan_variable, count);
    tw_plan_term *terms = TW_NEW(arena, tw_plan_term, count);
    tw_part *parts = TW_NEW(arena, tw_part, count);
    tw_name_scratch *names = TW_NEW(arena, tw_name_scratch, count);
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t j = 0; j < count; j++) {
        variables[j] = (tw_plan_variable){
            .name = tw_plan_feature_name(whole, j, &names[j]),
            .position = j,
            .fill = NAN,
        };
        parts[j] = (tw_part){.kind = TW_PART_POWER, .variable = j, .power = 1};
        terms[j] = (tw_plan_term){
            .part_count = 1, .parts = &parts[j], .first_feature = j, .feature_count = 1};
    }
    plan->whole_array = false;
    plan->unnamed = !whole->feature_names;
    plan->width = plan->variable_count = plan->term_count = count;
    plan->variables = variables;
    plan->terms = terms;
    return TW_OK;
}
