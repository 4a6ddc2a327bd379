#include "report/estimates.h"

#include <math.h>

#include "base/text.h"
#include "report/student.h"

enum {
    MOST_WITH_ZEROS = 30, /* a lasso's zeros are worth a line each only in a short table */
    MOST_IN_FULL = 200,
    LARGEST_SHOWN = 30
};

int64_t tw_largest(int64_t count, const double *sizes, int64_t limit, int64_t *indices)
{
    int64_t found = 0;

    for (int64_t i = 0; i < count; i++) {
        if (!(sizes[i] > (found == limit ? sizes[indices[limit - 1]] : 0.0)))
            continue;
        found += found < limit;
        int64_t place = found - 1;
        for (; place > 0 && sizes[indices[place - 1]] < sizes[i]; place--)
            indices[place] = indices[place - 1];
        indices[place] = i;
    }
    return found;
}

int64_t tw_count_nonzero(int64_t count, const double *values)
{
    int64_t nonzero = 0;

    for (int64_t i = 0; i < count; i++)
        nonzero += values[i] != 0.0;
    return nonzero;
}

static const char *ratio_name(const tw_model_info *info)
{
    if (info->formula)
        return "";
    if (tw_is(info->loss, "logistic"))
        return "odds ratio";
    if (tw_is(info->loss, "poisson"))
        return "rate ratio";
    return tw_is(info->loss, "gamma") || tw_is(info->loss, "tweedie") ? "mean ratio" : "";
}

/* Stores the indices into `coef` to show, words what they leave out, and counts them. */
static int64_t choose(const tw_model_info *info, int64_t shown[MOST_IN_FULL], tw_arena *arena,
                      tw_estimates *table)
{
    const int64_t total = info->outputs * info->features;
    const int64_t nonzero = tw_count_nonzero(total, info->coef);
    const bool with_zeros = total <= (info->l1 > 0.0 ? MOST_WITH_ZEROS : MOST_IN_FULL);
    int64_t count = 0;

    if (nonzero <= MOST_IN_FULL) {
        for (int64_t i = 0; i < total; i++)
            if (with_zeros || info->coef[i] != 0.0)
                shown[count++] = i;
        if (count < total)
            tw_format(table->remark, sizeof table->remark, "The other %s coefficients are zero.",
                      tw_figure_count(total - count).text);
        return count;
    }

    double *sizes = TW_NEW(arena, double, total);
    if (!sizes)
        return 0;
    for (int64_t i = 0; i < total; i++)
        sizes[i] = fabs(info->std_err ? info->coef[i] / info->std_err[i] : info->coef[i]);
    count = tw_largest(total, sizes, LARGEST_SHOWN, shown);
    tw_format(table->remark, sizeof table->remark,
              "These are the %d %s of %s coefficients (%s non-zero); --json lists all.", (int)count,
              info->std_err ? "most significant" : "largest", tw_figure_count(total).text,
              tw_figure_count(nonzero).text);
    return count;
}

static tw_estimate estimate_of(const tw_model *model, int64_t output, int64_t feature,
                               tw_arena *arena)
{
    const tw_model_info *info = tw_model_describe(model);
    const bool is_intercept = feature < 0;
    const int64_t index = is_intercept ? output : output * info->features + feature;
    const double *std_errs = is_intercept ? info->intercept_std_err : info->std_err;
    tw_name_scratch scratch;

    return (tw_estimate){
        .class_name = info->outputs > 1 ? tw_model_class_name(model, output) : "",
        .name = is_intercept
                    ? "intercept"
                    : tw_arena_string(arena, tw_model_feature_name(model, feature, &scratch)),
        .is_intercept = is_intercept,
        .coef = (is_intercept ? info->intercept : info->coef)[index],
        .std_err = std_errs ? std_errs[index] : NAN,
    };
}

static int digits_between(double wanted, int least, int most)
{
    return (int)fmin(fmax(wanted, least), most);
}

static void infer(tw_estimates *table, double freedom, int coef_digits)
{
    const double critical = tw_student_critical(0.05, freedom);

    for (tw_estimate *row = table->rows; row < table->rows + table->count; row++) {
        const double statistic = row->coef / row->std_err;
        const double p_value = tw_student_tails(statistic, freedom);
        tw_figure *shown = row->shown;

        row->low = row->coef - critical * row->std_err;
        row->high = row->coef + critical * row->std_err;
        shown[TW_SHOWN_COEF] = tw_figure_digits(row->coef, coef_digits);
        shown[TW_SHOWN_STD_ERR] = tw_figure_digits(row->std_err, 4);
        if (!isnan(statistic)) {
            shown[TW_SHOWN_STATISTIC] = tw_figure_decimals(round(100.0 * statistic) / 100.0, 2);
            shown[TW_SHOWN_P_VALUE] =
                p_value < 1e-4 ? (tw_figure){"<0.0001"} : tw_figure_decimals(p_value, 4);
        }

        /* A narrow interval needs more digits for its ends to differ, as does a ratio near 1. */
        const int digits = digits_between(3.0 + log10(fabs(statistic)), 4, 10);
        shown[TW_SHOWN_LOW] = tw_figure_digits(row->low, digits);
        shown[TW_SHOWN_HIGH] = tw_figure_digits(row->high, digits);
        if (table->ratio_name[0] && !row->is_intercept)
            shown[TW_SHOWN_RATIO] = tw_figure_digits(
                exp(row->coef), digits_between(3.0 - log10(fabs(row->coef)), 4, 8));
    }
}

tw_estimates tw_model_estimates(const tw_model *model, tw_arena *arena)
{
    const tw_model_info *info = tw_model_describe(model);
    const bool student = !isnan(info->dispersion) && info->residual_freedom > 0.0;
    tw_estimates table = {.statistic_name = student ? "t" : "z", .ratio_name = ratio_name(info)};
    int64_t shown[MOST_IN_FULL];
    const int64_t shown_count = choose(info, shown, arena, &table);

    table.rows = TW_NEW(arena, tw_estimate, shown_count + info->outputs);
    for (int64_t output = 0; output < info->outputs && table.rows; output++) {
        if (info->has_intercept)
            table.rows[table.count++] = estimate_of(model, output, -1, arena);
        for (int64_t i = 0; i < shown_count; i++)
            if (shown[i] / info->features == output)
                table.rows[table.count++] =
                    estimate_of(model, output, shown[i] % info->features, arena);
    }
    if (arena->failed)
        table.count = 0;
    infer(&table, student ? info->residual_freedom : INFINITY, info->std_err_kind ? 6 : 7);

    const size_t used = strlen(table.remark);
    if (info->std_err_kind)
        tw_format(table.remark + used, sizeof table.remark - used, "%sStandard errors are %s.",
                  used ? " " : "",
                  tw_is(info->std_err_kind, "model") ? "model-based" : "robust (sandwich)");
    return table;
}
