/* Columns that are constant, or combinations of earlier ones. */
#ifndef TW_MODEL_COLLINEAR_H
#define TW_MODEL_COLLINEAR_H

#include "matrix/triangle.h"
#include "model/linear.h"

/* Above this many columns the check would cost more than the fit. */
enum { TW_MOST_CHECKED_COLUMNS = 4000 };

/* Marks the dependent columns, under these row weights, as skipped in a triangle of `width`. */
tw_status tw_find_collinear(tw_risk *risk, const double *weights, tw_triangle *triangle,
                            tw_error *err);

/* Holds each dependent column at zero, and names its relation in a note. */
tw_status tw_leave_out_collinear(tw_linear *linear, const tw_plan *plan, tw_triangle *triangle,
                                 tw_notes *notes, tw_error *err);

/* The same for a model too wide for that, most of whose columns are one factor, which stays whole.
 */
tw_status tw_leave_out_absorbed(tw_linear *linear, const tw_plan *plan, tw_notes *notes,
                                tw_error *err);

/* Moves the parameters, changing no score, to where the coefficients are shortest. */
tw_status tw_take_least_norm(tw_linear *linear, const tw_triangle *triangle, tw_error *err);

#endif
