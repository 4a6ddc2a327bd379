#include "solver/accuracy.h"

#include <math.h>

double tw_relative_change(const tw_risk *risk, const double *scale, const double *parameters,
                          const double *step)
{
    const int64_t size = risk->objective.size;
    double squares = 0.0;
    int64_t count = 0;

    /* An intercept can be vast beside the coefficients, and says nothing of their size. */
    for (int64_t first = 0; first < size; first += risk->width) {
        for (int64_t j = first + risk->intercept; j < first + risk->width; j++) {
            squares += (scale[j] * parameters[j]) * (scale[j] * parameters[j]);
            count += parameters[j] != 0.0;
        }
    }

    const double small = 0.1 * sqrt(squares / (double)tw_max(count, 1));
    double largest = 0.0;
    for (int64_t j = 0; j < size; j++) {
        const double own = fabs(scale[j] * parameters[j]);
        const double yardstick = own > small ? own : small;
        if (fabs(scale[j] * step[j]) > largest * yardstick)
            largest = fabs(scale[j] * step[j]) / yardstick;
    }
    return largest;
}

double tw_wanted_accuracy(const tw_risk *risk)
{
    if (!isnan(risk->options->tol))
        return 0.0; /* the user's own rule decides */
    const double accuracy = risk->pass.work < 1e5 ? 1e-10 : risk->pass.work < 3e6 ? 1e-7 : 1e-6;
    return risk->scored_only ? 100.0 * accuracy : accuracy;
}

void tw_finish_stalled(tw_run *run, double size)
{
    const bool at_minimum = run->gap <= 1e-10 * size;

    tw_run_finish(run, at_minimum ? TW_CONVERGED : TW_MAX_ITER);
    if (!at_minimum)
        tw_notes_add(run->notes, "stalled",
                     "no step lowers the objective, which may be up to %.3g above its minimum",
                     run->gap);
}
