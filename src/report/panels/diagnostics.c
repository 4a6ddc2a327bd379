/* How well the fitted model does on its own rows: residuals, the ROC curve and calibration. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/predict.h"
#include "report/panels/panels.h"

enum { MOST_ROWS = 50000, ROC_POINTS = 300, CALIBRATION_GROUPS = 10, FEWEST_IN_A_GROUP = 10 };

typedef struct outcome {
    double predicted, actual, weight;
} outcome;

static void put_plot(tw_page *page, const char *key, int64_t count, const double *pairs,
                     const char *lead, int64_t rows)
{
    tw_buffer remark = {0};

    tw_buffer_print(&remark, "%s ", lead);
    tw_say_sample(&remark, page, rows);
    tw_buffer_print(&remark, ".");
    tw_page_put(page, page->root, key,
                json_pack("{so so so}", "x", tw_json_figures(count, pairs, 2), "y",
                          tw_json_figures(count, pairs + 1, 2), "remark", tw_json_said(&remark)));
}

/* The variance of a log-link family is its mean to this power. */
static double variance_power(const tw_model_info *info)
{
    if (tw_is(info->loss, "tweedie"))
        return info->loss_parameter;
    return tw_is(info->loss, "gamma") ? 2.0 : tw_is(info->loss, "poisson") ? 1.0 : 0.0;
}

static void put_residuals(tw_page *page, const outcome *rows, int64_t count)
{
    const double power = variance_power(&page->best->info);
    double pairs[TW_MOST_DOTS][2];

    count = tw_min(count, TW_MOST_DOTS);
    for (int64_t i = 0; i < count; i++) {
        pairs[i][0] = rows[i].predicted;
        pairs[i][1] = (rows[i].actual - rows[i].predicted) / pow(rows[i].predicted, power / 2);
    }
    put_plot(page, "residuals", count, pairs[0],
             power > 0.0 ? "Pearson residuals of" : "Actual less predicted, for", count);
    page->rows_held = tw_max(page->rows_held, count);
}

static void put_roc(tw_page *page, const outcome *sorted, int64_t count)
{
    double pairs[ROC_POINTS + 2][2] = {{0}};
    double total[2] = {0};
    double passed[2] = {0};
    int64_t points = 1;

    for (int64_t i = 0; i < count; i++) {
        total[0] += sorted[i].weight * (1.0 - sorted[i].actual);
        total[1] += sorted[i].weight * sorted[i].actual;
    }
    if (total[0] == 0.0 || total[1] == 0.0)
        return;
    for (int64_t i = count; i-- > 0;) {
        passed[0] += sorted[i].weight * (1.0 - sorted[i].actual) / total[0];
        passed[1] += sorted[i].weight * sorted[i].actual / total[1];

        /* No threshold parts tied rows. The two rates together travel a distance of 2. */
        const double moved = passed[0] + passed[1] - pairs[points - 1][0] - pairs[points - 1][1];
        if (i == 0 || (sorted[i - 1].predicted < sorted[i].predicted && moved > 2.0 / ROC_POINTS))
            memcpy(pairs[points++], passed, sizeof passed);
    }
    put_plot(page, "roc", points, pairs[0], "On", count);
}

static void put_calibration(tw_page *page, const outcome *sorted, int64_t count)
{
    const int64_t size = tw_max((count - 1) / CALIBRATION_GROUPS + 1, FEWEST_IN_A_GROUP);
    double pairs[CALIBRATION_GROUPS][2];
    outcome sum = {0};
    int64_t groups = 0;

    for (int64_t i = 0, start = 0; i < count; i++) {
        sum.predicted += sorted[i].weight * sorted[i].predicted;
        sum.actual += sorted[i].weight * sorted[i].actual;
        sum.weight += sorted[i].weight;
        if (i + 1 == count || (i + 1 - start >= size && count - i > size / 2 &&
                               sorted[i].predicted < sorted[i + 1].predicted)) {
            pairs[groups][0] = sum.predicted / sum.weight;
            pairs[groups++][1] = sum.actual / sum.weight;
            sum = (outcome){0};
            start = i + 1;
        }
    }
    if (groups > 1)
        put_plot(page, "calibration", groups, pairs[0],
                 page->best->info.outputs > 1
                     ? "How often the likeliest class is right, in groups of"
                     : "Groups with like predictions, from",
                 count);
}

static int by_prediction(const void *a, const void *b)
{
    const double first = ((const outcome *)a)->predicted;
    const double second = ((const outcome *)b)->predicted;
    return (first > second) - (first < second);
}

tw_status tw_page_add_diagnostics(tw_page *page, tw_error *err)
{
    const tw_model_info *info = &page->best->info;

    if (!page->report->data || page->report->run_count > 1 || info->outcome == TW_DIVERGED ||
        info->features == 0)
        return TW_OK;

    const tw_link link = tw_model_link(page->best);
    const tw_design design = tw_page_rows(page, MOST_ROWS);
    const int64_t count = design.rows_used;
    double *scores = TW_NEW(&page->arena, double, count * info->outputs);
    outcome *rows = TW_NEW(&page->arena, outcome, count);
    TW_CHECK(tw_arena_check(&page->arena, err));
    TW_CHECK(tw_model_scores(page->best, &design, scores, err));

    for (int64_t i = 0; i < count; i++, scores += info->outputs) {
        const double y = design.examples.y[i];
        const int64_t likeliest = info->outputs > 1 ? tw_likeliest_class(info->outputs, scores) : 0;
        if (link != TW_LINK_MARGIN)
            tw_link_response(link, info->outputs, scores);
        rows[i] = (outcome){scores[likeliest], info->outputs > 1 ? y == (double)likeliest : y,
                            tw_element_or(design.examples.weight, i, 1.0)};
    }
    if ((link == TW_LINK_IDENTITY || link == TW_LINK_LOG) && !page->options->no_report_data)
        put_residuals(page, rows, count);
    qsort(rows, (size_t)count, sizeof *rows, by_prediction);
    if (link == TW_LINK_LOGIT || link == TW_LINK_MARGIN)
        put_roc(page, rows, count);
    if (link != TW_LINK_IDENTITY && link != TW_LINK_MARGIN)
        put_calibration(page, rows, count);
    return tw_arena_check(&page->arena, err);
}
