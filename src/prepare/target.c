/* The target as a loss wants it: a number, or the index of a class. */
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "prepare/job.h"

enum { MOST_CLASSES = 10000 };

tw_status tw_target_summarise(const tw_data *table, const tw_options *options,
                              tw_target_summary *summary, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena scratch = {0};
    tw_column target;
    int64_t position = 0;

    const tw_column_request wanted = {.name = options->target, .want = TW_WANT_TARGET};
    TW_TRY(tw_role_find(table, options, TW_TARGET, wanted, &scratch, &target, &position, err));
    *summary = (tw_target_summary){
        .text = target.kind == TW_COLUMN_TEXT,
        .has_exposure = options->exposure || table->given[TW_EXPOSURE].name,
    };
    double span = NAN;
    if (!summary->text) {
        const tw_extent extent =
            tw_extent_across(options->cluster, table->rows, target.numbers, NULL);
        summary->integers = extent.whole;
        span = extent.greatest - extent.least;
    }
    if (summary->integers && span == 1.0)
        summary->distinct = 2;
    else
        status = tw_count_distinct(options->cluster, &target, table->rows, &summary->distinct, err);
done:
    tw_arena_free(&scratch);
    return status;
}

/* Borrows the numbers, unless the rows that are left out must first be made harmless. */
static tw_status take_numbers(tw_job *job, tw_error *err)
{
    tw_arena *arena = &job->design->arena;
    TW_CHECK(tw_column_need(job->table, TW_COLUMN_NUMBERS, arena, &job->target, err));
    const double *given = job->target.numbers;
    job->design->examples.y = given;
    if (job->design->rows_used == tw_all_rows(&job->design->examples.x))
        return TW_OK;

    double *y = TW_NEW(arena, double, job->rows);
    if (!y)
        return TW_FAIL_MEMORY(err);
    int64_t first_used = 0;
    while (first_used < job->rows && !tw_job_uses(job, first_used))
        first_used++;
    const double harmless = first_used < job->rows ? given[first_used] : 1.0;
    for (int64_t i = 0; i < job->rows; i++)
        y[i] = tw_job_uses(job, i) ? given[i] : harmless;
    job->design->examples.y = y;
    return TW_OK;
}

static tw_status fail_one_class(const tw_job *job, const char *label, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_DATA,
                   "the target '%s' has only one class, '%s'; a classifier needs at least two",
                   job->target.name, label);
}

static bool affirms(const char *label)
{
    const locale_t locale = tw_c_locale();
    return strcasecmp_l(label, "yes", locale) == 0 || strcasecmp_l(label, "true", locale) == 0;
}

static tw_status choose_positive_class(tw_job *job, tw_error *err)
{
    const tw_levels *classes = &job->draft->classes;
    const char *wanted = job->options->positive_class;
    if (!wanted) {
        job->draft->first_is_positive = affirms(classes->names[0]) && !affirms(classes->names[1]);
        return TW_OK;
    }
    const int64_t level = tw_levels_find(classes, wanted);
    if (level == TW_UNSEEN)
        return TW_FAIL(err, TW_ERROR_USAGE, "--positive-class is '%s', but '%s' is '%s' or '%s'",
                       wanted, job->target.name, classes->names[0], classes->names[1]);
    job->draft->first_is_positive = level == 0;
    return TW_OK;
}

static tw_status learn_classes(tw_job *job, tw_error *err)
{
    tw_plan *plan = job->draft;
    const tw_column *target = &job->target;
    const tw_coding codes = {.codes = target->codes, .count = target->level_count};
    const double *code_weight =
        tw_code_weights(job->rows, &codes, job->weight, &job->design->arena);
    if (!code_weight)
        return TW_FAIL_MEMORY(err);
    TW_CHECK(tw_levels_learn(job->options->cluster, target, code_weight, &plan->arena,
                             &plan->classes, err));

    const int64_t count = plan->classes.count;
    const char *const *names = plan->classes.names;
    if (count == 1)
        return fail_one_class(job, names[0], err);
    if (count > MOST_CLASSES)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "the target '%s' has %" PRId64 " classes, and the limit is %d", target->name,
                       count, MOST_CLASSES);
    tw_levels_note_twins(&plan->classes, target->name, job->notes);
    if (plan->coding == TW_TARGET_CLASSES)
        return TW_OK;
    if (count > 2)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "the target '%s' has %" PRId64
                       " classes ('%s', '%s', '%s'%s), but this loss "
                       "takes two; --loss softmax takes more",
                       target->name, count, names[0], names[1], names[2], count > 3 ? ", ..." : "");
    return choose_positive_class(job, err);
}

