/* Options, set by their flag names, and callbacks. */
#ifndef THALWEG_OPTIONS_H
#define THALWEG_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <thalweg/status.h>

TW_BEGIN_DECLS

typedef struct tw_options tw_options;
typedef struct tw_model tw_model;

/* Options at their defaults. Wherever a call takes const tw_options *, NULL means the defaults. */
TW_API tw_status tw_options_new(tw_options **options, tw_error *err);
TW_API void tw_options_free(tw_options *options);

/*
 * Sets one option as the command line would: ("loss", "logistic"), ("l2", "1e-4"). '_' may stand
 * for '-' in the name. A flag takes "true", "false" or NULL, which is "true". The value is copied.
 */
TW_API tw_status tw_options_set(tw_options *options, const char *name, const char *value,
                                tw_error *err);
TW_API tw_status tw_options_set_number(tw_options *options, const char *name, double value,
                                       tw_error *err);

/* Starts a fit from an earlier model, which is borrowed and must outlive the fit. */
TW_API void tw_options_set_start(tw_options *options, const tw_model *model);

/* The same from borrowed parameters, laid out as in tw_iterate. */
TW_API void tw_options_set_start_values(tw_options *options, const double *parameters,
                                        int64_t size);

/* The point reached after `iteration` updates. */
typedef struct tw_iterate {
    int64_t iteration;
    double objective;
    double grad_norm;
    double rate;              /* NaN for a method without a learning rate */
    double holdout;           /* mean loss on held-out rows; NaN without any */
    int64_t size;             /* of `parameters` */
    const double *parameters; /* in the columns' own units, each output's intercept first */
    bool last;
    const char *objective_name; /* "mse" for plain squared loss, "f" in tw_minimize, else "loss" */
} tw_iterate;

/*
 * Sees every iterate (every `log-every`th and the last, if that option is set), on the thread that
 * called the fit. Returning false ends the fit there, with the outcome TW_STOPPED.
 */
typedef bool (*tw_iterate_callback)(void *context, const tw_iterate *iterate);
TW_API void tw_options_on_iterate(tw_options *options, tw_iterate_callback callback, void *context);

/*
 * Called many times a second during long work, on the calling thread. `stage` is a word such as
 * "reading"; `fraction` is in [0, 1], or NaN. Returning false gives TW_ERROR_CANCELLED.
 */
typedef bool (*tw_progress_callback)(void *context, const char *stage, double fraction);
TW_API void tw_options_on_progress(tw_options *options, tw_progress_callback callback,
                                   void *context);

/*
 * A loss of the caller's own: fills value[i] = loss(y[i], pred[i]) and its derivative in pred[i].
 * It is called on the fitting thread alone. Returning false gives TW_ERROR_CANCELLED.
 */
typedef bool (*tw_loss_callback)(void *context, int64_t count, const double *y, const double *pred,
                                 double *value, double *slope);
TW_API void tw_options_set_loss(tw_options *options, tw_loss_callback callback, void *context);

/* The commands that an option applies to, as bits. */
enum { TW_FOR_FIT = 1, TW_FOR_PREDICT = 2, TW_FOR_EVAL = 4, TW_FOR_SHOW = 8, TW_FOR_MINIMIZE = 16 };

/* One row of the options table, for front ends that list or parse options. */
typedef struct tw_option_info {
    const char *name;
    char letter;            /* the short flag, or 0 */
    const char *value_name; /* as in "--weights COL"; NULL for a flag */
    const char *choices;    /* "a|b|c", or NULL */
    const char *preset;     /* the default as text, or NULL */
    const char *group;
    const char *help;
    unsigned commands;
    bool front_end; /* the library checks it, but only the command line acts on it */
} tw_option_info;

/* Row `index` of the table, or NULL past its end. */
TW_API const tw_option_info *tw_option_at(int index);

TW_END_DECLS

#endif
