/* The model file. docs/model-file.md describes it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/output.h"
#include "base/text.h"
#include "loss/loss.h"
#include "model/model.h"
#include "prepare/scan.h"

static const char FORMAT[] = "thalweg-model";
enum { VERSION = 1 };

static void map_count(tw_json json, const char *key, int64_t *count)
{
    tw_json_integer(json, key, 0, INT64_MAX, count);
}

static void require_finite(tw_json json, const char *key, int64_t count, const double *values)
{
    if (json.pass->reading && values)
        tw_json_require(json, tw_all_finite(count, values), key, "is not all finite numbers");
}

static void map_problem(tw_json json, tw_model_info *info)
{
    tw_json_optional_text(json, "loss", &info->loss);
    tw_json_number(json, "loss_parameter", &info->loss_parameter);
    tw_json_optional_text(json, "formula", &info->formula);
    tw_json_number(json, "l1", &info->l1);
    tw_json_number(json, "l2", &info->l2);
    require_finite(json, "l1", 1, &info->l1);
    require_finite(json, "l2", 1, &info->l2);
    tw_json_flag(json, "standardized", &info->standardized);
    tw_json_flag(json, "has_intercept", &info->has_intercept);
}

static void map_coefficients(tw_json json, tw_model *model)
{
    tw_model_info *info = &model->info;
    tw_json_integer(json, "outputs", 1, TW_MOST_STORED, &info->outputs);
    tw_json_integer(json, "features", 0, TW_MOST_STORED / info->outputs, &info->features);
    tw_json_optional_numbers(json, "intercept", info->outputs, &info->intercept);
    tw_json_numbers(json, "coef", info->outputs * info->features, &info->coef);
    tw_json_optional_numbers(json, "baseline", info->outputs, &model->baseline);

    int64_t names = info->features;
    if (tw_json_has(json, "parameters", model->parameter_names != NULL))
        tw_json_texts(json, "parameters", &names, &model->parameter_names);
    tw_json_require(json, names == info->features, "parameters", "has the wrong length");
}

static void map_run(tw_json json, tw_model_info *info)
{
    const char *const outcomes[] = {tw_outcome_name(TW_CONVERGED), tw_outcome_name(TW_STOPPED),
                                    tw_outcome_name(TW_MAX_ITER), NULL};
    info->outcome = tw_json_choice(json, "status", outcomes, (int)info->outcome);
    tw_json_text(json, "method", &info->method);
    tw_json_optional_text(json, "label", &info->label);
    tw_json_optional_text(json, "stop_reason", &info->stop_reason);
    map_count(json, "iterations", &info->iterations);
    map_count(json, "evaluations", &info->evaluations);
    tw_json_number(json, "lr", &info->rate);
    tw_json_number(json, "objective", &info->objective);
    tw_json_number(json, "grad_norm", &info->grad_norm);
    tw_json_number(json, "gap", &info->gap);
    tw_json_number(json, "optimum_objective", &info->optimum_objective);
    const int64_t parameters = info->outputs * (info->features + info->has_intercept);
    tw_json_optional_numbers(json, "optimum", parameters, &info->optimum);
    map_count(json, "rows_read", &info->rows_read);
    map_count(json, "rows_used", &info->rows_used);
    tw_json_number(json, "weight_sum", &info->weight_sum);
}

static void map_inference(tw_json json, tw_model_info *info)
{
    tw_json_optional_text(json, "stderr_kind", &info->std_err_kind);
    tw_json_optional_numbers(json, "intercept_stderr", info->outputs, &info->intercept_std_err);
    tw_json_optional_numbers(json, "stderr", info->outputs * info->features, &info->std_err);
    tw_json_require(json, !info->std_err || info->std_err_kind, "stderr_kind", "is missing");
    tw_json_number(json, "dispersion", &info->dispersion);
    tw_json_number(json, "residual_freedom", &info->residual_freedom);
    tw_json_number(json, "deviance", &info->deviance);
    tw_json_number(json, "null_deviance", &info->null_deviance);
    tw_json_number(json, "aic", &info->aic);
}

static void map_metrics(tw_json json, tw_model_info *info)
{
    tw_json list;
    tw_metric *metrics =
        TW_JSON_LIST(json, "metrics", tw_metric, info->metrics, &info->metric_count, &list);
    for (int64_t i = 0; i < info->metric_count; i++) {
        const tw_json item = tw_json_item(list, i);
        tw_json_text(item, "rows", &metrics[i].rows);
        tw_json_text(item, "name", &metrics[i].name);
        tw_json_number(item, "value", &metrics[i].value);
        tw_json_number(item, "baseline", &metrics[i].baseline);
    }
    info->metrics = metrics;
}

static void map_notes(tw_json json, tw_model *model)
{
    tw_json list;
    int64_t count = model->notes.count;
    tw_note *notes = TW_JSON_LIST(json, "notes", tw_note, model->notes.items, &count, &list);
    for (int64_t i = 0; i < count; i++) {
        const tw_json item = tw_json_item(list, i);
        tw_json_text(item, "code", &notes[i].code);
        tw_json_text(item, "message", &notes[i].message);
        if (json.pass->reading && tw_json_ok(json))
            tw_notes_add(&model->notes, notes[i].code, "%s", notes[i].message);
    }
}

static void map_path(tw_json json, const tw_model_info *info, tw_path *path)
{
    const int64_t each = info->outputs * info->features;
    tw_json_integer(json, "length", 1, TW_MOST_STORED / tw_max(each, info->outputs), &path->length);
    tw_json_integer(json, "chosen", 0, path->length - 1, &path->chosen);
    tw_json_numbers(json, "l1", path->length, &path->l1);
    tw_json_numbers(json, "l2", path->length, &path->l2);
    require_finite(json, "l1", path->length, path->l1);
    require_finite(json, "l2", path->length, path->l2);
    tw_json_numbers(json, "objective", path->length, &path->objective);
    tw_json_numbers(json, "intercept", path->length * info->outputs, &path->intercept);
    tw_json_numbers(json, "coef", path->length * each, &path->coef);
    if (tw_json_has(json, "cv_loss", path->cv_loss != NULL)) {
        tw_json_numbers(json, "cv_loss", path->length, &path->cv_loss);
        tw_json_numbers(json, "cv_stderr", path->length, &path->cv_std_err);
    }
}

static void map_model(tw_json json, tw_model *model)
{
    tw_model_info *info = &model->info;
    map_problem(json, info);
    map_coefficients(json, model);

    if (tw_json_has(json, "preparation", model->plan != NULL)) {
        const tw_json preparation = tw_json_object(json, "preparation");
        if (json.pass->reading)
            model->plan = tw_plan_read(preparation);
        else
            tw_plan_write(preparation, model->plan);
    }
    map_run(tw_json_object(json, "fit"), info);
    map_inference(tw_json_object(json, "inference"), info);
    map_metrics(json, info);
    map_notes(json, model);
    if (tw_json_has(json, "path", info->path.length > 0))
        map_path(tw_json_object(json, "path"), info, &info->path);
}

/* Checks that the parts of a model that was read agree with each other. */
static void check_agreement(tw_json json, const tw_model *model)
{
    const tw_model_info *info = &model->info;
    require_finite(json, "coef", info->outputs * info->features, info->coef);
    require_finite(json, "intercept", info->outputs, info->intercept);
    tw_json_require(json,
                    info->intercept || (!info->has_intercept && (info->formula || !info->loss)),
                    "intercept", "is missing");
    tw_json_require(json, info->loss || !model->plan, "loss", "is missing");
    if (!tw_json_require(json, model->plan || !info->loss, "preparation", "is missing"))
        return;

    const tw_loss_type *loss = tw_loss_find(info->loss);
    const tw_link link = loss ? loss->link : TW_LINK_IDENTITY;
    const int64_t classes = tw_model_class_count(model);
    const bool suits = link == TW_LINK_SOFTMAX
                           ? classes == info->outputs && classes >= 2 && !info->formula
                           : info->outputs == 1 && classes <= 2;
    tw_json_require(json, suits, "outputs", "does not match the loss and the classes");
    if (!model->plan)
        return;
    if (info->formula)
        tw_json_require(json, model->parameter_names != NULL, "parameters", "is missing");
    else
        tw_json_require(json, tw_plan_feature_count(model->plan) == info->features, "features",
                        "does not match the preparation");
}

