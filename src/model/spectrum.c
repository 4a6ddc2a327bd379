/*
 * Everything here comes from A, the centred design with each row multiplied by the root of its
 * weight: from A'A if it is tall, and from AA' if it is wide.
 */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <thalweg/diagnostics.h>

#include "base/budget.h"
#include "base/vector.h"
#include "matrix/gram.h"
#include "matrix/moments.h"
#include "matrix/pass.h"
#include "matrix/scatter.h"
#include "matrix/triangle.h"
#include "prepare/plan.h"
#include "solver/eigen.h"

/* How many columns of AA' one pass over the rows gives. */
enum { ROWS_AT_ONCE = 8 };

/* Leverages from a Cholesky factor with a smaller relative pivot would have too few digits. */
static const double LEAST_PIVOT = 1e-5;

typedef struct spectrum {
    const tw_options *options;
    tw_plan *plan;
    tw_design design;
    tw_matrix x; /* led by a column of ones, which is ignored without an intercept */
    const double *weight;
    double weight_sum;
    double mean_share; /* 1 / weight_sum, or 0 without an intercept */
    bool wide;
    tw_eigen square; /* A'A or AA' */
    double *gram;    /* of `x`, weighted but not centred, if it is tall */
    double *means;   /* of the columns of `x`, if it is tall */
    double *roots;   /* of the weights, if it is wide */
    double *target;  /* centred */
    tw_arena arena;
} spectrum;

static double weight_of(const spectrum *of, int64_t row)
{
    return of->weight ? of->weight[row] : 1.0;
}

static double mean_of(const spectrum *of, const double *values)
{
    const int64_t rows = of->x.rows;
    return of->mean_share * (of->weight ? tw_dot(rows, of->weight, values) : tw_sum(rows, values));
}

static tw_status square_columns(spectrum *of, tw_error *err)
{
    const int64_t width = of->x.columns, size = of->square.size;
    double *sums = of->gram = TW_NEW(&of->arena, double, (width * width));
    tw_gram gram;

    of->means = TW_NEW(&of->arena, double, width);
    TW_CHECK(tw_gram_init(&gram, &of->x, of->options, &of->arena, err));
    TW_CHECK(tw_gram_compute(&gram, of->weight, (tw_sample){0}, sums, err));
    tw_add_scaled(width, of->means, of->mean_share, sums, of->means);
    for (int64_t j = 1; j < width; j++)
        tw_add_scaled(size, sums + j * width + 1, -sums[j], of->means + 1,
                      of->square.matrix + (j - 1) * size);
    return TW_OK;
}

/* XX' without the column of ones: the scores that each row gives when taken as coefficients. */
static tw_status multiply_rows(spectrum *of, double *products, tw_error *err)
{
    const int64_t rows = of->x.rows, width = of->x.columns;
    double *coef = TW_NEW(&of->arena, double, (ROWS_AT_ONCE * width));
    double *scores = TW_NEW(&of->arena, double, (ROWS_AT_ONCE * rows));
    double *values = TW_NEW(&of->arena, double, width);
    int64_t *columns = TW_NEW(&of->arena, int64_t, width);
    tw_pass pass;

    TW_CHECK(tw_pass_init(&pass, &of->x, ROWS_AT_ONCE, &of->arena, err));
    for (int64_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        const int64_t count = tw_min(ROWS_AT_ONCE, rows - first);
        TW_CHECK(tw_progress(of->options, "fitting", (double)first / rows, err));
        for (int64_t k = 0; k < count; k++)
            for (int64_t e = tw_matrix_row(&of->x, first + k, columns, values) - 1; e > 0; e--)
                coef[k * width + columns[e]] += values[e];
        tw_pass_scores(&pass, coef, scores);
        tw_copy(count * rows, scores, products + first * rows);
        for (int64_t k = 0; k < count; k++)
            for (int64_t e = tw_matrix_row(&of->x, first + k, columns, values) - 1; e > 0; e--)
                coef[k * width + columns[e]] = 0.0;
    }
    return TW_OK;
}

static tw_status square_rows(spectrum *of, tw_error *err)
{
    const int64_t rows = of->x.rows;
    double *products = of->square.matrix;
    double *row_means = TW_NEW(&of->arena, double, rows);

    of->roots = TW_NEW(&of->arena, double, rows);
    TW_CHECK(multiply_rows(of, products, err));
    for (int64_t i = 0; i < rows; i++) {
        row_means[i] = mean_of(of, products + i * rows);
        of->roots[i] = sqrt(weight_of(of, i));
    }
    const double mean = mean_of(of, row_means);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < rows; j++) {
            const double centred = products[i * rows + j] - row_means[i] - row_means[j] + mean;
            products[i * rows + j] = of->roots[i] * of->roots[j] * centred;
        }
    }
    return TW_OK;
}

