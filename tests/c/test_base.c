#include <math.h>

#include "base/number.h"
#include "base/options.h"
#include "base/random.h"
#include "base/text.h"
#include "base/threads.h"
#include "check.h"

static void numbers_survive_a_round_trip(void **state)
{
    tw_random random = {1};
    for (int i = 0; i < 10000; i++) {
        const double value =
            ldexp(tw_random_normal(&random), (int)tw_random_below(&random, 2000) - 1000);
        char text[TW_NUMBER_TEXT_SIZE];
        double back = 0.0;
        assert_true(tw_number_parse(text, tw_number_text(value, text), &back));
        assert_true(back == value);
    }
}

static void numbers_out_of_range_saturate(void **state)
{
    double value = 0.0;
    assert_true(tw_number_parse("-1e999", 6, &value) && value == -INFINITY);
    assert_true(tw_number_parse("+1e-999", 7, &value) && value == 0.0);
    assert_false(tw_number_parse("12k", 3, &value));
    assert_false(tw_number_parse("+-1", 3, &value));
}

static void bad_options_name_the_remedy(void **state)
{
    tw_options *options = NULL;
    assert_ok(tw_options_new(&options, &err));
    assert_fails(tw_options_set(options, "wieghts", "w", &err), TW_ERROR_USAGE, "mean 'weights'");
    assert_fails(tw_options_set(options, "alpha", "1", &err), TW_ERROR_USAGE, "--lr");
    assert_fails(tw_options_set(options, "l2", "-1", &err), TW_ERROR_USAGE, "0 or more");
    assert_fails(tw_options_set(options, "lr", "nan", &err), TW_ERROR_USAGE, "above 0");
    assert_fails(tw_options_set(options, "seed", "1.5", &err), TW_ERROR_USAGE, "whole");
    assert_fails(tw_options_set(options, "se", "robsut", &err), TW_ERROR_USAGE, "mean 'robust'");
    tw_options_free(options);
}

static void a_copy_of_options_outlives_the_original(void **state)
{
    tw_options *options = NULL;
    tw_options *copy = NULL;
    assert_ok(tw_options_new(&options, &err));
    assert_ok(tw_options_set(options, "lr", "0.1, 0.5", &err));
    assert_ok(tw_options_set(options, "positive_class", "yes", &err));
    assert_ok(tw_options_copy(options, &copy, &err));
    tw_options_free(options);
    assert_close(copy->lr.values[1], 0.5, 0.0);
    assert_string_equal(copy->positive_class, "yes");
    tw_options_free(copy);
}

static void every_preset_is_valid(void **state)
{
    tw_options *options = NULL;
    assert_ok(tw_options_new(&options, &err));
    for (int i = 0; tw_option_at(i); i++)
        if (tw_option_at(i)->preset)
            assert_ok(
                tw_options_set(options, tw_option_at(i)->name, tw_option_at(i)->preset, &err));
    tw_options_free(options);
}

static void messages_cannot_drive_a_terminal(void **state)
{
    tw_error_set(&err, 0, "column %s", "\x1b[2J\xc2\x9b\xff\xc3\xa9");
    assert_string_equal(err.message, "column ?[2J???\xc3\xa9");
}

static void an_impossible_allocation_sticks(void **state)
{
    tw_arena arena = {0};
    assert_null(TW_NEW(&arena, double, INT64_MAX / 2));
    assert_non_null(TW_NEW(&arena, double, 1));
    assert_fails(tw_arena_check(&arena, &err), TW_ERROR_MEMORY, "memory");
    tw_arena_free(&arena);
}

static void shares_cover_the_range_once(void **state)
{
    for (int parts = 1; parts < 9; parts++) {
        int64_t next = 0;
        for (int part = 0; part < parts; part++) {
            const tw_range range = tw_share(101, 16, part, parts);
            assert_int_equal(range.begin, next);
            next = range.end;
        }
        assert_int_equal(next, 101);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_survive_a_round_trip),
        cmocka_unit_test(numbers_out_of_range_saturate),
        cmocka_unit_test(bad_options_name_the_remedy),
        cmocka_unit_test(a_copy_of_options_outlives_the_original),
        cmocka_unit_test(every_preset_is_valid),
        cmocka_unit_test(messages_cannot_drive_a_terminal),
        cmocka_unit_test(an_impossible_allocation_sticks),
        cmocka_unit_test(shares_cover_the_range_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
