/* The vectorised converter against strtod, and dates against timegm. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/random.h"
#include "base/text.h"
#include "read/cell.h"
#include "read/input.h"
#include "read/scan.h"

#include "check.h"

enum { CELL_SIZE = 64 };

typedef void (*cell_writer)(tw_random *random, int tile, char *cell);

/* Returns the share of cells that the converter took. Each of those must be exactly strtod's. */
static double check_converter(cell_writer write_cell, int tiles)
{
    static char text[TW_PADDING + TW_TILE * CELL_SIZE + TW_PADDING];
    tw_random random = {1};
    int64_t taken = 0, offered = 0;

    for (int tile = 0; tile < tiles; tile++) {
        tw_spans spans = {.text = text + TW_PADDING,
                          .count = 1 + tw_random_below(&random, TW_TILE)};
        for (uint32_t i = 0, at = 0; i < spans.count; i++) {
            write_cell(&random, tile, text + TW_PADDING + at);
            spans.begin[i] = at;
            spans.end[i] = at + (uint32_t)strlen(spans.text + at);
            at = spans.end[i] + 1;
        }

        double values[TW_TILE];
        tw_conversion outcome;
        TW_PICK(tw_convert_plain)(&spans, '.', values, &outcome);
        for (int i = 0, left = 0; i < spans.count; i++) {
            const char *cell = spans.text + spans.begin[i];
            char *end = NULL;
            const double want = strtod(cell, &end);
            if (left < outcome.left_count && outcome.left[left] == i)
                left++;
            else if (*end || end == cell || values[i] != want ||
                     !signbit(values[i]) != !signbit(want))
                fail_msg("'%s' became %.17g with %s", cell, values[i], tw_instruction_set());
        }
        offered += spans.count;
        taken += spans.count - outcome.left_count;
    }
    return (double)taken / (double)offered;
}

static void check_every_variant(cell_writer write_cell, double least_taken)
{
    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++)
        assert_true(check_converter(write_cell, 1500) >= least_taken);
}

static void write_digits(tw_random *random, int tile, char *cell)
{
    const int64_t digits = 1 + tw_random_below(random, 1 + tile % 22);
    const int64_t point = tw_random_below(random, digits + 3);
    if (tw_random_below(random, 2))
        *cell++ = '-';
    for (int64_t i = 0; i < digits; i++) {
        if (i == point)
            *cell++ = '.';
        *cell++ = (char)('0' + (i == 0) + tw_random_below(random, 10 - (i == 0)));
    }
    *cell = '\0';
}

static void write_printed(tw_random *random, int tile, char *cell)
{
    static const char *const FORMATS[] = {"%.17g", "%.18e", "%g", "%.6f", "%.3E", "%.0e"};
    const double value =
        tw_random_normal(random) * pow(10.0, (double)tw_random_below(random, 7) - 3.0);
    tw_format(cell, CELL_SIZE, FORMATS[tile % TW_COUNT(FORMATS)], value);
}

/* Exactly half way between two doubles, or as near to it as the digits allow. */
static void write_tie(tw_random *random, int tile, char *cell)
{
    const double low = ldexp(1.0 + tw_random_uniform(random), (int)tw_random_below(random, 70));
    const long double middle = ((long double)low + nextafter(low, INFINITY)) / 2;
    tw_format(cell, CELL_SIZE, tile % 2 ? "%.*Lg" : "%.*Le", 16 + tile / 2 % 7, middle);
}

static void write_jumble(tw_random *random, int tile, char *cell)
{
    static const char BYTES[] = "00123456789..--+eE,/: \xb0\xae";
    for (int64_t left = tw_random_below(random, 2 + tile % 28); left > 0; left--)
        *cell++ =
            BYTES[tw_random_below(random, tw_random_below(random, 2) ? 11 : sizeof BYTES - 1)];
    *cell = '\0';
}

/* Tiles of nothing but short integers and gaps take a path of their own, up to an odd cell. */
static void write_count(tw_random *random, int tile, char *cell)
{
    static const char *const ODD[] = {"",   "NA", "-0",  "1e", "-", "--1",
                                      "1-", "2.", "1e3", "4:", "x7"};
    const int64_t range = (int64_t)pow(10.0, 1 + tile % 9);
    if (tw_random_below(random, 50) == 0)
        tw_format(cell, CELL_SIZE, "%s", ODD[tile % TW_COUNT(ODD)]);
    else
        tw_format(cell, CELL_SIZE, "%d", (int)(tw_random_below(random, range) - range / 10));
}

static void short_integers_are_exact(void **state)
{
    check_every_variant(write_count, 0.98);
}

static void plain_decimals_round_correctly(void **state)
{
    check_every_variant(write_digits, 0.99);
}

static void printed_doubles_read_back(void **state)
{
    check_every_variant(write_printed, 0.8);
}

static void near_ties_round_correctly_or_are_left(void **state)
{
    check_every_variant(write_tie, 0.5);
}

static void malformed_numbers_are_left(void **state)
{
    check_every_variant(write_jumble, 0.05);
}

static void dates_agree_with_timegm(void **state)
{
    static const struct {
        const char *format;
        bool has_time;
        int offset;
    } SPELLINGS[] = {
        {"%Y-%m-%d", false, 0},
        {"%Y/%m/%d", false, 0},
        {"%d.%m.%Y", false, 0},
        {"%d %b %Y", false, 0},
        {"%d-%b-%Y", false, 0},
        {"%B %d, %Y", false, 0},
        {"%Y-%m-%dT%H:%M:%SZ", true, 0},
        {"%Y-%m-%d %H:%M:%S.000 UTC", true, 0},
        {"%Y-%m-%d %I:%M:%S %p", true, 0},
        {"%Y-%m-%dT%H:%M:%S+05:30", true, 19800},
        {"%Y-%m-%d %H:%M:%S -0800", true, -28800},
    };
    tw_random random = {2};

    for (int i = 0; i < 20000; i++) {
        const int k = i % TW_COUNT(SPELLINGS);
        struct tm date = {.tm_year = -300, .tm_mday = 1 + (int)tw_random_below(&random, 250000)};
        date.tm_sec = SPELLINGS[k].has_time ? (int)tw_random_below(&random, 86400) : 0;
        const time_t seconds = timegm(&date) - SPELLINGS[k].offset;

        char text[CELL_SIZE];
        const size_t length = strftime(text, sizeof text, SPELLINGS[k].format, &date);
        const tw_cell cell = tw_cell_read((tw_text){text, length}, &(tw_missing){0});
        if (cell.kind != TW_CELL_DATE || cell.value != (double)seconds / 86400)
            fail_msg("'%s' became %.17g", text, cell.value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_integers_are_exact),
        cmocka_unit_test(plain_decimals_round_correctly),
        cmocka_unit_test(printed_doubles_read_back),
        cmocka_unit_test(near_ties_round_correctly_or_are_left),
        cmocka_unit_test(malformed_numbers_are_left),
        cmocka_unit_test(dates_agree_with_timegm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