static tw_status spectrum_init(spectrum *of, const tw_data *data, tw_error *err)
{
    const tw_plan_request request = {.target = TW_TARGET_NUMBER, .every_level = true};
    const tw_examples *examples = &of->design.examples;
    const bool intercept = !of->options->no_intercept;

    TW_CHECK(tw_prepare(data, of->options, &request, &of->plan, &of->design, NULL, err));
    const int64_t rows = examples->x.rows, features = examples->x.columns;
    double *centre = TW_NEW(&of->arena, double, features);
    of->target = TW_COPY(&of->arena, double, examples->y, rows);
    of->wide = features > rows;
    TW_CHECK(tw_eigen_init(&of->square, tw_min(rows, features), &of->arena, err));

    tw_rough_centres(examples, centre);
    TW_CHECK(
        tw_matrix_view(&examples->x, true, intercept ? centre : NULL, &of->arena, &of->x, err));
    of->weight = examples->weight;
    of->weight_sum = tw_weight_sum(examples);
    of->mean_share = intercept ? 1.0 / of->weight_sum : 0.0;

    if (examples->offset)
        tw_add_scaled(rows, of->target, -1.0, examples->offset, of->target);
    const double mean = mean_of(of, of->target);
    for (int64_t i = 0; i < rows; i++)
        of->target[i] -= mean;
    return TW_OK;
}

static tw_status decompose(const spectrum *of, bool vectors, tw_error *err)
{
    if (!tw_eigen_solve(&of->square, vectors))
        return TW_FAIL(err, TW_ERROR_DATA, "the columns are too large to square: rescale them");
    for (int64_t k = 0; k < of->square.size; k++)
        of->square.values[k] = fmax(of->square.values[k], 0.0);
    return TW_OK;
}

static tw_status find_singular_values(spectrum *of, double *values, tw_error *err)
{
    const int64_t size = of->square.size;

    TW_CHECK(of->wide ? square_rows(of, err) : square_columns(of, err));
    TW_CHECK(decompose(of, false, err));
    for (int64_t k = 0; k < size; k++)
        values[k] = sqrt(of->square.values[size - 1 - k]);
    return TW_OK;
}

/* The penalty as it stands beside A'A: the objective is a mean, and its loss has no half. */
static double ridge_at(const spectrum *of, int64_t index)
{
    return of->options->l2.values[index] * of->weight_sum / 2.0;
}

/* `spread` is the row's leverage over its weight. */
static double left_out_residual(const spectrum *of, int64_t row, double fitted, double spread)
{
    const double weight = weight_of(of, row);
    return weight > 0.0 ? (of->target[row] - fitted) / (1.0 - weight * spread) : 0.0;
}

typedef struct tall_job {
    const spectrum *of;
    const double *inverse; /* penalties x components: 1 / (eigenvalue + ridge) */
    const double *shrunk;  /* penalties x components: the ridge solution */
    double *scratch;       /* for each part, 2 x penalties x TW_MOST_TILE_ROWS */
    double *residuals;
} tall_job;

/* A tile's scores are its rows in the basis of the eigenvectors. */
static double leave_out_tile(void *context, const tw_tile *tile)
{
    const tall_job *job = context;
    const spectrum *of = job->of;
    const int penalties = (int)of->options->l2.count, size = (int)of->square.size;
    const int rows = (int)(tile->rows.end - tile->rows.begin), stride = (int)tile->stride;
    double *fitted = job->scratch + (int64_t)tile->part * 2 * penalties * TW_MOST_TILE_ROWS;
    double *spread = fitted + (int64_t)penalties * TW_MOST_TILE_ROWS;

    cblas_dgemm(CblasRowMajor, CblasTrans, CblasTrans, rows, penalties, size, 1.0, tile->scores,
                stride, job->shrunk, size, 0.0, fitted, penalties);
    for (int64_t at = 0; at < (int64_t)size * stride; at++)
        tile->scores[at] *= tile->scores[at];
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasTrans, rows, penalties, size, 1.0, tile->scores,
                stride, job->inverse, size, 0.0, spread, penalties);

    for (int64_t row = tile->rows.begin, at = 0; row < tile->rows.end; row++) {
        for (int64_t k = 0; k < penalties; k++, at++) {
            job->residuals[row * penalties + k] =
                left_out_residual(of, row, fitted[at], of->mean_share + spread[at]);
        }
    }
    return 0.0;
}

