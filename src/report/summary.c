/* Results for a terminal. Sections are parted by blank lines. */
#include <inttypes.h>
#include <math.h>
#include <thalweg/report.h>

#include "base/text.h"
#include "report/estimates.h"
#include "report/grid.h"
#include "report/words.h"

static void add_number(tw_grid *grid, double value, int digits)
{
    tw_grid_add(grid, tw_figure_digits(value, digits).text);
}

/* Appends what was said as plain text, and empties it. */
static void print_said(tw_buffer *out, tw_buffer *said)
{
    out->failed |= said->failed;
    if (said->size > 0)
        tw_append_plain(out, said->bytes);
    tw_buffer_free(said);
}

static void print_title(tw_buffer *out, const tw_model *model)
{
    tw_buffer title = {0};

    tw_say_title(&title, model);
    print_said(out, &title);
    tw_buffer_print(out, "\n");
}

static void print_fact(void *context, const char *heading, const tw_buffer *fact)
{
    tw_buffer *out = context;

    out->failed |= fact->failed;
    tw_buffer_print(out, "  %-12s", heading);
    tw_append_plain(out, fact->failed ? "" : fact->bytes);
    tw_buffer_print(out, "\n");
}

static void print_coefficients(tw_buffer *out, const tw_model *model)
{
    const tw_model_info *info = tw_model_describe(model);
    tw_arena arena = {0};
    const tw_estimates table = tw_model_estimates(model, &arena);
    tw_grid grid = {0};

    tw_grid_text_column(&grid, "class");
    tw_grid_text_column(&grid, "");
    tw_grid_number_column(&grid, info->loss ? "coef" : "value");
    tw_grid_number_column(&grid, "std err");
    tw_grid_number_column(&grid, table.statistic_name);
    tw_grid_number_column(&grid, "p");
    tw_grid_number_column(&grid, "95% low");
    tw_grid_number_column(&grid, "95% high");
    tw_grid_number_column(&grid, table.ratio_name);
    for (const tw_estimate *row = table.rows; row < table.rows + table.count; row++) {
        tw_grid_add(&grid, row->class_name);
        tw_grid_add(&grid, row->name);
        for (int column = 0; column < TW_SHOWN_COUNT; column++)
            tw_grid_add(&grid, row->shown[column].text);
    }

    tw_buffer_print(out, "\n");
    tw_grid_print(&grid, out);
    if (table.remark[0])
        tw_buffer_print(out, "%s\n", table.remark);
    out->failed |= arena.failed;
    tw_arena_free(&arena);
}

static void print_path(tw_buffer *out, const tw_model_info *info)
{
    enum { MOST_ROWS = 20 };
    const tw_path *path = &info->path;
    const int64_t width = info->outputs * info->features;
    const int64_t stride = (path->length + MOST_ROWS - 1) / MOST_ROWS;
    const bool has_l1 = tw_count_nonzero(path->length, path->l1) > 0;
    const bool has_l2 = tw_count_nonzero(path->length, path->l2) > 0;
    tw_grid grid = {0};

    tw_grid_number_column(&grid, "l1");
    tw_grid_number_column(&grid, "l2");
    tw_grid_number_column(&grid, "non-zero");
    tw_grid_number_column(&grid, "objective");
    tw_grid_number_column(&grid, "cv loss");
    tw_grid_number_column(&grid, "std err");
    tw_grid_text_column(&grid, "");
    for (int64_t i = 0; i < path->length; i++) {
        if (i % stride != 0 && i != path->chosen && i != path->length - 1)
            continue;
        add_number(&grid, has_l1 ? path->l1[i] : NAN, 4);
        add_number(&grid, has_l2 ? path->l2[i] : NAN, 4);
        tw_grid_add(&grid, tw_figure_count(tw_count_nonzero(width, path->coef + i * width)).text);
        add_number(&grid, path->objective[i], 6);
        add_number(&grid, path->cv_loss ? path->cv_loss[i] : NAN, 6);
        add_number(&grid, path->cv_std_err ? path->cv_std_err[i] : NAN, 3);
        tw_grid_add(&grid, i == path->chosen ? "<- this model" : "");
    }
    tw_buffer_print(out, "\nPath of %s penalties%s\n", tw_figure_count(path->length).text,
                    stride > 1 ? ", in part; --json lists all" : "");
    tw_grid_print(&grid, out);
}

static void print_metrics(tw_buffer *out, const tw_metric *metrics, int64_t count)
{
    tw_grid grid = {0};

    if (count == 0)
        return;
    tw_grid_text_column(&grid, "rows");
    tw_grid_text_column(&grid, "metric");
    tw_grid_number_column(&grid, "model");
    tw_grid_number_column(&grid, "baseline");
    for (int64_t i = 0; i < count; i++) {
        const bool repeats = i > 0 && tw_is(metrics[i].rows, metrics[i - 1].rows);
        tw_grid_add(&grid, repeats ? "" : metrics[i].rows);
        tw_grid_add(&grid, metrics[i].name);
        add_number(&grid, metrics[i].value, 6);
        add_number(&grid, metrics[i].baseline, 6);
    }
    tw_buffer_print(out, "\n");
    tw_grid_print(&grid, out);
}

