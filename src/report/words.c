#include "report/words.h"

#include <inttypes.h>
#include <math.h>
#include <thalweg/report.h>

#include "base/text.h"
#include "model/model.h"

tw_figure tw_figure_count(int64_t count)
{
    char digits[24];
    const int length = tw_format(digits, sizeof digits, "%" PRId64, count);
    tw_figure figure = {0};

    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            figure.text[to++] = ',';
        figure.text[to++] = digits[from];
    }
    return figure;
}

tw_figure tw_figure_digits(double value, int digits)
{
    tw_figure figure = {0};

    /* 12,345 to three digits reads better whole than as 1.23e+04. */
    const bool whole = fabs(value) >= pow(10, digits) - 0.5 && fabs(value) < 1e9;
    if (!isnan(value))
        tw_format(figure.text, sizeof figure.text, whole ? "%.*f" : "%.*g", whole ? 0 : digits,
                  value == 0.0 ? 0.0 : value);
    return figure;
}

tw_figure tw_figure_decimals(double value, int decimals)
{
    const bool plain = value == 0.0 || (fabs(value) >= pow(10, -decimals) && fabs(value) < 1e9);
    tw_figure figure;

    tw_format(figure.text, sizeof figure.text, plain ? "%.*f" : "%.*e",
              plain ? decimals : (decimals + 1) / 2, isnan(value) ? NAN : value + 0.0);
    return figure;
}

void tw_say_vector(tw_buffer *out, int64_t size, const double *values, int width)
{
    enum { MOST_SHOWN = 6 };
    const int64_t shown = size > MOST_SHOWN ? MOST_SHOWN - 1 : size;

    tw_buffer_print(out, "[");
    for (int64_t i = 0; i < shown; i++) {
        const tw_figure entry = tw_figure_decimals(values[i], 3);
        if (i > 0)
            tw_buffer_print(out, (int)strlen(entry.text) < width ? "," : ", ");
        tw_buffer_print(out, "%*s", width, entry.text);
    }
    if (shown < size)
        tw_buffer_print(out, ", ... %s more", tw_figure_count(size - shown).text);
    tw_buffer_print(out, "]");
}

typedef struct loss_words {
    const char *loss, *title, *parameter;
} loss_words;

static loss_words words_for(const char *loss)
{
    static const loss_words WORDS[] = {
        {"squared", "Least squares", NULL},
        {"absolute", "Median regression", NULL},
        {"quantile", "Quantile regression", "quantile"},
        {"huber", "Huber regression", "delta"},
        {"logistic", "Logistic regression", NULL},
        {"softmax", "Softmax regression", NULL},
        {"poisson", "Poisson regression", NULL},
        {"gamma", "Gamma regression", NULL},
        {"tweedie", "Tweedie regression", "power"},
        {"hinge", "Support vector machine", NULL},
        {"squared-hinge", "Support vector machine", NULL},
    };

    for (int i = 0; i < TW_COUNT(WORDS); i++)
        if (tw_is(loss, WORDS[i].loss))
            return WORDS[i];
    return (loss_words){loss, "Linear model", NULL};
}

void tw_say_title(tw_buffer *out, const tw_model *model)
{
    const tw_model_info *info = &model->info;
    const char *target = tw_model_target_name(model) ? tw_model_target_name(model) : "y";

    if (!info->loss) {
        tw_buffer_print(out, "Minimising %s", info->formula ? info->formula : "a function");
        return;
    }
    if (info->formula)
        tw_buffer_print(out, "Model %s", info->formula);
    else
        tw_buffer_print(out, "%s", info->features ? words_for(info->loss).title : "Constant model");

    if (tw_model_class_count(model) == 2 && info->outputs == 1)
        tw_buffer_print(out, tw_is(info->loss, "logistic") ? " for P(%s = %s)" : " for %s = %s",
                        target, tw_model_class_name(model, 1));
    else
        tw_buffer_print(out, " for %s", target);
}

const char *tw_objective_name(const tw_model_info *info)
{
    if (!info->loss)
        return "f";
    const bool penalised = info->l1 > 0.0 || info->l2 > 0.0 || info->path.length > 0;
    return tw_is(info->loss, "squared") && !penalised ? "mse" : "loss";
}

static void say_iterations(tw_buffer *out, int64_t iterations)
{
    tw_buffer_print(out, "%s iteration%s", tw_figure_count(iterations).text,
                    iterations == 1 ? "" : "s");
}

void tw_say_ending(tw_buffer *out, const tw_model *model)
{
    const tw_model_info *info = &model->info;

    if (info->outcome == TW_DIVERGED && tw_notes_have(&model->notes, "separation")) {
        tw_buffer_print(out, "No finite optimum: the loss falls for ever as coefficients grow");
    } else if (info->outcome == TW_DIVERGED || info->outcome == TW_MAX_ITER) {
        tw_buffer_print(out, "%s after ",
                        info->outcome == TW_DIVERGED ? "Diverged" : "Not converged");
        say_iterations(out, info->iterations);
    } else if (info->outcome == TW_STOPPED || !isnan(info->rate)) {
        /* A textbook method has only met its stopping rule, which may be far from the minimum. */
        tw_buffer_print(out, "Stopped: %s", info->stop_reason ? info->stop_reason : "as requested");
    } else if (tw_is(info->method, "exact")) {
        tw_buffer_print(out, "Solved exactly");
    } else {
        tw_buffer_print(out, "Converged in ");
        say_iterations(out, info->iterations);
    }
    tw_buffer_print(out, ".");
}

