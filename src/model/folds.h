/* Random splits of the rows. With `classes` above 0 they are stratified by the class in `y`. */
#ifndef TW_MODEL_FOLDS_H
#define TW_MODEL_FOLDS_H

#include "matrix/matrix.h"

/* The fold of a row of weight 0, and of the only row of a class, which training cannot spare. */
enum { TW_NEVER_HELD_OUT = -1 };

/* Sets fold[row] to a number below `folds`. Every fold gets a row, or this fails. */
tw_status tw_assign_folds(const tw_examples *examples, int64_t classes, int64_t folds, int64_t seed,
                          int32_t *fold, tw_error *err);

/* Puts a `share` of the rows in fold 0, and leaves at least one of each class out of it. */
tw_status tw_assign_holdout(const tw_examples *examples, int64_t classes, double share,
                            int64_t seed, int32_t *fold, tw_error *err);

#endif
