/* Makes the quadratic model at the run's point, and reuses what it can of the last one. */
#include "base/vector.h"
#include "solver/cd/cd.h"
#include "solver/preconditioner.h"

/* Of the diagonal. A step along a singular face then runs to the first kink, as it should. */
static const double DAMPING = 1e-12;
static const double RIDGE_OF_EMPTY_COLUMN = 1e-150;

/* Urgencies below which a coordinate leaves the model, and above which one joins it early. */
static const double IDLE = 0.85;
static const double NEARLY_PULLED = 0.9;

enum { MOST_VISITS = 3000, MOST_STORED = TW_LARGEST_FACTOR * 2 / 3 };

static void discharge(tw_cd *cd, int64_t a)
{
    const int64_t j = cd->model.coordinates[a].parameter;
    cd->marks[j] ^= TW_CD_MODELLED;
    cd->step[j] = 0.0;
}

void tw_cd_drop_model(tw_cd *cd)
{
    for (int64_t a = 0; a < cd->model.count; a++)
        discharge(cd, a);
    cd->model.count = cd->model.stored = cd->model.factor.count = 0;
}

/* Closing the gaps in a stored Hessian is worth it only when there are many. */
static void drop_idle(tw_cd *cd)
{
    tw_cd_quadratic *model = &cd->model;
    int64_t *stays = model->list;
    int64_t idle = 0;

    for (int64_t a = 0; a < model->count; a++) {
        const int64_t j = model->coordinates[a].parameter;
        stays[a] = tw_cd_urgency(cd, j, cd->run->gradient[j]) > IDLE;
    }
    for (int64_t f = 0; f < model->factor.count; f++)
        stays[model->factor.member[f]] = true;
    for (int64_t a = 0; a < model->count; a++)
        idle += !stays[a];
    if (idle <= model->count / 6)
        return;

    for (int64_t a = 0; a < model->count; a++)
        if (!stays[a])
            discharge(cd, a);
    tw_cd_compact(model);
}

static tw_status enlist(tw_cd *cd, double least_urgency, tw_error *err)
{
    tw_cd_quadratic *model = &cd->model;

    for (int64_t at = 0; at < cd->watched_count; at++) {
        const int64_t j = cd->watched[at];
        if ((cd->marks[j] & TW_CD_MODELLED) ||
            !(tw_cd_urgency(cd, j, cd->run->gradient[j]) > least_urgency))
            continue;
        TW_CHECK(tw_cd_reserve(model, model->count + 1, err));
        cd->marks[j] |= TW_CD_MODELLED;
        model->coordinates[model->count++].parameter = j;
    }
    return TW_OK;
}

static void load_coordinates(tw_cd *cd)
{
    tw_cd_quadratic *model = &cd->model;

    for (int64_t a = 0; a < model->count; a++) {
        tw_coordinate *c = &model->coordinates[a];
        *c = tw_cd_coordinate(cd, c->parameter);
        c->output = c->parameter / cd->risk->width;
        c->column = cd->whole ? NULL : cd->columns.copy[c->parameter % cd->risk->width];
        c->start_slope = model->slope[a] = cd->run->gradient[c->parameter];
    }
}

static double risk_diagonal(const tw_cd_quadratic *model, int64_t a)
{
    const tw_coordinate *c = &model->coordinates[a];
    const int64_t at = c->output * model->risk->examples.x.rows;

    if (a < model->stored)
        return model->hessian[a * model->stride + a];
    if (model->by_rows)
        return model->by_rows[c->parameter];
    return TW_PICK(tw_column_kernel)
        ->squares(c->column, model->curvature + at, model->coupling ? model->coupling + at : NULL);
}

/* A factor outlives the model that it was made for only while the ridges stay the same. */
static void load_diagonals(tw_cd *cd)
{
    tw_cd_quadratic *model = &cd->model;
    double *old_ridge = model->vector[0];
    double *diagonals = model->vector[1];
    const double rounding = 1e-14 * sqrt(cd->value_scale);

    if (model->by_rows && !cd->whole)
        tw_cd_diagonals_by_rows(model);
    for (int64_t a = 0; a < model->count; a++)
        diagonals[a] = risk_diagonal(model, a);
    if (model->stored < model->count)
        tw_cluster_add(tw_cd_cluster(model), diagonals + model->stored,
                       model->count - model->stored, NULL);
    for (int64_t a = 0; a < model->count; a++) {
        tw_coordinate *c = &model->coordinates[a];
        const double diagonal = fmax(diagonals[a], 0.0);
        const double root = sqrt(diagonal);
        const double scale =
            tw_clamp(cd->scale[c->parameter], root, root > 0.0 ? 1e3 * root : INFINITY);

        cd->scale[c->parameter] = scale;
        old_ridge[a] = model->ridge[a];
        model->ridge[a] = c->l2 + (scale > 0.0 ? DAMPING * scale * scale : RIDGE_OF_EMPTY_COLUMN);
        model->noise[a] = rounding * scale + 1e-13 * c->l1;
        c->diagonal = diagonal + model->ridge[a];
    }
    for (int64_t f = 0; f < model->factor.count; f++)
        if (model->ridge[model->factor.member[f]] != old_ridge[model->factor.member[f]])
            model->factor.count = 0;
}

