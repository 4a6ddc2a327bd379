/* Losses that are not built in: an expression in y and pred, or the caller's function. */
#ifndef TW_LOSS_CUSTOM_H
#define TW_LOSS_CUSTOM_H

#include "loss/loss.h"
#include "matrix/pass.h"

/* The name of a loss that is the caller's function. */
#define TW_CALLBACK_LOSS "callback"

/* From options->loss_callback if it is set, else from `text`. The state lives in `arena`. */
tw_status tw_custom_loss(const char *text, const tw_options *options, tw_arena *arena,
                         tw_loss *loss, tw_error *err);

/* A custom loss that might have kinks counts as having them, until this says otherwise. */
void tw_loss_declare_smooth(const tw_loss *loss);

/* The unweighted terms of up to TW_MOST_TILE_ROWS rows. */
typedef struct tw_row_terms {
    int64_t count;
    const double *y, *score;
    double *value, *slope; /* `slope` may be `score` */
    double *curvature;     /* NULL if unwanted */
    double *scratch;
} tw_row_terms;

/* Gives each row's terms apart, for a custom loss or, without curvatures, one with a `kink`. */
void tw_loss_rows(const tw_loss *loss, const tw_row_terms *rows);

/* Ends an evaluation: weighs the slopes and curvatures in `tile`, and sums the weighted values. */
double tw_weigh_terms(const tw_loss_tile *tile, double *value);

#endif