/* One decomposition serves every penalty. `pull` is X' times the weighted target. */
static tw_status leave_out_by_rotation(spectrum *of, const double *pull, double *residuals,
                                       tw_error *err)
{
    const int64_t penalties = of->options->l2.count, size = of->square.size, width = size + 1;
    double *basis = TW_NEW(&of->arena, double, (size * width));
    double *inverse = TW_NEW(&of->arena, double, (penalties * size));
    double *shrunk = TW_NEW(&of->arena, double, (penalties * size));
    tw_pass rotation;

    TW_CHECK(tw_pass_init(&rotation, &of->x, size, &of->arena, err));
    double *scratch =
        TW_NEW(&of->arena, double, 2 * penalties * rotation.parts * TW_MOST_TILE_ROWS);
    TW_CHECK(tw_arena_check(&of->arena, err));
    TW_CHECK(decompose(of, true, err));

    for (int64_t j = 0; j < size; j++) {
        const double *vector = of->square.matrix + j * size;
        const double along = tw_dot(size, vector, pull + 1);
        basis[j * width] = -tw_dot(size, vector, of->means + 1);
        tw_copy(size, vector, basis + j * width + 1);
        for (int64_t k = 0; k < penalties; k++) {
            inverse[k * size + j] = 1.0 / (of->square.values[j] + ridge_at(of, k));
            shrunk[k * size + j] = along * inverse[k * size + j];
        }
    }
    tall_job job = {of, inverse, shrunk, scratch, residuals};
    tw_pass_run(&rotation, &(tw_pass_job){.coef = basis, .step = leave_out_tile, .context = &job});
    return TW_OK;
}

typedef struct inverse_job {
    const spectrum *of;
    double *inverse, *coef; /* at one penalty */
    int64_t *columns;       /* for each part, room for a row */
    double *values;
    double *residuals; /* of that penalty */
} inverse_job;

static void leave_out_share(void *context, int part, int parts)
{
    const inverse_job *job = context;
    const tw_matrix *x = &job->of->x;
    const tw_range share = tw_share(x->rows, 1, part, parts);
    int64_t *columns = job->columns + part * x->columns;
    double *values = job->values + part * x->columns;
    const tw_entries entries = {values, columns, TW_FLOAT64, TW_INT64};

    for (int64_t row = share.begin; row < share.end; row++) {
        const int64_t count = tw_matrix_row(x, row, columns, values);
        double spread = 0.0;
        for (int64_t e = 0; e < count; e++) {
            const double *line = job->inverse + columns[e] * x->columns;
            spread += values[e] * (values[e] * line[columns[e]] +
                                   2.0 * tw_gather(entries, (tw_range){0, e}, line));
        }
        job->residuals[row * job->of->options->l2.count] = left_out_residual(
            job->of, row, tw_gather(entries, (tw_range){0, count}, job->coef), spread);
    }
}

/* An inverse for each penalty. It gives up, with `sound` false, if one would lose digits. */
static tw_status leave_out_by_inverses(spectrum *of, const double *pull, double *residuals,
                                       bool *sound, tw_error *err)
{
    const int64_t penalties = of->options->l2.count, width = of->x.columns;
    const int parts = tw_threads_for(tw_gram_work(&of->x));
    bool *held = TW_NEW(&of->arena, bool, width);
    inverse_job job = {.of = of,
                       .inverse = TW_NEW(&of->arena, double, (width * width)),
                       .coef = TW_NEW(&of->arena, double, width),
                       .columns = TW_NEW(&of->arena, int64_t, (parts * width)),
                       .values = TW_NEW(&of->arena, double, (parts * width))};
    tw_triangle factor;

    TW_CHECK(tw_triangle_init(&factor, width, &of->arena, err));
    held[0] = of->options->no_intercept;
    for (int64_t k = 0; k < penalties; k++) {
        TW_CHECK(tw_progress(of->options, "fitting", (double)k / penalties, err));
        tw_copy(width * width, of->gram, factor.r);
        for (int64_t j = 1; j < width; j++)
            factor.r[j * width + j] += ridge_at(of, k);
        tw_triangle_factor(&factor, held, 0.0);
        *sound = factor.dependent == 0 && factor.least_pivot > LEAST_PIVOT;
        if (!*sound)
            break;

        tw_copy(width, pull, job.coef);
        tw_triangle_solve(&factor, job.coef);
        tw_triangle_invert(&factor, job.inverse);
        job.residuals = residuals + k;
        tw_parallel(parts, leave_out_share, &job);
    }
    return TW_OK;
}

/* A row's leverage costs the square of its entries by an inverse, so that suits sparse rows. */
static bool inverses_are_cheaper(const spectrum *of)
{
    const double width = (double)of->x.columns, cube = width * width * width;
    const double entries = (double)tw_matrix_entries(&of->x);
    const double each = cube + 30.0 * entries * entries / (double)of->x.rows;

    return (double)of->options->l2.count * each < 6.0 * cube + 8.0 * entries * width;
}

