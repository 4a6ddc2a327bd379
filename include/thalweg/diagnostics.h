/* What a caller needs to judge a design, or to choose a penalty in its own way. */
#ifndef THALWEG_DIAGNOSTICS_H
#define THALWEG_DIAGNOSTICS_H

#include <thalweg/data.h>
#include <thalweg/model.h>

TW_BEGIN_DECLS

/* Fills rows x path.length x outputs scores: each row's, under each entry of the model's path. */
TW_API tw_status tw_path_scores(const tw_model *model, const tw_data *data,
                                const tw_options *options, double *scores, tw_error *err);

/* The next two need memory for min(rows, features)^2 numbers. */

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
 * The result is rows x penalties, row-major, with zeros for a row that is dropped or weighs 0.
 * Release *residuals with tw_free.
 */
TW_API tw_status tw_leave_one_out(const tw_data *data, const tw_options *options,
                                  double **residuals, int64_t *count, tw_error *err);

TW_END_DECLS

#endif
