/* The rows of a coefficient table: which to show, and what can be inferred for each. */
#ifndef TW_REPORT_ESTIMATES_H
#define TW_REPORT_ESTIMATES_H

#include "report/words.h"

enum {
    TW_SHOWN_COEF,
    TW_SHOWN_STD_ERR,
    TW_SHOWN_STATISTIC,
    TW_SHOWN_P_VALUE,
    TW_SHOWN_LOW,
    TW_SHOWN_HIGH,
    TW_SHOWN_RATIO,
    TW_SHOWN_COUNT
};

/* What is not known or does not apply is NaN, and is shown as nothing. */
typedef struct tw_estimate {
    const char *class_name; /* empty unless the model is softmax */
    const char *name;
    bool is_intercept;
    double coef, std_err;
    double low, high; /* the 95% interval */
    tw_figure shown[TW_SHOWN_COUNT];
} tw_estimate;

typedef struct tw_estimates {
    int64_t count;
    tw_estimate *rows;
    const char *statistic_name; /* "t" or "z" */
    const char *ratio_name;     /* "odds ratio" and the like, or empty */
    char remark[256];           /* the kind of standard errors, and what was left out */
} tw_estimates;

/* A large model is cut to its largest coefficients. Failure shows in the arena. */
tw_estimates tw_model_estimates(const tw_model *model, tw_arena *arena);

/* Stores the indices of the up to `limit` largest positive sizes, largest first; counts them. */
int64_t tw_largest(int64_t count, const double *sizes, int64_t limit, int64_t *indices);

int64_t tw_count_nonzero(int64_t count, const double *values);

#endif
