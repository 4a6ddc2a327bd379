#include "solver/single_rows.h"

#include "base/simd_math.h"
#include "matrix/scatter.h"

/* No step halves the coefficients, so a stretch that starts above this ends far from underflow. */
static const double LEAST_SHRINKAGE = 1e-20;
enum { STRETCH = 128 };

/* Shuffled rows are all cache misses. A row's place is fetched first, and later its entries. */
enum { PLACES_AHEAD = 32, ENTRIES_AHEAD = 10 };

/* Every call passes constants for all but the pointers, to get a loop of its own. */
typedef struct layout {
    bool sparse;
    tw_entries entries;
    const void *starts;
    int64_t columns, row_stride;
} layout;

TW_INLINE tw_range entries_of(layout x, int64_t row)
{
    if (x.sparse)
        return (tw_range){tw_index_at(x.starts, x.entries.index_type, row),
                          tw_index_at(x.starts, x.entries.index_type, row + 1)};
    return (tw_range){row * x.row_stride, row * x.row_stride + x.columns};
}

TW_INLINE void prefetch(layout x, const tw_examples *examples, int64_t far, int64_t near)
{
    const size_t value_size = tw_real_size(x.entries.type);
    const size_t index_size = tw_index_size(x.entries.index_type);

    __builtin_prefetch(examples->y + far);
    if (examples->weight)
        __builtin_prefetch(examples->weight + far);
    if (examples->offset)
        __builtin_prefetch(examples->offset + far);
    __builtin_prefetch(x.sparse ? (const char *)x.starts + far * index_size
                                : (const char *)x.entries.values + far * x.row_stride * value_size);
    tw_prefetch_range(x.entries.values, entries_of(x, near), value_size);
    if (x.sparse)
        tw_prefetch_range(x.entries.indices, entries_of(x, near), index_size);
}

TW_INLINE vreal dense_at(layout x, int64_t at)
{
    return x.entries.type == TW_FLOAT32 ? v_load_floats((const float *)x.entries.values + at)
                                        : v_load((const double *)x.entries.values + at);
}

/* What is left of a dense row after its whole vectors, with zeros beyond. */
TW_INLINE vreal dense_tail(layout x, tw_range row)
{
    const int64_t count = x.columns % TW_LANES;
    vreal tail = {0};

    TW_UNROLL
    for (int lane = 0; lane < TW_LANES - 1; lane++)
        if (lane < count)
            tail[lane] = tw_real_at(x.entries.values, x.entries.type, row.end - count + lane);
    return tail;
}

TW_INLINE double dense_dot(layout x, tw_range row, vreal tail, const double *coef)
{
    const int64_t whole = x.columns / TW_LANES * TW_LANES;
    vreal even = tail * v_load(coef + whole), odd = {0};
    int64_t j = 0;

    for (; j + TW_LANES < whole; j += (int64_t)2 * TW_LANES) {
        odd += dense_at(x, row.begin + j) * v_load(coef + j);
        even += dense_at(x, row.begin + j + TW_LANES) * v_load(coef + j + TW_LANES);
    }
    if (j < whole)
        odd += dense_at(x, row.begin + j) * v_load(coef + j);
    return v_sum(even + odd);
}

TW_INLINE void dense_add(layout x, tw_range row, vreal tail, double multiple, double *coef)
{
    const int64_t whole = x.columns / TW_LANES * TW_LANES;

    v_store(coef + whole, v_load(coef + whole) + multiple * tail);
    for (int64_t j = 0; j < whole; j += TW_LANES)
        v_store(coef + j, v_load(coef + j) + multiple * dense_at(x, row.begin + j));
}

/* A call for each rate, let alone a scalar power, would be a good part of a step. */
static void list_rates(const tw_updater *updater, int64_t count, double *rates)
{
    const tw_schedule *schedule = &updater->schedule;
    const int64_t made = updater->made_earlier + updater->made;

    if (schedule->kind != TW_SCHEDULE_POWER || made < schedule->warmup) {
        tw_schedule_list_rates(schedule, made, count, rates);
        return;
    }
    for (int64_t t = 0; t < count; t += TW_LANES) {
        const vreal age = (double)(1 + made + t - schedule->warmup) + v_lane_numbers();
        v_store(rates + t, schedule->rate * v_exp(-schedule->decay * v_log(age)));
    }
}

