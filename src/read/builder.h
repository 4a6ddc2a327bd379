/*
 * Turns rows of delimited text into typed columns. Each column is converted as its first cells
 * suggest, while evidence is gathered from all. If that overturns a guess, the schema is corrected
 * and the caller supplies the rows again.
 */
#ifndef TW_READ_BUILDER_H
#define TW_READ_BUILDER_H

#include "read/records.h"
#include "read/typing.h"

typedef struct tw_field {
    const char *name;
    tw_want want;
    tw_clues clues;
    int64_t cell; /* in the current file's records, or -1 if that lacks the column */

    bool guessed, as_text;
    tw_spelling spelling; /* for ambiguous cells */
} tw_field;

static inline int64_t tw_field_item_size(const tw_field *field)
{
    return field->want == TW_WANT_NOTHING ? 0 : field->as_text ? sizeof(int32_t) : sizeof(double);
}

/* What outlasts one table: the passes over a file share it, and so do the batches. */
typedef struct tw_schema {
    tw_field *fields;
    int64_t count;
    tw_name_index index;
    tw_missing missing;
    bool noted_spelling;
    tw_cluster *cluster; /* the ranks that read the other rows, or NULL */
} tw_schema;

/* The names are borrowed. */
tw_status tw_schema_init(tw_schema *schema, const char *const *names, int64_t count,
                         const tw_read_request *request, const tw_options *options, tw_arena *arena,
                         tw_error *err);

/* Guesses how to convert a field, if the window has a cell of it that is not empty. */
void tw_field_guess(tw_field *field, const tw_records *records, const tw_schema *schema,
                    tw_arena *arena);

/*
 * Gives each column its spelling or its fault, unless the rows must be converted `again`. Ranks
 * whose rows are right wait in here for those that convert theirs again.
 */
tw_status tw_schema_settle(tw_schema *schema, tw_data *table, const tw_evidence *evidence,
                           bool *again, tw_error *err);

typedef struct tw_builder tw_builder;

/*
 * Fills `table`, which is empty. Up to `parts` pieces come in a window. A table of one window may
 * be `lent` a buffer for its values, which saves clearing fresh memory for each batch.
 */
tw_status tw_builder_new(tw_schema *schema, tw_data *table, int parts, tw_buffer *lent,
                         tw_builder **builder, tw_error *err);

/* `share` is the part of all rows that will then be in, as far as can be told. */
tw_status tw_builder_add(tw_builder *builder, const tw_records *records, double share,
                         tw_error *err);
tw_status tw_builder_finish(tw_builder *builder, bool *again, tw_error *err);
void tw_builder_free(tw_builder *builder);

#endif