void tw_say_verdict(tw_buffer *out, const tw_model *model)
{
    const tw_model_info *info = &model->info;

    tw_say_ending(out, model);
    if (info->optimum) {
        tw_buffer_print(out, " The exact minimum is ");
        tw_say_vector(out, tw_parameter_count(info), info->optimum, 0);
        tw_buffer_print(out, ", %s %s.", tw_objective_name(info),
                        tw_figure_decimals(info->optimum_objective, 4).text);
    }
}

static void say_loss(tw_buffer *out, const tw_model_info *info)
{
    if (!info->loss)
        return;
    const char *parameter = words_for(info->loss).parameter;
    tw_buffer_print(out, "%s", info->loss);
    if (parameter)
        tw_buffer_print(out, ", %s %.6g", parameter, info->loss_parameter);
}

static void say_penalty(tw_buffer *out, const tw_model_info *info)
{
    if (info->l1 > 0.0)
        tw_buffer_print(out, "l1 %.6g%s", info->l1, info->l2 > 0.0 ? " and " : "");
    if (info->l2 > 0.0)
        tw_buffer_print(out, "l2 %.6g", info->l2);
    if (out->size > 0 && info->standardized)
        tw_buffer_print(out, " on standardised columns");
    if (out->size > 0 && info->path.cv_loss)
        tw_buffer_print(out, ", chosen by cross-validation");
}

static void say_rows(tw_buffer *out, const tw_model_info *info)
{
    if (!info->loss)
        return;
    tw_buffer_print(out, "%s used", tw_figure_count(info->rows_used).text);
    if (info->rows_read > info->rows_used)
        tw_buffer_print(out, " of %s read", tw_figure_count(info->rows_read).text);
    if (fabs(info->weight_sum - (double)info->rows_used) > 1e-9 * info->weight_sum)
        tw_buffer_print(out, ", of total weight %s", tw_figure_digits(info->weight_sum, 6).text);
}

static void say_method(tw_buffer *out, const tw_model_info *info)
{
    tw_buffer_print(out, "%s", info->method);
    if (!isnan(info->rate))
        tw_buffer_print(out, ", learning rate %.6g", info->rate);
    if (!tw_is(info->method, "exact")) {
        tw_buffer_print(out, ", ");
        say_iterations(out, info->iterations);
    }
}

static void say_objective(tw_buffer *out, const tw_model_info *info)
{
    if (info->outcome == TW_DIVERGED || isnan(info->objective))
        return;
    tw_buffer_print(out, "%s", tw_figure_digits(info->objective, 8).text);
    if (isfinite(info->gap) && info->gap > 0.0)
        tw_buffer_print(out, ", within about %s of the minimum",
                        tw_figure_digits(info->gap, 2).text);
    else if (isfinite(info->grad_norm))
        tw_buffer_print(out, ", gradient norm %.2g", info->grad_norm);
}

static void say_deviance(tw_buffer *out, const tw_model_info *info)
{
    if (isnan(info->deviance))
        return;
    tw_buffer_print(out, "%s", tw_figure_digits(info->deviance, 8).text);
    if (!isnan(info->residual_freedom))
        tw_buffer_print(out, " on %s degrees of freedom",
                        tw_figure_digits(info->residual_freedom, 6).text);
    if (!isnan(info->null_deviance))
        tw_buffer_print(out, " (baseline %s)", tw_figure_digits(info->null_deviance, 8).text);
}

static void say_dispersion(tw_buffer *out, const tw_model_info *info)
{
    tw_buffer_print(out, "%s", tw_figure_digits(info->dispersion, 6).text);
}

static void say_aic(tw_buffer *out, const tw_model_info *info)
{
    if (isfinite(info->aic))
        tw_buffer_print(out, "%s", tw_figure_digits(info->aic, 8).text);
}

void tw_say_facts(const tw_model *model, tw_fact_sink sink, void *context)
{
    static const struct {
        const char *heading;
        void (*say)(tw_buffer *out, const tw_model_info *info);
    } FACTS[] = {
        {"Rows", say_rows},
        {"Loss", say_loss},
        {"Penalty", say_penalty},
        {"Method", say_method},
        {"Objective", say_objective},
        {"Deviance", say_deviance},
        {"Dispersion", say_dispersion},
        {"AIC", say_aic},
    };

    for (int i = 0; i < TW_COUNT(FACTS); i++) {
        tw_buffer fact = {0};
        FACTS[i].say(&fact, &model->info);
        if (fact.size > 0 || fact.failed)
            sink(context, FACTS[i].heading, &fact);
        tw_buffer_free(&fact);
    }
}

void tw_say_parameter(tw_buffer *out, const tw_model *model, int64_t index)
{
    const tw_model_info *info = &model->info;
    const int64_t per_output = info->features + info->has_intercept;
    const int64_t feature = index % per_output - info->has_intercept;
    tw_name_scratch scratch;

    if (info->outputs > 1)
        tw_buffer_print(out, "%s:", tw_model_class_name(model, index / per_output));
    tw_buffer_print(out, "%s",
                    feature < 0 ? "intercept" : tw_model_feature_name(model, feature, &scratch));
}

bool tw_trace_has(const tw_trace *trace, int column)
{
    for (int64_t row = 0; row < trace->rows; row++)
        if (!isnan(tw_trace_row(trace, row)[column]))
            return true;
    return false;
}

const char *tw_nearest_word(const char *typed, const char *const *words, int count)
{
    const char *nearest = NULL;
    tw_near_miss miss = {.typed = typed};

    for (int i = 0; i < count; i++) {
        const int before = miss.distance;
        tw_near_miss_offer(&miss, words[i], strlen(words[i]));
        if (miss.hint[0] && (!nearest || miss.distance < before))
            nearest = words[i];
    }
    return nearest;
}
