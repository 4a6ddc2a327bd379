/* The area under the ROC curve, as a count of pairs. */
#ifndef TW_MODEL_AUC_H
#define TW_MODEL_AUC_H

#include "matrix/matrix.h"

/* Weighted pairs of a row with y = 1 and a row with y = 0. */
typedef struct tw_pairs {
    double all;
    double ordered; /* the first scores higher; a tie counts half */
} tw_pairs;

/* If `hurried` or across ranks, then above 100,000 rows very close scores may count as ties. */
tw_status tw_count_pairs(const tw_examples *rows, const double *scores, bool hurried,
                         tw_pairs *pairs, tw_error *err);

#endif
