/* Results for programs. */
#include "report/json.h"

#include <math.h>
#include <thalweg/report.h>

#include "base/text.h"

json_t *tw_json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *tw_json_figures(int64_t count, const double *values, int64_t stride)
{
    json_t *array = values ? json_array() : json_null();

    for (int64_t i = 0; values && i < count; i++)
        array = tw_json_then(array, tw_json_figure(values[i * stride]));
    return array;
}

json_t *tw_json_said(tw_buffer *said)
{
    json_t *text = said->failed ? NULL : json_string(said->size ? said->bytes : "");

    tw_buffer_free(said);
    return text;
}

json_t *tw_json_with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *tw_json_then(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *tw_json_notes(const tw_note *notes, int64_t count)
{
    json_t *array = json_array();

    for (int64_t i = 0; i < count; i++)
        array = tw_json_then(
            array, json_pack("{ss ss}", "code", notes[i].code, "message", notes[i].message));
    return array;
}

json_t *tw_json_metrics(const tw_metric *metrics, int64_t count)
{
    json_t *by_rows = json_object();

    for (const tw_metric *metric = metrics; metric < metrics + count; metric++) {
        json_t *known = json_object_get(by_rows, metric->rows);
        json_t *pair = json_pack("{so so}", "value", tw_json_figure(metric->value), "baseline",
                                 tw_json_figure(metric->baseline));
        by_rows = tw_json_with(
            by_rows, metric->rows,
            tw_json_with(known ? json_incref(known) : json_object(), metric->name, pair));
    }
    return by_rows;
}

json_t *tw_json_classes(const tw_model *model)
{
    json_t *classes = json_array();

    for (int64_t k = 0; k < tw_model_class_count(model); k++)
        classes = tw_json_then(classes, json_string(tw_model_class_name(model, k)));
    return classes;
}

static int append_chunk(const char *bytes, size_t size, void *out)
{
    tw_buffer_append(out, bytes, size);
    return 0;
}

tw_status tw_json_print(json_t *document, size_t flags, tw_buffer *out, tw_error *err)
{
    const locale_t callers = uselocale(tw_c_locale());
    const bool printed = json_dump_callback(document, append_chunk, out, flags) == 0;

    uselocale(callers);
    json_decref(document);
    if (!printed)
        return TW_FAIL(err, TW_ERROR_MEMORY, "out of memory, or a name is not valid UTF-8");
    return tw_buffer_check(out, err);
}

static tw_status release_as_text(json_t *document, char **text, tw_error *err)
{
    tw_status status = TW_OK;
    tw_buffer out = {0};

    TW_TRY(tw_json_print(document, JSON_INDENT(2), &out, err));
    tw_buffer_print(&out, "\n");
    TW_TRY(tw_buffer_release(&out, text, err));
done:
    tw_buffer_free(&out);
    return status;
}

static json_t *by_feature(const tw_model *model, const double *values, bool with_zeros)
{
    json_t *object = json_object();
    tw_name_scratch scratch;
    tw_buffer key = {0};

    for (int64_t j = 0; j < tw_model_describe(model)->features; j++) {
        if (!with_zeros && values[j] == 0.0)
            continue;

        /* A column may be called "g=b" beside the level b of a factor g. */
        const char *name = tw_model_feature_name(model, j, &scratch);
        const char *unique = name;
        for (int copy = 2; unique && json_object_get(object, unique); copy++) {
            key.size = 0;
            tw_buffer_print(&key, "%s (%d)", name, copy);
            unique = key.failed ? NULL : key.bytes;
        }
        object = tw_json_with(object, unique, tw_json_figure(values[j]));
    }
    tw_buffer_free(&key);
    return object;
}

static json_t *coefficients(const tw_model *model, const double *values, bool with_zeros)
{
    const tw_model_info *info = tw_model_describe(model);

    if (!values || info->outputs == 1)
        return values ? by_feature(model, values, with_zeros) : json_null();
    json_t *by_class = json_object();
    for (int64_t k = 0; k < info->outputs; k++)
        by_class = tw_json_with(by_class, tw_model_class_name(model, k),
                                by_feature(model, values + k * info->features, with_zeros));
    return by_class;
}

static json_t *intercepts(const tw_model *model, const double *values)
{
    const tw_model_info *info = tw_model_describe(model);

    if (!values || info->outputs == 1)
        return tw_json_figure(values ? values[0] : NAN);
    json_t *by_class = json_object();
    for (int64_t k = 0; k < info->outputs; k++)
        by_class = tw_json_with(by_class, tw_model_class_name(model, k), tw_json_figure(values[k]));
    return by_class;
}

/* Zeros are left out: a wide lasso path is almost nothing else. */
static json_t *path_entries(const tw_model *model)
{
    const tw_model_info *info = tw_model_describe(model);
    const tw_path *path = &info->path;
    const int64_t width = info->outputs * info->features;
    json_t *entries = json_array();

    for (int64_t i = 0; i < path->length; i++) {
        json_t *entry =
            json_pack("{sf sf so sb}", "l1", path->l1[i], "l2", path->l2[i], "objective",
                      tw_json_figure(path->objective[i]), "chosen", i == path->chosen);
        if (path->cv_loss) {
            entry = tw_json_with(entry, "cv_loss", tw_json_figure(path->cv_loss[i]));
            entry = tw_json_with(entry, "cv_stderr", tw_json_figure(path->cv_std_err[i]));
        }
        entry = tw_json_with(entry, "intercept",
                             intercepts(model, path->intercept + i * info->outputs));
        entry = tw_json_with(entry, "coef", coefficients(model, path->coef + i * width, false));
        entries = tw_json_then(entries, entry);
    }
    return entries;
}

static json_t *row_counts(int64_t read, int64_t used)
{
    return json_pack("{sI sI}", "read", (json_int_t)read, "used", (json_int_t)used);
}

/* The members that only some results have. */
static json_t *with_particulars(json_t *object, const tw_model *model)
{
    const tw_model_info *info = tw_model_describe(model);
    const struct {
        const char *key, *text;
        double number;
    } members[] = {
        {"label", info->label, NAN},
        {"target", tw_model_target_name(model), NAN},
        {"formula", info->formula, NAN},
        {"stop_reason", info->stop_reason, NAN},
        {"stderr_kind", info->std_err_kind, NAN},
        {"lr", NULL, info->rate},
        {"loss_parameter", NULL, info->loss_parameter},
        {"deviance", NULL, info->deviance},
        {"null_deviance", NULL, info->null_deviance},
        {"residual_df", NULL, info->residual_freedom},
        {"dispersion", NULL, info->dispersion},
        {"aic", NULL, info->aic},
    };

    for (int i = 0; i < TW_COUNT(members); i++) {
        if (members[i].text)
            object = tw_json_with(object, members[i].key, json_string(members[i].text));
        else if (isfinite(members[i].number))
            object = tw_json_with(object, members[i].key, json_real(members[i].number));
    }
    if (info->standardized)
        object = tw_json_with(object, "standardized", json_true());
    if (tw_model_class_count(model) > 0)
        object = tw_json_with(object, "classes", tw_json_classes(model));
    return info->path.length ? tw_json_with(object, "path", path_entries(model)) : object;
}

static json_t *result(const tw_model *model)
{
    const tw_model_info *info = tw_model_describe(model);
    json_t *object = json_pack("{ss ss ss? sf sf sI}", "status", tw_outcome_name(info->outcome),
                               "method", info->method, "loss", info->loss, "l1", info->l1, "l2",
                               info->l2, "iterations", (json_int_t)info->iterations);

    object = tw_json_with(object, "objective", tw_json_figure(info->objective));
    object = tw_json_with(object, "grad_norm", tw_json_figure(info->grad_norm));
    object = tw_json_with(object, "gap", tw_json_figure(info->gap));
    object = tw_json_with(object, "intercept",
                          info->intercept ? intercepts(model, info->intercept) : json_real(0.0));
    object = tw_json_with(object, "coef",
                          info->features ? coefficients(model, info->coef, true) : json_object());
    object = tw_json_with(object, "intercept_stderr", intercepts(model, info->intercept_std_err));
    object = tw_json_with(object, "stderr", coefficients(model, info->std_err, true));
    object = tw_json_with(object, "rows", row_counts(info->rows_read, info->rows_used));
    object = tw_json_with(object, "metrics", tw_json_metrics(info->metrics, info->metric_count));
    object = tw_json_with(object, "notes", tw_json_notes(info->notes, info->note_count));
    return with_particulars(object, model);
}

tw_status tw_model_json(const tw_model *model, char **text, tw_error *err)
{
    return release_as_text(result(model), text, err);
}

tw_status tw_runs_json(const tw_model *const *runs, int count, char **text, tw_error *err)
{
    json_t *results = json_array();

    for (int i = 0; i < count; i++)
        results = tw_json_then(results, result(runs[i]));
    return release_as_text(tw_json_with(json_object(), "runs", results), text, err);
}

tw_status tw_findings_json(const tw_findings *findings, char **text, tw_error *err)
{
    return release_as_text(
        json_pack("{so so so}", "rows", row_counts(findings->rows_read, findings->rows_used),
                  "metrics", tw_json_metrics(findings->metrics, findings->metric_count), "notes",
                  tw_json_notes(findings->notes, findings->note_count)),
        text, err);
}
