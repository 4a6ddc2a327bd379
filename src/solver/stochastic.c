#include "solver/stochastic.h"

#include <math.h>

#include "base/vector.h"

/* Roughly how many multiply-adds go by between chances to cancel. */
enum { WORK_BETWEEN_CHECKS = 1 << 20 };

tw_status tw_stochastic_init(tw_stochastic *stochastic, tw_run *run, int64_t batch_size,
                             tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const tw_examples *examples = risk ? &risk->examples : run->objective->rows;

    *stochastic = (tw_stochastic){
        .objective = run->objective,
        .options = run->options,
        .batch_size = batch_size,
        .per_epoch = 1,
        .random = {(uint64_t)run->options->seed + (uint64_t)tw_max(run->options->updates_made, 0)}};
    if (!examples || batch_size >= examples->x.rows)
        return TW_OK;

    stochastic->order = TW_NEW(&run->arena, int64_t, examples->x.rows);
    stochastic->gradient = TW_NEW(&run->arena, double, run->objective->size + TW_MAX_LANES);
    TW_CHECK(tw_arena_check(&run->arena, err));
    double weight_sum = 0.0;
    for (int64_t i = 0; i < examples->x.rows; i++) {
        const double weight = tw_element_or(examples->weight, i, 1.0);
        weight_sum += weight;
        if (weight > 0.0)
            stochastic->order[stochastic->count++] = i;
    }
    stochastic->per_weight = (double)stochastic->count / weight_sum;
    stochastic->per_epoch = (stochastic->count + batch_size - 1) / batch_size;
    return risk ? tw_minibatch_init(&stochastic->batch, risk, &run->arena, err) : TW_OK;
}

tw_status tw_stochastic_attach(tw_stochastic *stochastic, tw_updater *updater, tw_arena *arena,
                               tw_error *err)
{
    if (!stochastic->batch.sparse)
        return TW_OK;
    return tw_lazy_new(updater, stochastic->batch.risk,
                       stochastic->batch_size <= stochastic->batch.capacity, arena,
                       &stochastic->lazy, err);
}

/* Loads the rows from `first` on: a whole number of batches, if one fits. */
static void load(tw_stochastic *stochastic, int64_t first)
{
    tw_minibatch *batch = &stochastic->batch;
    const int64_t whole = batch->capacity / stochastic->batch_size * stochastic->batch_size;
    const int64_t count = tw_min(whole > 0 ? whole : batch->capacity, stochastic->count - first);

    batch->upcoming =
        first + 2 * count <= stochastic->count ? stochastic->order + first + count : NULL;
    batch->kernels->load(batch, stochastic->order + first, count);
    stochastic->loaded = (tw_range){first, first + count};
}

static void add_linear_rows(tw_stochastic *stochastic, tw_range rows, double factor,
                            const double *weights)
{
    tw_minibatch *batch = &stochastic->batch;

    for (int64_t first = rows.begin; first < rows.end; first = stochastic->loaded.end) {
        if (first == 0 || first == stochastic->loaded.end)
            load(stochastic, first);
        const tw_range loaded = stochastic->loaded;
        const tw_range part = {first - loaded.begin, tw_min(rows.end, loaded.end) - loaded.begin};
        if (stochastic->lazy)
            tw_lazy_add_rows(stochastic->lazy, batch, part, factor);
        else
            batch->kernels->add_gradient(batch,
                                         &(tw_minibatch_job){.rows = part,
                                                             .factor = factor,
                                                             .parameters = weights,
                                                             .gradient = stochastic->gradient,
                                                             .column_stride = 1,
                                                             .output_stride = batch->risk->width});
    }
}

static inline tw_range next_batch(tw_stochastic *stochastic)
{
    if (stochastic->next == 0 && !stochastic->options->no_shuffle)
        tw_random_shuffle(&stochastic->random, stochastic->order, stochastic->count);

    const tw_range rows = {stochastic->next,
                           tw_min(stochastic->next + stochastic->batch_size, stochastic->count)};
    stochastic->next = rows.end < stochastic->count ? rows.end : 0;
    return rows;
}

static tw_status update(tw_stochastic *stochastic, tw_updater *updater, tw_error *err)
{
    tw_objective *objective = stochastic->objective;
    const tw_range rows = next_batch(stochastic);
    const double factor = stochastic->per_weight / (double)(rows.end - rows.begin);
    const double *weights = updater->all.weights, *l2 = updater->l2;

    if (stochastic->lazy) {
        add_linear_rows(stochastic, rows, factor, NULL);
        tw_lazy_update(stochastic->lazy);
        return TW_OK;
    }
    TW_PICK(tw_minibatch)->start_gradient(objective->size, l2, weights, stochastic->gradient);
    if (stochastic->batch.risk)
        add_linear_rows(stochastic, rows, factor, weights);
    else
        TW_CHECK(objective->type->add_rows(objective, stochastic->order + rows.begin,
                                           rows.end - rows.begin, factor, weights,
                                           stochastic->gradient, err));
    tw_updater_apply(updater, &updater->all, stochastic->gradient, updater->sum);
    return TW_OK;
}

/* The same for a batch of one dense row, whose gradient is a multiple of that row. */
static void update_by_row(tw_stochastic *stochastic, tw_updater *updater)
{
    const tw_minibatch *batch = &stochastic->batch;
    const int64_t next = next_batch(stochastic).begin;

    if (next == 0 || next == stochastic->loaded.end)
        load(stochastic, next);
    const int64_t row = next - stochastic->loaded.begin;
    const double slope = batch->kernels->row_slope(batch, row, updater->all.weights);
    tw_updater_move(updater, &updater->all,
                    &(tw_rule_gradient){batch->values + row * batch->stride,
                                        stochastic->per_weight * slope, updater->l2},
                    updater->sum);
}

tw_status tw_stochastic_advance(tw_stochastic *stochastic, tw_updater *updater, int64_t updates,
                                tw_error *err)
{
    const tw_risk *risk = stochastic->batch.risk;
    const int64_t row_work = stochastic->lazy ? stochastic->batch.stride : updater->all.size;
    const int64_t round =
        1 + WORK_BETWEEN_CHECKS / (row_work + TW_LOSS_WORK) / stochastic->batch_size;

    const bool by_row = risk && stochastic->batch_size == 1 && !stochastic->batch.sparse &&
                        risk->loss->type->derivatives && !tw_updater_disturbs(updater);

    for (; updates > 0 && isfinite(updater->all.weights[0]); updates -= round) {
        for (int64_t left = tw_min(updates, round); left > 0; left--) {
            if (by_row)
                update_by_row(stochastic, updater);
            else
                TW_CHECK(update(stochastic, updater, err));
        }
        if (risk && risk->loss->type->check)
            TW_CHECK(risk->loss->type->check(risk->loss, err));
        TW_CHECK(tw_progress(stochastic->options, "fitting", NAN, err));
    }
    if (stochastic->lazy)
        tw_lazy_settle(stochastic->lazy);
    return TW_OK;
}
