#include "matrix/triangle.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>

#include "base/budget.h"
#include "base/vector.h"
#include "matrix/crossproduct.h"
#include "matrix/lapack.h"

/* LAPACK's Cholesky stops at a bad pivot where we must skip it, so panels are factored here. */
enum { PANEL = 64 };

enum { BYTES_IN_COPIES = 4 * sizeof(double) };

bool tw_factor_fits(double cells)
{
    return cells * BYTES_IN_COPIES <= (double)tw_budget_bytes();
}

tw_status tw_triangle_init(tw_triangle *triangle, int64_t size, tw_arena *arena, tw_error *err)
{
    const double cells = (double)size * (double)size;
    if (!tw_factor_fits(cells))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "this fit factors a matrix of %" PRId64 " by %" PRId64
                       ", which cannot be streamed and needs --memory %.0fM; "
                       "a smooth loss with --l2 or --l1 can do without it",
                       size, size, ceil(cells * BYTES_IN_COPIES / 0x1p20));

    *triangle = (tw_triangle){
        .size = size,
        .r = TW_NEW(arena, double, (size * size)),
        .skipped = TW_NEW(arena, bool, size),
        .diagonal = TW_NEW(arena, double, size),
    };
    return tw_arena_check(arena, err);
}

/* Factors the square from `begin` to `end`. A skipped row is left as a row of the identity. */
static void factor_square(tw_triangle *triangle, int64_t begin, int64_t end, const bool *held,
                          double tolerance)
{
    const int64_t size = triangle->size;

    for (int64_t j = begin; j < end; j++) {
        double *row = triangle->r + j * size;
        const bool is_held = held && held[j];
        triangle->skipped[j] = is_held || !(row[j] > tolerance * fabs(triangle->diagonal[j]));
        if (triangle->skipped[j]) {
            triangle->dependent += !is_held;
            tw_zero(end - j, row + j);
            row[j] = 1.0;
            continue;
        }
        triangle->least_pivot = fmin(triangle->least_pivot, row[j] / triangle->diagonal[j]);
        tw_scale(end - j, 1.0 / sqrt(row[j]), row + j);
        for (int64_t i = j + 1; i < end; i++) {
            double *below = triangle->r + i * size + i;
            tw_add_scaled(end - i, below, -row[i], row + i, below);
        }
    }
}

void tw_triangle_factor(tw_triangle *triangle, const bool *held, double tolerance)
{
    const int64_t size = triangle->size;
    double *r = triangle->r;

    triangle->dependent = 0;
    triangle->least_pivot = 1.0;
    for (int64_t j = 0; j < size; j++)
        triangle->diagonal[j] = r[j * size + j];

    for (int64_t begin = 0; begin < size; begin += PANEL) {
        const int64_t end = tw_min(begin + PANEL, size);
        const int rest = (int)(size - end);
        double *right = r + begin * size + end;

        factor_square(triangle, begin, end, held, tolerance);
        if (rest > 0)
            cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, PANEL, rest,
                        1.0, r + begin * size + begin, (int)size, right, (int)size);
        for (int64_t j = begin; j < end; j++)
            if (triangle->skipped[j])
                tw_zero(size - j, r + j * size + j);
        if (rest > 0)
            tw_add_crossproduct(
                (tw_crossproduct){right, PANEL, rest, size, -1.0, r + end * size + end, size});
    }
}

void tw_triangle_back_substitute(const tw_triangle *triangle, int64_t count, double *b)
{
    for (int64_t j = count - 1; j >= 0; j--) {
        const double *row = triangle->r + j * triangle->size;
        b[j] = triangle->skipped[j]
                   ? 0.0
                   : (b[j] - tw_dot(count - j - 1, row + j + 1, b + j + 1)) / row[j];
    }
}

void tw_triangle_solve(const tw_triangle *triangle, double *b)
{
    const int64_t size = triangle->size;

    for (int64_t j = 0; j < size; j++) {
        if (triangle->skipped[j])
            continue;
        const double *row = triangle->r + j * size;
        b[j] /= row[j];
        tw_add_scaled(size - j - 1, b + j + 1, -b[j], row + j + 1, b + j + 1);
    }
    tw_triangle_back_substitute(triangle, size, b);
}

void tw_triangle_relation(const tw_triangle *triangle, int64_t column, double *multiples)
{
    for (int64_t j = 0; j < triangle->size; j++)
        multiples[j] = j < column ? triangle->r[j * triangle->size + column] : 0.0;
    tw_triangle_back_substitute(triangle, column, multiples);
}

void tw_triangle_invert(const tw_triangle *triangle, double *inverse)
{
    const int64_t size = triangle->size;
    const bool *skipped = triangle->skipped;
    const int order = (int)size;
    int info = 0;

    for (int64_t i = 0; i < size; i++)
        for (int64_t j = i; j < size; j++)
            inverse[i * size + j] = skipped[j] ? (double)(i == j) : triangle->r[i * size + j];
    if (size > 0)
        dpotri_("L", &order, inverse, &order, &info, 1); /* our upper triangle is LAPACK's lower */
    for (int64_t i = 0; i < size; i++) {
        if (skipped[i])
            inverse[i * size + i] = 0.0;
        for (int64_t j = 0; j < i; j++)
            inverse[i * size + j] = inverse[j * size + i];
    }
}
