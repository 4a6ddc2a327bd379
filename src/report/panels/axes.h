/* The one or two numeric columns that a model can be drawn against, and grids over them. */
#ifndef TW_REPORT_AXES_H
#define TW_REPORT_AXES_H

#include "report/panels/panels.h"

/* Evenly spaced values, from `least` to `most`. */
typedef struct tw_span {
    double least, most;
} tw_span;

/* Of the finite values; with none, `least` is above `most`. */
tw_span tw_span_of(int64_t count, const double *values);

/* A little wider, with round ends, which therefore give no row's value away. */
tw_span tw_span_rounded(tw_span span);

double *tw_span_ticks(tw_span span, int64_t count, tw_arena *arena);

typedef struct tw_axis {
    const char *name;
    bool is_date;
    const double *values; /* of the first rows of the sample; NaN where missing */
    const double *ticks;
} tw_axis;

typedef struct tw_axes {
    int count; /* 0 if the model reads anything else */
    tw_axis axis[2];
    int64_t tick_count;
    tw_design probes; /* a row for each tick, or pair of ticks with the first running fastest */
} tw_axes;

/* Finds the columns, and their values in the first `rows` rows of the sample. */
tw_status tw_axes_find(tw_page *page, int64_t rows, tw_axes *axes, tw_error *err);

/* Sets the ticks and the probes, which the caller frees; false if the model is not defined there.
 */
bool tw_axes_probe(tw_page *page, int64_t rows, int64_t tick_count, tw_axes *axes);

#endif