static int append_chunk(const char *bytes, size_t size, void *text)
{
    tw_buffer_append(text, bytes, size);
    return ((tw_buffer *)text)->failed ? -1 : 0;
}

static tw_status write_document(const tw_model *model, tw_buffer *text, tw_error *err)
{
    TW_CHECK(tw_model_check_finite(model, "be saved", err));

    tw_arena scratch = {0};
    tw_json_pass pass = {.arena = &scratch, .err = err};
    const tw_json json = {&pass, json_pack("{s:s, s:i}", "format", FORMAT, "version", VERSION)};
    tw_model copy = *model;
    map_model(json, &copy);

    /* Jansson spells numbers as the locale does. Its 17 digits make every double exact. */
    const locale_t callers = uselocale(tw_c_locale());
    if (pass.status == TW_OK && json_dump_callback(json.value, append_chunk, text, JSON_INDENT(1)))
        pass.status = TW_FAIL_MEMORY(err);
    uselocale(callers);
    json_decref(json.value);
    tw_arena_free(&scratch);

    TW_CHECK(pass.status);
    tw_buffer_append(text, "\n", 1);
    return tw_buffer_check(text, err);
}

tw_status tw_model_to_text(const tw_model *model, char **text, tw_error *err)
{
    tw_buffer buffer = {0};
    tw_status status = write_document(model, &buffer, err);
    if (status == TW_OK)
        status = tw_buffer_release(&buffer, text, err);
    tw_buffer_free(&buffer);
    return status;
}

