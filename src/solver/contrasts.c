/*
 * The softmax Hessian is the mean of A_i (x) x_i x_i', with A_i = diag(p_i) - p_i p_i'. The
 * eigenvectors of the mean A_i are contrasts among the classes that interact little, so in that
 * basis only the diagonal blocks are kept. Each is a Gram matrix, and most of its weight lies in
 * the few rows that the contrast leaves in doubt, so it is drawn from those.
 */
#include "solver/contrasts.h"

#include <cblas.h>
#include <math.h>

#include "base/vector.h"
#include "matrix/lapack.h"

/* Keeps a column that repeats another from being solved for freely. */
static const double DAMPING = 1e-6;

enum { DRAWS_PER_COLUMN = 4, LEAST_DRAWS = 2000 };

double tw_contrasts_share_of_rows(const tw_risk *risk)
{
    /* With no ridge to stand in for them, the rows of rare columns must not be missed. */
    const double draws = (double)tw_max(DRAWS_PER_COLUMN * risk->width, LEAST_DRAWS);
    return risk->objective.penalty.l2 ? fmin(draws / (double)tw_risk_rows(risk), 1.0) : 1.0;
}

static tw_status find_contrasts(tw_preconditioner *preconditioner, tw_error *err)
{
    const tw_risk *risk = preconditioner->risk;
    const int64_t rows = risk->examples.x.rows;
    const int64_t classes = risk->outputs;
    double *mean = preconditioner->rotation;
    double *scratch = preconditioner->scratch;

    tw_zero(classes * classes, mean);
    for (int64_t k = 0; k < classes; k++) {
        for (int64_t i = 0; i < rows; i++)
            scratch[i] =
                tw_element_or(risk->examples.weight, i, 1.0) * risk->curvatures[k * rows + i];
        for (int64_t l = 0; l < k; l++) {
            const double pair = tw_dot(rows, scratch, risk->curvatures + l * rows);
            mean[k * classes + l] = mean[l * classes + k] = -pair;
            mean[k * classes + k] += pair;
            mean[l * classes + l] += pair;
        }
    }
    tw_cluster_add(risk->examples.x.cluster, mean, classes * classes, NULL);
    TW_CHECK(tw_risk_average(risk, mean, classes * classes, err));

    const int order = (int)classes;
    int info = 0;
    dsyev_("V", "L", &order, mean, &order, scratch, scratch + order, &(int){3 * order}, &info, 1,
           1);
    return TW_OK;
}

/* Each row's curvature along a contrast: the contrast's variance under its probabilities. */
static void weigh_rows(const tw_risk *risk, const double *contrast, double *weights)
{
    const int64_t rows = risk->examples.x.rows;

    for (int64_t i = 0; i < rows; i++) {
        double mean = 0.0;
        double square = 0.0;
        for (int64_t k = 0; k < risk->outputs; k++) {
            const double term = risk->curvatures[k * rows + i] * contrast[k];
            mean += term;
            square += term * contrast[k];
        }
        weights[i] = tw_element_or(risk->examples.weight, i, 1.0) * (square - mean * mean);
    }
}

static void factor_share(void *context, int part, int parts)
{
    const tw_preconditioner *preconditioner = context;
    const tw_risk *risk = preconditioner->risk;

    for (int64_t k = 1 + part; k < risk->outputs; k += parts) {
        tw_triangle *triangle = &preconditioner->triangles[k];
        for (int64_t j = 0; j < risk->width; j++) {
            double *entry = &triangle->r[j * risk->width + j];
            *entry += DAMPING * *entry + tw_element_or(risk->objective.penalty.l2, j, 0.0);
        }
        tw_triangle_factor(triangle, risk->objective.penalty.held, 0.0);
    }
}

tw_status tw_contrasts_refresh(tw_preconditioner *preconditioner, tw_error *err)
{
    tw_risk *risk = preconditioner->risk;
    const int64_t width = risk->width;
    const int64_t classes = risk->outputs;
    tw_random random = {(uint64_t)risk->options->seed};

    TW_CHECK(find_contrasts(preconditioner, err));
    tw_zero(risk->objective.size, preconditioner->diagonal);

    /* The first eigenvector adds the same to every class, which changes nothing: leave it out. */
    for (int64_t k = 1; k < classes; k++) {
        const double *contrast = preconditioner->rotation + k * classes;
        double *block = preconditioner->triangles[k].r;

        weigh_rows(risk, contrast, preconditioner->scratch);
        tw_thin_rows(risk->examples.x.rows, tw_contrasts_share_of_rows(risk), &random,
                     preconditioner->scratch);
        TW_CHECK(tw_risk_gram(risk, preconditioner->scratch, (tw_sample){0}, block, err));
        for (int64_t l = 0; l < classes; l++)
            for (int64_t j = 0; j < width; j++)
                preconditioner->diagonal[l * width + j] +=
                    contrast[l] * contrast[l] * block[j * width + j];
    }
    tw_parallel(tw_threads_for((double)(width * width) * (double)(width * classes) / 40.0),
                factor_share, preconditioner);
    return TW_OK;
}

static void solve_share(void *context, int part, int parts)
{
    const tw_preconditioner *preconditioner = context;
    const tw_risk *risk = preconditioner->risk;

    for (int64_t k = 1 + part; k < risk->outputs; k += parts)
        tw_triangle_solve(&preconditioner->triangles[k],
                          preconditioner->scratch + (k - 1) * risk->width);
}

void tw_contrasts_solve(tw_preconditioner *preconditioner, double *vector)
{
    const int classes = (int)preconditioner->risk->outputs;
    const int width = (int)preconditioner->risk->width;
    const double *contrasts = preconditioner->rotation + classes; /* rows, after the first */
    double *rotated = preconditioner->scratch;

    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, classes - 1, width, classes, 1.0,
                contrasts, classes, vector, width, 0.0, rotated, width);
    tw_parallel(tw_threads_for((double)width * width * classes), solve_share, preconditioner);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, classes, width, classes - 1, 1.0,
                contrasts, classes, rotated, width, 0.0, vector, width);
}