static tw_status measure_whole_hessian(tw_cd *cd, tw_error *err)
{
    tw_cd_quadratic *model = &cd->model;
    tw_risk *risk = cd->risk;

    if (risk->outputs > 1)
        return tw_risk_hessian(risk, cd->sample, model->hessian, err);
    TW_CHECK(tw_risk_gram(risk, model->curvature, cd->sample, model->hessian, err));
    tw_scale(model->count * model->count, risk->weight_sum, model->hessian);
    return TW_OK;
}

/* A sample that misses a column is given up, and one that is needed again and again grows. */
static tw_status store_whole_hessian(tw_cd *cd, tw_error *err)
{
    tw_cd_quadratic *model = &cd->model;
    bool missed = false;

    if (++cd->refreshes > 5)
        cd->sample.every /= 2;
    TW_CHECK(tw_cd_reserve_hessian(model, err));
    TW_CHECK(measure_whole_hessian(cd, err));
    model->stored = model->count;

    for (int64_t a = 0; cd->sample.every > 1 && a < model->count; a++)
        missed |= risk_diagonal(model, a) == 0.0 && model->slope[a] != 0.0;
    if (!missed)
        return TW_OK;
    cd->sample.every = 0;
    return measure_whole_hessian(cd, err);
}

/*
 * The Hessian is stored if that costs no more than the last minimisation without it did, and such
 * a minimisation is cut short at about that price. A path gets more use out of it.
 */
static bool is_worth_storing(const tw_cd *cd, double *most_visits)
{
    const tw_cd_quadratic *model = &cd->model;
    const bool constant = tw_loss_is(cd->risk->loss, TW_LOSS_QUADRATIC);
    const double uses = !cd->on_path ? 1.5 : constant ? 20.0 : 3.0;
    const double entries = tw_cluster_sum(
        tw_cd_cluster(model), (double)tw_cd_entries(model, (tw_cd_selection){NULL, model->count}));
    const double visit = entries + (double)(10 * model->count + tw_risk_rows(cd->risk));

    if (model->count > MOST_STORED || !tw_factor_fits(2.0 * (double)(model->count * model->count)))
        return false;
    const double price = model->count ? tw_cd_storing_price(model, entries) : 0.0;
    *most_visits = fmin(fmax(1.5 * price / visit, 30.0), MOST_VISITS);

    /* Each use reads the stored matrix several times, which may outweigh a few sparse columns. */
    const double saving = cd->visits * visit - 5.0 * (double)model->count * (double)model->count;
    return price < 1e6 || price <= uses * saving || cd->visits >= MOST_VISITS;
}

tw_status tw_cd_make_model(tw_cd *cd, bool *stored, double *most_visits, tw_error *err)
{
    tw_cd_quadratic *model = &cd->model;
    const bool constant = tw_loss_is(cd->risk->loss, TW_LOSS_QUADRATIC);
    const bool was_stored = model->stored > 0;

    cd->stale |= !was_stored && !constant;
    if (cd->stale)
        tw_cd_take_curvature(model, cd->damping);
    if (!cd->whole) {
        (model->stored > 0 ? drop_idle : tw_cd_drop_model)(cd);
        TW_CHECK(enlist(cd, was_stored ? 1.0 + 1e-12 : NEARLY_PULLED, err));
    }
    load_coordinates(cd);

    *most_visits = MOST_VISITS;
    *stored = cd->whole || (!model->by_rows && is_worth_storing(cd, most_visits));
    if (cd->whole && cd->stale)
        TW_CHECK(store_whole_hessian(cd, err));
    else if (*stored)
        TW_CHECK(tw_cd_store_hessian(model, err));
    else if (model->stored > 0)
        tw_cd_take_curvature(model, cd->damping);
    load_diagonals(cd);
    return TW_OK;
}

/* The BFGS update, which costs a new factor and so suits only a Hessian far smaller than X. */
void tw_cd_learn_from_step(tw_cd *cd)
{
    tw_cd_quadratic *model = &cd->model;
    const int64_t count = model->count;
    double *step = model->vector[0];
    double *found = model->vector[1];
    double *expected = model->vector[2];

    if (pow((double)count, 3.0) > 20.0 * cd->risk->pass.work)
        return;
    for (int64_t a = 0; a < count; a++) {
        const tw_coordinate *c = &model->coordinates[a];
        step[a] = cd->run->parameters[a] - c->start;
        found[a] = cd->run->gradient[a] - c->start_slope - c->l2 * step[a];
    }
    for (int64_t a = 0; a < count; a++)
        expected[a] = tw_dot(count, model->hessian + a * model->stride, step);

    const double found_curvature = tw_dot(count, found, step);
    const double expected_curvature = tw_dot(count, expected, step);
    if (!(found_curvature > 0.2 * expected_curvature && found_curvature < 5.0 * expected_curvature))
        return;
    for (int64_t a = 0; a < count; a++) {
        double *line = model->hessian + a * model->stride;
        tw_add_scaled(count, line, found[a] / found_curvature, found, line);
        tw_add_scaled(count, line, -expected[a] / expected_curvature, expected, line);
    }
    model->factor.count = 0;
}
