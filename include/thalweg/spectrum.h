/* Least-squares diagnostics. Each needs memory for min(rows, features)^2 numbers. */
#ifndef THALWEG_SPECTRUM_H
#define THALWEG_SPECTRUM_H

#include <thalweg/data.h>

TW_BEGIN_DECLS

/*
 * The min(rows, features) singular values, largest first, of the design with each row multiplied by
 * the root of its weight, and centred unless `no-intercept` is set. Those below about 1e-8 of the
 * largest are rounding noise. Release *values with tw_free.
 */
TW_API tw_status tw_singular_values(const tw_data *data, const tw_options *options, double **values,
                                    int64_t *count, tw_error *err);

/*
 * Exact leave-one-out residuals of ridge regression, for each positive penalty listed in `l2`: each
 * row's error under the fit in which it has no weight, and the others and the penalty keep theirs.
 * The result is rows x penalties, row-major. Release *residuals with tw_free.
 */
TW_API tw_status tw_leave_one_out(const tw_data *data, const tw_options *options,
                                  double **residuals, int64_t *count, tw_error *err);

TW_END_DECLS

#endif
