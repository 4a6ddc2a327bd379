/* `predict`, `eval` and `show`: the commands whose first operand is a saved model. */
#include <unistd.h>

#include "arguments.h"
#include "outputs.h"
#include "signals.h"
#include "team.h"
#include "terminal.h"

typedef tw_status (*model_use)(const invocation *call, const tw_model *model, tw_error *err);

static exit_code with_model(const invocation *call, model_use use)
{
    tw_model *model = NULL;
    tw_error err;
    tw_status status = tw_model_load(call->operands[0], &model, &err);

    if (status == TW_OK)
        status = use(call, model, &err);
    tw_model_free(model);
    return report_failure(status, &err);
}

static void print_notes(const tw_note *notes, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        print_note(NULL, &notes[i]);
}

static tw_status predict(const invocation *call, const tw_model *model, tw_error *err)
{
    const char *output = given(call, "output") ? given(call, "output") : "-";
    tw_findings *findings = NULL;

    if (!is_standard_stream(output))
        defer_interrupts();
    else if (isatty(STDOUT_FILENO)) /* a bar would get among the rows */
        tw_options_on_progress(call->options, NULL, NULL);
    const tw_status status = tw_predict_files(model, call->operands + 1, call->operand_count - 1,
                                              call->options, output, &findings, err);
    allow_interrupts();

    if (status == TW_OK)
        print_notes(findings->notes, findings->note_count);
    tw_findings_free(findings);
    return status;
}

static tw_status evaluate(const invocation *call, const tw_model *model, tw_error *err)
{
    tw_data *data = NULL;
    tw_findings *findings = NULL;
    char *text = NULL;
    tw_status status = meet_team(err);

    if (status == TW_OK)
        status = tw_data_read_for(model, call->operands + 1, call->operand_count - 1, call->options,
                                  &data, err);
    if (status == TW_OK)
        status = tw_evaluate(model, data, call->options, &findings, err);
    if (status == TW_OK)
        status =
            (given(call, "json") ? tw_findings_json : tw_findings_summary)(findings, &text, err);
    if (status == TW_OK) {
        print_result(text);
        print_notes(findings->notes, findings->note_count);
    }
    tw_free(text);
    tw_findings_free(findings);
    tw_data_free(data);
    return status;
}

static tw_status show(const invocation *call, const tw_model *model, tw_error *err)
{
    const tw_model_info *info = tw_model_describe(model);
    char *text = NULL;
    const tw_status status =
        (given(call, "json") ? tw_model_json : tw_model_summary)(model, &text, err);

    if (status == TW_OK) {
        print_result(text);
        print_notes(info->notes, info->note_count);
    }
    tw_free(text);
    return status;
}

exit_code run_predict(invocation *call)
{
    return with_model(call, predict);
}

exit_code run_eval(invocation *call)
{
    return with_model(call, evaluate);
}

exit_code run_show(invocation *call)
{
    return with_model(call, show);
}
