/* Every kernel, in every instruction set that this machine runs, against plain loops. */
#include <math.h>

#include "base/threads.h"
#include "base/vector.h"
#include "check.h"
#include "matrices.h"
#include "matrix/crossproduct.h"
#include "matrix/gram.h"
#include "matrix/pass.h"
#include "matrix/subset.h"
#include "matrix/triangle.h"

typedef void property(const test_matrix *m, tw_random *random, tw_arena *arena);

static void for_random_matrices(property *check, int count, int64_t widest)
{
    const int threads = tw_threads_use(3);

    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        tw_random random = {7};
        for (int trial = 0; trial < count; trial++) {
            tw_arena arena = {0};
            const int64_t rows = 1 + tw_random_below(&random, trial % 10 == 9 ? 1500
                                                              : trial % 2     ? 70
                                                                              : 9);
            const test_matrix m = random_matrix(&random, rows, trial % 3 ? widest : 5, &arena);
            check(&m, &random, &arena);
            tw_arena_free(&arena);
        }
    }
    tw_threads_use(threads);
}

static void check_products(const test_matrix *m, tw_random *random, tw_arena *arena)
{
    const int64_t rows = m->x.rows;
    const int64_t columns = m->x.columns;
    const int64_t outputs = 1 + tw_random_below(random, 7);
    const double *coef = random_normals(random, outputs * columns, arena);
    const double *multipliers = random_normals(random, outputs * rows, arena);
    double *scores = TW_NEW(arena, double, (outputs * rows));
    double *sums = TW_NEW(arena, double, (outputs * columns));
    double *squares = TW_NEW(arena, double, (outputs * columns));
    tw_pass pass;

    assert_ok(tw_pass_init(&pass, &m->x, outputs, arena, &err));
    tw_pass_scores(&pass, coef, scores);
    tw_pass_sums(&pass, multipliers, false, sums);
    tw_pass_sums(&pass, multipliers, true, squares);

    for (int64_t k = 0; k < outputs; k++) {
        for (int64_t i = 0; i < rows; i++) {
            for (int64_t j = 0; j < columns; j++) {
                const double x = m->plain[i * columns + j];
                scores[k * rows + i] -= x * coef[k * columns + j];
                sums[k * columns + j] -= x * multipliers[k * rows + i];
                squares[k * columns + j] -= x * x * multipliers[k * rows + i];
            }
            assert_close(scores[k * rows + i], 0.0, 1e-12);
        }
    }
    for (int64_t at = 0; at < outputs * columns; at++) {
        assert_close(sums[at], 0.0, 1e-11);
        assert_close(squares[at], 0.0, 1e-10);
    }
}

static void products_match_plain_loops(void **state)
{
    for_random_matrices(check_products, 120, 70);
}

static void a_pass_in_pieces_gives_the_same_bits(void **state)
{
    enum { ROWS = 200001, COLUMNS = 9 };
    const int threads = tw_threads_use(3);
    tw_arena arena = {0};
    const double *values = random_normals(&(tw_random){5}, (int64_t)ROWS * COLUMNS, &arena);
    const tw_block block = {
        .kind = TW_BLOCK_ROWS, .columns = COLUMNS, .values = values, .row_stride = COLUMNS};
    const tw_matrix x = {.rows = ROWS, .columns = COLUMNS, .block_count = 1, .blocks = &block};
    double first[COLUMNS], again[COLUMNS];
    tw_pass pass;

    assert_ok(tw_pass_init(&pass, &x, 1, &arena, &err));
    assert_true(pass.pieces > 1);
    tw_pass_sums(&pass, NULL, false, first);
    for (int repeat = 0; repeat < 5; repeat++) {
        tw_pass_sums(&pass, NULL, false, again);
        assert_memory_equal(first, again, sizeof first);
    }
    for (int64_t at = 0; at < (int64_t)ROWS * COLUMNS; at++)
        first[at % COLUMNS] -= values[at];
    for (int j = 0; j < COLUMNS; j++)
        assert_close(first[j], 0.0, 1e-9);
    tw_arena_free(&arena);
    tw_threads_use(threads);
}

static double *plain_gram(const test_matrix *m, const double *weights, tw_arena *arena)
{
    const int64_t size = m->x.columns;
    double *gram = TW_NEW(arena, double, (size * size));

    for (int64_t i = 0; i < m->x.rows; i++)
        for (int64_t a = 0; a < size; a++)
            for (int64_t b = 0; m->plain[i * size + a] != 0.0 && b < size; b++)
                gram[a * size + b] += weights[i] * m->plain[i * size + a] * m->plain[i * size + b];
    return gram;
}

static void check_gram(const test_matrix *m, tw_random *random, tw_arena *arena)
{
    const double *weights = random_weights(random, m->x.rows, arena);
    const double *expected = plain_gram(m, weights, arena);
    double *found = TW_NEW(arena, double, m->x.columns * m->x.columns);
    tw_gram gram;

    assert_ok(tw_gram_init(&gram, &m->x, tw_options_or_defaults(NULL), arena, &err));
    assert_ok(tw_gram_compute(&gram, NULL, (tw_sample){0}, found, &err)); /* must leave no trace */
    assert_ok(tw_gram_compute(&gram, weights, (tw_sample){0}, found, &err));
    for (int64_t cell = 0; cell < m->x.columns * m->x.columns; cell++)
        assert_close(found[cell], expected[cell], 1e-11);
}

static void gram_matches_plain_loops(void **state)
{
    for_random_matrices(check_gram, 60, 30);
    for_random_matrices(check_gram, 6, 400);
}

