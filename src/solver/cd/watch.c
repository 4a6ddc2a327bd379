/* Which parameters the solver works on. */
#include "base/budget.h"
#include "base/quantile.h"
#include "base/vector.h"
#include "solver/accuracy.h"
#include "solver/cd/cd.h"
#include "solver/preconditioner.h"

/* A parameter that is pulled less than this share of the way is not worth watching. */
static const double LEAST_URGENCY = 0.3;

/* Without copies of the columns a fit takes hundreds of passes, so a dear Hessian still pays. */
static const double PASSES_BY_ROWS = 100.0;

enum { MOST_WALKS = 2 };

tw_coordinate tw_cd_coordinate(const tw_cd *cd, int64_t parameter)
{
    const tw_penalty *penalty = &cd->risk->objective.penalty;
    const double point = cd->run->parameters[parameter];
    const bool pinned = cd->marks[parameter] & TW_CD_PINNED;

    return (tw_coordinate){
        .parameter = parameter,
        .l1 = tw_element_or(penalty->l1, parameter, 0.0),
        .l2 = tw_element_or(penalty->l2, parameter, 0.0),
        .lower = pinned ? point : tw_element_or(penalty->lower, parameter, -INFINITY),
        .upper = pinned ? point : tw_element_or(penalty->upper, parameter, INFINITY),
        .start = point,
        .point = point,
    };
}

double tw_cd_urgency(const tw_cd *cd, int64_t parameter, double slope)
{
    const tw_coordinate c = tw_cd_coordinate(cd, parameter);
    if (c.point != 0.0 || tw_coordinate_is_loose(&c))
        return INFINITY;

    const double push =
        tw_clamp(-slope, c.lower < 0.0 ? -INFINITY : 0.0, c.upper > 0.0 ? INFINITY : 0.0);
    return c.l1 > 0.0 ? fabs(push) / c.l1 : push != 0.0 ? 2.0 + fabs(push) : 0.0;
}

/* A column that repeats a non-zero one is pulled exactly as hard, so it must not count. */
double tw_cd_rest_limit(const tw_cd *cd)
{
    const tw_cd_quadratic *model = &cd->model;
    double worst = 0.0;

    for (int64_t a = 0; a < model->count; a++) {
        const tw_coordinate *c = &model->coordinates[a];
        if (c->l1 > 0.0)
            worst =
                fmax(worst, fabs(tw_coordinate_pull(c, cd->run->gradient[c->parameter])) / c->l1);
    }
    return 1.0 + 1e-12 + fmin(2.0 * worst, 0.1 * tw_wanted_accuracy(cd->risk));
}

int64_t tw_cd_rank(tw_cd *cd, const double *gradient, double limit)
{
    const tw_objective *objective = &cd->risk->objective;
    const double *l1 = objective->penalty.l1;
    const bool plain = l1 && !objective->penalty.lower && !objective->penalty.upper;
    int64_t overlooked = 0;

    cd->candidate_count = 0;
    for (int64_t j = 0; j < objective->size; j++) {
        const bool plainly_idle =
            plain && fabs(gradient[j]) < LEAST_URGENCY * l1[j] && cd->run->parameters[j] == 0.0;
        const bool watched = cd->marks[j] & TW_CD_WATCHED;
        if (plainly_idle && !watched)
            continue;

        const double urgency = tw_cd_urgency(cd, j, gradient[j]);
        if (urgency >= LEAST_URGENCY || watched)
            cd->candidates[cd->candidate_count++] = (tw_cd_candidate){j, urgency};
        overlooked += urgency > limit && !watched;
    }
    return overlooked;
}

int64_t tw_cd_support(const tw_cd *cd)
{
    int64_t support = 0;
    for (int64_t at = 0; at < cd->watched_count; at++)
        support += cd->run->parameters[cd->watched[at]] != 0.0;
    return support;
}

/* The urgency of the `room`th most urgent among the parameters that are not marked `staying`. */
static tw_status find_cutoff(const tw_cd *cd, int64_t room, unsigned staying, double *cutoff,
                             tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    double *urgencies = TW_NEW(&arena, double, cd->candidate_count);
    int64_t count = 0;

    TW_TRY(tw_arena_check(&arena, err));
    for (int64_t at = 0; at < cd->candidate_count; at++) {
        const tw_cd_candidate candidate = cd->candidates[at];
        if (isfinite(candidate.urgency) && !(cd->marks[candidate.parameter] & staying))
            urgencies[count++] = candidate.urgency;
    }
    *cutoff = LEAST_URGENCY;
    if (count > room)
        TW_TRY(tw_quantile(urgencies, NULL, count, 1.0 - ((double)room - 0.5) / (double)count,
                           cutoff, err));
done:
    tw_arena_free(&arena);
    return status;
}

