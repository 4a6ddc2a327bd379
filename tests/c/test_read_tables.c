/* Small delimited files as people save them. In a description, 'x' is a level and @ marks a date.
 */
#include "base/text.h"
#include "reading.h"

typedef struct example {
    const char *text, *want;
    const char *option, *value;
} example;

/* What is wanted is the table's description, or after a '!' some words of a fault or an error. */
static void check_examples(const example *examples, int count)
{
    for (const example *each = examples; each < examples + count; each++) {
        tw_data *table = NULL;
        const tw_status status =
            try_reading(file_of(each->text), each->option, each->value, &table);
        const char *got = status == TW_OK ? described(table) : err.message;
        if (*each->want == '!' ? !strstr(got, each->want + 1) : !tw_is(got, each->want))
            fail_msg("\n%s\ngave %s\nnot  %s", each->text, got, each->want);
        tw_data_free(table);
    }
}

#define CHECK_EXAMPLES(...)                          \
    static const example EXAMPLES[] = {__VA_ARGS__}; \
    check_examples(EXAMPLES, TW_COUNT(EXAMPLES))

#define GIVES(file, description)              \
    {                                         \
        .text = (file), .want = (description) \
    }
#define WITH(flag, setting, file, description)   \
    {                                            \
        (file), (description), (flag), (setting) \
    }

static void dialects_give_the_clean_table(void **state)
{
    static const char CLEAN[] = "a=1.5|-2 b='x'|'y z'";
    CHECK_EXAMPLES(
        GIVES("a,b\n1.5,x\n-2,y z\n", CLEAN), GIVES("a;b\n1,5;x\n-2;y z", CLEAN),
        GIVES("a\tb\r\n1.5\tx\r\n-2\ty z\r\n", CLEAN), GIVES("a|b\r1.5|x\r-2|y z\r", CLEAN),
        GIVES("\xef\xbb\xbf\"a\",\"b\"\n\"1.5\",\"x\"\r\n\"-2\",\"y z\"", CLEAN),
        GIVES("a , b \n 1.5, \"x\" \n-2 ,y\xc2\xa0z \n", CLEAN),
        GIVES("\n\na,b\n\n1.5,x\n  \n-2,y z\n,\n,\n\n", CLEAN),
        GIVES("a,b,\n1.5,x,\n-2,y z,\n", CLEAN), GIVES("a,b\n1.5,x,\n-2,y z,\n", CLEAN),
        GIVES("a,b,\n1.5,x\n-2,y z\n", CLEAN), GIVES(",,\n,a,b\n,1.5,x\n,-2,y z\n", CLEAN),
        GIVES("Sales, 2024\n\na;b\n1,5;x\n-2;y z\n", CLEAN),
        GIVES("Sales,\n,\na,b\n1.5,x\n-2,y z\n", CLEAN),
        GIVES("sep=;\na;b\n1.5;x\n-2;y z\n", CLEAN),
        GIVES("# by: a, b, c\n# on: Monday\na,b\n1.5,x\n-2,y z\n", CLEAN),
        GIVES("a,b\n1.5,x\n-2,y z\n-0.5,Total\n\n", CLEAN),
        WITH("sep", " ", "a b\n1.5 x\n-2 \"y z\"\n", CLEAN),
        WITH("no-header", "true", "1,x\n2,y\n", "x0=1|2 x1='x'|'y'"),
        WITH("encoding", "windows-1252", "caf\xe9,b\n\x80\x35,\xfc\n", "café=5 b='ü'"));
}

static void rows_are_not_mistaken_for_decoration(void **state)
{
    CHECK_EXAMPLES(GIVES("firm,n\nBP,3\nShell,4\nTotal,5\n", "firm='BP'|'Shell'|'Total' n=3|4|5"),
                   GIVES(",a\n0,5\n1,6\n", "=0|1 a=5|6"),
                   GIVES("a,b\n1,2\n,\n3,4\n", "a=1||3 b=2||4"), GIVES("a\n1\n\n3\n\n", "a=1||3"),
                   GIVES("a\n1\n\"\"\n", "a=1|"), GIVES("#,b\n1,#2\n", "#=1 b='#2'"),
                   GIVES("a,b\nx;y;z,1\nu;v;w,2\n", "a='x;y;z'|'u;v;w' b=1|2"));
}

