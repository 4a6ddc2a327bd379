/* Ranks that read the same files must, between them, hold the table of one process. */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "ranks.h"
#include "reading.h"

typedef struct reading {
    tw_options options;
    const char *paths[FILE_SLOTS];
    int count;
    tw_data *tables[MOST_RANKS];
    tw_status statuses[MOST_RANKS];
    tw_error errors[MOST_RANKS];
} reading;

static reading new_reading(void)
{
    return (reading){.options = *tw_options_or_defaults(NULL)};
}

static void add_file(reading *job, const char *bytes, size_t size)
{
    job->paths[job->count] = file_of_bytes(job->count, bytes, size);
    job->count++;
}

static void read_on_rank(void *context, const tw_communicator *link)
{
    reading *job = context;
    tw_options options = job->options;

    options.communicator = *link;
    job->statuses[link->rank] = tw_data_read(job->paths, job->count, &options,
                                             &job->tables[link->rank], &job->errors[link->rank]);
}

static bool is_same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static const char *level_at(const tw_column *column, int64_t row)
{
    return column->codes[row] < 0 ? "" : column->levels[column->codes[row]];
}

static void check_column(const tw_column *part, const tw_column *whole, int64_t first, int64_t rows)
{
    assert_string_equal(part->name, whole->name);
    assert_string_equal(part->fault ? part->fault : "", whole->fault ? whole->fault : "");
    assert_int_equal(part->kind, whole->kind);
    if (whole->fault)
        return;
    assert_memory_equal(&part->spelling, &whole->spelling, sizeof whole->spelling);
    if (whole->kind == TW_COLUMN_TEXT ? !part->codes : !part->numbers) {
        fail_msg("column '%s' has no values", part->name);
        return;
    }
    for (int64_t i = 0; i < rows; i++) {
        if (whole->kind == TW_COLUMN_TEXT)
            assert_string_equal(level_at(part, i), level_at(whole, first + i));
        else
            assert_true(is_same_number(part->numbers[i], whole->numbers[first + i]));
    }
}

static void check_sparse(const tw_sparse *part, const tw_sparse *whole, int64_t first)
{
    const int32_t *starts = part->starts, *all_starts = (const int32_t *)whole->starts + first;
    const size_t entries = (size_t)starts[part->rows];

    assert_int_equal(part->columns, whole->columns);
    for (int64_t i = 0; i <= part->rows; i++)
        assert_int_equal(starts[i], all_starts[i] - all_starts[0]);
    assert_memory_equal(part->indices, (const int32_t *)whole->indices + all_starts[0],
                        entries * sizeof(int32_t));
    assert_memory_equal(part->values, (const double *)whole->values + all_starts[0],
                        entries * sizeof(double));
}

static void check_part(const tw_data *part, const tw_data *whole, int64_t first)
{
    assert_true(first + part->rows <= whole->rows);
    assert_int_equal(part->layout, whole->layout);
    assert_int_equal(part->column_count, whole->column_count);
    for (int64_t j = 0; j < whole->column_count; j++)
        check_column(&part->columns[j], &whole->columns[j], first, part->rows);
    if (whole->libsvm) {
        check_sparse(&part->sparse, &whole->sparse, first);
        check_column(&part->given[TW_TARGET], &whole->given[TW_TARGET], first, part->rows);
    }
    for (int64_t i = part->rows - 1; i >= 0; i = i > 0 ? i / 2 : -1)
        assert_string_equal(tw_table_place(part, i).text, tw_table_place(whole, first + i).text);

    assert_int_equal(part->notes.count, whole->notes.count);
    for (int64_t k = 0; k < whole->notes.count; k++)
        assert_string_equal(part->notes.items[k].message, whole->notes.items[k].message);
}

typedef struct comparison {
    tw_status status;
    int64_t exchanges, most_rows;
} comparison;

