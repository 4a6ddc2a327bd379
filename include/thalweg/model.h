/* A fitted model: what it holds, and its file. */
#ifndef THALWEG_MODEL_H
#define THALWEG_MODEL_H

#include <stddef.h>
#include <stdint.h>
#include <thalweg/options.h>

TW_BEGIN_DECLS

typedef enum tw_outcome {
    TW_CONVERGED,
    TW_STOPPED,  /* a requested budget, early stopping or the iterate callback */
    TW_MAX_ITER, /* not converged */
    TW_DIVERGED  /* or no finite optimum: such a model neither saves nor predicts */
} tw_outcome;

/* "converged", "stopped", "max_iter" or "diverged". */
TW_API const char *tw_outcome_name(tw_outcome outcome);

/* Something that was decided or noticed. `code` is stable; `message` is for people. */
typedef struct tw_note {
    const char *code;
    const char *message;
} tw_note;

/* One figure of merit, beside that of the intercept-only model. */
typedef struct tw_metric {
    const char *rows; /* "training", "holdout", "test", "cv" or "eval" */
    const char *name;
    double value;
    double baseline;
} tw_metric;

/* The columns of a trace that come before the parameters. */
enum {
    TW_TRACE_ITERATION,
    TW_TRACE_OBJECTIVE,
    TW_TRACE_GRAD_NORM,
    TW_TRACE_RATE,
    TW_TRACE_HOLDOUT,
    TW_TRACE_PARAMETERS
};

/* Kept iterates, row-major. Parameters, laid out as in tw_iterate, are kept for small models. */
typedef struct tw_trace {
    int64_t rows, columns;
    const double *values;
} tw_trace;

/* Fits along a sequence of penalties. */
typedef struct tw_path {
    int64_t length; /* 0 without a path */
    const double *l1, *l2, *objective;
    const double *intercept;            /* length x outputs */
    const double *coef;                 /* length x outputs x features */
    const double *cv_loss, *cv_std_err; /* NULL unless cross-validated */
    int64_t chosen;                     /* the entry that the model itself holds */
} tw_path;

/* Owned by the model. Numbers that are not known are NaN; arrays, NULL. New fields go last. */
typedef struct tw_model_info {
    tw_outcome outcome;
    const char *method;
    const char *loss;      /* a built-in name or an expression; NULL after tw_minimize */
    const char *formula;   /* the expression of a nonlinear model or minimised function, or NULL */
    const char *label;     /* of a run in a comparison, or NULL */
    double loss_parameter; /* Huber's delta, the quantile or the Tweedie power */
    double l1, l2;
    bool standardized; /* the penalty applies to standardised columns */
    bool has_intercept;

    int64_t iterations;
    int64_t evaluations; /* of the objective on all rows */
    double rate;         /* the learning rate, given or derived */
    double objective;
    double grad_norm;
    double gap; /* how far `objective` can be above the minimum */

    int64_t rows_read, rows_used;
    double weight_sum;

    int64_t outputs; /* the classes of a softmax model, else 1 */
    int64_t features;
    const double *intercept; /* outputs */
    const double *coef;      /* outputs x features */

    const char *std_err_kind; /* "model" or "robust" */
    const double *intercept_std_err;
    const double *std_err;
    double dispersion;       /* estimated; NaN where the loss fixes it or has none */
    double residual_freedom; /* weight_sum less the coefficients estimated */
    double deviance, null_deviance, aic;

    int64_t note_count, metric_count;
    const tw_note *notes;
    const tw_metric *metrics;
    tw_trace trace;
    tw_path path;

    const char *stop_reason; /* a phrase such as "gradient norm < 0.01" or "5 epochs" */

    /* Beside a textbook run, the true minimum, laid out as the parameters of a tw_iterate. */
    const double *optimum;
    double optimum_objective;
} tw_model_info;

TW_API const tw_model_info *tw_model_describe(const tw_model *model);

/* Generated names, such as "x12", are written to the caller's scratch. */
typedef struct tw_name_scratch {
    char text[32];
} tw_name_scratch;

TW_API const char *tw_model_feature_name(const tw_model *model, int64_t feature,
                                         tw_name_scratch *scratch);
TW_API const char *tw_model_target_name(const tw_model *model);

/* A classifier's labels; of two, the positive one is last. The count is 0 for other models. */
TW_API int64_t tw_model_class_count(const tw_model *model);
TW_API const char *tw_model_class_name(const tw_model *model, int64_t index);

/* Saving is atomic: after any failure the path holds what it held before. */
TW_API tw_status tw_model_save(const tw_model *model, const char *path, tw_error *err);
TW_API tw_status tw_model_load(const char *path, tw_model **model, tw_error *err);

/* The same document in memory. Release *text with tw_free. */
TW_API tw_status tw_model_to_text(const tw_model *model, char **text, tw_error *err);
TW_API tw_status tw_model_from_text(const char *text, size_t size, tw_model **model, tw_error *err);

TW_API void tw_model_free(tw_model *model);

TW_END_DECLS

#endif
