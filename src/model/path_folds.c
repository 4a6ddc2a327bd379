/* Cross-validates a path. A fold shares the table, and gives its held-out rows a weight of 0. */
#include <math.h>
#include <stdatomic.h>

#include "base/vector.h"
#include "matrix/moments.h"
#include "matrix/subset.h"
#include "model/folds.h"
#include "model/loss_choice.h"
#include "model/path.h"

/* Solutions are scored together, as many as fit in this many doubles, on a few rows at a time. */
enum { BATCH_DOUBLES = 1 << 22, PIECE_DOUBLES = 1 << 19, LEAST_PIECE_ROWS = 96 };

/* Beyond this a single fit keeps all threads busy, and a design for each would only take memory. */
static const double MOST_WORK_SIDE_BY_SIDE = 5e7;

typedef struct validation {
    const tw_fitting *whole;
    tw_penalties penalties;
    int64_t folds;
    tw_options options;
    int64_t side_by_side; /* a last fold that would run alone waits, and then has all threads */
    tw_walk *alongside;   /* for the calling thread, which then has a fold less */
    int32_t *fold_of;
    double *losses;  /* folds x penalties: weighted sums */
    double *weights; /* of each fold's held-out rows */

    tw_status *statuses; /* for each part, like `errors` */
    tw_error *errors;
    atomic_bool abandoned;
} validation;

typedef struct fold {
    tw_fitting fitting;
    double *losses;

    tw_design held;     /* the whole table, with weight on the held-out rows alone */
    int64_t *held_rows; /* those rows, on this rank */
    int64_t held_count;
    tw_subset piece;
    int64_t piece_rows;

    int64_t batch_size, waiting;
    double *intercept, *coef; /* of the solutions that wait to be scored */
    double *scores, *tile, *loss_scratch;
    tw_arena arena;
} fold;

/* `scores` holds each row's scores under all the waiting solutions. */
static tw_status add_losses(const fold *f, const tw_examples *rows, double *losses, tw_error *err)
{
    const tw_loss *loss = &f->fitting.loss;
    const int64_t stride = f->waiting * loss->outputs;

    for (int64_t first = 0; first < rows->x.rows; first += TW_MOST_TILE_ROWS) {
        const tw_loss_tile tile = {.count = tw_min(TW_MOST_TILE_ROWS, rows->x.rows - first),
                                   .y = rows->y + first,
                                   .weight = rows->weight ? rows->weight + first : NULL,
                                   .score = f->tile,
                                   .stride = TW_MOST_TILE_ROWS,
                                   .scratch = f->loss_scratch};
        for (int64_t solution = 0; solution < f->waiting; solution++) {
            const double *scores = f->scores + first * stride + solution * loss->outputs;
            for (int64_t k = 0; k < loss->outputs; k++)
                for (int64_t i = 0; i < tile.count; i++)
                    f->tile[k * tile.stride + i] = scores[i * stride + k];
            losses[solution] += loss->type->evaluate(loss, &tile);
        }
    }
    return loss->type->check ? loss->type->check(loss, err) : TW_OK;
}

/* Only the whole design knows where its unseen levels are. Otherwise most rows can be skipped. */
static tw_status score_waiting(fold *f, int64_t end, tw_error *err)
{
    for (int64_t first = 0; f->waiting > 0 && first < f->held_count; first += f->piece_rows) {
        tw_design piece = f->held;
        if (f->held.unseen_count == 0) {
            TW_CHECK(tw_subset_gather(&f->piece, &f->held.examples, f->held_rows + first,
                                      tw_min(f->piece_rows, f->held_count - first), err));
            piece.examples = f->piece.examples;
        }
        TW_CHECK(tw_design_scores(&piece, f->waiting * f->fitting.loss.outputs, f->intercept,
                                  f->coef, f->scores, err));
        TW_CHECK(add_losses(f, &piece.examples, f->losses + end - f->waiting, err));
    }
    f->waiting = 0;
    return TW_OK;
}

