/* What a tw_model handle holds. */
#ifndef TW_MODEL_MODEL_H
#define TW_MODEL_MODEL_H

#include <thalweg/model.h>

#include "base/notes.h"
#include "prepare/plan.h"

struct tw_model {
    tw_model_info info; /* its arrays and text are static or live in `arena` */

    tw_plan *plan;                      /* NULL after tw_minimize */
    const char *const *parameter_names; /* of a formula's parameters, which are `info.coef` */
    const double *baseline;             /* each output's intercept in the intercept-only model */

    tw_notes notes;
    tw_arena arena;
};

/* An empty model: every number that can be unknown is NaN. */
tw_status tw_model_new(tw_model **model, tw_error *err);

/* Points `info` at the notes, and fails if any allocation for the model did. Call it last. */
tw_status tw_model_seal(tw_model *model, tw_error *err);

/* Fails for a model that diverged. `verb` is what was asked of it: "be saved", "predict". */
tw_status tw_model_check_finite(const tw_model *model, const char *verb, tw_error *err);

#endif
