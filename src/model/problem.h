/* A function to minimise, as an objective. */
#ifndef TW_MODEL_PROBLEM_H
#define TW_MODEL_PROBLEM_H

#include <thalweg/minimize.h>

#include "model/assignments.h"

typedef struct tw_open_problem {
    tw_objective *objective; /* with the bounds of both the problem and the options */
    tw_parameters parameters;
    double *start;
} tw_open_problem;

/* The result lives in `arena`, and borrows the problem's bounds and context. */
tw_status tw_problem_open(const tw_problem *problem, const tw_options *options, tw_arena *arena,
                          tw_open_problem *opened, tw_error *err);

#endif
