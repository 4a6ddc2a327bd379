#include "objective/minibatch.h"

#include <math.h>

#include "base/vector.h"

/* Past this many values in a row, a full tile would crowd the weights out of cache. */
enum { LONG_ROW = 64 };

tw_status tw_minibatch_init(tw_minibatch *batch, const tw_risk *risk, tw_arena *arena,
                            tw_error *err)
{
    const tw_matrix *x = &risk->examples.x;

    /* Vector arithmetic on zeros beats indexing until most are zeros. Centring leaves none. */
    const bool sparse = !risk->unapplied && x->columns > LONG_ROW &&
                        x->columns * x->rows > 4 * tw_matrix_entries(x);
    const int64_t stride = sparse ? tw_longest_row(x) : tw_round_up(x->columns, TW_MAX_LANES);
    const int64_t capacity = stride > LONG_ROW ? TW_MINIBATCH_ROWS / 2 : TW_MINIBATCH_ROWS;
    *batch = (tw_minibatch){
        .kernels = TW_PICK(tw_minibatch),
        .risk = risk,
        .capacity = capacity,
        .sparse = sparse,
        .stride = stride,
        .starts = sparse ? TW_NEW(arena, int64_t, capacity + 1) : NULL,
        .columns = sparse ? TW_NEW(arena, int64_t, capacity * stride) : NULL,
        .values = TW_NEW(arena, double, (capacity * stride)),
        .scores = TW_NEW(arena, double, (risk->outputs * TW_MINIBATCH_ROWS)),
    };
    return tw_arena_check(arena, err);
}

static double row_square(const tw_minibatch *batch, int64_t row)
{
    const int64_t first = batch->sparse ? batch->starts[row] : row * batch->stride;
    const int64_t count = batch->sparse ? batch->starts[row + 1] - first : batch->stride;

    return tw_dot(count, batch->values + first, batch->values + first);
}

typedef struct row_squares {
    tw_minibatch batch;
    double sum, largest;
} row_squares;

static void measure_share(void *context, int part, int parts)
{
    row_squares *own = (row_squares *)context + part;
    tw_minibatch *batch = &own->batch;
    const tw_range share = tw_share(batch->risk->examples.x.rows, 1, part, parts);
    int64_t rows[TW_MINIBATCH_ROWS];
    double sum = 0.0, largest = 0.0;

    for (int64_t first = share.begin; first < share.end; first += batch->capacity) {
        const int64_t count = tw_min(batch->capacity, share.end - first);
        for (int64_t i = 0; i < count; i++)
            rows[i] = first + i;
        batch->kernels->load(batch, rows, count);
        for (int64_t i = 0; i < count; i++) {
            const double square =
                batch->weight[i] > 0.0 ? batch->weight[i] * row_square(batch, i) : 0.0;
            sum += square;
            largest = square > largest ? square : largest;
        }
    }
    own->sum = sum;
    own->largest = largest;
}

tw_status tw_risk_row_squares(const tw_risk *risk, double *sum, double *largest, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const int parts = tw_threads_for(risk->pass.work);
    row_squares *part = TW_NEW(&arena, row_squares, parts);

    TW_TRY(tw_arena_check(&arena, err));
    for (int i = 0; i < parts; i++)
        TW_TRY(tw_minibatch_init(&part[i].batch, risk, &arena, err));
    tw_parallel(parts, measure_share, part);
    *sum = *largest = 0.0;
    for (int i = 0; i < parts; i++) {
        *sum += part[i].sum;
        *largest = fmax(*largest, part[i].largest);
    }
done:
    tw_arena_free(&arena);
    return status;
}