/* Leaves the message of a failure in `err`. */
static comparison compare(reading *job, int ranks)
{
    run_ranks(1, read_on_rank, job);
    tw_data *whole = job->tables[0];
    comparison found = {.status = job->statuses[0]};
    int64_t rows = 0;

    err = job->errors[0];
    found.exchanges = run_ranks(ranks, read_on_rank, job);
    for (int r = 0; r < ranks; r++) {
        if (job->statuses[r] != TW_OK)
            assert_string_equal(job->errors[r].message, whole ? "" : err.message);
        assert_int_equal(job->statuses[r], found.status);
        if (!whole)
            continue;
        check_part(job->tables[r], whole, rows);
        rows += job->tables[r]->rows;
        found.most_rows = tw_max(found.most_rows, job->tables[r]->rows);
        tw_data_free(job->tables[r]);
    }
    assert_int_equal(rows, whole ? whole->rows : 0);
    tw_data_free(whole);
    return found;
}

/* A column's usual cell, and the odd one that comes now and then from some row on. # is a digit. */
static const char *const STYLES[][2] = {
    {"#.##", "NA"},
    {"##", "#k"},
    {"##", "0#"},
    {"#", "word#"},
    {"##", "word##"},
    {"#.#", "word##"},
    {"word#", "###"},
    {"word##", "#.#"},
    {"# km", "#.# km"},
    {"", "word"},
    {"", "#.#"},
    {"", ""},
    {"1.###", "\"#,#\""},
    {"\"1,###\"", "\"#,#\""},
    {"\"1,###\"", "#.#"},
    {"#.#", "\"#,#\""},
    {"$#", "€#"},
    {"01/02/202#", "01/25/2024"},
    {"25/02/202#", "01/25/2024"},
    {"2024-01-1#", "#"},
    {"true", "FALSE"},
    {"true", "#"},
    {"word", "\xff"},
    {"6\" nail", "\"a\r\n\"\"b\"\"\n\""},
    {"\"#\n#,#,#\n#;#;#\n\"", "\"\n\n\""},
};

enum { MOST_COLUMNS = 4 };

typedef struct recipe {
    tw_random random;
    int width, styles[MOST_COLUMNS];
    int64_t odd_from[MOST_COLUMNS], odd_every[MOST_COLUMNS], row;
    bool no_header;
    bool utf8; /* else no file lacks a column, since either of two faults may be the one named */
} recipe;

static bool one_in(recipe *plan, int64_t cases)
{
    return tw_random_below(&plan->random, cases) == 0;
}

static void write_cell(recipe *plan, int j, tw_buffer *out)
{
    const bool odd = plan->row >= plan->odd_from[j] && one_in(plan, plan->odd_every[j]);
    for (const char *at = STYLES[plan->styles[j]][odd]; *at; at++) {
        const char byte = *at == '#' ? (char)('1' + tw_random_below(&plan->random, 9)) : *at;
        tw_buffer_append(out, &byte, 1);
    }
}

/* The first column holds 1, so that the number of rows is a total. */
static void write_csv(recipe *plan, int64_t rows, tw_buffer *out)
{
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    const char *end = LINE_ENDS[tw_random_below(&plan->random, 3)];
    const char *separator = one_in(plan, 3) ? ";" : ",";
    const int turn = (int)tw_random_below(&plan->random, plan->width);
    const int width = plan->width - (plan->width > 1 && plan->utf8 && one_in(plan, 10));
    const int64_t ragged = one_in(plan, 8) ? tw_random_below(&plan->random, rows) : -1;

    tw_buffer_print(out, "%s", one_in(plan, 4) ? "\xef\xbb\xbf" : "");
    if (one_in(plan, 4))
        tw_buffer_print(out, "# A title%s%s", end, end);
    for (int j = 0; j <= width && !plan->no_header; j++)
        tw_buffer_print(out, "%c%s", j > 0 ? 'a' + (j + turn) % plan->width : 'n',
                        j < width ? separator : end);
    for (int64_t i = 0; i < rows; i++, plan->row++) {
        tw_buffer_print(out, "%s1", one_in(plan, 20) ? end : "");
        for (int j = 1; j <= width + (i == ragged); j++) {
            tw_buffer_append(out, separator, 1);
            write_cell(plan, (j + turn) % plan->width, out);
        }
        tw_buffer_print(out, "%s", i + 1 < rows || !one_in(plan, 4) ? end : "");
    }
    if (one_in(plan, 4)) {
        tw_buffer_print(out, "%s%" PRId64 "%sTotal", end, rows, separator);
        for (int j = 1; j < width; j++)
            tw_buffer_append(out, separator, 1);
    }
    for (int64_t i = one_in(plan, 4) ? rows / 2 : 0; i > 0; i--)
        tw_buffer_print(out, "%s%.*s", end, width, *separator == ',' ? ",,,," : ";;;;");
}

