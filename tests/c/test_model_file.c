#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <thalweg/thalweg.h>

#include "base/memory.h"
#include "check.h"

enum { ROWS = 6, MOST_OUTPUTS = 3 };

static const char *const NAMES[] = {"start_date", "age", "cover", "value", "exposure", "x0", "x1"};
static const char *const FIELDS[] = {"2023-01-01", "", "Other", "100", "2", "1.5", "-2"};

/* A model of a small array. `settings` are names and values in turn, up to a NULL. */
static tw_model *fit_array(const char *const *settings)
{
    static const double X[ROWS][2] = {{0, 1}, {1, 3}, {2, 2}, {3, 7}, {4, 1}, {5, 0.1}};
    static const double Y[ROWS] = {0, 1, 2, 0, 2, 1};
    tw_data *data = NULL;
    tw_options *options = NULL;
    tw_model *model = NULL;

    assert_ok(
        tw_data_from_dense(&(tw_dense){.values = X, .rows = ROWS, .columns = 2}, &data, &err));
    tw_data_set(data, TW_TARGET, Y);
    assert_ok(tw_options_new(&options, &err));
    for (; *settings; settings += 2)
        assert_ok(tw_options_set(options, settings[0], settings[1], &err));
    assert_ok(tw_fit(data, options, &model, &err));
    tw_options_free(options);
    tw_data_free(data);
    return model;
}

static tw_model *sample_model(int which)
{
    static const char *const SETTINGS[][7] = {
        {"loss", "softmax", "l2", "0.1", NULL},
        {"l1", "cv", "cv", "2", "path-length", "2", NULL},
        {"model", "a*x0+b", "init", "a=1,b=0", NULL},
        {"categorical", "x0", "features", "x0,poly(x1,2)", "l2", "0.1", NULL},
    };
    if (which < TW_COUNT(SETTINGS))
        return fit_array(SETTINGS[which]);
    tw_model *model = NULL;
    if (which == TW_COUNT(SETTINGS))
        assert_ok(tw_model_load("tests/data/model-format-1.json", &model, &err));
    return model;
}

static void saving_and_loading_changes_nothing(void **state)
{
    tw_model *model = NULL;
    for (int which = 0; (model = sample_model(which)); which++) {
        char *text = NULL, *again = NULL;
        tw_model *loaded = NULL;
        double before[MOST_OUTPUTS] = {0}, after[MOST_OUTPUTS] = {0};

        assert_ok(tw_model_to_text(model, &text, &err));
        assert_ok(tw_model_from_text(text, strlen(text), &loaded, &err));
        assert_ok(tw_model_to_text(loaded, &again, &err));
        assert_string_equal(text, again);
        assert_ok(tw_predict_fields(model, NAMES, FIELDS, TW_COUNT(NAMES), NULL, before, &err));
        assert_ok(tw_predict_fields(loaded, NAMES, FIELDS, TW_COUNT(NAMES), NULL, after, &err));
        assert_true(isfinite(before[0]));
        assert_memory_equal(before, after, sizeof before);

        tw_free(again);
        tw_free(text);
        tw_model_free(loaded);
        tw_model_free(model);
    }
}

static void fields_predict_as_the_coefficients_say(void **state)
{
    tw_model *model = fit_array((const char *[]){"loss", "poisson", NULL});
    const tw_model_info *info = tw_model_describe(model);
    double mean = 0.0;

    assert_ok(tw_predict_fields(model, NAMES, FIELDS, TW_COUNT(NAMES), NULL, &mean, &err));
    assert_close(mean, exp(info->intercept[0] + 1.5 * info->coef[0] - 2.0 * info->coef[1]), 1e-14);
    assert_fails(tw_predict_fields(model, NAMES, FIELDS, 6, NULL, &mean, &err), TW_ERROR_DATA,
                 "x1");
    tw_model_free(model);
}

static void a_diverged_model_neither_saves_nor_predicts(void **state)
{
    tw_model *model = fit_array((const char *[]){"method", "gd", "lr", "10", NULL});
    char *text = NULL;
    double out = 0.0;

    assert_fails(tw_model_to_text(model, &text, &err), TW_ERROR_USAGE, "diverged");
    assert_fails(tw_predict_fields(model, NAMES, FIELDS, TW_COUNT(NAMES), NULL, &out, &err),
                 TW_ERROR_USAGE, "diverged");
    tw_model_free(model);
}

/* A document is refused as bad data, or else it is safe to use, as the sanitizers check. */
static int is_refused(const json_t *document)
{
    char *text = json_dumps(document, 0);
    tw_model *model = NULL;
    const tw_status status = tw_model_from_text(text, strlen(text), &model, &err);
    free(text);
    if (status != TW_OK) {
        assert_int_equal(status, TW_ERROR_DATA);
        assert_null(model);
        return 1;
    }

    double out[MOST_OUTPUTS];
    assert_in_range(tw_predict_width(model, NULL), 1, MOST_OUTPUTS);
    tw_predict_fields(model, NAMES, FIELDS, TW_COUNT(NAMES), NULL, out, &err);
    assert_ok(tw_model_summary(model, &text, &err));
    tw_free(text);
    assert_ok(tw_model_json(model, &text, &err));
    tw_free(text);
    tw_model_free(model);
    return 0;
}

/* Removes and replaces each value under `node` in turn, and counts the refusals. */
static int damage_each(const json_t *document, json_t *node, const json_t *replacements)
{
    int refusals = 0;
    json_t *children = json_copy(node);
    const char *key = NULL;
    size_t index = 0, each = 0;
    json_t *child = NULL, *replacement = NULL;

    json_object_foreach(children, key, child)
    {
        json_object_del(node, key);
        refusals += is_refused(document);
        json_array_foreach(replacements, each, replacement)
        {
            json_object_set(node, key, replacement);
            refusals += is_refused(document);
        }
        json_object_set(node, key, child);
        refusals += damage_each(document, child, replacements);
    }
    json_array_foreach(children, index, child)
    {
        json_array_remove(node, index);
        refusals += is_refused(document);
        json_array_insert(node, index, child);
        refusals += damage_each(document, child, replacements);
    }
    json_decref(children);
    return refusals;
}

static void damage_is_refused_or_harmless(void **state)
{
    json_t *replacements = json_loads("[null, true, 0, 3, 9000000000000000000, \"\", []]", 0, NULL);
    tw_model *model = NULL;

    for (int which = 0; (model = sample_model(which)); which++) {
        char *text = NULL;
        assert_ok(tw_model_to_text(model, &text, &err));
        json_t *document = json_loads(text, 0, NULL);
        assert_false(is_refused(document));
        assert_true(damage_each(document, document, replacements) > 300);
        json_decref(document);
        tw_free(text);
        tw_model_free(model);
    }
    json_decref(replacements);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saving_and_loading_changes_nothing),
        cmocka_unit_test(fields_predict_as_the_coefficients_say),
        cmocka_unit_test(a_diverged_model_neither_saves_nor_predicts),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
