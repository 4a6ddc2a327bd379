/* One row of raw fields, which goes through the same builder as the rows of a file. */
#include <string.h>

#include "read/builder.h"

/* The row as a padded line of comma-separated, quoted cells. */
static void write_line(const char *const *fields, int count, tw_buffer *line)
{
    static const char PADDING[TW_PADDING];

    tw_buffer_append(line, PADDING, sizeof PADDING);
    for (int i = 0; i < count; i++) {
        const char *rest = fields[i] ? fields[i] : "";
        tw_buffer_append(line, "\"", 1);
        for (const char *quote; (quote = strchr(rest, '"')); rest = quote + 1) {
            tw_buffer_append(line, rest, (size_t)(quote - rest));
            tw_buffer_append(line, "\"\"", 2);
        }
        tw_buffer_append(line, rest, strlen(rest));
        tw_buffer_append(line, "\",", 2);
    }
    tw_buffer_append(line, "\n", 1);
    tw_buffer_append(line, PADDING, sizeof PADDING);
}

/* Leaves no table if the row must be converted again. */
static tw_status convert(tw_schema *schema, const tw_records *records, tw_data **table,
                         tw_error *err)
{
    tw_status status = TW_OK;
    tw_builder *builder = NULL;
    bool again = true;

    TW_TRY(tw_table_new(TW_TABLE_COLUMNS, table, err));
    TW_TRY(tw_builder_new(schema, *table, 1, NULL, &builder, err));
    TW_TRY(tw_builder_add(builder, records, 1.0, err));
    TW_TRY(tw_builder_finish(builder, &again, err));
done:
    tw_builder_free(builder);
    if (status != TW_OK || again) {
        tw_data_free(*table);
        *table = NULL;
    }
    return status;
}

tw_status tw_read_fields(const char *const *names, const char *const *fields, int count,
                         const tw_read_request *request, const tw_options *options, tw_data **table,
                         tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_buffer line = {0};
    tw_piece piece = {0};
    tw_schema schema;

    *table = NULL;
    TW_TRY(tw_schema_init(&schema, names, tw_max(count, 0), request,
                          tw_options_or_defaults(options), &arena, err));
    write_line(fields, count, &line);
    TW_TRY(tw_buffer_check(&line, err));
    if (line.size > TW_LONGEST_RECORD)
        TW_TRY(TW_FAIL(err, TW_ERROR_DATA, "the row is longer than the limit of %d MB",
                       TW_LONGEST_RECORD >> 20));

    piece.text = line.bytes + TW_PADDING;
    piece.limit = (uint32_t)(line.size - TW_PADDING - TW_PADDING);
    TW_TRY(tw_piece_split(&piece, (tw_syntax){{','}, .quotes = true}, err));
    while (!*table)
        TW_TRY(convert(&schema, &(tw_records){.pieces = &piece, .count = 1}, table, err));
done:
    tw_buffer_free(&piece.storage);
    tw_buffer_free(&line);
    tw_arena_free(&arena);
    return status;
}