static void totals_are_not_read_as_data(void **state)
{
    static const char CLEAN[] = "shop='a'|'b' n=1|2";
    static const char SUBTOTALS[] = "shop,n\na,1\na,2\na Total,3\nb,4\nb Total,4\nGrand Total,7\n";
    CHECK_EXAMPLES(
        GIVES("shop,n\na,1\nb,2\nTOTAL (2 shops),3\n", CLEAN),
        GIVES("shop,n\na,1\nb,2\n,\nSum:,3\n", CLEAN),
        GIVES(SUBTOTALS, "!line 4 holds totals of the rows above it"),
        GIVES("year;shop;n\n2024;a;1,5\n2024;b;2\n2024;Subtotal;3,5\n2025;a;1\n", "!line 4 holds"),
        GIVES("shop,n\na,1\nb,2\nTotal,3\nPer shop,1.5\n", "!line 4 holds"),
        WITH("keep-totals", "true", SUBTOTALS,
             "shop='a'|'a'|'a Total'|'b'|'b Total'|'Grand Total' n=1|2|3|4|4|7"),
        WITH("keep-totals", "true", "shop,n\na,1\nb,2\nTotal,3\n", "shop='a'|'b'|'Total' n=1|2|3"),
        GIVES("loss,n\nx,1\nx,1\ntotal,2\nx,1\ntotal,9\n",
              "loss='x'|'x'|'total'|'x'|'total' n=1|1|2|1|9"));
}

static void a_label_without_the_sums_is_noted_unless_it_is_a_category(void **state)
{
    static const char *const FILES[] = {"shop,n\na,1\nb,4\nAverage,2.5\n",
                                        "grade,n\naverage,1\ngood,4\naverage,2.5\n"};
    for (int i = 0; i < TW_COUNT(FILES); i++) {
        tw_data *table = NULL;
        assert_ok(try_reading(file_of(FILES[i]), NULL, NULL, &table));
        assert_int_equal(table->rows, 3);
        assert_int_equal(tw_notes_have(&table->notes, "totals_label"), i == 0);
        tw_data_free(table);
    }
}

static void quotes(void **state)
{
    CHECK_EXAMPLES(
        GIVES("a,b\n\"x,\"\"y\"\"\",\"p\r\nq\"\n", "a='x,\"y\"' b='p\nq'"),
        GIVES("a,b\n5\" pipe,1\nrod,2\n\"Big\" Joe,3\n",
              "a='5\" pipe'|'rod'|'\"Big\" Joe' b=1|2|3"),
        GIVES("a,b\n1,2\n\"x,3\n4,5\n", "!line 3: a quote is never closed"),
        GIVES("a,b\n1,\"x\n2,y\n3,\"z\"\n", "!line 2: a quote opens a cell and is not closed"),
        GIVES("a,b\n\"x\ny\",1\n2\t,3,4\n", "!line 4 has 3 fields, but the header has 2"));
}

static void number_spellings(void **state)
{
    CHECK_EXAMPLES(
        GIVES("a\n+1\n.5\n5.\n1e3\n-inf\n", "a=1|0.5|5|1000|-inf"),
        GIVES("a\n(2.5)\n3-\n−4\n", "a=-2.5|-3|-4"),
        GIVES("a,b\n\"$1,234.50\",1 200\n-$7,1'300\n", "a=1234.5|-7 b=1200|1300"),
        GIVES("a,b\n\"1,234\",\"12,34,567\"\n", "a=1234 b=1234567"),
        GIVES("a;b\n1.234;1\n1.234,5 €;2\n", "a=1234|1234.5 b=1|2"),
        GIVES("a;b\n1.234;0,5\n", "a=1234 b=0.5"), GIVES("a;b\n1.234;0.5\n", "a=1.234 b=0.5"),
        GIVES("a;b\n1,234;5\n", "a=1.234 b=5"), GIVES("a\tb\n1.234\t5\n", "a=1.234 b=5"),
        GIVES("a;b\n7;5\n1.234;5\n", "!line 3, column 'a': '1.234' could have a decimal mark or"),
        GIVES("a\tb\n1,234\t5\n", "!pass --decimal"),
        WITH("decimal", ",", "a;b\n1.234;5\n", "a=1234 b=5"),
        WITH("decimal", ",", "a;b\n1.5;5\n", "!'1.5' does not have the decimal mark"),
        GIVES("a;b\n1,5;1\n2.5;2\n", "!line 3, column 'a': '2.5' has another decimal mark"),
        GIVES("a\n$5\n€6\n", "!'€6' has another currency than '$5'"));
}

