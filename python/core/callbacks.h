/* The library's callbacks. Each takes a library_call, and is entered without the GIL. */
#ifndef TW_PYTHON_CALLBACKS_H
#define TW_PYTHON_CALLBACKS_H

#include "call.h"

/* Runs Python's signal handlers now and then, so that Ctrl-C cancels the work. */
bool call_on_progress(void *context, const char *stage, double fraction);

/* on_iterate(t, objective, grad_norm, lr, holdout, parameters, last) -> whether to go on */
bool call_on_iterate(void *context, const tw_iterate *iterate);

/* loss(y, pred) -> (values, slopes) */
bool call_loss(void *context, int64_t count, const double *y, const double *pred, double *value,
               double *slope);

/* function(x) -> (value, gradient) */
bool call_function(void *context, int64_t size, const double *x, double *value, double *gradient);

/* allreduce(values) -> their sums; allgather(own) -> every rank's bytes, joined */
bool call_allreduce(void *context, double *values, int64_t count);
bool call_allgather(void *context, const void *own, int64_t size, void *all);

#endif
