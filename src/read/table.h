/* Typed columns, as read and before any preparation. This is what a tw_data handle holds. */
#ifndef TW_READ_TABLE_H
#define TW_READ_TABLE_H

#include <string.h>
#include <thalweg/data.h>

#include "base/notes.h"
#include "read/names.h"

typedef enum tw_column_kind {
    TW_COLUMN_NUMBERS,
    TW_COLUMN_DATES, /* numbers: days since 1970-01-01, with the time of day as a fraction */
    TW_COLUMN_TEXT,
    TW_COLUMN_SKIPPED /* only its name was kept */
} tw_column_kind;

/* How a column's numbers and dates were spelt; 0 where nothing showed it. */
typedef struct tw_spelling {
    char decimal_mark; /* '.' or ',' */
    char date_order;   /* 'd' for day first, 'm' for month first */
} tw_spelling;

/* What is still undecided about a text column; see tw_column_retype. */
typedef enum tw_text_origin {
    TW_TEXT_TYPED,     /* nothing: it was read from a file, for a request */
    TW_TEXT_STRINGS,   /* a data frame's strings, which may spell dates or numbers */
    TW_TEXT_CATEGORIES /* a data frame's categories, some of which may mean a missing value */
} tw_text_origin;

/* The rows that have a value, and the distinct values among them. */
typedef struct tw_variety {
    int64_t filled, distinct;
} tw_variety;

typedef struct tw_column {
    const char *name;
    tw_column_kind kind;
    tw_spelling spelling;

    const double *numbers; /* NaN where missing; infinities are kept, for the user to refuse */

    const int32_t *codes; /* indices into `levels`; -1 where missing */
    const char *const
        *levels; /* distinct, trimmed and normalised UTF-8, in no set order; some may be unused */
    int32_t level_count;
    tw_text_origin origin;

    /*
     * Why the column cannot be used ("a.csv line 7, column 'km': '12k' is not a number"), or NULL.
     * It is an error only if the column is needed, and its kind and values then mean nothing.
     */
    const char *fault;
    tw_variety estimated; /* of labels whose fault is that they were too many to keep */
} tw_column;

static inline tw_text tw_level_text(const tw_column *column, int32_t code)
{
    return (tw_text){column->levels[code], strlen(column->levels[code])};
}

typedef enum tw_table_layout {
    TW_TABLE_COLUMNS, /* delimited text or Arrow */
    TW_TABLE_DENSE,
    TW_TABLE_SPARSE /* checked: indices are in range, and distinct within a row or column */
} tw_table_layout;

/* From `row` on, each row is on the line after the one before. */
typedef struct tw_line_run {
    int64_t row, line;
    const char *file;
} tw_line_run;

struct tw_data {
    tw_table_layout layout;
    int64_t rows;

    int64_t column_count;
    tw_column *columns;

    tw_dense dense; /* with both strides filled in */
    tw_sparse sparse;
    const char *const *names; /* of the array's columns, or NULL */
    bool libsvm;              /* column j is the index j as written, which is also its name */

    /* Given beside the features: LIBSVM's labels, or arrays. `name` is NULL where there is none. */
    tw_column given[TW_ROLE_COUNT];

    tw_notes notes; /* rows skipped, the dialect found */
    tw_arena arena;

    tw_name_index name_index;
    tw_buffer line_runs;             /* of tw_line_run, in order */
    void (*release)(void *borrowed); /* gives back what the columns point into, or NULL */
    void *borrowed;
};

/* An empty table, for tw_data_free. */
tw_status tw_table_new(tw_table_layout layout, tw_data **table, tw_error *err);

/* Makes the columns' names known to tw_table_lookup, and faults columns that share one. */
tw_status tw_table_index_columns(tw_data *table, tw_error *err);

/* Records where a row was read. Rows come in order. */
void tw_table_mark_line(tw_data *table, int64_t row, const char *file, int64_t line);

/* Gives a column a fault, unless it has one. The message is made safe to print. */
void tw_column_fault(tw_column *column, tw_arena *arena, const char *format, ...) TW_PRINTF(3);

/* The number of columns, in any layout. */
int64_t tw_table_width(const tw_data *table);

/* Where a row came from: "a.csv line 12", or "row 11" (from 0) for an array or data frame. */
typedef struct tw_place {
    char text[320];
} tw_place;

tw_place tw_table_place(const tw_data *table, int64_t row);

/* Finds a column by its exact name, else regardless of case and surrounding spaces, else -1. */
int64_t tw_table_lookup(const tw_data *table, const char *name);

/* As tw_table_lookup, but a missing or ambiguous name is an error with "did you mean". */
tw_status tw_table_find(const tw_data *table, const char *name, int64_t *index, tw_error *err);

#endif
