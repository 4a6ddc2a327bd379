#include "model/path.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "model/baseline.h"
#include "model/huber.h"
#include "model/linear_fit.h"

enum { DEFAULT_FOLDS = 5 };

/* With every solution kept, the walk on all rows need not wait for the folds' choice. */
enum { MOST_KEPT_PARAMETERS = 1 << 21 };

/* The arrays of the model's path, while they are filled. */
typedef struct recorder {
    const tw_linear *linear;
    int64_t features;
    double *objective, *intercept, *coef;
    const int64_t *chosen;
    bool keeps_all; /* or only the chosen solution's parameters */
    double *parameters, *balanced;
} recorder;

tw_status tw_open_path(tw_fitting *fitting, bool standardize, tw_error *err)
{
    const tw_options *options = &fitting->options;
    const tw_numbers l1 = tw_has_default_l1(options) ? (tw_numbers){.cv = true} : options->l1;

    TW_CHECK(tw_open_linear(fitting, fitting->model->plan,
                            (tw_strengths){.standardize = standardize},
                            tw_restraint_of(l1, options->l2), err));
    tw_linear_start_flat(&fitting->linear, fitting->model->baseline);
    return TW_OK;
}

/*
 * One delta must serve the whole path, or its losses could not be compared. It is chosen at the
 * middle penalty, of a first path whose delta comes from the intercept alone.
 */
static tw_status settle_delta(tw_fitting *fitting, tw_penalties *penalties, tw_error *err)
{
    tw_linear *linear = &fitting->linear;
    double scale = 0.0;

    tw_risk_scores(&linear->risk, linear->parameters, linear->risk.scores);
    TW_CHECK(tw_robust_scale(&linear->risk.examples, linear->risk.scores, &scale, err));
    fitting->loss.parameter = scale > 0.0 ? scale : 1.0;
    TW_CHECK(tw_choose_penalties(fitting, penalties, err));
    if (penalties->length == 0)
        return TW_OK;

    const int64_t middle = penalties->length / 2;
    TW_CHECK(tw_choose_delta(
        fitting,
        (tw_strengths){penalties->l1[middle], penalties->l2[middle], penalties->standardize}, err));
    tw_linear_start_flat(linear, fitting->model->baseline);
    return TW_OK;
}

static void announce_choice(tw_model *model, const tw_options *options, tw_penalties penalties,
                            int64_t folds)
{
    const tw_path *path = &model->info.path;
    const int64_t best = path->chosen;
    char choice[96] = "";

    if (path->l1[best] > 0.0)
        tw_format(choice, sizeof choice, "l1 = %.4g%s", path->l1[best],
                  path->l2[best] > 0.0 ? " and " : "");
    if (path->l2[best] > 0.0 || path->l1[best] == 0.0)
        tw_format(choice + strlen(choice), sizeof choice - strlen(choice), "l2 = %.4g",
                  path->l2[best]);
    tw_notes_add(&model->notes, "penalty_cv",
                 "%" PRId64 "-fold cross-validation of %" PRId64 " penalties chose %s%s%s", folds,
                 penalties.length, choice, penalties.standardize ? " on standardised columns" : "",
                 best == penalties.length - 1 && (options->l1.cv || options->l2.cv)
                     ? "; that is the weakest tried, and --path-ratio reaches further"
                     : "");
}

static tw_status choose_by_folds(tw_fitting *fitting, tw_penalties penalties, tw_walk **pending,
                                 tw_error *err)
{
    tw_model *model = fitting->model;
    tw_path *path = &model->info.path;
    const int64_t folds = fitting->options.cv > 0 ? fitting->options.cv : DEFAULT_FOLDS;
    double *loss = TW_NEW(&model->arena, double, penalties.length);
    double *std_err = TW_NEW(&model->arena, double, penalties.length);

    TW_CHECK(tw_arena_check(&model->arena, err));
    tw_path_validation request = {penalties, folds, loss, std_err, *pending};
    TW_CHECK(tw_cross_validate_path(fitting, &request, err));
    *pending = request.pending;
    path->cv_loss = loss;
    path->cv_std_err = std_err;
    path->chosen = 0;
    for (int64_t i = 1; i < penalties.length; i++)
        if (loss[i] < loss[path->chosen] || isnan(loss[path->chosen]))
            path->chosen = i;
    if (!isfinite(loss[path->chosen]))
        return TW_FAIL(err, TW_ERROR_DATA,
                       "no penalty gives a finite loss in every fold, so none can be chosen; "
                       "look for an extreme row, or a free column that separates the classes");
    announce_choice(model, &fitting->options, penalties, folds);
    return TW_OK;
}

static double *kept_parameters(const recorder *path, int64_t index)
{
    return path->parameters + (path->keeps_all ? index * path->linear->risk.objective.size : 0);
}

static tw_status record(void *context, int64_t index, double objective, tw_error *err)
{
    const recorder *path = context;
    const tw_linear *linear = path->linear;
    const int64_t outputs = linear->risk.outputs;
    double *coef = path->coef + index * outputs * path->features;

    path->objective[index] = objective;
    tw_copy(linear->risk.objective.size, linear->parameters, path->balanced);
    tw_linear_balance(linear, path->balanced);
    tw_linear_publish(linear, path->balanced, path->intercept + index * outputs, coef);
    if (path->keeps_all || index == *path->chosen)
        tw_copy(linear->risk.objective.size, linear->parameters, kept_parameters(path, index));
    return TW_OK;
}

