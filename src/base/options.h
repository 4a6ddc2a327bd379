/* The options as the library reads them: one field for each row of options/table.def. */
#ifndef TW_BASE_OPTIONS_H
#define TW_BASE_OPTIONS_H

#include <thalweg/options.h>

#include "base/cluster.h"

/* A comma-separated list, or the word "cv" where the table allows it. */
typedef struct tw_numbers {
    int64_t count;
    const double *values;
    bool cv;
} tw_numbers;

/* An option with no preset that was not given is false, -1, NaN, an empty list or NULL. */
typedef bool tw_option_flag;
typedef int64_t tw_option_integer;
typedef int64_t tw_option_bytes;
typedef double tw_option_number;
typedef tw_numbers tw_option_numbers;
typedef const char *tw_option_text;

/* A plain copy is a cheap way to vary a field. It borrows the text, and is never freed. */
struct tw_options {
#define TW_OPTION(kind, field, ...) tw_option_##kind field;
#include "base/options/table.def"
#undef TW_OPTION

    const char *label; /* of a run in a comparison */
    const tw_model *start;
    const double *start_values;
    int64_t start_size;
    tw_iterate_callback on_iterate;
    void *iterate_context;
    tw_progress_callback on_progress;
    void *progress_context;
    tw_loss_callback loss_callback;
    void *loss_context;
    tw_communicator communicator;
    tw_cluster *cluster; /* set only in the copy that a collective call works with */
    tw_arena arena;
};

/* `options` itself, or the defaults if it is NULL. */
const tw_options *tw_options_or_defaults(const tw_options *options);

/* A copy that owns its text, for tw_options_free. */
tw_status tw_options_copy(const tw_options *options, tw_options **copy, tw_error *err);

/* Reports progress, and fails on a cancel or another rank's failure. Only for the calling thread.
 */
tw_status tw_progress(const tw_options *options, const char *stage, double fraction, tw_error *err);

#endif
