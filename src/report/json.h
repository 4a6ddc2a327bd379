/*
 * Builders of JSON values. Each returns a new reference, or NULL on failure; each takes over the
 * references it is given and accepts NULL for them. So a document is checked once, when it is done.
 */
#ifndef TW_REPORT_JSON_H
#define TW_REPORT_JSON_H

#include <jansson.h>
#include <thalweg/model.h>

#include "base/memory.h"

/* null unless finite. */
json_t *tw_json_figure(double value);

/* `count` numbers that lie `stride` apart; null if `values` is NULL. */
json_t *tw_json_figures(int64_t count, const double *values, int64_t stride);

/* Empties the buffer. */
json_t *tw_json_said(tw_buffer *said);

json_t *tw_json_with(json_t *object, const char *key, json_t *value);
json_t *tw_json_then(json_t *array, json_t *item);

json_t *tw_json_classes(const tw_model *model);
json_t *tw_json_notes(const tw_note *notes, int64_t count);
json_t *tw_json_metrics(const tw_metric *metrics, int64_t count);

/* Appends the document, and releases it. */
tw_status tw_json_print(json_t *document, size_t flags, tw_buffer *out, tw_error *err);

#endif