/* Solves the chosen penalty once more from its solution, for its scores and its gap. */
static tw_status return_to_chosen(tw_fitting *fitting, tw_penalties penalties, const recorder *path,
                                  tw_error *err)
{
    tw_walk again = {.fitting = fitting, .penalties = penalties, .reached = *path->chosen};

    again.penalties.length = *path->chosen + 1;
    tw_copy(fitting->linear.risk.objective.size, kept_parameters(path, *path->chosen),
            fitting->linear.parameters);
    return tw_walk_path(&again, err);
}

static void publish_path(tw_fitting *fitting, const tw_walk *walk, const recorder *path)
{
    tw_model *model = fitting->model;
    tw_model_info *info = &model->info;
    const int64_t width = info->outputs * info->features;
    const int64_t chosen = tw_min(info->path.chosen, walk->reached);

    info->path.length = walk->reached;
    info->path.objective = path->objective;
    info->path.intercept = path->intercept;
    info->path.coef = path->coef;
    info->path.chosen = chosen < walk->reached ? chosen : -1;
    info->l1 = walk->penalties.l1[chosen];
    info->l2 = walk->penalties.l2[chosen];
    info->intercept = path->intercept + chosen * info->outputs;
    info->coef = path->coef + chosen * width;
    if (info->outcome != TW_DIVERGED)
        fitting->scores = fitting->linear.risk.scores;
    if (walk->unfinished > 0 && info->outcome != TW_DIVERGED) {
        info->outcome = TW_MAX_ITER;
        tw_notes_add(&model->notes, "path_max_iter",
                     "%" PRId64 " of the path's %" PRId64 " fits did not converge",
                     walk->unfinished, walk->reached);
    }
}

static tw_status record_path(tw_fitting *fitting, tw_penalties penalties, bool validates,
                             tw_error *err)
{
    tw_model *model = fitting->model;
    const tw_model_info *info = &model->info;
    const int64_t length = penalties.length;
    const int64_t size = fitting->linear.risk.objective.size;
    const bool keeps_all = validates && length * size <= MOST_KEPT_PARAMETERS;
    recorder path = {.linear = &fitting->linear,
                     .features = info->features,
                     .objective = TW_NEW(&model->arena, double, length),
                     .intercept = TW_NEW(&model->arena, double, (length * info->outputs)),
                     .coef =
                         TW_NEW(&model->arena, double, (length * info->outputs * info->features)),
                     .chosen = &info->path.chosen,
                     .keeps_all = keeps_all,
                     .parameters = TW_NEW(&fitting->arena, double, keeps_all ? length *size : size),
                     .balanced = TW_NEW(&fitting->arena, double, size)};
    tw_walk walk = {fitting, penalties, "fitting", .keep = record, .context = &path};
    tw_walk *pending = keeps_all ? &walk : NULL;

    TW_CHECK(tw_arena_check(&model->arena, err));
    TW_CHECK(tw_arena_check(&fitting->arena, err));
    if (validates)
        TW_CHECK(choose_by_folds(fitting, penalties, &pending, err));
    if (pending || !keeps_all)
        TW_CHECK(tw_walk_path(&walk, err));
    if (*path.chosen < walk.reached && *path.chosen < length - 1)
        TW_CHECK(return_to_chosen(fitting, penalties, &path, err));
    publish_path(fitting, &walk, &path);
    return TW_OK;
}

/* There is no first fit: the loss is not finite, or the free columns have no finite optimum. */
static tw_status give_up(tw_model *model, tw_error *err)
{
    tw_model_info *info = &model->info;

    info->outcome = TW_DIVERGED;
    info->method = "auto";
    info->intercept = model->baseline;
    info->coef = TW_NEW(&model->arena, double, info->outputs * info->features);
    return tw_arena_check(&model->arena, err);
}

tw_status tw_fit_path(tw_fitting *fitting, tw_error *err)
{
    const tw_options *options = &fitting->options;
    const bool searches = options->l1.cv || options->l2.cv;
    tw_penalties penalties = {.standardize = options->standardize || searches};

    if (fitting->textbook)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "%s needs each fit's optimum, which --method %s does not promise; use auto",
                       searches ? "a penalty chosen by cv" : "--path", options->method);
    TW_CHECK(tw_check_path_options(options, err));

    fitting->request.every_level = true;
    TW_CHECK(tw_fitting_prepare(fitting, err));
    TW_CHECK(tw_open_path(fitting, penalties.standardize, err));
    if (tw_is(fitting->loss.type->name, "huber") && isnan(options->delta))
        TW_CHECK(settle_delta(fitting, &penalties, err));
    TW_CHECK(tw_choose_penalties(fitting, &penalties, err));

    tw_model_info *info = &fitting->model->info;
    info->standardized = penalties.standardize;
    info->path = (tw_path){.l1 = penalties.l1, .l2 = penalties.l2, .chosen = penalties.length - 1};
    if (penalties.length == 0)
        return give_up(fitting->model, err);
    return record_path(fitting, penalties, searches || options->cv > 0, err);
}
