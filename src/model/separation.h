/* Separation: a direction in which no row's loss rises and some fall for ever. */
#ifndef TW_MODEL_SEPARATION_H
#define TW_MODEL_SEPARATION_H

#include "model/linear.h"

/* Starts as {.linear, .plan, .outcome}. */
typedef struct tw_separation {
    tw_linear *linear;
    const tw_plan *plan;
    tw_outcome outcome; /* what a separated run ends as */

    bool found;
    char cause[512]; /* "x1 and x2 together split the classes" */

    double *previous, *direction, *movement;
} tw_separation;

/* Whether the loss can fall for ever along some free column. */
bool tw_may_separate(const tw_linear *linear);

/* Looks for a level or sparse column that separates by itself, penalised or not. */
tw_status tw_find_lone_separators(tw_separation *separation, tw_error *err);

/* Finds separation if the objective is so low that every row must be on its own side. */
tw_status tw_check_perfect_fit(tw_separation *separation, const double *parameters, double value,
                               tw_error *err);

/* Watches the steps, and ends the run once they prove separation. */
tw_observer tw_separation_observer(tw_separation *separation);

#endif
