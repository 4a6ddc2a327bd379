/* The learning rate of each update. */
#ifndef TW_SOLVER_SCHEDULE_H
#define TW_SOLVER_SCHEDULE_H

#include "base/options.h"

typedef enum tw_schedule_kind {
    TW_SCHEDULE_CONSTANT,
    TW_SCHEDULE_INVERSE,
    TW_SCHEDULE_INVERSE_SQRT,
    TW_SCHEDULE_POWER,
    TW_SCHEDULE_EXPONENTIAL,
    TW_SCHEDULE_STEP,
    TW_SCHEDULE_COSINE,
    TW_SCHEDULE_PLATEAU
} tw_schedule_kind;

typedef struct tw_schedule {
    tw_schedule_kind kind;
    double rate; /* at the start; whoever finds a plateau multiplies it by `decay` */
    double decay;
    int64_t warmup, every;
    int64_t length; /* updates from the end of the warm-up to the end of the run */
} tw_schedule;

/* For a run that ends after `updates` updates in all. The caller sets `rate`. */
tw_status tw_schedule_init(const tw_options *options, int64_t updates, tw_schedule *schedule,
                           tw_error *err);

static inline bool tw_schedule_is_constant(const tw_schedule *schedule)
{
    return schedule->kind == TW_SCHEDULE_CONSTANT && schedule->warmup == 0;
}

/* The rate of the update that follows `made` others. */
double tw_schedule_rate(const tw_schedule *schedule, int64_t made);

/* The same for `count` updates in a row. */
void tw_schedule_list_rates(const tw_schedule *schedule, int64_t made, int64_t count,
                            double *rates);

#endif
