#include "solver/history.h"

#include "base/threads.h"
#include "base/vector.h"
#include "objective/risk.h"

/* Long vectors are shared among threads, and walked in pieces that stay in cache between uses. */
enum { PIECE = 1024, MOST_PARTS = 16 };

/* Once the history outgrows the cache, it costs more than most functions; a pass over rows less so.
 */
enum { LONG_VECTOR = 20000, SHORT_HISTORY = 6 };

tw_status tw_history_init(tw_history *history, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    const int length =
        size > LONG_VECTOR && !tw_risk_of(run->objective) ? SHORT_HISTORY : TW_HISTORY_LENGTH;
    *history = (tw_history){
        .size = size,
        .length = length,
        .steps = TW_NEW(&run->arena, double, (length * size)),
        .changes = TW_NEW(&run->arena, double, (length * size)),
    };
    return tw_arena_check(&run->arena, err);
}

/* out = base + multiple * added, and then the dot product of `out` and `other`. */
typedef struct sweep {
    double *out;
    const double *base;
    double multiple;
    const double *added, *other; /* either may be NULL, which leaves that half out */
    int64_t size;
    double dots[MOST_PARTS];
} sweep;

static void sweep_share(void *context, int part, int parts)
{
    sweep *job = context;
    const tw_range share = tw_share(job->size, PIECE, part, parts);
    double dot = 0.0;

    for (int64_t at = share.begin; at < share.end; at += PIECE) {
        const int64_t count = tw_min(PIECE, share.end - at);
        if (job->added)
            tw_add_scaled(count, job->base + at, job->multiple, job->added + at, job->out + at);
        if (job->other)
            dot += tw_dot(count, job->out + at, job->other + at);
    }
    job->dots[part] = dot;
}

static double add_then_dot(int64_t size, double *out, const double *base, double multiple,
                           const double *added, const double *other)
{
    const int parts = (int)tw_min(tw_threads_for(3.0 * (double)size), MOST_PARTS);
    sweep job = {out, base, multiple, added, other, size, {0}};

    tw_parallel(parts, sweep_share, &job);
    return tw_sum(parts, job.dots);
}

void tw_history_add(tw_history *history, const tw_line *line, const tw_run *run)
{
    const int64_t size = history->size;
    const int slot = (history->newest + 1) % history->length;
    double *step = history->steps + slot * size;
    double *change = history->changes + slot * size;

    const double square =
        add_then_dot(size, change, run->gradient, -1.0, line->origin_gradient, change);
    history->curvatures[slot] =
        add_then_dot(size, step, run->parameters, -1.0, line->origin, change);

    if (history->count == history->length)
        history->count--; /* the oldest was in that slot */
    if (history->curvatures[slot] > 0.0) {
        history->newest = slot;
        history->count++;
        history->flatness = history->curvatures[slot] / square;
    }
}

static int slot_of(const tw_history *history, int age)
{
    return (history->newest + history->length - age) % history->length;
}

/* NULL for an age that the history does not have. */
static const double *vector_of(const tw_history *history, const double *vectors, int age)
{
    return age >= 0 && age < history->count ? vectors + slot_of(history, age) * history->size
                                            : NULL;
}

/* Each sweep finishes with one pair and takes the dot product that the next pair needs. */
void tw_history_direction(const tw_history *history, const double *gradient, tw_first_guess guess,
                          void *context, double *direction)
{
    const int64_t size = history->size;
    const double *steps = history->steps, *changes = history->changes;
    const int count = history->count;
    double along[TW_HISTORY_LENGTH] = {0};

    double dot =
        add_then_dot(size, direction, gradient, -2.0, gradient, vector_of(history, steps, 0));
    for (int age = 0; age < count; age++) {
        along[age] = dot / history->curvatures[slot_of(history, age)];
        dot = add_then_dot(size, direction, direction, -along[age],
                           vector_of(history, changes, age), vector_of(history, steps, age + 1));
    }
    guess(context, direction);
    dot = add_then_dot(size, direction, NULL, 0.0, NULL, vector_of(history, changes, count - 1));
    for (int age = count; age-- > 0;) {
        const double back = dot / history->curvatures[slot_of(history, age)];
        dot = add_then_dot(size, direction, direction, along[age] - back,
                           vector_of(history, steps, age), vector_of(history, changes, age - 1));
    }
}
