/* The parts of the cd solver, and the whole of it on every layout, against plain arithmetic. */
#include <math.h>
#include <thalweg/fit.h>

#include "base/vector.h"
#include "check.h"
#include "matrices.h"
#include "matrix/columns.h"
#include "matrix/submatrix_factor.h"
#include "objective/risk.h"
#include "solver/risk_solvers.h"

static void copies_equal_the_columns(void **state)
{
    tw_random random = {1};

    for (int trial = 0; trial < 30; trial++) {
        tw_arena arena = {0};
        const int64_t rows = 1 + tw_random_below(&random, 70);
        const test_matrix m = random_matrix(&random, rows, 12, &arena);
        int64_t *wanted = TW_NEW(&arena, int64_t, m.x.columns);
        double *column = TW_NEW(&arena, double, rows);
        tw_columns columns;

        assert_ok(tw_columns_init(&columns, &m.x, &arena, &err));
        for (int64_t first = 0; first < 2; first++) {
            int64_t count = 0;
            for (int64_t j = first; j < m.x.columns; j += 2)
                wanted[count++] = j;
            assert_ok(tw_columns_fetch(&columns, wanted, count, &err));
        }
        for (int64_t j = 0; j < m.x.columns; j++) {
            tw_zero(rows, column);
            TW_PICK(tw_column_kernel)->add(columns.copy[j], 1.0, NULL, column);
            for (int64_t i = 0; i < rows; i++)
                assert_close(column[i], m.plain[i * m.x.columns + j], 1e-14);
        }
        tw_arena_free(&arena);
    }
}

static void a_factor_solves_whatever_came_and_went(void **state)
{
    enum { SIZE = 130, LENGTH = 150 };
    tw_random random = {2};
    tw_arena arena = {0};
    const double *lines = random_normals(&random, (int64_t)SIZE * LENGTH, &arena);
    double *matrix = TW_NEW(&arena, double, ((int64_t)SIZE * SIZE));
    const double no_noise[SIZE] = {0};
    double ridge[SIZE], b[SIZE];
    int64_t order[SIZE];
    tw_submatrix_factor factor = {.arena = &arena};

    for (int64_t i = 0; i < SIZE; i++) {
        order[i] = i;
        ridge[i] = 0.5;
        for (int64_t j = 0; j < SIZE; j++)
            matrix[i * SIZE + j] = tw_dot(LENGTH, lines + i * LENGTH, lines + j * LENGTH);
    }
    tw_random_shuffle(&random, order, SIZE);

    const int64_t cuts[] = {0, 5, 6, 110, SIZE};
    for (int round = 1; round < TW_COUNT(cuts); round++) {
        assert_ok(tw_submatrix_append(&factor, (tw_ridged_matrix){matrix, SIZE, ridge},
                                      order + cuts[round - 1], cuts[round] - cuts[round - 1],
                                      &err));
        tw_submatrix_remove(&factor, round == 1 ? factor.count - 1 : round - 2);
        for (int64_t f = 0; f < factor.count; f++) {
            b[f] = 0.5 * (double)f;
            for (int64_t g = 0; g < factor.count; g++)
                b[f] += matrix[factor.member[f] * SIZE + factor.member[g]] * (double)g;
        }
        tw_submatrix_solve(&factor, no_noise, b);
        for (int64_t f = 0; f < factor.count; f++)
            assert_close(b[f], (double)f, 1e-9);
    }
    tw_arena_free(&arena);
}

