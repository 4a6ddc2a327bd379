/* Minimising any function, and comparing methods. */
#ifndef THALWEG_MINIMIZE_H
#define THALWEG_MINIMIZE_H

#include <thalweg/data.h>
#include <thalweg/model.h>

TW_BEGIN_DECLS

/* Stores f(x) in *value and its gradient. Returning false gives TW_ERROR_CANCELLED. */
typedef bool (*tw_function)(void *context, int64_t size, const double *x, double *value,
                            double *gradient);

/* A function to minimise: a callback, or an expression whose variables the option `init` names. */
typedef struct tw_problem {
    tw_function function;
    void *context;
    int64_t size;
    const double *start;
    const double *lower, *upper; /* `size` bounds each, or NULL */
    const char *expression;      /* in place of all the above */
} tw_problem;

/* The minimiser is the result's `coef`, and the minimum its `objective`. */
TW_API tw_status tw_minimize(const tw_problem *problem, const tw_options *options,
                             tw_model **result, tw_error *err);

/*
 * A list in `method` or `lr` describes several runs. This counts them, and makes the options of
 * run `index`, with a label such as "adam lr=0.1", to pass to tw_fit or tw_minimize.
 */
TW_API int tw_options_run_count(const tw_options *options);
TW_API tw_status tw_options_for_run(const tw_options *options, int index, tw_options **run,
                                    tw_error *err);

TW_END_DECLS

#endif
