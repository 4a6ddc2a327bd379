/* Through the public API, so that the sanitizers see the paths that pytest checks in depth. */
#include <math.h>
#include <thalweg/thalweg.h>

#include "base/memory.h"
#include "base/random.h"
#include "check.h"

enum { ROWS = 101, COLUMNS = 70 };

static double dense[ROWS][COLUMNS], values[ROWS * COLUMNS], classes[ROWS];
static int32_t indices[ROWS * COLUMNS], starts[ROWS + 1];

static int make_rows(void **state)
{
    tw_random random = {7};

    for (int i = 0; i < ROWS; i++) {
        int32_t at = starts[i];
        for (int j = 0; j < COLUMNS; j++) {
            if (j == 0 || tw_random_uniform(&random) < 0.08) {
                values[at] = dense[i][j] = tw_random_normal(&random);
                indices[at++] = j;
            }
        }
        starts[i + 1] = at;
        classes[i] = (double)tw_random_below(&random, 3);
    }
    return 0;
}

/* `settings` is a method with its options, as in a comparison. */
static tw_options *options_for(const char *settings)
{
    tw_options *all = NULL, *run = NULL;

    assert_ok(tw_options_new(&all, &err));
    assert_ok(tw_options_set(all, "method", settings, &err));
    assert_ok(tw_options_for_run(all, 0, &run, &err));
    tw_options_free(all);
    return run;
}

static tw_model *fit(bool sparse, const double *y, const tw_options *options)
{
    tw_data *data = NULL;
    tw_model *model = NULL;

    if (sparse)
        assert_ok(tw_data_from_sparse(
            &(tw_sparse){values, indices, starts, .rows = ROWS, .columns = COLUMNS}, &data, &err));
    else
        assert_ok(
            tw_data_from_dense(&(tw_dense){dense, .rows = ROWS, .columns = COLUMNS}, &data, &err));
    tw_data_set(data, TW_TARGET, y);
    assert_ok(tw_fit(data, options, &model, &err));
    tw_data_free(data);
    return model;
}

static void sparse_and_dense_rows_descend_alike(void **state)
{
    const char *runs[] = {
        "gd:epochs=300:loss=squared:lower=-0.1",
        "gd:epochs=20:loss=squared:line-search:standardize",
        "sgd:epochs=3:loss=squared:l2=0.1",
        "sgd:epochs=3:loss=softmax:l1=0.001:l2=0.1:lower=-0.01",
        "sgd:epochs=3:loss=abs(y-pred):lr=0.01:average:l2=0.1",
        "nesterov:epochs=3:loss=softmax:batch-size=60:l2=0.1",
        "adadelta:epochs=3:loss=poisson:batch-size=5:clip=1",
        "amsgrad:epochs=30:loss=softmax:batch-size=9:holdout=0.2:patience=2:noise=0.1"};

    for (int i = 0; i < TW_COUNT(runs); i++) {
        tw_options *options = options_for(runs[i]);
        assert_ok(tw_options_set(options, "as-given", NULL, &err));
        tw_model *models[] = {fit(false, classes, options), fit(true, classes, options)};
        const tw_model_info *want = tw_model_describe(models[0]),
                            *got = tw_model_describe(models[1]);
        assert_true(got->iterations > 0 && got->iterations == want->iterations);
        assert_close(got->objective, want->objective, 1e-10);
        tw_model_free(models[0]);
        tw_model_free(models[1]);
        tw_options_free(options);
    }
}

static void formulas_recover_their_parameters(void **state)
{
    const char *runs[] = {"auto", "auto:loss=abs(y-pred)", "lbfgs:lower=0",
                          "sgd:lr=0.002:epochs=2000:tol=1e-10"};
    double y[ROWS];

    for (int i = 0; i < ROWS; i++)
        y[i] = 2.0 * exp(0.5 * dense[i][0]);
    for (int i = 0; i < TW_COUNT(runs); i++) {
        tw_options *options = options_for(runs[i]);
        assert_ok(tw_options_set(options, "model", "a*exp(b*x0)", &err));
        assert_ok(tw_options_set(options, "init", "a=1,b=0.1", &err));
        tw_model *model = fit(false, y, options);
        assert_int_equal(tw_model_describe(model)->outcome, TW_CONVERGED);
        assert_close(tw_model_describe(model)->coef[0], 2.0, 1e-8);
        assert_close(tw_model_describe(model)->coef[1], 0.5, 1e-8);
        tw_model_free(model);
        tw_options_free(options);
    }
}

/* A saddle at the origin, a kink along x = 0, and minima at (0, 1) and (0, -1). */
static bool ridge(void *calls_left, int64_t size, const double *x, double *value, double *gradient)
{
    *value = fabs(x[0]) + (x[1] * x[1] - 1.0) * (x[1] * x[1] - 1.0);
    gradient[0] = (x[0] > 0.0) - (x[0] < 0.0);
    gradient[1] = 4.0 * x[1] * (x[1] * x[1] - 1.0);
    return --*(int *)calls_left > 0;
}

static void minimize_passes_saddles_and_kinks_and_can_be_cancelled(void **state)
{
    const double starts_at[][2] = {{0.0, 0.0}, {0.7, 0.3}};
    tw_model *result = NULL;

    for (int i = 0; i < TW_COUNT(starts_at); i++) {
        tw_problem problem = {ridge, &(int){100000}, 2, .start = starts_at[i]};
        assert_ok(tw_minimize(&problem, NULL, &result, &err));
        assert_int_equal(tw_model_describe(result)->outcome, TW_CONVERGED);
        assert_close(tw_model_describe(result)->objective, 0.0, 1e-10);
        tw_model_free(result);

        problem.context = &(int){4};
        assert_fails(tw_minimize(&problem, NULL, &result, &err), TW_ERROR_CANCELLED, "failed");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_and_dense_rows_descend_alike),
        cmocka_unit_test(formulas_recover_their_parameters),
        cmocka_unit_test(minimize_passes_saddles_and_kinks_and_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, make_rows, NULL);
}
