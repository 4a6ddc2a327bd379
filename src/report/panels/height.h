/* The objective of a finished fit or minimisation, opened again to be evaluated on a grid. */
#ifndef TW_REPORT_HEIGHT_H
#define TW_REPORT_HEIGHT_H

#include "report/panels/panels.h"

/* Starts as {0}. It points into itself, so it must not move. */
typedef struct tw_height {
    tw_objective *exact;
    bool standardised; /* its parameters are those of standardised columns, as the run's were */

    /* On a sample of the rows, with the linear term that makes it agree with `exact` at `anchor`.
     */
    tw_objective *estimate;
    int64_t estimate_rows;
    const double *anchor;
    double shift, *tilt;

    double *gradient;
    tw_fitting on_sample;
} tw_height;

/* Leaves `exact` NULL if the report has neither the data nor the problem. */
tw_status tw_height_open(tw_height *height, tw_page *page, tw_error *err);
void tw_height_free(tw_height *height);

/* Turns parameters as the trace has them into the objective's own. */
void tw_height_adopt(const tw_height *height, const double *published, double *point);

/* Where that is quick, finishes the descent from `start`, and tells the page of the minimum. */
tw_status tw_height_find_minimum(tw_height *height, tw_page *page, const double *start,
                                 tw_error *err);

/* Moves to a sample if so many evaluations on all rows would take long. Borrows `anchor`. */
tw_status tw_height_budget(tw_height *height, tw_page *page, int64_t evaluations,
                           const double *anchor, tw_error *err);

/* NaN outside the bounds, where the objective is never called. */
tw_status tw_height_at(tw_height *height, const double *point, double *value, tw_error *err);

#endif
