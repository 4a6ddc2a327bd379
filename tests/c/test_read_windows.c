/* Files of many windows: cuts between threads, late evidence, batches and compression. */
#include <inttypes.h>
#include <math.h>
#include <zstd.h>

#include "base/isa.h"
#include "base/text.h"
#include "base/threads.h"
#include "reading.h"

enum { ROWS = 60000, NOTE_KINDS = 4 };

/* As written, and as read. Quoted line ends lie in wait for any cut. */
static const char *const NOTES[NOTE_KINDS][2] = {
    {"\"a\n1,\"\"b\"\",\r\n2,c,3\"", "a\n1,\"b\",\n2,c,3"},
    {"6\" nail", "6\" nail"},
    {"\"\n\n\nplain text that is rather long\"", "plain text that is rather long"},
    {"x", "x"},
};
static const int EXTRA_LINES[NOTE_KINDS] = {2, 0, 3, 0};

static tw_buffer long_file(void)
{
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    tw_buffer text = {0};
    tw_buffer_print(&text, "row,note,half,id\n");
    for (int row = 0; row < ROWS; row++)
        tw_buffer_print(&text, "%d,%s,%.1f,id-%d%s", row, NOTES[row % NOTE_KINDS][0], row / 2.0,
                        row, LINE_ENDS[row % 3]);
    return text;
}

static void check_rows(const tw_data *table, int64_t first)
{
    const tw_column *note = &table->columns[1], *id = &table->columns[3];
    char want[32];

    for (int64_t i = 0, row = first; i < table->rows; i++, row++) {
        tw_format(want, sizeof want, "id-%" PRId64, row);
        assert_true(table->columns[0].numbers[i] == (double)row);
        assert_true(table->columns[2].numbers[i] == (double)row / 2);
        assert_string_equal(note->levels[note->codes[i]], NOTES[row % NOTE_KINDS][1]);
        assert_string_equal(id->levels[id->codes[i]], want);
    }
    assert_true(note->level_count <= NOTE_KINDS);

    int64_t line = 2;
    for (int64_t row = 0; row < first + table->rows - 1; row++)
        line += 1 + EXTRA_LINES[row % NOTE_KINDS];
    tw_format(want, sizeof want, "line %" PRId64, line);
    assert_string_equal(strstr(tw_table_place(table, table->rows - 1).text, "line"), want);
}

static void check_long_file(const void *bytes, size_t size)
{
    tw_data *table = NULL;
    assert_ok(try_reading(file_of_bytes(0, bytes, size), NULL, NULL, &table));
    assert_int_equal(table->rows, ROWS);
    check_rows(table, 0);
    tw_data_free(table);
}

static void any_threads_and_instruction_set_give_the_same_rows(void **state)
{
    tw_buffer text = long_file();
    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        for (int threads = 1; threads <= 3; threads += 2) {
            const int before = tw_threads_use(threads);
            check_long_file(text.bytes, text.size);
            tw_threads_use(before);
        }
    }
    tw_buffer_free(&text);
}

static void batches_cover_the_file(void **state)
{
    tw_buffer text = long_file();
    const char *path = file_of(text.bytes), *kept = "HALF";
    const tw_read_request request = {.kept = &kept, .kept_count = 1};
    const int before = tw_threads_use(1);
    tw_reader *reader = NULL;
    tw_batch batch;
    int64_t rows = 0, batches = 0;

    assert_ok(tw_reader_open(&path, 1, &request, NULL, &reader, &err));
    for (; rows < ROWS; rows += batch.table->rows, batches++) {
        char want[32];
        assert_ok(tw_reader_next(reader, &batch, &err));
        check_rows(batch.table, rows);
        assert_int_equal(batch.kept->starts[1], tw_format(want, sizeof want, "%.1f", rows / 2.0));
        assert_memory_equal(batch.kept->bytes, want, strlen(want));
    }
    assert_ok(tw_reader_next(reader, &batch, &err));
    assert_null(batch.table);
    assert_true(batches > 3);
    tw_reader_close(reader);
    tw_threads_use(before);
    tw_buffer_free(&text);
}

static void append_zstd(tw_buffer *out, char *bytes, size_t size)
{
    const size_t room = ZSTD_compressBound(size);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    out->size += ZSTD_compress2(context, tw_buffer_reserve(out, room), room, bytes, size);
    ZSTD_freeCCtx(context);
}

