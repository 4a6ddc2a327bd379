/* A fit, and then its metrics: on the training rows, held-out rows, a test file and across folds.
 */
#include "model/validation.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <thalweg/fit.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/text.h"
#include "model/evaluate.h"
#include "model/folds.h"
#include "model/likelihood.h"
#include "model/loss_choice.h"

/* Marks the rows of one fold, and those of `pool` (NULL for all) that are left to learn from. */
static void mark_fold(const int32_t *fold, int32_t which, const bool *pool, int64_t rows,
                      bool *training, bool *held)
{
    for (int64_t i = 0; i < rows; i++) {
        held[i] = fold[i] == which;
        training[i] = !held[i] && (!pool || pool[i]);
    }
}

tw_status tw_fitting_hold_out(tw_fitting *fitting, tw_arena *arena, tw_error *err)
{
    tw_options options = fitting->options;
    if (isnan(options.holdout))
        return TW_OK;

    /* The split needs the classes and the usable rows; the features only if they can cost a row. */
    if (!tw_is(options.missing, "drop") || options.model) {
        options.features = "1";
        options.ref = NULL;
    }
    tw_status status = TW_OK;
    const int64_t rows = fitting->data->rows;
    tw_loss loss;
    tw_plan *plan = NULL;
    tw_design design = {0};
    int32_t *fold = TW_NEW(arena, int32_t, rows);
    bool *training = TW_NEW(arena, bool, rows);
    bool *held = TW_NEW(arena, bool, rows);

    TW_TRY(tw_arena_check(arena, err));
    TW_TRY(tw_choose_loss(fitting->data, &options, arena, &loss, NULL, err));
    const tw_plan_request request = {.target = tw_target_coding_for(&loss)};
    TW_TRY(tw_prepare(fitting->data, &options, &request, &plan, &design, NULL, err));
    TW_TRY(tw_assign_holdout(&design.examples, tw_plan_class_count(plan), options.holdout,
                             options.seed, fold, err));
    mark_fold(fold, 0, NULL, rows, training, held);
    fitting->training = training;
    fitting->holdout = held;
done:
    tw_design_free(&design);
    tw_plan_free(plan);
    return status;
}

static tw_scorecard new_scorecard(const tw_fitting *fitting)
{
    return (tw_scorecard){
        .loss = &fitting->loss,
        .classifies = tw_model_class_count(fitting->model) > 0,
    };
}

static tw_status measure_training(const tw_fitting *fitting, tw_buffer *metrics, tw_error *err)
{
    tw_model_info *info = &fitting->model->info;
    tw_scorecard card = new_scorecard(fitting);
    tw_examples rows = fitting->design.examples;
    const tw_scores scores = {fitting->scores, .row_stride = 1, .output_stride = rows.x.rows};

    card.hurried = true;
    rows.weight = fitting->design.row_weight;
    TW_CHECK(tw_scorecard_add(&card, &rows, &scores, fitting->model->baseline, err));
    tw_scorecard_list(&card, "training", metrics);

    /* Class weights make the objective something other than the likelihood of these rows. */
    if (fitting->options.class_weight)
        return TW_OK;
    info->deviance = tw_deviance(&card, card.model[TW_SUM_LOSS]);
    info->null_deviance = tw_deviance(&card, card.baseline[TW_SUM_LOSS]);
    if (!isnan(info->residual_freedom)) {
        const double estimated = round(info->weight_sum - info->residual_freedom);
        const double likelihood =
            tw_log_likelihood(card.loss, &rows, card.classifies, info->weight_sum,
                              card.model[TW_SUM_LOSS], info->dispersion);
        info->aic = 2.0 * (estimated - likelihood);
    }
    return TW_OK;
}

