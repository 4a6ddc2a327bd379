/* Which loss a fit uses, and whether the target suits it. */
#ifndef TW_MODEL_LOSS_CHOICE_H
#define TW_MODEL_LOSS_CHOICE_H

#include "loss/loss.h"
#include "prepare/plan.h"

/* `outputs` is left at 1, and Huber's delta NaN unless it was given. */
tw_status tw_choose_loss(const tw_data *data, const tw_options *options, tw_arena *arena,
                         tw_loss *loss, tw_notes *notes, tw_error *err);

/* The loss that a model was fitted with. `options` supplies a callback, if it was one. */
tw_status tw_loss_of_model(const tw_model *model, const tw_options *options, tw_arena *arena,
                           tw_loss *loss, tw_error *err);

tw_target_coding tw_target_coding_for(const tw_loss *loss);

/* Refuses a label outside the loss's domain, with its place. */
tw_status tw_check_labels(const tw_loss *loss, const tw_data *data, const tw_plan *plan,
                          const tw_examples *examples, tw_error *err);

#endif