static void check_compression(void (*append)(tw_buffer *, char *, size_t), const char *complaint)
{
    tw_buffer text = long_file(), packed = {0};
    tw_data *table = NULL;

    append(&packed, text.bytes, 1001);
    append(&packed, text.bytes + 1001, text.size - 1001);
    check_long_file(packed.bytes, packed.size);

    const char *cut = file_of_bytes(0, packed.bytes, packed.size - 1);
    assert_fails(try_reading(cut, NULL, NULL, &table), TW_ERROR_DATA, "cut short");
    packed.bytes[packed.size - 1] ^= 1;
    const char *damaged = file_of_bytes(0, packed.bytes, packed.size);
    assert_fails(try_reading(damaged, NULL, NULL, &table), TW_ERROR_DATA, complaint);
    tw_buffer_free(&text);
    tw_buffer_free(&packed);
}

static void compressed_members_follow_one_another_and_are_checked(void **state)
{
    check_compression(append_gzip, "not valid gzip");
    check_compression(append_zstd, "not valid zstd");
}

/* Many like rows, and then one that changes their meaning. */
static const char *file_with_late_row(const char *header, const char *row, const char *last)
{
    tw_buffer text = {0};
    tw_buffer_print(&text, "%s\n", header);
    for (int i = 0; i < ROWS; i++)
        tw_buffer_print(&text, "%s\n", row);
    tw_buffer_print(&text, "%s\n", last);
    const char *path = file_of(text.bytes);
    tw_buffer_free(&text);
    return path;
}

static void the_last_row_can_settle_a_column(void **state)
{
    const char *path = file_with_late_row("zip;sum;day;remark;km", "94110;1.250;01/02/2024;;5",
                                          "02134;2,5;01/13/2024;late;12k");
    tw_data *table = NULL;
    assert_ok(try_reading(path, NULL, NULL, &table));

    const tw_column *columns = table->columns;
    assert_string_equal(columns[0].levels[columns[0].codes[0]], "94110");
    assert_true(columns[1].numbers[0] == 1250.0);
    assert_true(columns[2].numbers[0] == 19724.0);
    assert_int_equal(columns[3].codes[ROWS - 1], -1);
    assert_string_equal(columns[3].levels[columns[3].codes[ROWS]], "late");
    assert_non_null(strstr(columns[4].fault, "line 60002, column 'km': '12k'"));
    tw_data_free(table);
}

static void a_late_batch_cannot_respell_those_before_it(void **state)
{
    const char *path =
        file_with_late_row("day,padding", "01/02/2024,a long and idle remark", "13/01/2024,x");
    const tw_column_request day = {"day", TW_WANT_DATES, {.date_order = 'm'}};
    const tw_read_request request = {&day, 1, .others = TW_WANT_NOTHING};
    const int before = tw_threads_use(1);
    tw_reader *reader = NULL;
    tw_batch batch;

    assert_ok(tw_reader_open(&path, 1, &request, NULL, &reader, &err));
    do {
        assert_ok(tw_reader_next(reader, &batch, &err));
        assert_non_null(batch.table);
    } while (!batch.table->columns[0].fault);
    assert_non_null(strstr(batch.table->columns[0].fault, "'13/01/2024' does not have the order"));
    tw_reader_close(reader);
    tw_threads_use(before);
}

static void totals_of_a_long_file_are_skipped(void **state)
{
    tw_data *table = NULL;
    const char *path =
        file_with_late_row("shop,sales", "a shop with a very long name,2", "Total,120000\n,");
    assert_ok(try_reading(path, NULL, NULL, &table));
    assert_int_equal(table->rows, ROWS);
    assert_true(tw_notes_have(&table->notes, "totals_row"));
    tw_data_free(table);
}

static bool cancel_half_way(void *calls, const char *stage, double fraction)
{
    ++*(int *)calls;
    return fraction < 0.5;
}

static void reading_can_be_cancelled(void **state)
{
    tw_buffer text = long_file();
    const char *path = file_of(text.bytes);
    const int before = tw_threads_use(1);
    tw_options *options = NULL;
    tw_data *table = NULL;
    int calls = 0;

    assert_ok(tw_options_new(&options, &err));
    tw_options_on_progress(options, cancel_half_way, &calls);
    assert_int_equal(tw_read_table(&path, 1, NULL, options, &table, &err), TW_ERROR_CANCELLED);
    assert_true(calls > 1);
    tw_threads_use(before);
    tw_options_free(options);
    tw_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_threads_and_instruction_set_give_the_same_rows),
        cmocka_unit_test(batches_cover_the_file),
        cmocka_unit_test(compressed_members_follow_one_another_and_are_checked),
        cmocka_unit_test(the_last_row_can_settle_a_column),
        cmocka_unit_test(a_late_batch_cannot_respell_those_before_it),
        cmocka_unit_test(totals_of_a_long_file_are_skipped),
        cmocka_unit_test(reading_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
