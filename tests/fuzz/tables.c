#include <math.h>
#include <unistd.h>

#include "base/isa.h"
#include "base/text.h"
#include "read/reader.h"
#include "support.h"

static void describe_column(const tw_column *column, int64_t rows, tw_buffer *out)
{
    tw_buffer_print(out, "\n%s: %s", column->name, column->fault ? column->fault : "");
    for (int64_t row = 0; row < rows && !column->fault; row++) {
        if (column->kind != TW_COLUMN_TEXT) {
            tw_buffer_print(out, "|%a", isnan(column->numbers[row]) ? NAN : column->numbers[row]);
        } else if (column->codes[row] != -1) {
            require(column->codes[row] >= 0 && column->codes[row] < column->level_count);
            const tw_text level = tw_level_text(column, column->codes[row]);
            require(level.length > 0 && tw_is_utf8(level));
            tw_buffer_print(out, "|%s", level.bytes);
        }
    }
}

static void describe(const char *path, const tw_options *options, tw_buffer *out)
{
    const tw_column_request target = {.name = "y", .want = TW_WANT_TARGET};
    const tw_read_request request = {.columns = &target, .column_count = 1};
    tw_data *table = NULL, *checked = NULL;
    tw_error err = {0};

    if (tw_read_table(&path, 1, &request, options, &table, &err) != TW_OK) {
        require(!tw_is(err.message + strlen(path), " changed while it was being read"));
        tw_buffer_print(out, "%s", err.message);
        return;
    }
    tw_buffer_print(out, "%s", tw_table_place(table, table->rows - 1).text);
    for (int64_t j = 0; j < table->column_count; j++)
        describe_column(&table->columns[j], table->rows, out);
    if (table->libsvm) {
        const tw_status status = tw_data_from_sparse(&table->sparse, &checked, &err);
        require(status == TW_ERROR_MEMORY || /* support.c refuses vast blocks */
                (status == TW_OK && checked->sparse.indices == table->sparse.indices));
    }
    tw_data_free(checked);
    tw_data_free(table);
}

static void read_in_batches(const char *path, const tw_options *options)
{
    const char *kept = "y";
    const tw_read_request request = {.others = TW_WANT_NUMBERS, .kept = &kept, .kept_count = 1};
    tw_reader *reader = NULL;
    tw_batch batch;

    require(tw_reader_open(&path, 1, &request, options, &reader, NULL) == TW_OK);
    while (tw_reader_next(reader, &batch, NULL) == TW_OK && batch.table)
        require(batch.kept->starts[batch.table->rows] >= 0);
    tw_reader_close(reader);
}

void check_reader(const char *format, const uint8_t *bytes, size_t size)
{
    const memory_file file = memory_file_open(bytes, size);
    tw_options *options = NULL;
    tw_buffer first = {0};

    require(tw_options_new(&options, NULL) == TW_OK);
    require(!format || tw_options_set(options, "format", format, NULL) == TW_OK);
    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        tw_buffer later = {0};
        describe(file.path, options, isa == 0 ? &first : &later);
        require(isa == 0 || tw_is(first.bytes, later.bytes));
        tw_buffer_free(&later);
    }
    read_in_batches(file.path, options);
    tw_buffer_free(&first);
    tw_options_free(options);
    close(file.descriptor);
}
