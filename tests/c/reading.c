#include "reading.h"

#include <isa-l/igzip_lib.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"

const char *file_of_bytes(int slot, const void *bytes, size_t size)
{
    static int descriptors[FILE_SLOTS];
    static char paths[FILE_SLOTS][32];

    if (descriptors[slot] > 0)
        close(descriptors[slot]);
    descriptors[slot] = memfd_create("table", 0);
    assert_int_equal(write(descriptors[slot], bytes, size), size);
    tw_format(paths[slot], sizeof paths[slot], "/dev/fd/%d", descriptors[slot]);
    return paths[slot];
}

const char *file_of(const char *text)
{
    return file_of_bytes(0, text, strlen(text));
}

void append_gzip(tw_buffer *out, char *bytes, size_t size)
{
    static struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    stream.next_in = (uint8_t *)bytes;
    stream.avail_in = (uint32_t)size;
    stream.avail_out = 2 * (uint32_t)size + ISAL_DEF_MAX_HDR_SIZE;
    stream.next_out = (uint8_t *)tw_buffer_reserve(out, stream.avail_out);
    assert_int_equal(isal_deflate_stateless(&stream), COMP_OK);
    out->size += stream.total_out;
}

tw_status try_reading(const char *path, const char *option, const char *value, tw_data **table)
{
    tw_options *options = NULL;
    assert_ok(tw_options_new(&options, &err));
    if (option)
        assert_ok(tw_options_set(options, option, value, &err));
    const tw_status status = tw_read_table(&path, 1, NULL, options, table, &err);
    tw_options_free(options);
    return status;
}

tw_data *table_of(const char *text)
{
    tw_data *table = NULL;
    assert_ok(try_reading(file_of(text), NULL, NULL, &table));
    return table;
}

static void describe_cell(const tw_column *column, int64_t row, tw_buffer *out)
{
    char number[TW_NUMBER_TEXT_SIZE];
    if (column->kind == TW_COLUMN_TEXT) {
        if (column->codes[row] >= 0)
            tw_buffer_print(out, "'%s'", column->levels[column->codes[row]]);
    } else if (column->kind != TW_COLUMN_SKIPPED && !isnan(column->numbers[row])) {
        tw_number_text(column->numbers[row], number);
        tw_buffer_print(out, "%s%s", column->kind == TW_COLUMN_DATES ? "@" : "", number);
    }
}

const char *described(const tw_data *table)
{
    static tw_buffer out;

    out.size = 0;
    for (const tw_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        tw_buffer_print(&out, "%s%s=", out.size ? " " : "", column->name);
        if (column->fault)
            tw_buffer_print(&out, "fault: %s", column->fault);
        for (int64_t row = 0; row < table->rows && !column->fault; row++) {
            tw_buffer_append(&out, "|", row > 0);
            describe_cell(column, row, &out);
        }
    }
    return out.bytes;
}
