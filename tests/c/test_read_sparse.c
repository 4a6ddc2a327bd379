/* Borrowed arrays and LIBSVM files. */
#include <math.h>

#include "base/text.h"
#include "read/elements.h"
#include "reading.h"

/* Each row as "label index:value ...;". */
static void assert_rows(const tw_data *table, const char *want)
{
    const tw_sparse *x = &table->sparse;
    const double *labels = table->given[TW_TARGET].numbers;
    tw_buffer got = {0};

    for (int64_t row = 0, at = 0; row < x->rows; row++) {
        if (labels && !isnan(labels[row]))
            tw_buffer_print(&got, "%g", labels[row]);
        for (; at < tw_index_at(x->starts, x->index_type, row + 1); at++)
            tw_buffer_print(&got, " %d:%g", (int)tw_index_at(x->indices, x->index_type, at),
                            tw_real_at(x->values, x->type, at));
        tw_buffer_print(&got, ";");
    }
    assert_string_equal(got.bytes, want);
    tw_buffer_free(&got);
}

static void dense_arrays_are_borrowed_and_named(void **state)
{
    const double values[6] = {0};
    const char *const names[] = {"a", "B", "c"}, *const twins[] = {"a", "b", "a"};
    tw_dense x = {.values = values, .rows = 2, .columns = 3};
    tw_data *table = NULL;

    assert_ok(tw_data_from_dense(&x, &table, &err));
    assert_ptr_equal(table->dense.values, values);
    assert_int_equal(table->dense.row_stride, 3);
    assert_int_equal(tw_table_lookup(table, "x2"), 2);
    assert_int_equal(tw_table_lookup(table, "x3"), -1);
    assert_fails(tw_data_set_names(table, twins, &err), TW_ERROR_DATA, "named 'a'");
    assert_ok(tw_data_set_names(table, names, &err));
    assert_int_equal(tw_table_lookup(table, "b"), 1);

    const char *const labels[] = {"no ", "yes", "no"};
    assert_fails(tw_data_set_labels(table, (int32_t[]){0, 3}, labels, 3, &err), TW_ERROR_DATA,
                 "row 1");
    assert_ok(tw_data_set_labels(table, (int32_t[]){0, 2}, labels, 3, &err));
    assert_int_equal(table->given[TW_TARGET].codes[0], table->given[TW_TARGET].codes[1]);
    tw_data_free(table);

    x.row_stride = 6;
    x.column_stride = 2;
    assert_fails(tw_data_from_dense(&x, &table, &err), TW_ERROR_USAGE, "strides must be 1");
}

static void sparse_matrices_are_copied_only_for_repeats(void **state)
{
    const float values[] = {1, 2, 3, 4};
    int64_t indices[] = {2, 0, 1, 2}, starts[] = {0, 3, 3, 4};
    const tw_sparse x = {values, indices, starts, TW_FLOAT32, TW_INT64, .rows = 3, .columns = 3};
    tw_data *table = NULL;

    assert_ok(tw_data_from_sparse(&x, &table, &err));
    assert_ptr_equal(table->sparse.indices, indices);
    tw_data_free(table);

    indices[2] = 2;
    assert_ok(tw_data_from_sparse(&x, &table, &err));
    assert_rows(table, " 2:4 0:2;; 2:4;");
    tw_data_free(table);

    indices[3] = 3;
    assert_fails(tw_data_from_sparse(&x, &table, &err), TW_ERROR_DATA, "row 2 of the sparse");
    indices[1] = -1;
    assert_fails(tw_data_from_sparse(&x, &table, &err), TW_ERROR_DATA, "has the index -1");
    starts[2] = 2;
    assert_fails(tw_data_from_sparse(&x, &table, &err), TW_ERROR_DATA, "ends before it starts");
}

static void libsvm_is_known_by_its_first_row(void **state)
{
    tw_data *table =
        table_of("# \"header\n3\n+1 qid:7 5:0.5\t0:-2e-3 # 9:9\r\n\n  -1  2:1#x y\n 4:1 ");
    assert_rows(table, "3;1 5:0.5 0:-0.002;-1 2:1; 4:1;");
    assert_int_equal(table->sparse.columns, 6);
    assert_int_equal(tw_table_lookup(table, "5"), 5);
    assert_non_null(strstr(tw_table_place(table, 2).text, "line 5"));
    tw_data_free(table);
}

static void bad_libsvm_names_its_line(void **state)
{
    static const char *const CASES[][2] = {
        {"1 1:1\n1 2:x\n", "line 2: 'x' is not a finite number"},
        {"1 1:1\n1 2:inf\n", "line 2: 'inf' is not a finite number"},
        {"1 1:1\n1 -2:1\n", "line 2: '-2:1' is not index:value"},
        {"1 1:1\n1,2 2:1\n", "line 2: '1,2' is not a label"},
        {"1 1:1\n\n0 3:1 2:1 3:1\n", "line 3: '0' starts a row that repeats an index"},
        {"1 268435456:1\n", "above the limit of 268435455"},
    };
    tw_data *table = NULL;
    for (int i = 0; i < TW_COUNT(CASES); i++)
        assert_fails(try_reading(file_of(CASES[i][0]), NULL, NULL, &table), TW_ERROR_DATA,
                     CASES[i][1]);
}

/* Its rows grow denser, so the first forecast of the entries is too low. */
static void a_long_libsvm_file_keeps_every_entry(void **state)
{
    tw_buffer text = {0}, want = {0};
    for (int row = 0; row < 40000; row++) {
        const size_t start = text.size;
        tw_buffer_print(&text, "%d", row);
        for (int k = 0; k < row / 2500; k++)
            tw_buffer_print(&text, " %d:%g", row + k, k / 4.0);
        tw_buffer_print(&want, "%s;", text.bytes + start);
        tw_buffer_print(&text,
                        row < 20000 ? " # a comment that takes room but holds no entry\n" : "\n");
    }
    tw_data *table = NULL;
    assert_ok(try_reading(file_of(text.bytes), "format", "libsvm", &table));
    assert_rows(table, want.bytes);
    tw_data_free(table);
    tw_buffer_free(&text);
    tw_buffer_free(&want);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_arrays_are_borrowed_and_named),
        cmocka_unit_test(sparse_matrices_are_copied_only_for_repeats),
        cmocka_unit_test(libsvm_is_known_by_its_first_row),
        cmocka_unit_test(bad_libsvm_names_its_line),
        cmocka_unit_test(a_long_libsvm_file_keeps_every_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