static tw_status leave_out_tall(spectrum *of, double *residuals, tw_error *err)
{
    double *weighted = TW_NEW(&of->arena, double, of->x.rows);
    double *pull = TW_NEW(&of->arena, double, of->x.columns);
    bool done = false;
    tw_pass pass;

    TW_CHECK(tw_pass_init(&pass, &of->x, 1, &of->arena, err));
    TW_CHECK(square_columns(of, err));
    for (int64_t i = 0; i < of->x.rows; i++)
        weighted[i] = weight_of(of, i) * of->target[i];
    tw_pass_sums(&pass, weighted, false, pull);

    if (inverses_are_cheaper(of))
        TW_CHECK(leave_out_by_inverses(of, pull, residuals, &done, err));
    return done ? TW_OK : leave_out_by_rotation(of, pull, residuals, err);
}

/*
 * With M = AA' + ridge, a row's residual is its dual variable over its diagonal entry of M's
 * inverse. Centring makes the roots of the weights a null vector of AA'. It is lifted to a typical
 * eigenvalue, so that taking its share out of the inverse loses no digits.
 */
static tw_status leave_out_wide(spectrum *of, double *residuals, tw_error *err)
{
    const int64_t penalties = of->options->l2.count, rows = of->x.rows;
    double *inverse = TW_NEW(&of->arena, double, (rows * rows));
    double *dual = TW_NEW(&of->arena, double, rows);
    tw_triangle factor;

    TW_CHECK(tw_triangle_init(&factor, rows, &of->arena, err));
    TW_CHECK(square_rows(of, err));
    const double *roots = of->roots;
    double lift = 0.0;
    for (int64_t i = 0; i < rows; i++)
        lift += of->square.matrix[i * rows + i] / rows;

    for (int64_t k = 0; k < penalties; k++) {
        TW_CHECK(tw_progress(of->options, "fitting", (double)k / penalties, err));
        for (int64_t i = 0; i < rows; i++) {
            tw_add_scaled(rows, of->square.matrix + i * rows, lift * of->mean_share * roots[i],
                          roots, factor.r + i * rows);
            factor.r[i * rows + i] += ridge_at(of, k);
            dual[i] = roots[i] * of->target[i];
        }
        tw_triangle_factor(&factor, NULL, 0.0);
        if (factor.dependent > 0)
            return TW_FAIL(err, TW_ERROR_DATA, "a penalty is lost in rounding: raise the smallest");
        tw_triangle_solve(&factor, dual);
        tw_triangle_invert(&factor, inverse);

        const double lifted = of->mean_share / (ridge_at(of, k) + lift);
        for (int64_t i = 0; i < rows; i++) {
            const double diagonal = inverse[i * rows + i] - weight_of(of, i) * lifted;
            residuals[i * penalties + k] = roots[i] > 0.0 ? dual[i] / (roots[i] * diagonal) : 0.0;
        }
    }
    return TW_OK;
}

static tw_status find_residuals(spectrum *of, double *residuals, tw_error *err)
{
    const tw_numbers *l2 = &of->options->l2;
    bool positive = l2->count > 0;

    for (int64_t k = 0; k < l2->count; k++)
        positive = positive && l2->values[k] > 0.0;
    if (!positive || of->square.size == 0)
        return TW_FAIL(err, TW_ERROR_USAGE, "leaving one out needs a feature, and --l2 above 0");
    return of->wide ? leave_out_wide(of, residuals, err) : leave_out_tall(of, residuals, err);
}

static tw_status analyse(const tw_data *data, const tw_options *options, bool residuals,
                         double **values, int64_t *count, tw_error *err)
{
    tw_status status = TW_OK;
    spectrum of = {.options = tw_options_or_defaults(options)};
    tw_budget budget;
    tw_budget_enter(&budget, of.options);
    double *result = NULL;

    TW_TRY(spectrum_init(&of, data, err));
    *count = residuals ? of.x.rows * of.options->l2.count : of.square.size;
    result = calloc(*count + 1, sizeof *result);
    TW_TRY(result ? TW_OK : TW_FAIL_MEMORY(err));
    TW_TRY(residuals ? find_residuals(&of, result, err) : find_singular_values(&of, result, err));
    *values = result;
    result = NULL;
done:
    free(result);
    tw_design_free(&of.design);
    tw_plan_free(of.plan);
    tw_arena_free(&of.arena);
    return tw_budget_leave(&budget, status, err);
}

tw_status tw_singular_values(const tw_data *data, const tw_options *options, double **values,
                             int64_t *count, tw_error *err)
{
    return analyse(data, options, false, values, count, err);
}

tw_status tw_leave_one_out(const tw_data *data, const tw_options *options, double **residuals,
                           int64_t *count, tw_error *err)
{
    return analyse(data, options, true, residuals, count, err);
}
