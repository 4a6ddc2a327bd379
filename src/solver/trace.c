#include "solver/trace.h"

#include <math.h>

#include "objective/risk.h"

enum { ALWAYS_TRACED = 256 };

/* Gaps grow in proportion, and are odd so that a zigzag still shows as one. */
static int64_t next_to_trace(const tw_run *run)
{
    const int64_t every = run->options->log_every;

    return every > 0 ? (run->iteration / every + 1) * every
                     : run->iteration + 1 + 2 * (run->iteration / ALWAYS_TRACED);
}

static const char *objective_name(tw_objective *objective)
{
    const tw_risk *risk = tw_risk_of(objective);

    if (objective->penalty.l1 || objective->penalty.l2)
        return "loss";
    if (risk && tw_loss_is(risk->loss, TW_LOSS_QUADRATIC))
        return "mse";
    return objective->name ? objective->name : "loss";
}

static void show(const tw_tracer *tracer, tw_run *run)
{
    const tw_iterate iterate = {.iteration = run->iteration,
                                .objective = run->value,
                                .grad_norm = run->grad_norm,
                                .rate = run->rate,
                                .holdout = run->holdout_value,
                                .size = run->objective->size,
                                .parameters = tracer->published,
                                .last = run->finished,
                                .objective_name = objective_name(run->objective)};

    if (!run->options->on_iterate(run->options->iterate_context, &iterate) && !run->finished)
        tw_run_stop(run, TW_STOPPED, "the callback asked to");
}

static void keep(tw_tracer *tracer, tw_run *run, int64_t traced)
{
    const double head[TW_TRACE_PARAMETERS] = {(double)run->iteration, run->value, run->grad_norm,
                                              run->rate, run->holdout_value};

    tracer->columns = TW_TRACE_PARAMETERS + traced;
    tw_buffer_append(&tracer->rows, head, sizeof head);
    tw_buffer_append(&tracer->rows, tracer->published, (size_t)traced * sizeof(double));
    run->next_traced = next_to_trace(run);
}

static tw_status observe(void *context, tw_run *run, tw_error *err)
{
    tw_tracer *tracer = context;
    const tw_options *options = run->options;
    const bool due = run->finished || run->iteration >= run->next_traced;

    if (!due && (!options->on_iterate || options->log_every > 0))
        return TW_OK;

    const int64_t size = run->objective->size;
    const int64_t traced = size <= TW_MOST_TRACED_PARAMETERS && !tracer->values_only ? size : 0;
    if (traced || options->on_iterate) {
        if (!tracer->published)
            tracer->published = TW_NEW(&run->arena, double, size);
        TW_CHECK(tw_arena_check(&run->arena, err));
        tw_objective_publish(run->objective, run->parameters, tracer->published);
    }
    if (due)
        TW_CHECK(tw_run_measure_holdout(run, err));

    /* A start that is not finite is an error in the data, which the caller reports or repairs. */
    if (options->on_iterate && (run->iteration > 0 || isfinite(run->value + run->grad_norm)))
        show(tracer, run);
    if (due || run->finished)
        keep(tracer, run, traced);
    return tw_buffer_check(&tracer->rows, err);
}

tw_observer tw_tracer_observer(tw_tracer *tracer)
{
    return (tw_observer){observe, tracer};
}

tw_trace tw_tracer_result(const tw_tracer *tracer, tw_arena *arena)
{
    const int64_t count = (int64_t)(tracer->rows.size / sizeof(double));
    return (tw_trace){.rows = count / tw_max(tracer->columns, 1),
                      .columns = tracer->columns,
                      .values = tw_arena_copy(arena, tracer->rows.bytes, count, sizeof(double))};
}

void tw_tracer_free(tw_tracer *tracer)
{
    tw_buffer_free(&tracer->rows);
    *tracer = (tw_tracer){0};
}