/* A solution must reproduce any right-hand side that the matrix can make. */
static void check_solves(const tw_triangle *triangle, const double *gram, const double *truth,
                         tw_arena *arena)
{
    const int64_t size = triangle->size;
    double *solution = TW_NEW(arena, double, size);

    for (int64_t j = 0; j < size; j++)
        solution[j] = tw_dot(size, gram + j * size, truth);
    tw_triangle_solve(triangle, solution);
    for (int64_t j = 0; j < size; j++)
        assert_close(tw_dot(size, gram + j * size, solution), tw_dot(size, gram + j * size, truth),
                     1e-4);
}

static void check_factors(const test_matrix *m, tw_random *random, tw_arena *arena)
{
    const int64_t size = m->x.columns;
    const double *weights = random_weights(random, m->x.rows, arena);
    const double *truth = random_normals(random, size, arena);
    double *gram = plain_gram(m, weights, arena);
    tw_triangle triangle;

    assert_ok(tw_triangle_init(&triangle, size, arena, &err));
    assert_ok(tw_triangle_from_rows(&triangle,
                                    &(tw_qr_job){.x = &m->x,
                                                 .weights = weights,
                                                 .tolerance = 1e-9,
                                                 .options = tw_options_or_defaults(NULL)},
                                    &err));
    assert_true(size - triangle.dependent <= m->x.rows);
    check_solves(&triangle, gram, truth, arena);

    /* A ridge on all but the empty columns makes those the only ones to skip. */
    int64_t empty = 0;
    for (int64_t j = 0; j < size; j++) {
        empty += gram[j * size + j] == 0.0;
        gram[j * size + j] *= 1.01;
    }
    tw_copy(size * size, gram, triangle.r);
    tw_triangle_factor(&triangle, NULL, 1e-10);
    assert_int_equal(triangle.dependent, empty);
    check_solves(&triangle, gram, truth, arena);
}

static void factors_solve_singular_systems(void **state)
{
    for_random_matrices(check_factors, 30, 60);
}

static void check_subset(const test_matrix *m, tw_random *random, tw_arena *arena)
{
    enum { COUNT = 12 };
    const tw_examples examples = {.x = m->x, .y = random_normals(random, m->x.rows, arena)};
    const double *coef = random_normals(random, m->x.columns, arena);
    int64_t rows[COUNT];
    double scores[COUNT];
    tw_subset subset = {0};

    for (int i = 0; i < COUNT; i++)
        rows[i] = tw_random_below(random, m->x.rows);
    assert_ok(tw_subset_gather(&subset, &examples, rows, COUNT, &err));
    assert_ok(tw_matrix_scores(&subset.examples.x, 1, NULL, coef, scores, &err));
    for (int i = 0; i < COUNT; i++) {
        assert_close(scores[i], tw_dot(m->x.columns, m->plain + rows[i] * m->x.columns, coef),
                     1e-12);
        assert_true(subset.examples.y[i] == examples.y[rows[i]]);
    }
    tw_subset_free(&subset);
}

static void subsets_hold_the_chosen_rows(void **state)
{
    for_random_matrices(check_subset, 30, 10);
}

static void compressed_columns_score_like_rows(void **state)
{
    /* [[1, 0, 2], [0, 0, 3]] */
    const tw_block block = {.kind = TW_BLOCK_CSC,
                            .columns = 3,
                            .values = (double[]){1, 3, 2},
                            .indices = (int32_t[]){0, 1, 0},
                            .starts = (int32_t[]){0, 1, 1, 3}};
    double scores[2];

    assert_ok(tw_matrix_scores(&(tw_matrix){2, 3, 1, .blocks = &block}, 1, (double[]){0.5},
                               (double[]){10, 100, 1000}, scores, &err));
    assert_close(scores[0], 2010.5, 0.0);
    assert_close(scores[1], 3000.5, 0.0);
}

static void check_crossproduct(int64_t rows, int64_t columns, tw_random *random, tw_arena *arena)
{
    const int64_t stride = columns + 3;
    const double *a = random_normals(random, rows * stride - 3, arena);
    double *sums = TW_NEW(arena, double, (columns * columns));

    tw_fill(columns * columns, 1.0, sums);
    tw_add_crossproduct((tw_crossproduct){a, rows, columns, stride, -2.0, sums, columns});
    for (int64_t j = 0; j < columns; j++) {
        for (int64_t k = 0; k < columns; k++) {
            double expected = 1.0;
            for (int64_t i = 0; j <= k && i < rows; i++)
                expected -= 2.0 * a[i * stride + j] * a[i * stride + k];
            assert_close(sums[j * columns + k], expected, 1e-10);
        }
    }
}

static void crossproducts_change_only_the_upper_triangle(void **state)
{
    static const int64_t SHAPES[][2] = {{1, 1}, {3, 24}, {128, 25}, {129, 55}, {300, 131}};
    tw_random random = {3};
    tw_arena arena = {0};

    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++)
        for (int i = 0; i < TW_COUNT(SHAPES); i++)
            check_crossproduct(SHAPES[i][0], SHAPES[i][1], &random, &arena);
    tw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_plain_loops),
        cmocka_unit_test(a_pass_in_pieces_gives_the_same_bits),
        cmocka_unit_test(gram_matches_plain_loops),
        cmocka_unit_test(crossproducts_change_only_the_upper_triangle),
        cmocka_unit_test(factors_solve_singular_systems),
        cmocka_unit_test(subsets_hold_the_chosen_rows),
        cmocka_unit_test(compressed_columns_score_like_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
