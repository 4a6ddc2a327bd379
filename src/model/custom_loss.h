/* Losses that are not built in: expressions and callbacks. */
#ifndef TW_MODEL_CUSTOM_LOSS_H
#define TW_MODEL_CUSTOM_LOSS_H

#include "loss/loss.h"

/* From options->loss_callback if it is set, else from `text`. The state lives in `arena`. */
tw_status tw_custom_loss(const char *text, const tw_options *options, tw_arena *arena,
                         tw_loss *loss, tw_error *err);

#endif
