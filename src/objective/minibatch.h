/* The gradient of a linear model's risk on a few rows, taken in any order. */
#ifndef TW_OBJECTIVE_MINIBATCH_H
#define TW_OBJECTIVE_MINIBATCH_H

#include "objective/risk.h"

enum { TW_MINIBATCH_ROWS = 48 };

/* A tile of rows, copied out with their centring and scaling applied. */
typedef struct tw_minibatch {
    const struct tw_minibatch_kernels *kernels;
    const tw_risk *risk;
    int64_t capacity; /* rows */

    bool sparse;
    int64_t stride;   /* dense: row i starts at values[i * stride], padded to whole vectors */
    int64_t *starts;  /* sparse: row i is the entries from starts[i] up to starts[i + 1] */
    int64_t *columns; /* of each entry */
    double *values;
    double y[TW_MINIBATCH_ROWS], weight[TW_MINIBATCH_ROWS], offset[TW_MINIBATCH_ROWS];

    const int64_t *upcoming; /* a row to prefetch for each one loaded, or NULL */
    double *scores;
} tw_minibatch;

/* Parameter (column j, output k) is at j * column_stride + k * output_stride. */
typedef struct tw_minibatch_job {
    tw_range rows; /* among those loaded */
    double factor;
    const double *parameters;
    double *gradient; /* both padded to whole vectors; they may be one array */
    int64_t column_stride, output_stride;
} tw_minibatch_job;

typedef struct tw_minibatch_kernels {
    void (*load)(tw_minibatch *batch, const int64_t *rows, int64_t count);

    /* One row's weight times its slope, for a loss that has `derivatives`. */
    double (*row_slope)(const tw_minibatch *batch, int64_t row, const double *parameters);

    /* Sets a gradient to that of the L2 penalty, which may be NULL. The arrays are padded. */
    void (*start_gradient)(int64_t size, const double *l2, const double *parameters,
                           double *gradient);

    /* Adds `factor` times each row's weight and gradient. Dense rows need a column stride of 1. */
    void (*add_gradient)(const tw_minibatch *batch, const tw_minibatch_job *job);
} tw_minibatch_kernels;

TW_DECLARE_VARIANTS(const tw_minibatch_kernels, tw_minibatch);

/* It lives in `arena`. */
tw_status tw_minibatch_init(tw_minibatch *batch, const tw_risk *risk, tw_arena *arena,
                            tw_error *err);

/* Over the rows that have weight, the sum and the largest of weight times squared length. */
tw_status tw_risk_row_squares(const tw_risk *risk, double *sum, double *largest, tw_error *err);

#endif