static void solve_and_check(tw_random *random, const char *name, int64_t rows, int64_t widest)
{
    tw_arena arena = {0};
    const test_matrix m = random_matrix(random, rows, widest, &arena);
    const tw_loss_type *type = tw_loss_find(name);
    const tw_loss loss = {type, 0.5, .outputs = type->link == TW_LINK_SOFTMAX ? 3 : 1};
    double *y = TW_NEW(&arena, double, rows);
    const tw_examples examples = {m.x, y, random_weights(random, rows, &arena), NULL};
    const tw_options *options = tw_options_or_defaults(NULL);
    tw_risk risk;

    for (int64_t i = 0; i < rows; i++)
        y[i] = (double)tw_random_below(random, tw_max(loss.outputs, 2));
    assert_ok(tw_risk_init(
        &risk, &(tw_risk_request){&examples, &loss, options, .intercept = true, .keeps_rows = true},
        &err));

    const int64_t size = risk.objective.size;
    double *l1 = TW_NEW(&arena, double, size);
    double *lower = TW_NEW(&arena, double, size);
    for (int64_t j = 0; j < size; j++) {
        l1[j] = j % risk.width ? 0.004 : 0.0;
        lower[j] = j % risk.width % 3 ? -0.05 : -INFINITY;
    }
    risk.objective.penalty = (tw_penalty){.l1 = l1, .lower = lower};

    tw_run run = {&risk.objective, options, .parameters = TW_NEW(&arena, double, size)};
    assert_ok(tw_solve(&tw_cd_solver, &run, &err));
    assert_int_equal(run.outcome, TW_CONVERGED);

    const double reported = run.value;
    const double last_score = risk.scores[loss.outputs * rows - 1];
    assert_ok(tw_run_evaluate(&run, &err));
    assert_close(reported, run.value, 1e-12);
    assert_close(last_score, risk.scores[loss.outputs * rows - 1], 1e-10);
    assert_close(tw_gradient_norm(&risk.objective.penalty, size, run.parameters, run.gradient), 0.0,
                 1e-8);
    tw_arena_free(&run.arena);
    tw_risk_free(&risk);
    tw_arena_free(&arena);
}

static void the_solver_leaves_no_pull_on_any_layout(void **state)
{
    const char *const losses[] = {"squared", "huber", "logistic", "poisson", "softmax"};
    tw_random random = {3};

    for (int trial = 0; trial < 4 * TW_COUNT(losses); trial++)
        solve_and_check(&random, losses[trial / 4], trial % 2 ? 60 : 200, trial % 2 ? 300 : 6);
}

static bool cancel_when_spent(void *context, const char *stage, double fraction)
{
    return (*(int *)context)-- > 0;
}

static void a_search_ends_cleanly_wherever_it_is_cancelled(void **state)
{
    enum { ROWS = 40, COLUMNS = 500 };
    tw_random random = {4};
    tw_arena arena = {0};
    const double *x = random_normals(&random, (int64_t)ROWS * COLUMNS, &arena);
    double *y = random_normals(&random, ROWS, &arena);
    tw_data *data = NULL;
    tw_options *options = NULL;
    tw_model *model = NULL;

    for (int64_t i = 0; i < ROWS; i++)
        y[i] += 5.0 * x[i * COLUMNS + 7];
    assert_ok(tw_data_from_dense(&(tw_dense){.values = x, .rows = ROWS, .columns = COLUMNS}, &data,
                                 &err));
    tw_data_set(data, TW_TARGET, y);
    assert_ok(tw_options_new(&options, &err));
    assert_ok(tw_options_set(options, "l1", "cv", &err));
    assert_ok(tw_options_set(options, "path-length", "20", &err));

    for (int calls = 1; !model; calls *= 3) {
        int left = calls;
        tw_options_on_progress(options, cancel_when_spent, &left);
        const tw_status status = tw_fit(data, options, &model, &err);
        assert_int_equal(status, left < 0 ? TW_ERROR_CANCELLED : TW_OK);
    }
    assert_close(tw_model_describe(model)->coef[7], 5.0, 0.2);
    tw_model_free(model);
    tw_options_free(options);
    tw_data_free(data);
    tw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_equal_the_columns),
        cmocka_unit_test(a_factor_solves_whatever_came_and_went),
        cmocka_unit_test(the_solver_leaves_no_pull_on_any_layout),
        cmocka_unit_test(a_search_ends_cleanly_wherever_it_is_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
