#include "solver/line_search.h"

#include <math.h>

#include "base/vector.h"

static const double SUFFICIENT_DECREASE = 1e-4;
static const double FLAT_ENOUGH = 0.9;

/* Near a minimum values differ by less than their rounding, and only slopes can be trusted. */
static const double VALUE_NOISE = 1e-12;

enum { MOST_TRIALS = 40 };

typedef struct probe {
    double step, value, slope;
} probe;

tw_status tw_line_init(tw_line *line, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    *line = (tw_line){
        .direction = TW_NEW(&run->arena, double, size),
        .origin = TW_NEW(&run->arena, double, size),
        .origin_gradient = TW_NEW(&run->arena, double, size),
    };
    return tw_arena_check(&run->arena, err);
}

static tw_status move_to(const tw_line *line, tw_run *run, double step, probe *found, tw_error *err)
{
    const int64_t size = run->objective->size;

    tw_add_scaled(size, line->origin, step, line->direction, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    *found = (probe){step, run->value, tw_dot(size, run->gradient, line->direction)};
    return TW_OK;
}

/* The minimum of the cubic through both probes, kept well inside the bracket. */
static double interpolate(probe low, probe high)
{
    const double width = high.step - low.step;
    const double bend = low.slope + high.slope - 3.0 * (high.value - low.value) / width;
    const double root = sqrt(bend * bend - low.slope * high.slope);
    const double share = 1.0 - (high.slope + root - bend) / (high.slope - low.slope + 2.0 * root);

    if (!isfinite(share))
        return low.step + (isfinite(high.value) ? 0.5 : 0.05) * width;
    return low.step + fmin(fmax(share, low.step == 0.0 ? 1e-3 : 0.1), 0.9) * width;
}

tw_status tw_line_search(tw_line *line, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    const probe start = {0.0, run->value, tw_dot(size, run->gradient, line->direction)};
    probe low = start;
    probe high = {.step = INFINITY};
    probe trial = start;
    double step = line->step;

    tw_copy(size, run->parameters, line->origin);
    tw_copy(size, run->gradient, line->origin_gradient);
    for (int trials = 0; start.slope < 0.0 && trials < MOST_TRIALS; trials++) {
        if (trials > 0)
            TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
        TW_CHECK(move_to(line, run, step, &trial, err));

        const double allowed =
            SUFFICIENT_DECREASE * step * start.slope + VALUE_NOISE * fabs(start.value);
        const bool lower = trial.value - start.value <= allowed && isfinite(trial.slope);
        if (lower && fabs(trial.slope) <= -FLAT_ENOUGH * start.slope) {
            line->step = step;
            return TW_OK;
        }
        *(lower && trial.slope < 0.0 ? &low : &high) = trial;
        step = isinf(high.step) ? 4.0 * step : interpolate(low, high);
    }

    /* A kink or rounding is in the way: settle for any real decrease. */
    line->step = low.value < start.value ? low.step : 0.0;
    return trial.step == line->step ? TW_OK : move_to(line, run, line->step, &trial, err);
}
