/* The model's storage, and its products with the columns. */
#include "solver/cd/quadratic.h"

#include "base/vector.h"
#include "matrix/spilled.h"

/* Threads take the coordinates in runs of this many by turns, which evens out long and short. */
enum { RUN = 8 };

/* About how many vectors over the rows the solver and its risk keep for each output. */
enum { ROW_VECTORS = 10 };

tw_status tw_cd_quadratic_init(tw_cd_quadratic *model, tw_risk *risk, tw_arena *arena,
                               tw_error *err)
{
    const int64_t rows = risk->examples.x.rows;
    const int64_t size = risk->outputs * rows;
    const bool by_rows = tw_rows_outgrow_memory(&risk->examples.x, ROW_VECTORS * risk->outputs);
    const int parts = by_rows ? 1 : tw_threads_for(risk->pass.work);

    *model = (tw_cd_quadratic){
        .risk = risk,
        .arena = arena,
        .by_rows = by_rows ? TW_NEW(arena, double, risk->objective.size) : NULL,
        .factor = {.arena = arena},
        .curvature = TW_NEW(arena, double, size),
        .coupling = risk->outputs > 1 ? TW_NEW(arena, double, size) : NULL,
        .response = TW_NEW(arena, double, size + rows),
        .scores = TW_NEW(arena, double, (parts * size + rows)),
        .parts = parts,
    };
    return tw_cd_reserve(model, 1, err);
}

tw_status tw_cd_reserve(tw_cd_quadratic *model, int64_t count, tw_error *err)
{
    if (count <= model->capacity)
        return TW_OK;

    const tw_cd_quadratic old = *model;
    tw_arena *arena = model->arena;
    const int64_t capacity = tw_min(2 * count, model->risk->objective.size);

    model->capacity = capacity;
    model->coordinates = TW_NEW(arena, tw_coordinate, capacity);
    model->ridge = TW_NEW(arena, double, capacity);
    model->noise = TW_NEW(arena, double, capacity);
    model->slope = TW_NEW(arena, double, capacity);
    model->list = TW_NEW(arena, int64_t, capacity);
    for (int v = 0; v < TW_CD_VECTORS; v++)
        model->vector[v] = TW_NEW(arena, double, capacity);
    for (int64_t a = 0; !arena->failed && a < model->count; a++) {
        model->coordinates[a] = old.coordinates[a];
        model->ridge[a] = old.ridge[a];
    }
    return tw_arena_check(arena, err);
}

void tw_cd_compact(tw_cd_quadratic *model)
{
    int64_t *place = model->list;
    int64_t kept = 0;

    for (int64_t a = 0; a < model->count; a++)
        place[a] = place[a] ? kept++ : -1;
    for (int64_t f = 0; f < model->factor.count; f++)
        model->factor.member[f] = place[model->factor.member[f]];

    int64_t stored = 0;
    for (int64_t a = 0; a < model->count; a++) {
        if (place[a] < 0)
            continue;
        model->coordinates[place[a]] = model->coordinates[a];
        model->ridge[place[a]] = model->ridge[a];
        stored += a < model->stored;
        for (int64_t b = 0; a < model->stored && b < model->stored; b++)
            if (place[b] >= 0)
                model->hessian[place[a] * model->stride + place[b]] =
                    model->hessian[a * model->stride + b];
    }
    model->count = kept;
    model->stored = stored;
}

void tw_cd_take_curvature(tw_cd_quadratic *model, double damping)
{
    const tw_risk *risk = model->risk;
    const int64_t rows = risk->examples.x.rows;
    const double *weight = risk->examples.weight;
    const double unit = 1.0 / risk->weight_sum;

    model->stored = model->factor.count = 0;

    for (int64_t k = 0; model->coupling && k < risk->outputs; k++) {
        for (int64_t i = 0, at = k * rows; i < rows; i++, at++) {
            const double share = unit * tw_element_or(weight, i, 1.0);
            model->curvature[at] = share * (risk->curvatures[at] + damping / (double)risk->outputs);
            model->coupling[at] = sqrt(share) * risk->curvatures[at];
        }
    }
    model->mean_curvature = fabs(tw_risk_mean_curvature(risk));
    if (model->coupling)
        return;

    /* No row at all may have curvature, as under Huber's loss with a small delta. */
    const double mean = model->mean_curvature;
    const double least = mean > 0.0 ? damping * mean : fmax(damping, 1e-3);
    for (int64_t i = 0; i < rows; i++) {
        const double floor = least * tw_element_or(weight, i, 1.0);
        model->curvature[i] = unit * (risk->curvatures[i] > floor ? risk->curvatures[i] : floor);
    }
}

