/* `fit` and `minimize`: one run or a comparison of several, and everything that they write. */
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "outputs.h"
#include "signals.h"
#include "team.h"
#include "terminal.h"

typedef struct job {
    const invocation *call;
    const tw_data *data;       /* for fit */
    const tw_problem *problem; /* for minimize */
    bool shows_text;           /* standard output is not taken by --json or by a file */

    const tw_model **runs;
    int run_count;

    tw_status log_status; /* of the first line of the log that could not be made */
    tw_error log_error;
} job;

/* With nobody left to read the log, the run goes on only for the sake of its files, or its team. */
static bool log_iterate(void *context, const tw_iterate *iterate)
{
    job *work = context;
    char *line = NULL;

    if (work->log_status == TW_OK)
        work->log_status = tw_iterate_line(iterate, &line, &work->log_error);
    if (work->log_status != TW_OK)
        return false;

    const bool shown = print_result(line);
    tw_free(line);
    return shown || count_outputs(work->call) > 0 || (work->data && team_size() > 1);
}

static tw_status fit(const tw_data *data, const tw_options *options, tw_model **model,
                     tw_error *err)
{
    const tw_status status = meet_team(err);
    return status == TW_OK ? tw_fit(data, options, model, err) : status;
}

static tw_status solve(job *work, tw_model **results, tw_error *err)
{
    tw_status status = TW_OK;

    for (int i = 0; i < work->run_count && status == TW_OK; i++) {
        tw_options *options = NULL;
        status = tw_options_for_run(work->call->options, i, &options, err);
        if (status != TW_OK)
            break;
        if (work->shows_text && given(work->call, "log-every"))
            tw_options_on_iterate(options, log_iterate, work);
        status = work->data ? fit(work->data, options, &results[i], err)
                            : tw_minimize(work->problem, options, &results[i], err);
        work->runs[i] = results[i];
        if (work->log_status != TW_OK) {
            status = work->log_status;
            *err = work->log_error;
        }
        if (work->shows_text && given(work->call, "log-every") && work->run_count > 1)
            print_result("\n");
        tw_options_free(options);
    }
    return status;
}

static int count_outcome(const job *work, tw_outcome outcome)
{
    int count = 0;

    for (int i = 0; i < work->run_count; i++)
        count += tw_model_describe(work->runs[i])->outcome == outcome;
    return count;
}

static tw_status write_files(const job *work, tw_error *err)
{
    const char *model = given(work->call, "output");
    const char *trace = given(work->call, "trace");
    const char *page = given(work->call, "report");
    const tw_report report = {work->runs, work->run_count, work->data, work->problem};
    tw_status status = TW_OK;

    defer_interrupts();
    if (page)
        status = unless_pipe_closed(tw_report_save(&report, work->call->options, page, err), err);
    if (status == TW_OK && trace)
        status = unless_pipe_closed(tw_trace_save(work->runs, work->run_count, trace, err), err);
    /* Last, so that the old model is replaced only by a command that succeeds. */
    if (status == TW_OK && model && !interrupted() && count_outcome(work, TW_DIVERGED) == 0)
        status = unless_pipe_closed(tw_model_save(work->runs[0], model, err), err);
    allow_interrupts();
    return status;
}

static tw_status print_results(const job *work, tw_error *err)
{
    const bool json = given(work->call, "json");
    char *text = NULL;
    char *plot = NULL;
    tw_status status = TW_OK;

    if (!json && !work->shows_text)
        return TW_OK;
    if (work->run_count > 1)
        status = (json ? tw_runs_json : tw_runs_summary)(work->runs, work->run_count, &text, err);
    else
        status = (json ? tw_model_json : tw_model_summary)(work->runs[0], &text, err);
    if (status == TW_OK && !json && work->run_count == 1)
        status = tw_trace_plot(work->runs[0], &plot, err);
    if (status == TW_OK)
        print_result(text);
    if (plot && plot[0] && print_result("\n"))
        print_result(plot);
    tw_free(text);
    tw_free(plot);
    return status;
}

static bool every_run_has(const job *work, const tw_note *note)
{
    for (int i = 0; i < work->run_count; i++) {
        const tw_model_info *info = tw_model_describe(work->runs[i]);
        bool found = false;
        for (int64_t k = 0; k < info->note_count && !found; k++)
            found = strcmp(info->notes[k].message, note->message) == 0;
        if (!found)
            return false;
    }
    return true;
}

static void print_notes(const job *work)
{
    for (int i = 0; i < work->run_count; i++) {
        const tw_model_info *info = tw_model_describe(work->runs[i]);
        for (const tw_note *note = info->notes; note < info->notes + info->note_count; note++) {
            const bool shared = every_run_has(work, note);
            if (!shared || i == 0)
                print_note(shared ? NULL : info->label, note);
        }
    }
}

/* A comparison is meant to show failures, so it fails only if there is nothing else. */
static exit_code judge(const job *work)
{
    const bool saving = given(work->call, "output");

    if (count_outcome(work, TW_DIVERGED) == work->run_count) {
        complain("no minimum was found%s", saving ? ", so no model was written" : "");
        return EXIT_DIVERGED;
    }
    if (work->run_count == 1 && count_outcome(work, TW_MAX_ITER) == 1) {
        complain("not converged%s", saving ? "; the model was written, and is marked so" : "");
        return EXIT_NOT_CONVERGED;
    }
    return EXIT_DONE;
}

static exit_code run_job(const invocation *call, const tw_data *data, const tw_problem *problem)
{
    const int count = tw_options_run_count(call->options);
    tw_model **results = calloc((size_t)count, sizeof(tw_model *));
    job work = {
        .call = call,
        .data = data,
        .problem = problem,
        .shows_text = !given(call, "json") && count_streamed_outputs(call) == 0,
        .runs = calloc((size_t)count, sizeof(tw_model *)),
        .run_count = count,
    };
    tw_error err = {.message = "out of memory"};
    tw_status status = results && work.runs ? solve(&work, results, &err) : TW_ERROR_MEMORY;

    if (data)
        end_team_stage("fitting");
    if (status == TW_OK && leads_team())
        status = write_files(&work, &err);
    if (status == TW_OK)
        status = print_results(&work, &err);
    if (status == TW_OK)
        print_notes(&work);
    const exit_code outcome = status == TW_OK ? judge(&work) : report_failure(status, &err);

    for (int i = 0; results && i < count; i++)
        tw_model_free(results[i]);
    free(results);
    free(work.runs);
    return outcome;
}

exit_code run_fit(invocation *call)
{
    if (given(call, "output") && tw_options_run_count(call->options) > 1) {
        complain("a comparison makes several models, and -o saves one; fit the run you prefer");
        return EXIT_BAD_USAGE;
    }

    tw_data *data = NULL;
    tw_error err;
    tw_status status = meet_team(&err);

    if (status == TW_OK)
        status = tw_data_read(call->operands, call->operand_count, call->options, &data, &err);
    end_team_stage("reading");
    const exit_code outcome =
        status == TW_OK ? run_job(call, data, NULL) : report_failure(status, &err);

    tw_data_free(data);
    return outcome;
}

exit_code run_minimize(invocation *call)
{
    return run_job(call, NULL, &(tw_problem){.expression = call->operands[0]});
}