static void types_and_missing_cells(void **state)
{
    CHECK_EXAMPLES(GIVES("a,b\nNA,NA\n?,None\n#DIV/0!,\n4,EU\n", "a=|||4 b='NA'|'None'||'EU'"),
                   GIVES("zip,b\n94110,007\n02134,1.5\n", "zip='94110'|'02134' b=7|1.5"),
                   GIVES("a\nTRUE\nfalse\nNA\n", "a=1|0|"),
                   GIVES("a\ntrue\nmaybe\n", "a='true'|'maybe'"),
                   GIVES("a\n1st\n2nd\n1st\n", "a='1st'|'2nd'|'1st'"),
                   GIVES("a\ne\xcc\x81\n\xc3\xa9\n", "a='é'|'é'"),
                   GIVES("a\n12k\n2\n3\n", "!line 2, column 'a': '12k' is not a number"),
                   GIVES("a\n1\n2\ntrue\n", "!line 4, column 'a': 'true' is not a number"),
                   GIVES("a\n1.6L\n1.6L\n", "a='1.6L'|'1.6L'"),
                   GIVES("a\n1.5 kg\n2 kg\n", "!'1.5 kg' is not a number"),
                   WITH("na", "-999,-", "a,b\n-999.0,-\n-,NA\n1,x\n", "a=||1 b=|'NA'|'x'"));
}

/* 19,723 is 1 January 2024. */
static void dates(void **state)
{
    CHECK_EXAMPLES(
        GIVES("a\n2024-01-01 12:00\nNA\n2 Jan 24\n", "a=@19723.5||@19724"),
        GIVES("a\n01/02/2024\n13/01/2024\n", "a=@19754|@19735"),
        GIVES("a\n1/2/2024\n1/13/2024\n", "a=@19724|@19735"),
        GIVES("a,b\n1/2/2024,1/13/24\n", "a=@19724 b=@19735"),
        GIVES("a\n1/1/2024\n01/02/2024\n", "!line 3, column 'a': '01/02/2024' is ambiguous"),
        WITH("date-order", "mdy", "a\n01/02/2024\n", "a=@19724"),
        GIVES("a\n13/1/2024\n1/13/2024\n", "!has another order of day and month"),
        GIVES("a\n2024-01-01\n2024-01-02\n2023-02-29\n", "!'2023-02-29' is not a date"),
        GIVES("a\n1\u00a0Jan\u00a02024 6:00\u202fPM\n", "a=@19723.75"),
        GIVES("a\n2024-01-01\n45227\n2024-01-02\n", "!line 3, column 'a': '45227' is not a date"),
        GIVES("a\n1.2.10\n", "a='1.2.10'"));
}

static void refusals(void **state)
{
    CHECK_EXAMPLES(
        GIVES("", "!is empty"), GIVES(" \n\n", "!is empty"), GIVES("a,b\n", "!has no rows"),
        GIVES("a,b,c\n1,2,3\n4,5\n6,7,8\n", "!line 3 has 2 fields, but the header has 3"),
        GIVES("a,b\n1,2\n3,4\nSource: me\n", "!remove it if it is not a row: Source: me"),
        GIVES("a,a\n1,2\n", "!columns 1 and 2 are both named 'a'"),
        GIVES("a\nx\ncaf\xe9\n", "!line 3, column 'a': the text is not UTF-8"),
        GIVES("\xff\xfe\x61\n1\n", "!line 1: the text is not UTF-8"),
        GIVES("PK\x03\x04", "!workbook"), WITH("encoding", "klingon", "a\n1\n", "!is unknown"),
        WITH("encoding", "ascii", "a\n\xe9\n", "!is not valid ascii"),
        WITH("sep", ";;", "a\n1\n", "!one ASCII character"));
}