int64_t tw_cd_entries(const tw_cd_quadratic *model, tw_cd_selection selection)
{
    int64_t entries = 0;
    for (int64_t at = 0; at < selection.count; at++)
        entries += tw_cd_selected(model, selection, at)->column->count;
    return entries;
}

typedef struct product {
    const tw_cd_quadratic *model;
    tw_cd_selection selection;
    const double *multiples;
    double *products;
} product;

static double *scores_of_part(const tw_cd_quadratic *model, int part)
{
    const tw_risk *risk = model->risk;
    return model->scores + (part * risk->outputs + (part > 0)) * risk->examples.x.rows;
}

static void combine_part(void *context, int part, int parts)
{
    const product *job = context;
    const tw_column_kernels *kernels = TW_PICK(tw_column_kernel);
    const int64_t rows = job->model->risk->examples.x.rows;
    double *scores = scores_of_part(job->model, part);

    tw_zero(job->model->risk->outputs * rows, scores);
    for (int64_t first = (int64_t)part * RUN; first < job->selection.count;
         first += (int64_t)parts * RUN) {
        tw_budget_pace();
        for (int64_t at = first; at < tw_min(first + RUN, job->selection.count); at++) {
            const tw_coordinate *c = tw_cd_selected(job->model, job->selection, at);
            if (job->multiples[at] != 0.0)
                kernels->add(c->column, job->multiples[at], NULL, scores + c->output * rows);
        }
    }
}

void tw_cd_combine(const tw_cd_quadratic *model, tw_cd_selection selection, const double *multiples)
{
    if (model->by_rows) {
        tw_cd_combine_by_rows(model, selection, multiples);
        return;
    }
    const int64_t size = model->risk->outputs * model->risk->examples.x.rows;
    const int64_t entries = tw_cd_entries(model, selection);

    /* Each further part has scores of its own to clear and add, which its share must outweigh. */
    const int parts = (int)tw_min(tw_min(model->parts, tw_threads_for((double)entries)),
                                  1 + entries / tw_max(2 * size, 1));
    tw_parallel(parts, combine_part, &(product){model, selection, multiples, NULL});
    for (int part = 1; part < parts; part++)
        tw_add_scaled(size, model->scores, 1.0, scores_of_part(model, part), model->scores);
}

double tw_cd_bend(const tw_cd_quadratic *model)
{
    const int64_t rows = model->risk->examples.x.rows;
    const int64_t size = model->risk->outputs * rows;
    const tw_column_kernels *kernels = TW_PICK(tw_column_kernel);
    double *scores = model->scores;
    double *coupled = scores + size;
    double form = kernels->squares(&(tw_column){size, NULL, scores}, model->curvature, NULL);

    if (model->coupling) {
        tw_zero(rows, coupled);
        for (int64_t at = 0; at < size; at += rows)
            kernels->add(&(tw_column){rows, NULL, scores + at}, 1.0, model->coupling + at, coupled);
        form -= tw_dot(rows, coupled, coupled);
    }
    for (int64_t at = 0; at < size; at++)
        scores[at] *= model->curvature[at];
    for (int64_t at = 0; model->coupling && at < size; at += rows)
        kernels->add(&(tw_column){rows, NULL, coupled}, -1.0, model->coupling + at, scores + at);
    return form;
}

static void correlate_part(void *context, int part, int parts)
{
    const product *job = context;
    const tw_column_kernels *kernels = TW_PICK(tw_column_kernel);
    const int64_t rows = job->model->risk->examples.x.rows;

    for (int64_t first = (int64_t)part * RUN; first < job->selection.count;
         first += (int64_t)parts * RUN) {
        tw_budget_pace();
        for (int64_t at = first; at < tw_min(first + RUN, job->selection.count); at++) {
            const tw_coordinate *c = tw_cd_selected(job->model, job->selection, at);
            job->products[at] =
                kernels->dot(c->column, NULL, job->model->scores + c->output * rows);
        }
    }
}

void tw_cd_correlate(const tw_cd_quadratic *model, tw_cd_selection selection, double *products)
{
    if (model->by_rows)
        tw_cd_correlate_by_rows(model, selection, products);
    else
        tw_parallel(tw_threads_for((double)tw_cd_entries(model, selection)), correlate_part,
                    &(product){model, selection, NULL, products});
}
