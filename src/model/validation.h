/* The split of --holdout, which follows from the data, the options and the seed. */
#ifndef TW_MODEL_VALIDATION_H
#define TW_MODEL_VALIDATION_H

#include "model/fit.h"

/* Sets `training` and `holdout`, in `arena`, if the options hold rows out. */
tw_status tw_fitting_hold_out(tw_fitting *fitting, tw_arena *arena, tw_error *err);

#endif
