/*
 * A libFuzzer target for the file readers; tests/fuzz/run builds it. Any bytes must give a table or
 * an error, every instruction set must give the same, and a table must keep its promises.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/isa.h"
#include "base/text.h"
#include "read/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require(bool promise)
{
    if (!promise)
        abort();
}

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

static void describe(const char *path, tw_buffer *out)
{
    const tw_column_request target = {.name = "y", .want = TW_WANT_TARGET};
    const tw_read_request request = {.columns = &target, .column_count = 1};
    tw_data *table = NULL, *checked = NULL;
    tw_error err = {0};

    if (tw_read_table(&path, 1, &request, NULL, &table, &err) != TW_OK) {
        require(!tw_is(err.message + strlen(path), " changed while it was being read"));
        tw_buffer_print(out, "%s", err.message);
        return;
    }
    tw_buffer_print(out, "%s", tw_table_place(table, table->rows - 1).text);
    for (int64_t j = 0; j < table->column_count; j++)
        describe_column(&table->columns[j], table->rows, out);
    if (table->libsvm) {
        require(tw_data_from_sparse(&table->sparse, &checked, &err) == TW_OK);
        require(checked->sparse.indices == table->sparse.indices);
    }
    tw_data_free(checked);
    tw_data_free(table);
}

static void read_in_batches(const char *path)
{
    const char *kept = "y";
    const tw_read_request request = {.others = TW_WANT_NUMBERS, .kept = &kept, .kept_count = 1};
    tw_reader *reader = NULL;
    tw_batch batch;

    require(tw_reader_open(&path, 1, &request, NULL, &reader, NULL) == TW_OK);
    while (tw_reader_next(reader, &batch, NULL) == TW_OK && batch.table)
        require(batch.kept->starts[batch.table->rows] >= 0);
    tw_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int file = memfd_create("input", 0);
    char path[32];
    require(write(file, bytes, size) == (ssize_t)size);
    tw_format(path, sizeof path, "/dev/fd/%d", file);

    tw_buffer first = {0};
    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        tw_buffer later = {0};
        describe(path, isa == 0 ? &first : &later);
        require(isa == 0 || tw_is(first.bytes, later.bytes));
        tw_buffer_free(&later);
    }
    read_in_batches(path);
    tw_buffer_free(&first);
    close(file);
    return 0;
}
