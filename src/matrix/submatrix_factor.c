#include "matrix/submatrix_factor.h"

#include <cblas.h>
#include <math.h>

#include "base/vector.h"
#include "matrix/crossproduct.h"

enum { PANEL = 32 };

static tw_status reserve(tw_submatrix_factor *factor, int64_t count, tw_error *err)
{
    if (count <= factor->capacity)
        return TW_OK;

    /* An odd number of cache lines in a row spreads a column over the whole cache. */
    const tw_submatrix_factor old = *factor;
    factor->capacity = tw_round_up(count + count / 2, 16) + 8;
    factor->member = TW_NEW(factor->arena, int64_t, factor->capacity);
    factor->r = TW_NEW(factor->arena, double, factor->capacity * factor->capacity);
    TW_CHECK(tw_arena_check(factor->arena, err));

    for (int64_t i = 0; i < old.count; i++) {
        factor->member[i] = old.member[i];
        tw_copy(old.count - i, old.r + i * old.capacity + i, factor->r + i * factor->capacity + i);
    }
    return TW_OK;
}

/* Factors a square on the diagonal. No true pivot is below the ridge, whatever rounding says. */
static void factor_square(tw_submatrix_factor *factor, int64_t begin, int64_t end,
                          const double *ridge)
{
    for (int64_t j = begin; j < end; j++) {
        double *row = factor->r + j * factor->capacity;
        const double least = ridge[factor->member[j]];
        row[j] = sqrt(fmax(row[j] + least, least));
        tw_scale(end - j - 1, 1.0 / row[j], row + j + 1);
        for (int64_t i = j + 1; i < end; i++) {
            double *below = factor->r + i * factor->capacity + i;
            tw_add_scaled(end - i, below, -row[i], row + i, below);
        }
    }
}

/* Replaces b with the solution of R'x = b, for the leading `count` rows and columns. */
static void forward_substitute(const tw_submatrix_factor *factor, int64_t count,
                               const double *noise, double *b)
{
    for (int64_t j = 0; j < count; j++) {
        const double *row = factor->r + j * factor->capacity;
        b[j] = fabs(b[j]) <= noise[factor->member[j]] ? 0.0 : b[j] / row[j];
        if (b[j] != 0.0)
            tw_add_scaled(count - j - 1, b + j + 1, -b[j], row + j + 1, b + j + 1);
    }
}

/* Extends the factored rows from `begin` to `end` to the right, and eliminates them below. */
static void eliminate(const tw_submatrix_factor *factor, int64_t begin, int64_t end)
{
    const int64_t stride = factor->capacity;
    const int64_t rest = factor->count - end;
    double *right = factor->r + begin * stride + end;

    if (begin == end || rest == 0)
        return;
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, (int)(end - begin),
                (int)rest, 1.0, factor->r + begin * (stride + 1), (int)stride, right, (int)stride);
    tw_add_crossproduct((tw_crossproduct){right, end - begin, rest, stride, -1.0,
                                          factor->r + end * (stride + 1), stride});
}

tw_status tw_submatrix_append(tw_submatrix_factor *factor, tw_ridged_matrix matrix,
                              const int64_t *joining, int64_t count, tw_error *err)
{
    const int64_t old = factor->count;

    TW_CHECK(reserve(factor, old + count, err));
    for (int64_t c = 0; c < count; c++)
        factor->member[factor->count++] = joining[c];
    for (int64_t i = 0; i < old; i++)
        for (int64_t c = 0; c < count; c++)
            factor->r[i * factor->capacity + old + c] =
                matrix.values[joining[c] * matrix.stride + factor->member[i]];
    for (int64_t i = old; i < factor->count; i++)
        for (int64_t j = i; j < factor->count; j++)
            factor->r[i * factor->capacity + j] =
                matrix.values[factor->member[i] * matrix.stride + factor->member[j]];

    eliminate(factor, 0, old);
    for (int64_t begin = old; begin < factor->count; begin += PANEL) {
        const int64_t end = tw_min(begin + PANEL, factor->count);
        factor_square(factor, begin, end, matrix.ridge);
        eliminate(factor, begin, end);
    }
    return TW_OK;
}

/* Without the column, the later rows stick out below the diagonal; rotations tuck them in. */
void tw_submatrix_remove(tw_submatrix_factor *factor, int64_t place)
{
    const int64_t count = --factor->count;

    memmove(factor->member + place, factor->member + place + 1,
            (size_t)(count - place) * sizeof *factor->member);
    for (int64_t i = 0; i <= count && place < count; i++) {
        const int64_t from = tw_max(i - 1, place);
        double *row = factor->r + i * factor->capacity + from;
        memmove(row, row + 1, (size_t)(count - from) * sizeof *row);
        if (i > place) {
            double *above = row - factor->capacity;
            const double length = hypot(*above, *row);
            cblas_drot((int)(count - from), above, 1, row, 1, *above / length, *row / length);
        }
    }
}

void tw_submatrix_solve(const tw_submatrix_factor *factor, const double *noise, double *b)
{
    const int64_t count = factor->count;

    forward_substitute(factor, count, noise, b);
    for (int64_t j = count - 1; j >= 0; j--) {
        const double *row = factor->r + j * factor->capacity;
        b[j] = (b[j] - tw_dot(count - j - 1, row + j + 1, b + j + 1)) / row[j];
    }
}
