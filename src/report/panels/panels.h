/* The data of the page, panel by panel. The modules in report/page/ draw it. */
#ifndef TW_REPORT_PANELS_H
#define TW_REPORT_PANELS_H

#include <thalweg/report.h>

#include "matrix/subset.h"
#include "model/fit.h"
#include "report/json.h"
#include "report/words.h"

enum {
    TW_MOST_DOTS = 1000,
    TW_MOST_SHIPPED_PARAMETERS = 40, /* beyond this, the page gets scores and not parameters */
    TW_PANEL_NUMBERS = 24000         /* about what one panel may hold, to keep the page small */
};

/* The stops of the slider in one run: rows of its trace, or else every entry of its path. */
typedef struct tw_frames {
    int64_t count;
    const double **rows; /* NULL for a path */
} tw_frames;

/* It points into itself, so it must not move. */
typedef struct tw_page {
    const tw_report *report;
    const tw_options *options;
    const tw_model *best; /* the run that got lowest */

    bool moves;            /* some run has more than one frame */
    bool on_path;          /* the slider moves along a path of penalties */
    bool same_features;    /* in every run */
    bool same_penalty;     /* which a fallback ridge in one run would spoil */
    bool has_parameters;   /* in every frame of every run */
    bool ships_parameters; /* and the page holds them */
    tw_frames *frames;     /* for each run */

    double minimum;        /* the least objective known */
    const double *optimum; /* the parameters there, if it is the true minimum; else NULL */

    /* With data: the best run's fit, and some rows in random order, so any prefix is a sample. */
    tw_fitting fitting;
    tw_subset sample;
    const int64_t *sample_rows;
    int64_t rows_held; /* the most rows that any panel gives away */

    json_t *root, *runs;
    tw_arena arena; /* also records a failure to build the JSON */
} tw_page;

/* Takes over `value`. */
void tw_page_put(tw_page *page, json_t *object, const char *key, json_t *value);

static inline const tw_model_info *tw_page_info(const tw_page *page, int run)
{
    return &page->report->runs[run]->info;
}

/* Chooses the frames, finds the minimum, and writes `runs`. */
tw_status tw_page_add_runs(tw_page *page, tw_error *err);

/* `optimum` is borrowed. It may be NULL even for the true minimum, if the model is large. */
void tw_page_set_minimum(tw_page *page, const char *label, double value, const double *optimum);

/*
 * A borrowed copy of a run's model, with the coefficients that it had in one frame. They may be
 * stored in `scratch`, which has room for every coefficient and an intercept for each output.
 */
tw_model tw_page_model_at(const tw_page *page, int run, int64_t frame, double *scratch);

tw_status tw_page_draw_sample(tw_page *page, tw_error *err);

/* Up to `most` rows of the sample. */
tw_design tw_page_rows(const tw_page *page, int64_t most);

/* "1,000 of the 327,346 training rows", or "the 65 training rows". */
void tw_say_sample(tw_buffer *out, const tw_page *page, int64_t rows);

/* Each does nothing where its panels do not apply. */
tw_status tw_page_add_view(tw_page *page, tw_error *err);
tw_status tw_page_add_landscape(tw_page *page, tw_error *err);
tw_status tw_page_add_diagnostics(tw_page *page, tw_error *err);
tw_status tw_page_add_path(tw_page *page, tw_error *err);

#endif
