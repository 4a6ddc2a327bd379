/* The phrases and figures that the terminal summary and the page share. */
#ifndef TW_REPORT_WORDS_H
#define TW_REPORT_WORDS_H

#include <thalweg/model.h>

#include "base/memory.h"

/* Returned by value, so that a figure can be written in the argument list that prints it. */
typedef struct tw_figure {
    char text[40];
} tw_figure;

/* "21,027". */
tw_figure tw_figure_count(int64_t count);

/* To `digits` significant digits; empty for NaN. */
tw_figure tw_figure_digits(double value, int digits);

/* To `decimals` places, unless that would hide the value or run long. */
tw_figure tw_figure_decimals(double value, int decimals);

/* "[142.448, -8.187]", with each entry padded to `width`, and cut short if there are many. */
void tw_say_vector(tw_buffer *out, int64_t size, const double *values, int width);

/* "Logistic regression for P(lapsed = yes)". */
void tw_say_title(tw_buffer *out, const tw_model *model);

/* How the run ended, in a sentence; and that again with the exact minimum, where it is known. */
void tw_say_ending(tw_buffer *out, const tw_model *model);
void tw_say_verdict(tw_buffer *out, const tw_model *model);

/* What was fitted, how, and to which rows: reports each fact that applies to `model`. */
typedef void (*tw_fact_sink)(void *context, const char *heading, const tw_buffer *fact);
void tw_say_facts(const tw_model *model, tw_fact_sink sink, void *context);

/* The name of a parameter as tw_iterate lays them out; "setosa:intercept" for softmax. */
void tw_say_parameter(tw_buffer *out, const tw_model *model, int64_t index);

/* "mse", "loss" or "f". */
const char *tw_objective_name(const tw_model_info *info);

/* The run's label in a comparison, else its method. */
static inline const char *tw_run_label(const tw_model_info *info)
{
    return info->label ? info->label : info->method;
}

static inline int64_t tw_parameter_count(const tw_model_info *info)
{
    return info->outputs * (info->features + info->has_intercept);
}

static inline const double *tw_trace_row(const tw_trace *trace, int64_t row)
{
    return trace->values + row * trace->columns;
}

/* Whether any kept iterate has a number in this column. */
bool tw_trace_has(const tw_trace *trace, int column);

#endif
