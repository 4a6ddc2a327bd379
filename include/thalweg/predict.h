/* Predictions and metrics on new rows. */
#ifndef THALWEG_PREDICT_H
#define THALWEG_PREDICT_H

#include <thalweg/data.h>
#include <thalweg/model.h>

TW_BEGIN_DECLS

/* What a call noticed or measured. Owned by the caller: release it with tw_findings_free. */
typedef struct tw_findings {
    int64_t rows_read, rows_used;
    int64_t note_count, metric_count;
    const tw_note *notes;
    const tw_metric *metrics;
} tw_findings;

TW_API void tw_findings_free(tw_findings *findings);

/* Numbers for each row under the option `kind`: the model's outputs, or 1 for "class". */
TW_API int64_t tw_predict_width(const tw_model *model, const tw_options *options);

/*
 * Fills `out`, row-major, with rows x tw_predict_width numbers. A class is given as its index for
 * tw_model_class_name. `findings` may be NULL.
 */
TW_API tw_status tw_predict(const tw_model *model, const tw_data *data, const tw_options *options,
                            double *out, tw_findings **findings, tw_error *err);

/* As tw_predict, for one row of `count` raw text fields and their column names. */
TW_API tw_status tw_predict_fields(const tw_model *model, const char *const *names,
                                   const char *const *fields, int count, const tw_options *options,
                                   double *out, tw_error *err);

/* Streams files to CSV in constant memory. `output` is replaced atomically; "-" is standard output.
 */
TW_API tw_status tw_predict_files(const tw_model *model, const char *const *paths, int count,
                                  const tw_options *options, const char *output,
                                  tw_findings **findings, tw_error *err);

/* The metrics of the model's loss on rows that include the target. */
TW_API tw_status tw_evaluate(const tw_model *model, const tw_data *data, const tw_options *options,
                             tw_findings **findings, tw_error *err);

TW_END_DECLS

#endif