bool tw_cd_is_dense(const tw_cd *cd)
{
    const tw_matrix *x = &cd->risk->examples.x;
    return 2.0 * (double)tw_all_entries(x) > (double)tw_all_rows(x) * (double)x->columns;
}

/* Each copy of sparse columns walks the whole matrix, which a path would do for every penalty. */
static bool wants_all_columns(const tw_cd *cd)
{
    const tw_matrix *x = &cd->risk->examples.x;
    const int64_t bytes = 12 * tw_matrix_entries(x) + (int64_t)sizeof(tw_column) * x->columns;

    return cd->walks == MOST_WALKS && !tw_cd_is_dense(cd) && bytes < tw_budget_workspace();
}

/* Copies the watched columns, unless they are so many that the whole matrix serves better. */
static tw_status fetch_watched(tw_cd *cd, tw_error *err)
{
    tw_status status = TW_OK;
    const tw_risk *risk = cd->risk;
    const int64_t size = risk->objective.size;
    const bool all = wants_all_columns(cd);
    const bool every_column = all || risk->outputs > 1;
    tw_buffer missing = {0};

    for (int64_t at = 0; at < (every_column ? risk->width : cd->watched_count); at++) {
        const int64_t column = every_column ? at : cd->watched[at];
        bool watched = all;
        for (int64_t j = column; j < size; j += risk->width)
            watched |= cd->marks[j] & TW_CD_WATCHED;
        if (watched && !cd->columns.copy[column])
            tw_buffer_append(&missing, &column, sizeof column);
    }
    TW_TRY(tw_buffer_check(&missing, err));

    const int64_t count = (int64_t)(missing.size / sizeof(int64_t));
    if (tw_cd_is_dense(cd) && cd->columns.dense_count + count > risk->width * 2 / 3 &&
        size <= TW_LARGEST_FACTOR && size * size <= tw_risk_rows(risk) * risk->width / 2)
        TW_TRY(tw_cd_consider_whole(cd, 1e9, err));
    cd->walks += cd->on_path && count > 0;
    if (!cd->whole)
        TW_TRY(tw_columns_fetch(&cd->columns, (const int64_t *)missing.bytes, count, err));
done:
    tw_buffer_free(&missing);
    return status;
}

tw_status tw_cd_watch(tw_cd *cd, int64_t room, tw_cd_choice choice, tw_error *err)
{
    const unsigned staying = TW_CD_MODELLED | (choice == TW_CD_ADD ? TW_CD_WATCHED : 0);
    const double chance = choice == TW_CD_SPREAD ? (double)room / (double)cd->overlooked : 0.0;
    tw_random random = {(uint64_t)cd->run->iteration};
    double cutoff = 0.0;

    if (choice == TW_CD_SPREAD)
        tw_cd_drop_model(cd);

    TW_CHECK(find_cutoff(cd, room, staying, &cutoff, err));
    cd->watched_count = 0;
    for (int64_t at = 0; at < cd->candidate_count; at++) {
        const int64_t j = cd->candidates[at].parameter;
        const double urgency = cd->candidates[at].urgency;
        if (urgency >= cutoff || (cd->marks[j] & staying) ||
            (urgency > 1.0 && tw_random_uniform(&random) < chance)) {
            cd->marks[j] |= TW_CD_WATCHED;
            cd->watched[cd->watched_count++] = j;
        } else if (cd->marks[j] & TW_CD_WATCHED) {
            cd->marks[j] ^= TW_CD_WATCHED;
        }
    }
    return cd->model.by_rows ? TW_OK : fetch_watched(cd, err);
}