tw_status tw_model_summary(const tw_model *model, char **text, tw_error *err)
{
    const tw_model_info *info = tw_model_describe(model);
    tw_buffer out = {0};
    tw_buffer verdict = {0};

    tw_say_verdict(&verdict, model);
    print_said(&out, &verdict);
    tw_buffer_print(&out, "\n\n");
    print_title(&out, model);
    tw_say_facts(model, print_fact, &out);
    if (info->outcome != TW_DIVERGED) {
        if (tw_parameter_count(info) > 0)
            print_coefficients(&out, model);
        if (info->path.length > 0)
            print_path(&out, info);
        print_metrics(&out, info->metrics, info->metric_count);
    }
    return tw_buffer_release(&out, text, err);
}

tw_status tw_findings_summary(const tw_findings *findings, char **text, tw_error *err)
{
    tw_buffer out = {0};

    tw_buffer_print(&out, "%s rows used of %s read.\n", tw_figure_count(findings->rows_used).text,
                    tw_figure_count(findings->rows_read).text);
    print_metrics(&out, findings->metrics, findings->metric_count);
    return tw_buffer_release(&out, text, err);
}

/* The row of the trace that the run returned, which early stopping may take from before its end. */
static const double *returned_iterate(const tw_model_info *info)
{
    for (int64_t row = info->trace.rows; info->outcome != TW_DIVERGED && row-- > 0;)
        if (tw_trace_row(&info->trace, row)[TW_TRACE_OBJECTIVE] == info->objective)
            return tw_trace_row(&info->trace, row);
    return NULL;
}

static void add_run(tw_grid *grid, const tw_model_info *info)
{
    enum { MOST_PARAMETERS = 4 };
    const bool diverged = info->outcome == TW_DIVERGED;
    const double *row = returned_iterate(info);
    const int64_t size = info->trace.columns - TW_TRACE_PARAMETERS;
    tw_buffer point = {0};

    if (row && size > 0 && size <= MOST_PARAMETERS)
        tw_say_vector(&point, size, row + TW_TRACE_PARAMETERS, 0);
    tw_grid_add(grid, tw_run_label(info));
    tw_grid_add(grid, tw_outcome_name(info->outcome));
    tw_grid_add(grid, tw_figure_count(info->iterations).text);
    add_number(grid, diverged ? NAN : info->objective, 8);
    add_number(grid, diverged ? NAN : info->grad_norm, 3);
    add_number(grid, row ? row[TW_TRACE_HOLDOUT] : NAN, 6);
    tw_grid_add(grid, point.size ? point.bytes : "");
    grid->cells.failed |= point.failed;
    tw_buffer_free(&point);
}

tw_status tw_runs_summary(const tw_model *const *runs, int count, char **text, tw_error *err)
{
    tw_buffer out = {0};
    tw_grid grid = {0};

    if (count < 1)
        return TW_FAIL(err, TW_ERROR_USAGE, "there are no runs to compare");
    tw_grid_text_column(&grid, "run");
    tw_grid_text_column(&grid, "outcome");
    tw_grid_number_column(&grid, "iterations");
    tw_grid_number_column(&grid, tw_objective_name(tw_model_describe(runs[0])));
    tw_grid_number_column(&grid, "||grad||");
    tw_grid_number_column(&grid, "holdout");
    tw_grid_text_column(&grid, "w");
    for (int i = 0; i < count; i++)
        add_run(&grid, tw_model_describe(runs[i]));

    print_title(&out, runs[0]);
    tw_buffer_print(&out, "\n");
    tw_grid_print(&grid, &out);
    return tw_buffer_release(&out, text, err);
}

tw_status tw_iterate_line(const tw_iterate *iterate, char **text, tw_error *err)
{
    tw_buffer out = {0};

    tw_buffer_print(&out, "t = %5" PRId64, iterate->iteration);
    if (iterate->parameters) {
        tw_buffer_print(&out, " | w = ");
        tw_say_vector(&out, iterate->size, iterate->parameters, 7);
    }
    tw_buffer_print(&out, " | %s = %9s", iterate->objective_name ? iterate->objective_name : "loss",
                    tw_figure_decimals(iterate->objective, 4).text);
    if (!isnan(iterate->grad_norm))
        tw_buffer_print(&out, " | ||grad|| = %11s", tw_figure_decimals(iterate->grad_norm, 6).text);
    if (!isnan(iterate->holdout))
        tw_buffer_print(&out, " | holdout = %9s", tw_figure_decimals(iterate->holdout, 4).text);
    tw_buffer_print(&out, "\n");
    return tw_buffer_release(&out, text, err);
}
