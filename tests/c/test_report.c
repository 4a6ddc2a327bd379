#include <math.h>
#include <string.h>
#include <thalweg/thalweg.h>

#include "base/random.h"
#include "check.h"
#include "report/student.h"
#include "report/words.h"

enum { ROWS = 40, COLUMNS = 3 };

static void student_tails_match_their_closed_forms(void **state)
{
    static const double POINTS[] = {0.0, 0.1, 1.0, -2.5, 40.0, 1e6};

    for (int i = 0; i < TW_COUNT(POINTS); i++) {
        const double t = POINTS[i];
        assert_close(tw_student_tails(t, 1), 1.0 - M_2_PI * atan(fabs(t)), 1e-14);
        assert_close(tw_student_tails(t, 2), 1.0 - fabs(t) / sqrt(2.0 + t * t), 1e-14);
        assert_close(tw_student_tails(t, 1e8), erfc(fabs(t) * M_SQRT1_2), 1e-6);
    }
    assert_close(tw_student_critical(0.05, 1), tan(0.475 * M_PI), 1e-12);
    assert_close(tw_student_critical(0.05, INFINITY), 1.959963984540054, 1e-12);
}

static void figures_hide_no_value(void **state)
{
    assert_string_equal(tw_figure_count(999).text, "999");
    assert_string_equal(tw_figure_count(1234567).text, "1,234,567");
    assert_string_equal(tw_figure_digits(12345.6, 3).text, "12346");
    assert_string_equal(tw_figure_digits(-0.0, 3).text, "0");
    assert_string_equal(tw_figure_digits(NAN, 3).text, "");
    assert_string_equal(tw_figure_decimals(2e-7, 3).text, "2.00e-07");
    assert_string_equal(tw_figure_decimals(-1e300, 3).text, "-1.00e+300");
}

static void assert_page_has(const tw_report *report, const char *member, bool expected)
{
    char *html = NULL;

    assert_ok(tw_report_html(report, NULL, &html, &err));
    char *data = strstr(html, "application/json");
    *strchr(data, '<') = '\0';
    assert_int_equal(strstr(data, member) != NULL, expected);
    tw_free(html);
}

static void an_array_gets_the_panels_that_suit_its_width(void **state)
{
    static const char *const VIEWS[] = {"\"curve\"", "\"boundary\"", "\"bands\""};
    tw_random random = {1};
    float x[ROWS * COLUMNS];
    double y[ROWS];

    for (int i = 0; i < ROWS * COLUMNS; i++)
        x[i] = (float)tw_random_normal(&random);
    for (int i = 0; i < ROWS; i++)
        y[i] = i % 2;
    for (int columns = 1; columns <= COLUMNS; columns++) {
        tw_data *data = NULL;
        tw_model *model = NULL;
        assert_ok(
            tw_data_from_dense(&(tw_dense){x, TW_FLOAT32, ROWS, columns, 1, ROWS}, &data, &err));
        tw_data_set(data, TW_TARGET, y);
        assert_ok(tw_fit(data, NULL, &model, &err));

        tw_report report = {&(const tw_model *){model}, 1, data, NULL};
        assert_page_has(&report, VIEWS[columns - 1], true);
        report.data = NULL;
        assert_page_has(&report, "\"view\"", false);
        tw_model_free(model);
        tw_data_free(data);
    }
}

static bool bowl_for_positive_x(void *context, int64_t size, const double *x, double *value,
                                double *gradient)
{
    *value = (x[0] + 1.0) * (x[0] + 1.0) + x[1] * x[1];
    gradient[0] = 2.0 * (x[0] + 1.0);
    gradient[1] = 2.0 * x[1];
    return x[0] >= 0.0;
}

static void a_callback_is_drawn_without_leaving_its_bounds(void **state)
{
    const tw_problem problem = {.function = bowl_for_positive_x,
                                .size = 2,
                                .start = (double[]){3.0, 1.0},
                                .lower = (double[]){0.0, -INFINITY}};
    tw_model *result = NULL;

    assert_ok(tw_minimize(&problem, NULL, &result, &err));
    assert_page_has(&(tw_report){&(const tw_model *){result}, 1, NULL, &problem}, "\"landscape\"",
                    true);
    tw_model_free(result);
}

static void there_must_be_a_run(void **state)
{
    char *text = NULL;

    assert_fails(tw_report_html(&(tw_report){0}, NULL, &text, &err), TW_ERROR_USAGE, "no runs");
    assert_fails(tw_runs_summary(NULL, 0, &text, &err), TW_ERROR_USAGE, "no runs");
    assert_fails(tw_trace_save(NULL, 0, "-", &err), TW_ERROR_USAGE, "no runs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_tails_match_their_closed_forms),
        cmocka_unit_test(figures_hide_no_value),
        cmocka_unit_test(an_array_gets_the_panels_that_suit_its_width),
        cmocka_unit_test(a_callback_is_drawn_without_leaving_its_bounds),
        cmocka_unit_test(there_must_be_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
