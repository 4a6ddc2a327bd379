/* Results as text for people and programs. Release each text with tw_free. */
#ifndef THALWEG_REPORT_H
#define THALWEG_REPORT_H

#include <thalweg/model.h>

TW_BEGIN_DECLS

/* The account of a fit and its coefficient table, for a terminal. */
TW_API tw_status tw_model_summary(const tw_model *model, char **text, tw_error *err);

/* The object that `thalweg fit --json` prints. */
TW_API tw_status tw_model_json(const tw_model *model, char **text, tw_error *err);

TW_END_DECLS

#endif
