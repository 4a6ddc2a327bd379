#include "matrix/submatrix_factor.h"

#include <cblas.h>
#include <math.h>

#include "base/vector.h"
#include "matrix/crossproduct.h"

enum { PANEL = 96 };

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

/* Factors the square from `begin` on. No true pivot is below the ridge, whatever rounding says. */
static void factor_corner(tw_submatrix_factor *factor, int64_t begin, const double *ridge)
{
    const int64_t end = factor->count;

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

static void append_panel(tw_submatrix_factor *factor, tw_ridged_matrix matrix,
                         const int64_t *joining, int count)
{
    const int old = (int)factor->count;
    const int stride = (int)factor->capacity;
    double *right = factor->r + old;

    for (int c = 0; c < count; c++)
        factor->member[factor->count++] = joining[c];
    for (int c = 0; c < count; c++) {
        const double *line = matrix.values + joining[c] * matrix.stride;
        for (int64_t i = 0; i <= old + c; i++)
            right[i * stride + c] = line[factor->member[i]];
    }
    if (old > 0) {
        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, old, count, 1.0,
                    factor->r, stride, right, stride);
        tw_add_crossproduct((tw_crossproduct){right, old, count, stride, -1.0,
                                              right + (int64_t)old * stride, stride});
    }
    factor_corner(factor, old, matrix.ridge);
}

tw_status tw_submatrix_append(tw_submatrix_factor *factor, tw_ridged_matrix matrix,
                              const int64_t *joining, int64_t count, tw_error *err)
{
    TW_CHECK(reserve(factor, factor->count + count, err));
    for (int64_t done = 0; done < count; done += PANEL)
        append_panel(factor, matrix, joining + done, (int)tw_min(PANEL, count - done));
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
