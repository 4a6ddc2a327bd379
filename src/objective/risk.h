/* The empirical risk of a linear model: its weighted mean loss over the examples. */
#ifndef TW_OBJECTIVE_RISK_H
#define TW_OBJECTIVE_RISK_H

#include "loss/loss.h"
#include "matrix/gram.h"
#include "matrix/pass.h"
#include "objective/objective.h"

typedef struct tw_risk_request {
    const tw_examples *examples;
    const tw_loss *loss;
    const tw_options *options;
    bool intercept;

    /* For each feature, or NULL. Dense columns are read less this, which the intercept makes up. */
    const double *centre;

    /*
     * For each feature, or NULL. Makes the parameters those of standardised columns: (x - centre)
     * times `scale`, sparse columns too. Only values and gradients are then available.
     */
    const double *scale;

    bool keeps_rows; /* keep each row's scores and curvature, which second derivatives need */
} tw_risk_request;

/* The parameters are outputs x width: each output's intercept, if any, then its coefficients. */
typedef struct tw_risk {
    tw_objective objective;
    tw_examples examples;      /* with the column of ones; centred; no CSC block */
    const tw_matrix *features; /* as given */
    const tw_loss *loss;
    const tw_options *options;
    bool intercept;
    bool scored_only; /* its solutions are only compared on held-out rows, and need fewer digits */
    int64_t outputs, width;
    double weight_sum; /* over all ranks */

    tw_pass pass;
    tw_sample sample; /* the rows that evaluations see; all of them unless a solver says so */

    /* At the point last evaluated, outputs x rows, if kept. Scores include the offset. */
    double *scores;
    double *curvatures; /* as in tw_loss_tile */

    /* For each of `width` columns, or NULL. */
    double *centre;    /* all that is taken off the column */
    double *unapplied; /* the part of `centre` that the kernels do not take off */
    double *scale;

    double *unscaled, *loss_scratch;
    tw_gram gram;
    double *gram_weights, *gram_block;
    tw_arena arena;
} tw_risk;

/* A risk points into itself, so it must not move. Free it whether or not this succeeds. */
tw_status tw_risk_init(tw_risk *risk, const tw_risk_request *request, tw_error *err);
void tw_risk_free(tw_risk *risk);

/* The risk that an objective is, or NULL if it is something else. */
tw_risk *tw_risk_of(tw_objective *objective);

/* The rows of all ranks. */
static inline int64_t tw_risk_rows(const tw_risk *risk)
{
    return tw_all_rows(&risk->examples.x);
}

/* The mean of the first output's kept curvatures. */
double tw_risk_mean_curvature(const tw_risk *risk);

/* A row's share of the total weight. */
static inline double tw_risk_share(const tw_risk *risk, int64_t row)
{
    return tw_element_or(risk->examples.weight, row, 1.0) / risk->weight_sum;
}

/* The strength of a penalty that every coefficient has, intercepts aside; NaN if they differ. */
double tw_risk_common_strength(const tw_risk *risk, const double *strengths);

/* The inverse of tw_objective_publish. The two arrays may be the same. */
void tw_risk_adopt(const tw_risk *risk, const double *published, double *parameters);

/* Fills outputs x rows scores, offset included. */
void tw_risk_scores(const tw_risk *risk, const double *parameters, double *scores);

/* The risk at given scores (outputs x rows, offset included), and weight times slope if asked. */
double tw_risk_at_scores(const tw_risk *risk, const double *scores, double *slopes,
                         double *curvatures);

/* Second derivatives at the point last evaluated. None includes the penalty. */
tw_status tw_risk_hessian(tw_risk *risk, tw_sample sample, double *hessian, tw_error *err);
tw_status tw_risk_hessian_times(tw_risk *risk, const double *vector, double *product,
                                tw_error *err);
tw_status tw_risk_hessian_diagonal(tw_risk *risk, double *diagonal, tw_error *err);

/* For each parameter, its entry with the intercept of its own output. */
tw_status tw_risk_hessian_border(tw_risk *risk, double *border, tw_error *err);

/* X' diag(weights) X over the sum of the row weights: width x width. */
tw_status tw_risk_gram(tw_risk *risk, const double *weights, tw_sample sample, double *gram,
                       tw_error *err);

/*
 * Leaves about a `share` of the weights above 0. Light rows are kept by lot, with a chance in
 * proportion to their weight, and are made heavier to make up for it.
 */
void tw_thin_rows(int64_t rows, double share, tw_random *random, double *weights);

/* About what tw_risk_hessian costs on all rows, in passes. */
double tw_risk_hessian_passes(const tw_risk *risk);

/* Turns sums over all ranks' rows into means. */
tw_status tw_risk_average(const tw_risk *risk, double *sums, int64_t count, tw_error *err);

#endif
