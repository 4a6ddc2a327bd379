/* A step along a descent direction that meets the strong Wolfe conditions. */
#ifndef TW_SOLVER_LINE_SEARCH_H
#define TW_SOLVER_LINE_SEARCH_H

#include "solver/solver.h"

typedef struct tw_line {
    double *direction;
    double step; /* the first to try, and then the one taken: 0 if no step was any good */

    /* Where the search set out from. */
    double *origin;
    double *origin_gradient;
} tw_line;

tw_status tw_line_init(tw_line *line, tw_run *run, tw_error *err);

/* Moves the run along the line. The objective's last evaluation is at the point where it ends. */
tw_status tw_line_search(tw_line *line, tw_run *run, tw_error *err);

#endif
