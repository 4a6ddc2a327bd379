/* The report: the page's template, with plotly.js and the data of its panels put in. */
#include <math.h>

#include "base/budget.h"
#include "base/output.h"
#include "base/text.h"
#include "report/assets.h"
#include "report/estimates.h"
#include "report/panels/panels.h"

void tw_page_put(tw_page *page, json_t *object, const char *key, json_t *value)
{
    page->arena.failed |= json_object_set_new(object, key, value) != 0;
}

static void add_fact(void *context, const char *heading, const tw_buffer *fact)
{
    json_t **facts = context;

    *facts = tw_json_then(*facts, fact->failed ? NULL : json_pack("[ss]", heading, fact->bytes));
}

static json_t *estimates(tw_page *page)
{
    static const char *const KEYS[TW_SHOWN_COUNT] = {"coef", "std_err", "statistic", "p_value",
                                                     "low",  "high",    "ratio"};
    const tw_estimates table = tw_model_estimates(page->best, &page->arena);
    json_t *rows = json_array();

    for (const tw_estimate *row = table.rows; row < table.rows + table.count; row++) {
        json_t *entry = json_pack("{ss ss s[oo]}", "class_name", row->class_name, "name", row->name,
                                  "interval", tw_json_figure(row->low), tw_json_figure(row->high));
        for (int column = 0; column < TW_SHOWN_COUNT; column++)
            entry = tw_json_with(entry, KEYS[column], json_string(row->shown[column].text));
        rows = tw_json_then(rows, entry);
    }
    return json_pack("{so ss ss ss}", "rows", rows, "statistic_name", table.statistic_name,
                     "ratio_name", table.ratio_name, "remark", table.remark);
}

static void add_words(tw_page *page)
{
    const tw_model_info *info = &page->best->info;
    const bool alone = page->report->run_count == 1;
    json_t *root = page->root;
    json_t *names = json_array();
    json_t *facts = json_array();
    tw_buffer words = {0};

    tw_say_title(&words, page->best);
    tw_page_put(page, root, "title", tw_json_said(&words));
    tw_page_put(page, root, "version", json_string(tw_version()));
    tw_page_put(page, root, "objective_name", json_string(tw_objective_name(info)));
    tw_page_put(page, root, "is_fit", json_boolean(info->loss));
    tw_page_put(page, root, "descent_first",
                json_boolean(!alone || !info->loss || !isnan(info->rate)));
    tw_page_put(page, root, "data_rows", json_integer(page->rows_held));

    for (int64_t j = 0; page->ships_parameters && j < tw_parameter_count(info); j++) {
        tw_say_parameter(&words, page->best, j);
        names = tw_json_then(names, tw_json_said(&words));
    }
    tw_page_put(page, root, "parameters", names);
    tw_say_facts(page->best, add_fact, &facts);
    tw_page_put(page, root, "facts", facts);
    if (alone && info->outcome != TW_DIVERGED) {
        tw_page_put(page, root, "estimates", estimates(page));
        tw_page_put(page, root, "metrics", tw_json_metrics(info->metrics, info->metric_count));
    }
}

static tw_status print_data(const tw_report *report, const tw_options *options, tw_buffer *out,
                            tw_error *err)
{
    tw_status status = TW_OK;
    tw_page page = {.report = report, .options = options, .root = json_object()};
    tw_budget budget;
    tw_budget_enter(&budget, options);

    TW_TRY(tw_page_add_runs(&page, err));
    if (report->data)
        TW_TRY(tw_page_draw_sample(&page, err));
    TW_TRY(tw_page_add_view(&page, err));
    TW_TRY(tw_page_add_landscape(&page, err));
    TW_TRY(tw_page_add_diagnostics(&page, err));
    TW_TRY(tw_page_add_path(&page, err));
    add_words(&page);
    TW_TRY(tw_arena_check(&page.arena, err));
    TW_TRY(tw_json_print(json_incref(page.root), JSON_COMPACT | JSON_REAL_PRECISION(10), out, err));
done:
    json_decref(page.root);
    tw_subset_free(&page.sample);
    tw_fitting_free(&page.fitting);
    tw_arena_free(&page.arena);
    return tw_budget_leave(&budget, status, err);
}

/* Copies the template up to `marker`, and returns what follows it. */
static const char *copy_until(tw_buffer *out, const char *template, const char *marker)
{
    const char *found = strstr(template, marker);

    tw_buffer_append(out, template, (size_t)(found - template));
    return found + strlen(marker);
}

/* With no '<' left in it, no name can end the script element that holds the data. */
static void append_inert(tw_buffer *out, const char *json)
{
    while (strchr(json, '<')) {
        json = copy_until(out, json, "<");
        tw_buffer_print(out, "\\u003c");
    }
    tw_buffer_append(out, json, strlen(json));
}

tw_status tw_report_html(const tw_report *report, const tw_options *options, char **html,
                         tw_error *err)
{
    if (report->run_count < 1)
        return TW_FAIL(err, TW_ERROR_USAGE, "there are no runs to report");
    for (int run = 0; report->data && run < report->run_count; run++)
        if (!report->runs[run]->plan)
            return TW_FAIL(err, TW_ERROR_USAGE, "a result of tw_minimize has no data to report");

    tw_status status = TW_OK;
    tw_buffer data = {0};
    tw_buffer out = {0};
    tw_report shown = *report;

    options = tw_options_or_defaults(options);
    if (options->communicator.size > 1) /* one rank's rows are no sample of all */
        shown.data = NULL;
    TW_TRY(print_data(&shown, options, &data, err));
    const char *rest = copy_until(&out, tw_page_template, "{{data}}");
    append_inert(&out, data.bytes);
    rest = copy_until(&out, rest, "{{plotly}}");
    tw_buffer_append(&out, tw_plotly_source, strlen(tw_plotly_source));
    tw_buffer_append(&out, rest, strlen(rest));
    TW_TRY(tw_buffer_release(&out, html, err));
done:
    tw_buffer_free(&data);
    return status;
}

tw_status tw_report_save(const tw_report *report, const tw_options *options, const char *path,
                         tw_error *err)
{
    char *html = NULL;

    TW_CHECK(tw_report_html(report, options, &html, err));
    const tw_status status = tw_write_file(path, html, strlen(html), err);
    tw_free(html);
    return status;
}