static tw_status keep_for_scoring(void *context, int64_t index, double objective, tw_error *err)
{
    fold *f = context;
    const tw_linear *linear = &f->fitting.linear;
    const int64_t first = f->waiting++ * linear->risk.outputs;

    tw_linear_publish(linear, linear->parameters, f->intercept + first,
                      f->coef + first * f->held.examples.x.columns);
    return f->waiting == f->batch_size ? score_waiting(f, index + 1, err) : TW_OK;
}

static tw_status open_held_rows(fold *f, const bool *held, int64_t length, tw_error *err)
{
    const tw_fitting *fitting = &f->fitting;
    const int64_t outputs = fitting->loss.outputs;
    tw_matrix *x = &f->held.examples.x;

    TW_CHECK(tw_plan_examples(fitting->model->plan, fitting->data, &fitting->options, held,
                              &f->held, NULL, err));
    const tw_matrix given = *x;
    TW_CHECK(tw_matrix_by_rows(&given, &f->arena, x, err));

    const int64_t fitting_rows = PIECE_DOUBLES * x->rows / tw_max(tw_matrix_entries(x), 1);
    f->piece_rows = f->held.unseen_count > 0
                        ? x->rows
                        : tw_min(tw_max(tw_min(fitting_rows, 4096), LEAST_PIECE_ROWS), x->rows);
    f->batch_size = tw_min(
        tw_max(BATCH_DOUBLES / (outputs * tw_max(x->columns, f->piece_rows + 1)), 1), length);
    f->held_rows = TW_NEW(&f->arena, int64_t, tw_min(f->held.rows_used, x->rows));
    f->intercept = TW_NEW(&f->arena, double, (f->batch_size * outputs));
    f->coef = TW_NEW(&f->arena, double, (f->batch_size * outputs * x->columns));
    f->scores = TW_NEW(&f->arena, double, (f->batch_size * outputs * f->piece_rows));
    f->tile = TW_NEW(&f->arena, double, (outputs * TW_MOST_TILE_ROWS));
    f->loss_scratch = TW_NEW(&f->arena, double, fitting->loss.scratch_size);
    TW_CHECK(tw_arena_check(&f->arena, err));

    for (int64_t i = 0; i < x->rows; i++)
        if (tw_element_or(f->held.examples.weight, i, 1.0) > 0.0)
            f->held_rows[f->held_count++] = i;
    return TW_OK;
}

static tw_status run_fold(const validation *job, int32_t which, const tw_options *options,
                          tw_error *err)
{
    tw_status status = TW_OK;
    const tw_fitting *whole = job->whole;
    const int64_t length = job->penalties.length;
    fold f = {.fitting = {.data = whole->data,
                          .options = *options,
                          .loss = whole->loss,
                          .request = whole->request},
              .losses = job->losses + which * length};
    bool *training = TW_NEW(&f.arena, bool, whole->data->rows);
    bool *held = TW_NEW(&f.arena, bool, whole->data->rows);
    tw_walk walk = {.fitting = &f.fitting,
                    .penalties = job->penalties,
                    .keep = keep_for_scoring,
                    .context = &f};

    TW_TRY(tw_arena_check(&f.arena, err));
    for (int64_t i = 0; i < whole->data->rows; i++) {
        held[i] = job->fold_of[i] == which;
        training[i] = !held[i] && (!whole->training || whole->training[i]);
    }
    f.fitting.training = f.fitting.request.training = training;
    if (whole->loss.state) /* preparing examines a custom loss, and notes the result in it */
        TW_TRY(tw_choose_loss(whole->data, options, &f.fitting.loss_arena, &f.fitting.loss, NULL,
                              err));
    TW_TRY(tw_fitting_prepare(&f.fitting, err));
    TW_TRY(tw_open_path(&f.fitting, job->penalties.standardize, err));
    f.fitting.linear.risk.scored_only = true;
    TW_TRY(open_held_rows(&f, held, length, err));
    job->weights[which] = tw_weight_sum(&f.held.examples);

    TW_TRY(tw_walk_path(&walk, err));
    TW_TRY(score_waiting(&f, walk.reached, err));
    tw_cluster_add(options->cluster, f.losses, walk.reached, NULL);
    tw_fill(length - walk.reached, INFINITY, f.losses + walk.reached);
done:
    if (status != TW_OK)
        tw_error_prefix(err, "fold %d: ", which + 1);
    tw_subset_free(&f.piece);
    tw_design_free(&f.held);
    tw_fitting_free(&f.fitting);
    tw_arena_free(&f.arena);
    return status;
}