tw_status tw_model_save(const tw_model *model, const char *path, tw_error *err)
{
    tw_buffer buffer = {0};
    tw_status status = write_document(model, &buffer, err);
    if (status == TW_OK)
        status = tw_write_file(path, buffer.bytes, buffer.size, err);
    tw_buffer_free(&buffer);
    return status;
}

static tw_status check_format(const json_t *document, const json_error_t *syntax, tw_error *err)
{
    if (!document && errno == ENOMEM) /* Jansson blames the syntax, or says nothing */
        return TW_FAIL_MEMORY(err);
    if (!document)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "not a Thalweg model, or a damaged one: line %d is not valid JSON (%s)",
                       syntax->line, syntax->text);
    if (!tw_is(json_string_value(json_object_get(document, "format")), FORMAT))
        return TW_FAIL(err, TW_ERROR_DATA,
                       "not a Thalweg model: it lacks \"format\": \"%s\" (fit writes one with -o)",
                       FORMAT);

    const int64_t version = json_integer_value(json_object_get(document, "version"));
    if (version < 1)
        return TW_FAIL(err, TW_ERROR_DATA, "the model is damaged: it has no 'version'");
    if (version > VERSION)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "the model has format version %" PRId64
                       ", and this Thalweg reads up to %d; upgrade it",
                       version, VERSION);
    return TW_OK;
}

/* Takes over `document`, which is NULL after a syntax error. */
static tw_status read_document(json_t *document, const json_error_t *syntax, tw_model **model,
                               tw_error *err)
{
    tw_status status = TW_OK;
    tw_model *read = NULL;
    TW_TRY(check_format(document, syntax, err));
    TW_TRY(tw_model_new(&read, err));

    tw_json_pass pass = {.reading = true, .arena = &read->arena, .err = err};
    const tw_json json = {&pass, document};
    map_model(json, read);
    if (pass.status == TW_OK)
        check_agreement(json, read);
    if (pass.status == TW_ERROR_DATA)
        tw_error_prefix(err, "the model is damaged: ");
    TW_TRY(pass.status);
    TW_TRY(tw_model_seal(read, err));
    *model = read;
    read = NULL;
done:
    tw_model_free(read);
    json_decref(document);
    return status;
}

tw_status tw_model_from_text(const char *text, size_t size, tw_model **model, tw_error *err)
{
    json_error_t syntax;
    *model = NULL;
    const locale_t callers = uselocale(tw_c_locale());
    errno = 0;
    json_t *document = json_loadb(text, size, JSON_REJECT_DUPLICATES, &syntax);
    uselocale(callers);
    return read_document(document, &syntax, model, err);
}

static size_t read_chunk(void *bytes, size_t size, void *file)
{
    return fread(bytes, 1, size, file);
}

tw_status tw_model_load(const char *path, tw_model **model, tw_error *err)
{
    *model = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return TW_FAIL_IO(err, errno, "cannot open %s", path);

    json_error_t syntax;
    const locale_t callers = uselocale(tw_c_locale());
    errno = 0;
    json_t *document = json_load_callback(read_chunk, file, JSON_REJECT_DUPLICATES, &syntax);
    const int failure = ferror(file) ? errno : 0;
    uselocale(callers);
    fclose(file);
    if (failure) {
        json_decref(document);
        return TW_FAIL_IO(err, failure, "cannot read %s", path);
    }

    const tw_status status = read_document(document, &syntax, model, err);
    if (status != TW_OK)
        tw_error_prefix(err, "%s: ", path);
    return status;
}