static void write_libsvm(recipe *plan, int64_t rows, tw_buffer *out)
{
    const int64_t bad = one_in(plan, 4) ? tw_random_below(&plan->random, rows) : -1;

    tw_buffer_print(out, "# \"a comment\n");
    for (int64_t i = 0; i < rows; i++, plan->row++)
        tw_buffer_print(out, "%s%d %" PRId64 ":0.5 %" PRId64 ":%s%s", one_in(plan, 9) ? "\n  " : "",
                        one_in(plan, 2), plan->row % 3, plan->row + 3, i == bad ? "x" : "-2",
                        one_in(plan, 3) ? " # 7:1\r\n" : "\n");
}

static tw_status compare_random_files(uint64_t seed, int64_t most_rows, int most_files)
{
    recipe plan = {.random = {seed}, .utf8 = true};
    reading job = new_reading();
    const bool libsvm = one_in(&plan, 6);
    const int files = 1 + (int)tw_random_below(&plan.random, most_files);

    plan.width = 1 + (int)tw_random_below(&plan.random, MOST_COLUMNS);
    job.options.no_header = plan.no_header = one_in(&plan, 8);
    job.options.format = libsvm ? "libsvm" : NULL;
    for (int j = 0; j < plan.width; j++) {
        plan.styles[j] = (int)tw_random_below(&plan.random, TW_COUNT(STYLES));
        plan.utf8 &= !tw_is(STYLES[plan.styles[j]][1], "\xff");
        plan.odd_from[j] = tw_random_below(&plan.random, most_rows);
        plan.odd_every[j] = one_in(&plan, 2) ? 1 : 1 + tw_random_below(&plan.random, 12);
    }
    while (job.count < files) {
        tw_buffer text = {0};
        const int64_t rows =
            one_in(&plan, 8) ? 0 : most_rows - tw_random_below(&plan.random, most_rows) / 2;
        (libsvm ? write_libsvm : write_csv)(&plan, rows, &text);
        if (one_in(&plan, 8)) {
            tw_buffer packed = {0};
            append_gzip(&packed, text.bytes, text.size);
            tw_buffer_free(&text);
            text = packed;
        }
        add_file(&job, text.bytes, text.size);
        tw_buffer_free(&text);
    }
    return compare(&job, 2 + (int)tw_random_below(&plan.random, 6)).status;
}

static void short_awkward_files_give_the_same_table(void **state)
{
    enum { CASES = 400 };
    static const int64_t ROWS[] = {1, 4, 30, 150};
    int read = 0;

    for (int seed = 0; seed < CASES; seed++)
        read += compare_random_files(seed, ROWS[seed % TW_COUNT(ROWS)], FILE_SLOTS) == TW_OK;
    assert_in_range(read, CASES / 2, CASES - 10);
}

/* Longer than a window, so that ranks start in the middle and must guess. */
static void long_awkward_files_give_the_same_table(void **state)
{
    enum { CASES = 12 };
    int read = 0;

    for (int seed = 0; seed < CASES; seed++)
        read += compare_random_files(seed, 90000, 2) == TW_OK;
    assert_in_range(read, CASES / 2, CASES - 1);
}

static comparison compare_repeated(const char *head, const char *piece, int64_t times,
                                   const char *foot, int ranks)
{
    reading job = new_reading();
    tw_buffer text = {0};

    tw_buffer_print(&text, "%s", head);
    for (int64_t i = 0; i < times; i++)
        tw_buffer_append(&text, piece, strlen(piece));
    tw_buffer_print(&text, "%s", foot);
    add_file(&job, text.bytes, text.size);
    tw_buffer_free(&text);
    return compare(&job, ranks);
}

static void quoted_line_breaks_cost_no_second_reading(void **state)
{
    const comparison plain = compare_repeated("a,b\n", "1,some words in a row\n", 60000, "", 5);
    const comparison quoted =
        compare_repeated("a,b\n", "1,\"some\nwords, in\n\na\nrow\"\n", 60000, "", 5);

    assert_int_equal(plain.most_rows, 60000 / 5);
    assert_in_range(quoted.most_rows, 60000 / 5, 60000 / 5 + 1);
    assert_int_equal(quoted.exchanges, plain.exchanges);
}

