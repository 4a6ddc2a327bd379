/*
 * The softmax Hessian is the mean of A_i (x) x_i x_i', with A_i = diag(p_i) - p_i p_i'. This takes
 * it to be A (x) C, where A is the mean of the A_i, scaled to trace 1, and C is the Gram matrix
 * weighted by their traces. In A's eigenvectors it falls apart into one small system a class.
 */
#include "solver/kronecker.h"

#include <cblas.h>
#include <math.h>

#include "base/vector.h"
#include "matrix/lapack.h"

/* Keeps a column that the sample missed, or that repeats another, from being solved for freely. */
static const double DAMPING = 1e-6;

/* Fills `rotation` with A, and the scratch with each row's weighted trace. */
static tw_status average_class_curvature(tw_preconditioner *preconditioner, tw_error *err)
{
    const tw_risk *risk = preconditioner->risk;
    const int64_t rows = risk->examples.x.rows;
    const int64_t classes = risk->outputs;
    double *a = preconditioner->rotation;
    double *row_values = preconditioner->scratch;

    tw_zero(classes * classes, a);
    for (int64_t k = 0; k < classes; k++) {
        for (int64_t i = 0; i < rows; i++)
            row_values[i] =
                tw_element_or(risk->examples.weight, i, 1.0) * risk->curvatures[k * rows + i];
        for (int64_t l = 0; l < k; l++) {
            const double pair = tw_dot(rows, row_values, risk->curvatures + l * rows);
            a[k * classes + l] = a[l * classes + k] = -pair;
            a[k * classes + k] += pair;
            a[l * classes + l] += pair;
        }
    }
    TW_CHECK(tw_risk_average(risk, a, classes * classes, err));

    double trace = 0.0;
    for (int64_t k = 0; k < classes; k++)
        trace += a[k * classes + k];
    tw_scale(classes * classes, 1.0 / trace, a);

    tw_zero(rows, row_values);
    for (int64_t k = 0; k < classes; k++) {
        const double *p = risk->curvatures + k * rows;
        for (int64_t i = 0; i < rows; i++)
            row_values[i] += tw_element_or(risk->examples.weight, i, 1.0) * p[i] * (1.0 - p[i]);
    }
    return TW_OK;
}

typedef struct factoring {
    const tw_preconditioner *preconditioner;
    const double *eigenvalues;
} factoring;

static void factor_share(void *context, int part, int parts)
{
    const factoring *job = context;
    const tw_risk *risk = job->preconditioner->risk;
    const double *gram = job->preconditioner->hessian;
    const int64_t width = risk->width;

    /* The first eigenvector adds the same to every class, which changes nothing: leave it out. */
    for (int64_t k = 1 + part; k < risk->outputs; k += parts) {
        tw_triangle *triangle = &job->preconditioner->triangles[k];
        const double eigenvalue = fmax(job->eigenvalues[k], 1e-12);
        for (int64_t cell = 0; cell < width * width; cell++)
            triangle->r[cell] = eigenvalue * gram[cell];
        for (int64_t j = 0; j < width; j++) {
            double *entry = &triangle->r[j * width + j];
            *entry += DAMPING * *entry + tw_element_or(risk->objective.penalty.l2, j, 0.0);
        }
        tw_triangle_factor(triangle, risk->objective.penalty.held, 0.0);
    }
}

tw_status tw_kronecker_refresh(tw_preconditioner *preconditioner, tw_sample sample, tw_error *err)
{
    tw_risk *risk = preconditioner->risk;
    const int64_t width = risk->width;
    const int classes = (int)risk->outputs;
    double *gram = preconditioner->hessian;

    TW_CHECK(average_class_curvature(preconditioner, err));
    TW_CHECK(tw_risk_gram(risk, preconditioner->scratch, sample, gram, err));
    for (int64_t j = 0; sample.every > 1 && j < width; j++) {
        if (gram[j * width + j] == 0.0 &&
            tw_element_or(risk->objective.penalty.l2, j, 0.0) == 0.0) {
            sample.every = 1;
            TW_CHECK(tw_risk_gram(risk, preconditioner->scratch, sample, gram, err));
        }
    }
    for (int64_t k = 0; k < classes; k++)
        for (int64_t j = 0; j < width; j++)
            preconditioner->diagonal[k * width + j] =
                preconditioner->rotation[k * classes + k] * gram[j * width + j];

    double *eigenvalues = preconditioner->scratch;
    int info = 0;
    dsyev_("V", "L", &classes, preconditioner->rotation, &classes, eigenvalues,
           eigenvalues + classes, &(int){3 * classes}, &info, 1, 1);

    const double work = (double)(width * width) * (double)(width * classes) / 40.0;
    tw_parallel(tw_threads_for(work), factor_share, &(factoring){preconditioner, eigenvalues});
    return TW_OK;
}

void tw_kronecker_solve(const tw_preconditioner *preconditioner, double *vector)
{
    const int classes = (int)preconditioner->risk->outputs;
    const int width = (int)preconditioner->risk->width;
    const double *eigenvectors = preconditioner->rotation + classes; /* rows, after the first */
    double *rotated = preconditioner->scratch;

    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, classes - 1, width, classes, 1.0,
                eigenvectors, classes, vector, width, 0.0, rotated, width);
    for (int64_t k = 1; k < classes; k++)
        tw_triangle_solve(&preconditioner->triangles[k], rotated + (k - 1) * width);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, classes, width, classes - 1, 1.0,
                eigenvectors, classes, rotated, width, 0.0, vector, width);
}