/* Scores the model on other rows. Its notes about them start with `rows`, as its metrics do. */
static tw_status measure_elsewhere(const tw_fitting *fitting, tw_trial trial, const char *rows,
                                   tw_buffer *metrics, tw_error *err)
{
    tw_notes *kept = &fitting->model->notes;
    tw_scorecard card = new_scorecard(fitting);
    tw_notes notes = {0};

    trial.notes = &notes;
    if (trial.data != fitting->data)
        tw_notes_extend(&notes, &trial.data->notes);
    const tw_status status = tw_trial_run(&trial, &card, err);
    if (status == TW_OK)
        tw_scorecard_list(&card, rows, metrics);
    if (trial.selected)
        tw_notes_add(kept, "holdout", "%" PRId64 " of the rows are held out of the fit",
                     trial.rows_used);
    for (int64_t i = 0; i < notes.count; i++)
        tw_notes_add(kept, notes.items[i].code, "%s rows: %s", rows, notes.items[i].message);
    kept->arena.failed |= notes.arena.failed;
    tw_notes_free(&notes);
    return status;
}

static tw_status measure_test_file(const tw_fitting *fitting, tw_buffer *metrics, tw_error *err)
{
    const tw_options *options = &fitting->options;
    tw_data *test = NULL;
    tw_status status = tw_data_read_for(fitting->model, &options->test, 1, options, &test, err);
    if (status == TW_OK) {
        const tw_trial trial = {.model = fitting->model, .data = test, .options = options};
        status = measure_elsewhere(fitting, trial, "test", metrics, err);
    }
    if (status != TW_OK)
        tw_error_prefix(err, "--test: ");
    tw_data_free(test);
    return status;
}

/* The options of the main fit, without its side effects and its search for a penalty. */
static tw_options options_for_folds(const tw_fitting *whole)
{
    const tw_model_info *info = &whole->model->info;
    tw_options options = whole->options;

    options.on_iterate = NULL;
    options.se = "none";
    options.unseen = "average";
    if (options.path || options.l1.cv || options.l2.cv) {
        options.path = false;
        options.path_length = -1;
        options.path_ratio = NAN;
        options.l1 = (tw_numbers){.count = 1, .values = &info->l1};
        options.l2 = (tw_numbers){.count = 1, .values = &info->l2};
        options.standardize = info->standardized;
    }
    return options;
}

typedef struct fold_run {
    const tw_fitting *whole;
    tw_options options;
    bool *training, *held;
    tw_scorecard card;
    int64_t diverged, unfinished; /* folds */
} fold_run;

static tw_status run_fold(fold_run *run, tw_error *err)
{
    tw_status status = TW_OK;
    tw_fitting fitting = {
        .data = run->whole->data,
        .options = run->options,
        .training = run->training,
        .holdout = run->whole->holdout,
    };

    TW_TRY(tw_fitting_run(&fitting, err));
    const tw_outcome outcome = fitting.model->info.outcome;
    run->diverged += outcome == TW_DIVERGED;
    run->unfinished += outcome == TW_MAX_ITER;
    tw_trial trial = {fitting.model, fitting.data, &run->options, .selected = run->held};
    if (outcome != TW_DIVERGED)
        TW_TRY(tw_trial_run(&trial, &run->card, err));
done:
    tw_fitting_free(&fitting);
    return status;
}

static void report_folds(const fold_run *run, tw_buffer *metrics)
{
    const tw_options *asked = &run->whole->options;
    tw_notes *notes = &run->whole->model->notes;

    if (run->diverged > 0) {
        tw_notes_add(notes, "cv_diverged",
                     "there are no cv metrics, since %" PRId64 " of the %" PRId64
                     " folds diverged or had no finite optimum",
                     run->diverged, asked->cv);
        return;
    }
    tw_scorecard_list(&run->card, "cv", metrics);
    if (run->whole->model->info.path.cv_loss)
        tw_notes_add(notes, "cv_optimistic",
                     "the same rows chose the penalty, so the cv metrics flatter it a little; "
                     "--holdout gives a clean estimate");
    if (run->unfinished > 0)
        tw_notes_add(notes, "cv_max_iter", "%" PRId64 " of the folds did not converge",
                     run->unfinished);
}

