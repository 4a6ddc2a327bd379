/* Fitting a model to data. */
#ifndef THALWEG_FIT_H
#define THALWEG_FIT_H

#include <thalweg/data.h>
#include <thalweg/model.h>

TW_BEGIN_DECLS

/*
 * Minimises the mean loss plus the penalty. TW_OK means that there is a model to inspect: its
 * `outcome` says whether the fit converged. The model keeps no reference to the data or options.
 */
TW_API tw_status tw_fit(const tw_data *data, const tw_options *options, tw_model **model,
                        tw_error *err);

TW_END_DECLS

#endif
