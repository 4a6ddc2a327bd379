/* The value of an option such as --init: "a=1,b=-2", or numbers alone. */
#ifndef TW_MODEL_ASSIGNMENTS_H
#define TW_MODEL_ASSIGNMENTS_H

#include "base/options.h"
#include "objective/objective.h"

typedef struct tw_assignments {
    int64_t count;
    const char *const *names; /* NULL for numbers alone */
    double *values;
} tw_assignments;

/* The result lives in `arena`. */
tw_status tw_read_assignments(const char *flag, const char *text, tw_arena *arena,
                              tw_assignments *read, tw_error *err);

/* As tw_read_assignments for --init, whose numbers must be finite. */
tw_status tw_read_init(const char *text, tw_arena *arena, tw_assignments *read, tw_error *err);

/* The parameters of a formula or function. */
typedef struct tw_parameters {
    int64_t count;
    const char *const *names; /* NULL for x0, x1, ... */
} tw_parameters;

/* Applies one number for all, one for each, or some by name. Other values stay as they are. */
tw_status tw_assign(const char *flag, const char *text, tw_parameters parameters, double *values,
                    tw_error *err);

/* Narrows the penalty's bounds, which may be NULL, by --lower and --upper, and checks them. */
tw_status tw_read_bounds(const tw_options *options, tw_parameters parameters, tw_arena *arena,
                         tw_penalty *penalty, tw_error *err);

#endif
