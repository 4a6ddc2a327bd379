#include "solver/history.h"

#include "base/vector.h"

tw_status tw_history_init(tw_history *history, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    *history = (tw_history){
        .size = size,
        .steps = TW_NEW(&run->arena, double, TW_HISTORY_LENGTH *size),
        .changes = TW_NEW(&run->arena, double, TW_HISTORY_LENGTH *size),
    };
    return tw_arena_check(&run->arena, err);
}

void tw_history_add(tw_history *history, const tw_line *line, const tw_run *run)
{
    const int64_t size = history->size;
    const int slot = (history->newest + 1) % TW_HISTORY_LENGTH;
    double *step = history->steps + slot * size;
    double *change = history->changes + slot * size;

    tw_add_scaled(size, run->parameters, -1.0, line->origin, step);
    tw_add_scaled(size, run->gradient, -1.0, line->origin_gradient, change);
    history->curvatures[slot] = tw_dot(size, step, change);

    if (history->count == TW_HISTORY_LENGTH)
        history->count--; /* the oldest was in that slot */
    if (history->curvatures[slot] > 0.0) {
        history->newest = slot;
        history->count++;
    }
}

void tw_history_direction(const tw_history *history, const double *gradient, tw_first_guess guess,
                          void *context, double *direction)
{
    const int64_t size = history->size;
    double along[TW_HISTORY_LENGTH];

    for (int64_t j = 0; j < size; j++)
        direction[j] = -gradient[j];
    for (int age = 0; age < history->count; age++) {
        const int slot = (history->newest + TW_HISTORY_LENGTH - age) % TW_HISTORY_LENGTH;
        along[age] =
            tw_dot(size, history->steps + slot * size, direction) / history->curvatures[slot];
        tw_add_scaled(size, direction, -along[age], history->changes + slot * size, direction);
    }
    guess(context, direction);
    for (int age = history->count - 1; age >= 0; age--) {
        const int slot = (history->newest + TW_HISTORY_LENGTH - age) % TW_HISTORY_LENGTH;
        const double back =
            tw_dot(size, history->changes + slot * size, direction) / history->curvatures[slot];
        tw_add_scaled(size, direction, along[age] - back, history->steps + slot * size, direction);
    }
}