static tw_status take_classes(tw_job *job, tw_error *err)
{
    tw_arena *arena = &job->design->arena;
    TW_CHECK(tw_column_as_text(&job->target, job->rows, arena, err));
    if (job->draft)
        TW_CHECK(learn_classes(job, err));

    tw_coding coding;
    TW_CHECK(tw_levels_match(&job->plan->classes, &job->target, arena, &coding, err));
    double *y = TW_NEW(arena, double, job->rows);
    if (!y)
        return TW_FAIL_MEMORY(err);

    for (int64_t i = 0; i < job->rows; i++) {
        const int64_t level = coding.key[coding.codes[i]];
        if (level != TW_UNSEEN)
            y[i] = (double)tw_class_of_level(job->plan, level);
        else if (tw_job_uses(job, i))
            return TW_FAIL(err, TW_ERROR_DATA,
                           "%s, column '%s': '%s' is not a class that the model was trained on",
                           tw_table_place(job->table, i).text, job->target.name,
                           job->target.levels[coding.codes[i]]);
    }
    job->design->examples.y = y;
    return TW_OK;
}

/* The row at fault may be another rank's, which will then say so. */
static tw_status take_proportions(tw_job *job, tw_error *err)
{
    const double *y = job->target.numbers;
    int64_t row = 0;
    while (row < job->rows && (!tw_job_uses(job, row) || (y[row] >= 0.0 && y[row] <= 1.0)))
        row++;
    if (row == job->rows)
        return take_numbers(job, err);
    return TW_FAIL(err, TW_ERROR_DATA,
                   "%s, column '%s': %g is outside [0, 1]; this loss takes proportions or two "
                   "classes, and --loss softmax takes more classes",
                   tw_table_place(job->table, row).text, job->target.name, y[row]);
}

/* Numbers for a loss of two classes. Proportions, and 0 and 1, are used as they stand. */
static tw_status take_binary_numbers(tw_job *job, tw_error *err)
{
    static const char *const BITS[] = {"0", "1"};
    const tw_plan *plan = job->plan;
    const tw_extent extent =
        tw_extent_across(job->options->cluster, job->rows, job->target.numbers, job->weight);
    const bool in_unit = extent.least >= 0.0 && extent.greatest <= 1.0;
    const bool as_they_stand = in_unit && (extent.whole || plan->coding == TW_TARGET_PROPORTION);

    if (!job->draft) {
        if (plan->classes.count == 0)
            return take_proportions(job, err);
        const bool bits = tw_is(tw_plan_class_name(plan, 0), BITS[0]) &&
                          tw_is(tw_plan_class_name(plan, 1), BITS[1]);
        return bits && as_they_stand ? take_numbers(job, err) : take_classes(job, err);
    }
    if (as_they_stand && !job->options->positive_class) {
        if (extent.whole && extent.least == extent.greatest && !job->options->as_given)
            return fail_one_class(job, BITS[extent.least > 0.0], err);
        if (extent.whole)
            job->draft->classes = (tw_levels){.count = 2, .names = BITS, .numbered = true};
        return take_numbers(job, err);
    }
    int64_t distinct = 0;
    if (plan->coding == TW_TARGET_PROPORTION && !in_unit && !extent.whole)
        TW_CHECK(tw_count_distinct(job->options->cluster, &job->target, job->rows, &distinct, err));
    return distinct == TW_MOST_COUNTED ? take_proportions(job, err) : take_classes(job, err);
}

static tw_status balance_classes(tw_job *job, tw_error *err)
{
    tw_design *design = job->design;
    const int64_t classes = job->plan->classes.count;
    const double *y = design->examples.y;
    double *class_weight = TW_NEW(&design->arena, double, classes);
    double *weight = TW_NEW(&design->arena, double, job->rows);
    TW_CHECK(tw_arena_check(&design->arena, err));

    double total = 0.0;
    for (int64_t i = 0; i < job->rows; i++) {
        weight[i] = job->weight ? job->weight[i] : 1.0;
        class_weight[(int64_t)y[i]] += weight[i];
        total += weight[i];
    }
    tw_cluster_add(job->options->cluster, class_weight, classes, &total);
    for (int64_t i = 0; i < job->rows; i++)
        if (weight[i] > 0.0)
            weight[i] *= total / ((double)classes * class_weight[(int64_t)y[i]]);
    design->examples.weight = weight;
    return TW_OK;
}

tw_status tw_job_code_target(tw_job *job, tw_error *err)
{
    const tw_plan *plan = job->plan;
    const bool binary =
        plan->coding == TW_TARGET_PROPORTION || plan->coding == TW_TARGET_TWO_CLASSES;

    if (job->draft && job->options->positive_class && !binary)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--positive-class is for a loss of two classes, such as logistic");
    if (binary && job->target.kind == TW_COLUMN_NUMBERS)
        TW_CHECK(take_binary_numbers(job, err));
    else if (plan->coding == TW_TARGET_NUMBER || (!job->draft && plan->classes.count == 0))
        TW_CHECK(take_numbers(job, err));
    else
        TW_CHECK(take_classes(job, err));

    if (plan->balanced && plan->classes.count == 0)
        return TW_FAIL(err, TW_ERROR_USAGE, "--class-weight needs a target of classes");
    return plan->balanced ? balance_classes(job, err) : TW_OK;
}
