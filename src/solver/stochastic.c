#include "solver/stochastic.h"

#include <math.h>

#include "base/vector.h"
#include "matrix/spilled.h"
#include "matrix/subset.h"

/* Roughly how many multiply-adds go by between chances to cancel. */
enum { WORK_BETWEEN_CHECKS = 1 << 20 };

/* Makes `order`. Rows on disk get a deck, which fills it a hand at a time. */
static tw_status list_rows(tw_stochastic *stochastic, const tw_examples *examples, tw_error *err)
{
    const bool by_hands = !stochastic->options->no_shuffle && tw_matrix_is_spilled(&examples->x);

    if (by_hands)
        stochastic->deck = tw_deck_of(examples, stochastic->count, stochastic->batch_size);
    stochastic->order = TW_NEW(stochastic->arena, int64_t,
                               by_hands ? stochastic->deck.hand_rows : stochastic->count);
    TW_CHECK(tw_arena_check(stochastic->arena, err));
    for (int64_t i = 0; !by_hands && i < examples->x.rows; i++)
        if (tw_element_or(examples->weight, i, 1.0) > 0.0)
            stochastic->order[stochastic->dealt++] = i;
    return TW_OK;
}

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
        .arena = &run->arena,
        .random = {(uint64_t)run->options->seed + (uint64_t)tw_max(run->options->updates_made, 0)}};
    if (!examples || batch_size >= examples->x.rows)
        return TW_OK;

    double weight_sum = 0.0;
    for (int64_t i = 0; i < examples->x.rows; i++) {
        const double weight = tw_element_or(examples->weight, i, 1.0);
        weight_sum += weight;
        stochastic->count += weight > 0.0;
    }
    stochastic->per_weight = (double)stochastic->count / weight_sum;
    stochastic->per_epoch = (stochastic->count + batch_size - 1) / batch_size;
    stochastic->gradient = TW_NEW(&run->arena, double, run->objective->size + TW_MAX_LANES);
    TW_CHECK(list_rows(stochastic, examples, err));
    if (risk && stochastic->deck.hand_fits) {
        stochastic->hand = *risk;
        risk = &stochastic->hand;
    }
    return risk ? tw_minibatch_init(&stochastic->batch, risk, &run->arena, err) : TW_OK;
}

tw_status tw_stochastic_attach(tw_stochastic *stochastic, tw_updater *updater, tw_arena *arena,
                               tw_error *err)
{
    if (stochastic->batch.risk && stochastic->batch_size == 1)
        tw_single_rows_init(&stochastic->single_rows, stochastic->batch.risk, updater,
                            stochastic->per_weight);
    if (!stochastic->batch.sparse || stochastic->single_rows.risk)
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
    const int64_t count = tw_min(whole > 0 ? whole : batch->capacity, stochastic->dealt - first);

    batch->upcoming =
        first + 2 * count <= stochastic->dealt ? stochastic->order + first + count : NULL;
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

static tw_status copy_hand(tw_stochastic *stochastic, tw_error *err)
{
    const tw_examples *all = stochastic->deck.examples;
    const size_t size = tw_subset_size(all, stochastic->order, stochastic->dealt);

    if (size > stochastic->copy_size) {
        stochastic->copy_size = size + size / 4; /* sparse hands differ */
        stochastic->copy = TW_NEW(stochastic->arena, char, (int64_t)stochastic->copy_size);
        TW_CHECK(tw_arena_check(stochastic->arena, err));
    }
    stochastic->hand.examples =
        tw_subset_copy(all, stochastic->order, stochastic->dealt, stochastic->copy);
    for (int64_t i = 0; i < stochastic->dealt; i++)
        stochastic->order[i] = i;
    return TW_OK;
}

/* Renews `order` when it is used up. */
static tw_status reorder(tw_stochastic *stochastic, tw_error *err)
{
    tw_deck *deck = &stochastic->deck;

    if (deck->examples) {
        if (stochastic->undealt == 0) {
            tw_deck_shuffle(deck, &stochastic->random);
            stochastic->undealt = stochastic->count;
        }
        stochastic->dealt = tw_min(deck->hand_rows, stochastic->undealt);
        stochastic->undealt -= stochastic->dealt;
        tw_deck_deal(deck, stochastic->dealt, stochastic->order);
        if (!deck->hand_fits) /* it is one batch, within which order is nothing */
            return TW_OK;
        if (stochastic->batch.risk)
            TW_CHECK(copy_hand(stochastic, err));
    }
    tw_random_shuffle(&stochastic->random, stochastic->order, stochastic->dealt);
    return TW_OK;
}

static inline tw_range next_rows(tw_stochastic *stochastic, int64_t most)
{
    const tw_range rows = {stochastic->next, tw_min(stochastic->next + most, stochastic->dealt)};
    stochastic->next = rows.end < stochastic->dealt ? rows.end : 0;
    return rows;
}

static tw_status update(tw_stochastic *stochastic, tw_updater *updater, tw_error *err)
{
    tw_objective *objective = stochastic->objective;
    const tw_range rows = next_rows(stochastic, stochastic->batch_size);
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
    const int64_t next = next_rows(stochastic, 1).begin;

    if (next == 0 || next == stochastic->loaded.end)
        load(stochastic, next);
    const int64_t row = next - stochastic->loaded.begin;
    const double slope = batch->kernels->row_slope(batch, row, updater->all.weights);
    tw_updater_move(updater, &updater->all,
                    &(tw_rule_gradient){batch->values + row * batch->stride,
                                        stochastic->per_weight * slope, updater->l2},
                    updater->sum);
}

/* The same for up to `most` plain updates, each from one row. Returns how many it made. */
static int64_t update_by_single_rows(tw_stochastic *stochastic, int64_t most)
{
    const tw_range rows = next_rows(stochastic, most);
    tw_single_rows_kernel *step = TW_PICK(tw_single_rows_step);

    step(&stochastic->single_rows, stochastic->order + rows.begin, rows.end - rows.begin);
    return rows.end - rows.begin;
}

tw_status tw_stochastic_advance(tw_stochastic *stochastic, tw_updater *updater, int64_t updates,
                                tw_error *err)
{
    const tw_risk *risk = stochastic->batch.risk;
    const int64_t row_work = stochastic->lazy || stochastic->single_rows.risk
                                 ? stochastic->batch.stride
                                 : updater->all.size;
    const int64_t round =
        1 + WORK_BETWEEN_CHECKS / (row_work + TW_LOSS_WORK) / stochastic->batch_size;

    const bool by_row = risk && stochastic->batch_size == 1 && !stochastic->batch.sparse &&
                        risk->loss->type->derivatives && !tw_updater_disturbs(updater);

    for (; updates > 0 && isfinite(updater->all.weights[0]); updates -= round) {
        for (int64_t left = tw_min(updates, round); left > 0; left--) {
            if (stochastic->next == 0 && !stochastic->options->no_shuffle)
                TW_CHECK(reorder(stochastic, err));
            if (stochastic->single_rows.risk)
                left -= update_by_single_rows(stochastic, left) - 1;
            else if (by_row)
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
    if (stochastic->single_rows.risk)
        tw_single_rows_settle(&stochastic->single_rows);
    return TW_OK;
}