tw_status tw_cd_consider_whole(tw_cd *cd, double passes, tw_error *err)
{
    const tw_risk *risk = cd->risk;
    const int64_t size = risk->objective.size;
    const tw_sample sample =
        tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) ? (tw_sample){0} : tw_preconditioner_sample(risk);
    const double price = tw_preconditioner_passes(risk, TW_PRECONDITIONER_FULL, sample);

    if (cd->model.by_rows)
        passes = fmax(passes, PASSES_BY_ROWS);
    if (cd->whole || (price > passes && price * risk->pass.work > 1e5))
        return TW_OK;

    TW_CHECK(tw_cd_reserve(&cd->model, size, err));
    for (int64_t j = 0; j < size; j++) {
        cd->marks[j] |= TW_CD_WATCHED | TW_CD_MODELLED;
        cd->model.coordinates[j].parameter = cd->watched[j] = j;
    }
    cd->model.count = cd->watched_count = size;
    cd->whole = cd->stale = true;
    cd->sample = sample;
    cd->overlooked = 0;
    return TW_OK;
}

void tw_cd_complete_gradient(const tw_cd *cd, const double *sums, double factor)
{
    const tw_objective *objective = &cd->risk->objective;
    double *gradient = cd->run->gradient;

    for (int64_t j = 0; j < objective->size; j++)
        gradient[j] = factor * sums[j];
    for (int64_t j = 0; objective->penalty.l2 && j < objective->size; j++)
        gradient[j] += objective->penalty.l2[j] * cd->run->parameters[j];
    for (int64_t j = 0; objective->penalty.held && j < objective->size; j++)
        gradient[j] *= !objective->penalty.held[j];
}

void tw_cd_all_gradient(const tw_cd *cd)
{
    tw_pass_sums(&cd->risk->pass, cd->slopes, false, cd->run->gradient);
    tw_cd_complete_gradient(cd, cd->run->gradient, 1.0 / cd->risk->weight_sum);
    cd->risk->objective.evaluations++;
}

static void watched_gradient_part(void *context, int part, int parts)
{
    const tw_cd *cd = context;
    const tw_risk *risk = cd->risk;
    const tw_range share = tw_share(cd->watched_count, 1, part, parts);

    for (int64_t at = share.begin; at < share.end; at++) {
        const int64_t j = cd->watched[at];
        const double *slopes = cd->slopes + j / risk->width * risk->examples.x.rows;
        cd->watched_sums[at] =
            TW_PICK(tw_column_kernel)->dot(cd->columns.copy[j % risk->width], NULL, slopes);
    }
}

void tw_cd_watched_gradient(tw_cd *cd)
{
    const tw_risk *risk = cd->risk;
    int64_t entries = 0;

    if (cd->model.by_rows) {
        tw_cd_all_gradient(cd);
        return;
    }
    for (int64_t at = 0; at < cd->watched_count; at++)
        entries += cd->columns.copy[cd->watched[at] % risk->width]->count;
    tw_parallel(tw_threads_for((double)entries), watched_gradient_part, cd);
    tw_cluster_add(risk->examples.x.cluster, cd->watched_sums, cd->watched_count, NULL);
    for (int64_t at = 0; at < cd->watched_count; at++) {
        const int64_t j = cd->watched[at];
        cd->run->gradient[j] =
            cd->watched_sums[at] / risk->weight_sum +
            tw_element_or(risk->objective.penalty.l2, j, 0.0) * cd->run->parameters[j];
    }
}

tw_status tw_cd_evaluate_watched(tw_cd *cd, tw_error *err)
{
    tw_risk *risk = cd->risk;
    const int64_t rows = risk->examples.x.rows;
    double penalty = 0.0;

    if (cd->model.by_rows)
        tw_risk_scores(risk, cd->run->parameters, risk->scores);
    for (int64_t at = 0; !cd->model.by_rows && at < risk->outputs * rows; at++)
        risk->scores[at] = risk->examples.offset ? risk->examples.offset[at % rows] : 0.0;
    for (int64_t at = 0; at < cd->watched_count; at++) {
        const tw_coordinate c = tw_cd_coordinate(cd, cd->watched[at]);
        penalty += tw_coordinate_penalty(&c, c.point);
        if (c.point != 0.0 && !cd->model.by_rows)
            TW_PICK(tw_column_kernel)
                ->add(cd->columns.copy[c.parameter % risk->width], c.point, NULL,
                      risk->scores + c.parameter / risk->width * rows);
    }
    cd->run->value = penalty + tw_risk_at_scores(risk, risk->scores, cd->slopes, risk->curvatures);
    tw_cd_watched_gradient(cd);
    return risk->loss->type->check ? risk->loss->type->check(risk->loss, err) : TW_OK;
}
