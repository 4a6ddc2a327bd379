/* Where columns lie and how widely they spread. */
#ifndef TW_MATRIX_MOMENTS_H
#define TW_MATRIX_MOMENTS_H

#include "matrix/matrix.h"

/*
 * For each dense column a value that it holds, near its median, from a few rows; 0 for the other
 * columns. Taking it off keeps the digits of columns such as timestamps, and makes a constant
 * column exactly zero.
 */
void tw_rough_centres(const tw_examples *examples, double *centre);

/* Weighted means, and deviations about them (dividing by the sum of the weights). */
tw_status tw_column_moments(const tw_examples *examples, double *mean, double *deviation,
                            tw_error *err);

double tw_weight_sum(const tw_examples *examples);

#endif
