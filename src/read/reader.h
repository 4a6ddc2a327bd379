/* Files to tables, whole or a batch at a time. */
#ifndef TW_READ_READER_H
#define TW_READ_READER_H

#include "base/options.h"
#include "read/table.h"

typedef enum tw_want {
    TW_WANT_INFERRED, /* typed from the whole input */
    TW_WANT_TARGET,   /* the same, but NA is missing even among text, unless --na says otherwise */
    TW_WANT_NUMBERS,
    TW_WANT_DATES,
    TW_WANT_TEXT,
    TW_WANT_NOTHING
} tw_want;

typedef struct tw_column_request {
    const char *name; /* matched as by tw_table_lookup; it need not be there */
    tw_want want;
    tw_spelling spelling; /* from training; settles what this input leaves ambiguous */
} tw_column_request;

/* The first request for a column wins. The names also tell the header from title rows above it. */
typedef struct tw_read_request {
    const tw_column_request *columns;
    int64_t column_count;
    tw_want others;
    const char *const *kept; /* columns whose cells are wanted verbatim as well */
    int64_t kept_count;
} tw_read_request;

/*
 * With `options->cluster` it is collective, and reads this rank's portion of the rows. All else is
 * as one process would have found it in all the rows, but for the levels of text columns.
 */
tw_status tw_read_table(const char *const *paths, int count, const tw_read_request *request,
                        const tw_options *options, tw_data **table, tw_error *err);

/* A table of one row, from raw fields. */
tw_status tw_read_fields(const char *const *names, const char *const *fields, int count,
                         const tw_read_request *request, const tw_options *options, tw_data **table,
                         tw_error *err);

/*
 * Types a copy of a data frame's text column as `want` would have typed it in a file. Any other
 * column is left as it is. `training` is as in a request, and `arena` holds the new values. With
 * `options->cluster` it is collective, and goes by all ranks' cells.
 */
tw_status tw_column_retype(const tw_data *table, tw_want want, tw_spelling training,
                           const tw_options *options, tw_arena *arena, tw_column *column,
                           tw_error *err);

/* Verbatim cells: cell i is bytes[starts[i]] up to bytes[starts[i + 1]], without its quotes. */
typedef struct tw_cells {
    const char *name; /* as the header has it */
    const char *bytes;
    const int64_t *starts;
} tw_cells;

/*
 * Valid until the next call. Each batch has its own levels, and the notes that are new. There is at
 * least one batch, and the last may have no rows.
 */
typedef struct tw_batch {
    const tw_data *table; /* NULL at the end of the input */
    const tw_cells *kept; /* one for each kept column */
} tw_batch;

/* Reads in constant memory. The paths, request and options must outlive the reader. */
typedef struct tw_reader tw_reader;

tw_status tw_reader_open(const char *const *paths, int count, const tw_read_request *request,
                         const tw_options *options, tw_reader **reader, tw_error *err);
tw_status tw_reader_next(tw_reader *reader, tw_batch *batch, tw_error *err);
void tw_reader_close(tw_reader *reader);

#endif
