#include "solver/trace.h"

#include <math.h>

enum { MOST_TRACED_PARAMETERS = 200 };

static tw_status observe(void *context, tw_run *run, tw_error *err)
{
    tw_tracer *tracer = context;
    const tw_options *options = run->options;
    const int64_t size = run->objective->size;
    const int64_t traced = size <= MOST_TRACED_PARAMETERS ? size : 0;

    if (!run->finished && options->log_every > 0 && run->iteration % options->log_every != 0)
        return TW_OK;
    if (traced || options->on_iterate) {
        if (!tracer->published)
            tracer->published = TW_NEW(&run->arena, double, size);
        TW_CHECK(tw_arena_check(&run->arena, err));
        tw_objective_publish(run->objective, run->parameters, tracer->published);
    }

    const double head[TW_TRACE_PARAMETERS] = {(double)run->iteration, run->value, run->grad_norm,
                                              run->rate, NAN};
    tracer->columns = TW_TRACE_PARAMETERS + traced;
    tw_buffer_append(&tracer->rows, head, sizeof head);
    tw_buffer_append(&tracer->rows, tracer->published, (size_t)traced * sizeof(double));

    const tw_iterate iterate = {.iteration = run->iteration,
                                .objective = run->value,
                                .grad_norm = run->grad_norm,
                                .rate = run->rate,
                                .holdout = NAN,
                                .size = size,
                                .parameters = tracer->published,
                                .last = run->finished};
    if (options->on_iterate && !options->on_iterate(options->iterate_context, &iterate) &&
        !run->finished)
        tw_run_finish(run, TW_STOPPED);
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
