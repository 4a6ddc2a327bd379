#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "read/names.h"
#include "support.h"

typedef tw_status (*model_printer)(const tw_model *model, char **text, tw_error *err);

static void require_ok(tw_status status, const tw_error *err)
{
    if (status != TW_OK && status != TW_ERROR_MEMORY) {
        fprintf(stderr, "%s\n", err->message);
        abort();
    }
}

static void check_printing(const tw_model *model)
{
    const model_printer printers[] = {tw_model_summary, tw_model_json, tw_trace_plot};
    tw_error err;

    for (int i = 0; i < TW_COUNT(printers); i++) {
        char *text = NULL;
        require_ok(printers[i](model, &text, &err), &err);
        require(!text || tw_is_utf8((tw_text){text, strlen(text)}));
        tw_free(text);
    }
}

static void check_saving(const tw_model *model)
{
    char *saved = NULL, *again = NULL;
    tw_model *loaded = NULL;
    tw_error err;

    require_ok(tw_model_to_text(model, &saved, &err), &err);
    if (saved)
        require_ok(tw_model_from_text(saved, strlen(saved), &loaded, &err), &err);
    if (loaded)
        require_ok(tw_model_to_text(loaded, &again, &err), &err);
    require(!again || tw_is(saved, again));
    tw_free(again);
    tw_model_free(loaded);
    tw_free(saved);
}

static void apply(const tw_model *model, const char *rows, const char *kind)
{
    tw_options *options = NULL;
    tw_data *data = NULL;
    tw_findings *findings = NULL;
    char *text = NULL;
    tw_error err;

    require(tw_options_new(&options, NULL) == TW_OK);
    require(tw_options_set(options, "kind", kind, NULL) == TW_OK);
    tw_predict_files(model, &rows, 1, options, "/dev/null", NULL, NULL);
    if (tw_is(kind, "response") && tw_data_read_for(model, &rows, 1, NULL, &data, NULL) == TW_OK &&
        tw_evaluate(model, data, NULL, &findings, NULL) == TW_OK)
        require_ok(tw_findings_summary(findings, &text, &err), &err);
    tw_free(text);
    tw_findings_free(findings);
    tw_data_free(data);
    tw_options_free(options);
}

void check_model(const tw_model *model, const char *rows)
{
    check_printing(model);
    if (tw_model_describe(model)->outcome == TW_DIVERGED)
        return;
    check_saving(model);
    apply(model, rows, "response");
    apply(model, rows, "class");
}
