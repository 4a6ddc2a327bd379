#include <thalweg/minimize.h>

#include "base/options.h"
#include "check.h"

static tw_options *options_with(const char *method, const char *rates)
{
    tw_options *options = NULL;

    assert_ok(tw_options_new(&options, &err));
    assert_ok(tw_options_set(options, "method", method, &err));
    assert_ok(tw_options_set(options, "lr", rates, &err));
    return options;
}

static void listed_rates_go_to_the_methods_that_lack_one(void **state)
{
    const struct {
        const char *label, *method;
        double rate;
    } want[] = {{"gd lr=0.1", "gd", 0.1},
                {"gd lr=0.2", "gd", 0.2},
                {"adam lr=1 average", "adam", 1},
                {"lbfgs", "lbfgs", 0}};
    tw_options *options = options_with("gd, adam:lr=1:average,lbfgs", "0.1,0.2"), *run = NULL;

    assert_int_equal(tw_options_run_count(options), TW_COUNT(want));
    for (int i = 0; i < TW_COUNT(want); i++) {
        assert_ok(tw_options_for_run(options, i, &run, &err));
        assert_string_equal(run->label, want[i].label);
        assert_string_equal(run->method, want[i].method);
        assert_int_equal(run->lr.count, want[i].rate > 0);
        assert_true(run->lr.count == 0 || run->lr.values[0] == want[i].rate);
        assert_int_equal(run->average, i == 2);
        assert_int_equal(tw_options_run_count(run), 1);
        tw_options_free(run);
    }
    assert_fails(tw_options_for_run(options, 4, &run, &err), TW_ERROR_USAGE, "no run 4");
    tw_options_free(options);
}

static void a_bad_setting_names_its_entry(void **state)
{
    tw_options *options = options_with("gd,adam:momentun=0.5", "1"), *run = NULL;

    assert_fails(tw_options_for_run(options, 1, &run, &err), TW_ERROR_USAGE,
                 "adam:momentun=0.5: unknown option 'momentun'; did you mean 'momentum'?");
    tw_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listed_rates_go_to_the_methods_that_lack_one),
        cmocka_unit_test(a_bad_setting_names_its_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