/* Steps on the first `count` rows; `known` of them may be looked at. */
TW_INLINE void step_stretch(tw_single_rows *steps, layout x, const int64_t *rows, int64_t count,
                            int64_t known, const double *rates)
{
    const tw_single_rows own = *steps; /* copies, which the stores cannot alias */
    const tw_examples examples = own.risk->examples;
    const tw_loss *loss = own.risk->loss;
    const double has_intercept = own.risk->intercept;
    double *weights = own.updater->all.weights, *coef = weights + own.risk->intercept;
    double intercept = own.risk->intercept ? weights[0] : 0.0, shrinkage = own.shrinkage;

    for (int64_t t = 0; t < count; t++) {
        if (t + PLACES_AHEAD < known)
            prefetch(x, &examples, rows[t + PLACES_AHEAD], rows[t + ENTRIES_AHEAD]);

        const int64_t i = rows[t];
        const tw_range row = entries_of(x, i);
        const vreal tail = x.sparse ? v_splat(0.0) : dense_tail(x, row);
        const double stored =
            x.sparse ? tw_gather(x.entries, row, coef) : dense_dot(x, row, tail, coef);
        const double score =
            shrinkage * stored + (intercept + tw_element_or(examples.offset, i, 0.0));
        const double slope = loss->type->derivatives(loss, score, examples.y[i]).slope;
        const double reach = -rates[t] * own.per_weight * tw_element_or(examples.weight, i, 1.0);

        shrinkage *= 1.0 - rates[t] * own.l2;
        intercept = intercept * (1.0 - rates[t] * own.intercept_l2) + has_intercept * reach * slope;
        if (!x.sparse)
            dense_add(x, row, tail, reach / shrinkage * slope, coef);
        else if (slope != 0.0)
            tw_scatter(x.entries, row, reach / shrinkage * slope, false, coef);
    }
    if (own.risk->intercept)
        weights[0] = intercept;
    steps->shrinkage = shrinkage;
}

TW_INLINE void step_typed(tw_single_rows *steps, const int64_t *rows, int64_t count, bool sparse,
                          tw_real_type type, tw_index_type index_type)
{
    const tw_block *block = steps->risk->examples.x.blocks + steps->risk->intercept;
    const layout x = {sparse,
                      {block->values, block->indices, type, index_type},
                      block->starts,
                      block->columns,
                      block->row_stride};
    double rates[STRETCH];

    for (int64_t first = 0; first < count; first += STRETCH) {
        const int64_t length = tw_min(STRETCH, count - first);
        list_rates(steps->updater, length, rates);
        step_stretch(steps, x, rows + first, length, count - first, rates);
        steps->updater->made += length;
        if (steps->shrinkage < LEAST_SHRINKAGE)
            tw_single_rows_settle(steps);
    }
}

TW_INLINE void step_real(tw_single_rows *steps, const tw_block *block, const int64_t *rows,
                         int64_t count, tw_real_type type)
{
    if (block->kind == TW_BLOCK_ROWS)
        step_typed(steps, rows, count, false, type, TW_INT64);
    else if (block->index_type == TW_INT32)
        step_typed(steps, rows, count, true, type, TW_INT32);
    else
        step_typed(steps, rows, count, true, type, TW_INT64);
}

void TW_VARIANT(tw_single_rows_step)(tw_single_rows *steps, const int64_t *rows, int64_t count)
{
    const tw_block *block = steps->risk->examples.x.blocks + steps->risk->intercept;

    if (block->type == TW_FLOAT64)
        step_real(steps, block, rows, count, TW_FLOAT64);
    else
        step_real(steps, block, rows, count, TW_FLOAT32);
}