static tw_status cross_validate(const tw_fitting *whole, tw_arena *arena, tw_buffer *metrics,
                                tw_error *err)
{
    const int64_t rows = whole->data->rows;
    const int64_t folds = whole->options.cv;
    int32_t *fold = TW_NEW(arena, int32_t, rows);
    fold_run run = {
        .whole = whole,
        .options = options_for_folds(whole),
        .training = TW_NEW(arena, bool, rows),
        .held = TW_NEW(arena, bool, rows),
        .card = new_scorecard(whole),
    };
    TW_CHECK(tw_arena_check(arena, err));
    TW_CHECK(tw_assign_folds(&whole->design.examples, tw_model_class_count(whole->model), folds,
                             whole->options.seed, fold, err));

    for (int32_t which = 0; which < folds; which++) {
        TW_CHECK(tw_progress(&whole->options, "validating", which / (double)folds, err));
        mark_fold(fold, which, whole->training, rows, run.training, run.held);
        const tw_status status = run_fold(&run, err);
        if (status != TW_OK) {
            tw_error_prefix(err, "fold %d: ", which + 1);
            return status;
        }
    }
    report_folds(&run, metrics);
    return TW_OK;
}

static tw_status measure(const tw_fitting *fitting, tw_arena *arena, tw_buffer *metrics,
                         tw_error *err)
{
    if (!fitting->options.no_metrics)
        TW_CHECK(measure_training(fitting, metrics, err));
    if (fitting->options.cv > 0)
        TW_CHECK(cross_validate(fitting, arena, metrics, err));
    if (fitting->holdout) {
        tw_options options = fitting->options;
        options.unseen = "average"; /* a rare level is held out by chance, not by mistake */
        const tw_trial trial = {fitting->model, fitting->data, &options,
                                .selected = fitting->holdout};
        TW_CHECK(measure_elsewhere(fitting, trial, "holdout", metrics, err));
    }
    return fitting->options.test ? measure_test_file(fitting, metrics, err) : TW_OK;
}

/* Puts what reading found before what fitting found. */
static void lead_with_notes(tw_notes *notes, const tw_notes *first)
{
    if (first->count == 0)
        return;
    tw_notes all = {0};
    tw_notes_extend(&all, first);
    tw_notes_extend(&all, notes);
    tw_notes_free(notes);
    *notes = all;
}

/* Every rank repeats the solver's own arithmetic, which gives the same bits on as many threads. Its
 * choices go by the memory too. */
static tw_status join_ranks(tw_fitting *fitting, tw_cluster *room, tw_error *err)
{
    tw_cluster *cluster = fitting->options.cluster =
        tw_cluster_join(room, &fitting->options.communicator);
    if (!cluster)
        return TW_OK;
    fitting->options.threads = (int64_t)tw_cluster_min(cluster, tw_threads_for(INFINITY));
    tw_threads_use(fitting->options.threads);
    tw_budget_current()->bytes = (int64_t)tw_cluster_min(cluster, (double)tw_budget_bytes());
    return tw_check_same_columns(fitting->data, cluster, err);
}

tw_status tw_fit(const tw_data *data, const tw_options *options, tw_model **model, tw_error *err)
{
    tw_status status = TW_OK;
    tw_fitting fitting = {.data = data, .options = *tw_options_or_defaults(options)};
    tw_budget budget;
    tw_budget_enter(&budget, &fitting.options);
    const char *test = fitting.options.test;
    tw_arena arena = {0};
    tw_buffer metrics = {0};
    tw_cluster cluster;

    TW_TRY(join_ranks(&fitting, &cluster, err));
    /* A mistyped path should not cost a whole fit. */
    if (test && !tw_is(test, "-") && access(test, R_OK) != 0)
        TW_TRY(TW_FAIL_IO(err, errno, "--test: cannot open %s", test));
    TW_TRY(tw_fitting_hold_out(&fitting, &arena, err));
    TW_TRY(tw_fitting_run(&fitting, err));

    tw_model *fitted = fitting.model;
    lead_with_notes(&fitted->notes, &data->notes);
    if (fitted->info.outcome != TW_DIVERGED)
        TW_TRY(measure(&fitting, &arena, &metrics, err));
    fitted->info.metrics = tw_keep_metrics(&metrics, &fitted->arena, &fitted->info.metric_count);
    TW_TRY(tw_model_seal(fitted, err));
done:
    status = tw_budget_leave(&budget, status, err);
    status = tw_cluster_leave(fitting.options.cluster, status, err);
    if (status == TW_OK) {
        *model = fitting.model;
        fitting.model = NULL;
    }
    tw_buffer_free(&metrics);
    tw_fitting_free(&fitting);
    tw_arena_free(&arena);
    return status;
}