static bool is_still_wanted(void *context, const char *stage, double fraction)
{
    const validation *job = context;
    return !job->abandoned;
}

/* Only the calling thread may call back, and it stops the others if it is cancelled. */
static void run_folds(void *context, int part, int parts)
{
    validation *job = context;
    tw_options options = job->options;
    tw_status status = TW_OK;

    if (part > 0) {
        options.on_progress = is_still_wanted;
        options.progress_context = job;
    }
    const int first = job->alongside ? parts - 1 - part : part;
    for (int32_t which = first; status == TW_OK && which < job->side_by_side && !job->abandoned;
         which += parts) {
        status =
            tw_progress(&options, "validating", which / (double)job->folds, &job->errors[part]);
        if (status == TW_OK)
            status = run_fold(job, which, &options, &job->errors[part]);
    }
    if (status == TW_OK && part == 0 && job->alongside && !job->abandoned)
        status = tw_walk_path(job->alongside, &job->errors[part]);

    /* The first failure is the cause, and the others' cancellations only follow from it. */
    if (status != TW_OK && !atomic_exchange(&job->abandoned, true))
        job->statuses[part] = status;
}

static void summarise(const validation *job, double *loss, double *std_err)
{
    const int64_t length = job->penalties.length;
    const double total = tw_sum(job->folds, job->weights);

    for (int64_t i = 0; i < length; i++) {
        double squares = 0.0;
        loss[i] = 0.0;
        for (int64_t k = 0; k < job->folds; k++)
            loss[i] += job->losses[k * length + i] / total;
        for (int64_t k = 0; k < job->folds; k++)
            if (job->weights[k] > 0.0)
                squares += job->weights[k] *
                           pow(job->losses[k * length + i] / job->weights[k] - loss[i], 2.0);
        std_err[i] = sqrt(squares / total / (double)(job->folds - 1));
    }
}

tw_status tw_cross_validate_path(const tw_fitting *fitting, tw_path_validation *request,
                                 tw_error *err)
{
    const tw_penalties penalties = request->penalties;
    const int64_t folds = request->folds;
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const double work = fitting->linear.risk.pass.work;
    const bool serial = tw_loss_is(&fitting->loss, TW_LOSS_SERIAL) ||
                        work > MOST_WORK_SIDE_BY_SIDE || fitting->options.cluster;
    const int parts =
        serial ? 1 : (int)tw_min(tw_threads_for(work * (double)(folds * penalties.length)), folds);
    validation job = {.whole = fitting,
                      .penalties = penalties,
                      .folds = folds,
                      .options = fitting->options,
                      .side_by_side = folds % parts == 1 && !request->pending ? folds - 1 : folds,
                      .alongside = folds % parts > 0 ? request->pending : NULL,
                      .fold_of = TW_NEW(&arena, int32_t, fitting->data->rows),
                      .losses = TW_NEW(&arena, double, (folds * penalties.length)),
                      .weights = TW_NEW(&arena, double, folds),
                      .statuses = TW_NEW(&arena, tw_status, parts),
                      .errors = TW_NEW(&arena, tw_error, parts)};

    job.options.unseen = "average"; /* a rare level is held out by chance, not by mistake */
    TW_TRY(tw_arena_check(&arena, err));
    TW_TRY(tw_assign_folds(&fitting->design.examples, tw_plan_class_count(fitting->model->plan),
                           folds, fitting->options.seed, job.fold_of, err));
    tw_parallel(parts, run_folds, &job);
    for (int part = 0; part < parts; part++)
        if (job.statuses[part] != TW_OK)
            TW_TRY(TW_FAIL(err, job.statuses[part], "%s", job.errors[part].message));
    if (job.side_by_side < folds)
        TW_TRY(run_fold(&job, (int32_t)job.side_by_side, &job.options, err));
    summarise(&job, request->loss, request->std_err);
    if (job.alongside)
        request->pending = NULL;
done:
    tw_arena_free(&arena);
    return status;
}