static void names_match_loosely_unless_ambiguous(void **state)
{
    tw_data *table = table_of(" Größe ,ab,AB,income\n1,2,3,4\n");
    int64_t index = 0;

    assert_int_equal(tw_table_lookup(table, "GRÖSSE "), 0);
    assert_int_equal(tw_table_lookup(table, "AB"), 2);
    assert_int_equal(tw_table_lookup(table, "Ab"), -1);
    assert_fails(tw_table_find(table, "Ab", &index, &err), TW_ERROR_DATA, "several columns");
    assert_fails(tw_table_find(table, "incmoe", &index, &err), TW_ERROR_DATA, "mean 'income'");
    tw_data_free(table);
}

static void requests_choose_the_header_and_the_types(void **state)
{
    const char *path =
        file_of("Made,by,us,on,Monday\ny,zip,n,when,other\nNA,1,007,1/2/24,x\nno,2,8,,x\n");
    const tw_column_request columns[] = {
        {.name = "Y", .want = TW_WANT_TARGET},
        {.name = "zip", .want = TW_WANT_TEXT},
        {.name = "n", .want = TW_WANT_NUMBERS},
        {.name = "when", .want = TW_WANT_DATES, .spelling.date_order = 'm'},
    };
    const tw_read_request request = {columns, TW_COUNT(columns), .others = TW_WANT_NOTHING};
    tw_data *table = NULL;

    assert_ok(tw_read_table(&path, 1, &request, NULL, &table, &err));
    assert_string_equal(described(table), "y=|'no' zip='1'|'2' n=7|8 when=@19724| other=|");
    assert_true(tw_notes_have(&table->notes, "title_rows"));
    tw_data_free(table);

    const char *names[] = {"when", "zip", "n"}, *fields[] = {"1/2/24", "a,\"b\"\n", NULL};
    assert_ok(tw_read_fields(names, fields, 3, &request, NULL, &table, &err));
    assert_string_equal(described(table), "when=@19724 zip='a,\"b\"' n=");
    tw_data_free(table);
}

static void a_value_is_not_taken_for_a_name(void **state)
{
    const char *path = file_of("lapsed,age\nyes,30\nno,40\n");
    const tw_column_request target = {.name = "yes", .want = TW_WANT_TARGET};
    tw_data *table = NULL;

    assert_ok(tw_read_table(&path, 1, &(tw_read_request){.columns = &target, .column_count = 1},
                            NULL, &table, &err));
    assert_string_equal(described(table), "lapsed='yes'|'no' age=30|40");
    tw_data_free(table);
}

static void files_are_matched_by_name(void **state)
{
    const char *second = "B;extra;a\n\ny;0;2\n";
    const char *paths[] = {file_of("a,b,c\n1,x,5\n"), file_of_bytes(1, second, strlen(second))};
    tw_data *table = NULL;

    assert_ok(tw_read_table(paths, 2, NULL, NULL, &table, &err));
    assert_non_null(strstr(described(table), "a=1|2 b='x'|'y' c=fault"));
    assert_non_null(strstr(table->columns[2].fault, "has no column 'c'"));
    assert_true(tw_notes_have(&table->notes, "extra_column"));

    char place[64];
    tw_format(place, sizeof place, "%s line 3", paths[1]);
    assert_string_equal(tw_table_place(table, 1).text, place);
    tw_data_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dialects_give_the_clean_table),
        cmocka_unit_test(rows_are_not_mistaken_for_decoration),
        cmocka_unit_test(totals_are_not_read_as_data),
        cmocka_unit_test(a_label_without_the_sums_is_noted_unless_it_is_a_category),
        cmocka_unit_test(quotes),
        cmocka_unit_test(number_spellings),
        cmocka_unit_test(types_and_missing_cells),
        cmocka_unit_test(dates),
        cmocka_unit_test(refusals),
        cmocka_unit_test(names_match_loosely_unless_ambiguous),
        cmocka_unit_test(requests_choose_the_header_and_the_types),
        cmocka_unit_test(a_value_is_not_taken_for_a_name),
        cmocka_unit_test(files_are_matched_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