static void a_cell_that_holds_a_whole_table_is_one_cell(void **state)
{
    for (int ranks = 2; ranks <= 7; ranks += 5) {
        const comparison found =
            compare_repeated("a,b\n1,x\n2,\"", "3,y\n", 400000, "\"\n4,z\n5,z\n", ranks);
        assert_ok(found.status);
        assert_int_equal(found.most_rows, 2);
    }
}

static void errors_far_down_name_their_line(void **state)
{
    assert_fails(compare_repeated("a,b\n", "1,2\r\n", 300000, "3\n4,5\n", 4).status, TW_ERROR_DATA,
                 "line 300002 has 1 field");
    assert_fails(compare_repeated("a,b\n", "1,2\n", 300000, "3,\"\n4,5\n", 4).status, TW_ERROR_DATA,
                 "line 300002: a quote is never closed");
    assert_fails(compare_repeated("a,b\n1,\"", "1,2\n", 300000, "", 4).status, TW_ERROR_DATA,
                 "a quote is never closed");
    assert_fails(compare_repeated("a,b\n", "\n", 30, "", 4).status, TW_ERROR_DATA, "has no rows");
}

static void blank_lines_of_one_column_are_gaps_unless_they_end_the_file(void **state)
{
    const char *head = "a\n1\n2\n3\n4\n5\n6\n7\n8\n";
    assert_in_range(compare_repeated(head, "\n", 900000, "9\n", 3).most_rows, 300000, 300010);
    assert_int_equal(compare_repeated(head, "\n", 900000, "", 3).most_rows, 8);
}

static void a_pipe_and_the_files_before_it_go_to_the_first_rank(void **state)
{
    static const char PIPED[] = "b,a\nx,3\n", LONGER[] = "a,b\n4,y\n5,y\n6,y\n7,y\n8,y\n9,y\n";
    reading job = new_reading();
    char path[32];
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], PIPED, strlen(PIPED)), strlen(PIPED));
    close(ends[1]);
    tw_format(path, sizeof path, "/dev/fd/%d", ends[0]);
    add_file(&job, "a,b\n1,x\n2,x\n", 12);
    job.paths[job.count++] = path;
    add_file(&job, LONGER, strlen(LONGER));

    run_ranks(4, read_on_rank, &job);
    close(ends[0]);
    int64_t rows = 0;
    for (int r = 0; r < 4; r++) {
        assert_int_equal(job.statuses[r], TW_OK);
        for (int64_t i = 0; i < job.tables[r]->rows; i++)
            assert_true(job.tables[r]->columns[0].numbers[i] == (double)++rows);
        assert_true(r > 0 || rows == 3);
        tw_data_free(job.tables[r]);
    }
    assert_int_equal(rows, 9);
}

static void read_own_copy(void *context, const tw_communicator *link)
{
    reading *job = context;
    tw_options options = job->options;

    options.communicator = *link;
    job->statuses[link->rank] = tw_data_read(&job->paths[link->rank], 1, &options,
                                             &job->tables[link->rank], &job->errors[link->rank]);
}

static void copies_of_another_size_are_refused(void **state)
{
    reading job = new_reading();

    add_file(&job, "a\n1\n2\n3\n", 8);
    add_file(&job, "a\n1\n2\n", 6);
    run_ranks(2, read_own_copy, &job);
    err = job.errors[0];
    assert_fails(job.statuses[0], TW_ERROR_DATA, "is not the file of 8 bytes that rank 0 found");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_awkward_files_give_the_same_table),
        cmocka_unit_test(long_awkward_files_give_the_same_table),
        cmocka_unit_test(quoted_line_breaks_cost_no_second_reading),
        cmocka_unit_test(a_cell_that_holds_a_whole_table_is_one_cell),
        cmocka_unit_test(errors_far_down_name_their_line),
        cmocka_unit_test(blank_lines_of_one_column_are_gaps_unless_they_end_the_file),
        cmocka_unit_test(a_pipe_and_the_files_before_it_go_to_the_first_rank),
        cmocka_unit_test(copies_of_another_size_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
