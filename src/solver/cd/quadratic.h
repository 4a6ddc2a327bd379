/*
 * The quadratic model of a risk in some of its parameters, under the true penalty. Its Hessian is
 * either a stored matrix, or implicit in copies of the columns and the curvature of each row.
 */
#ifndef TW_SOLVER_CD_QUADRATIC_H
#define TW_SOLVER_CD_QUADRATIC_H

#include "matrix/submatrix_factor.h"
#include "objective/risk.h"
#include "solver/cd/coordinate.h"

enum { TW_CD_VECTORS = 6 };

typedef struct tw_cd_quadratic {
    tw_risk *risk;
    tw_arena *arena;

    /*
     * A sparse column reaches into the vectors over the rows at random. Where those are on disk no
     * column is copied, and products come from passes. This is then scratch for all the parameters.
     */
    double *by_rows;

    /* These have `capacity` elements. */
    int64_t count, capacity;
    tw_coordinate *coordinates;
    double *ridge; /* L2, and a trace of damping that keeps the Hessian definite */
    double *noise; /* a pull that rounding can explain */
    double *slope; /* of the smooth part at `point`; kept up only with a stored Hessian */
    int64_t *list; /* scratch, like `vector` */
    double *vector[TW_CD_VECTORS];

    /* The Hessian of the risk in the first `stored` coordinates, and its factor on the face. */
    int64_t stored, stride;
    double *hessian;
    tw_submatrix_factor factor;

    /*
     * A row's Hessian in its scores, over the sum of the weights, is diag(curvature) less the outer
     * product of `coupling`, which is NULL for one output. Both are outputs x rows.
     */
    double *curvature, *coupling;
    double mean_curvature; /* of the loss over the rows */

    /* That Hessian times the scores of point - start, less `coupling` times a last row vector. */
    double *response;
    double *scores; /* scratch: (outputs + 1) x rows, and outputs x rows for each further part */
    int parts;
} tw_cd_quadratic;

/* How a minimisation of the model went. */
typedef struct tw_cd_result {
    double reached; /* the step's relative error; from the columns, how far the pulls shrank */
    double visits;  /* how many times the columns were read */
} tw_cd_result;

static inline tw_cluster *tw_cd_cluster(const tw_cd_quadratic *model)
{
    return model->risk->examples.x.cluster;
}

tw_status tw_cd_quadratic_init(tw_cd_quadratic *model, tw_risk *risk, tw_arena *arena,
                               tw_error *err);

/* Makes room for `count` coordinates. */
tw_status tw_cd_reserve(tw_cd_quadratic *model, int64_t count, tw_error *err);

/* Drops the coordinates whose `list` entry is 0, which must not be in the factor. */
void tw_cd_compact(tw_cd_quadratic *model);

/* Takes the rows' curvatures from the risk, none below `damping` times their mean. Unstores. */
void tw_cd_take_curvature(tw_cd_quadratic *model, double damping);

/*
 * Products with the columns of the coordinates listed in `among`, or of the first `count`. They
 * cover this rank's rows alone.
 */
typedef struct tw_cd_selection {
    const int64_t *among;
    int64_t count;
} tw_cd_selection;

static inline const tw_coordinate *tw_cd_selected(const tw_cd_quadratic *model,
                                                  tw_cd_selection selection, int64_t at)
{
    return &model->coordinates[selection.among ? selection.among[at] : at];
}

/* Sets `scores` to the sum of the columns' multiples. */
void tw_cd_combine(const tw_cd_quadratic *model, tw_cd_selection selection,
                   const double *multiples);

/* Replaces `scores` with the rows' Hessians times them, and returns the quadratic form. */
double tw_cd_bend(const tw_cd_quadratic *model);

/* The product of each column with its output's part of `scores`. */
void tw_cd_correlate(const tw_cd_quadratic *model, tw_cd_selection selection, double *products);

/* The same two from passes, and the Hessian's diagonal, which is left in `by_rows`. */
void tw_cd_combine_by_rows(const tw_cd_quadratic *model, tw_cd_selection selection,
                           const double *multiples);
void tw_cd_correlate_by_rows(const tw_cd_quadratic *model, tw_cd_selection selection,
                             double *products);
void tw_cd_diagonals_by_rows(const tw_cd_quadratic *model);

/* The number of values that the columns hold. */
int64_t tw_cd_entries(const tw_cd_quadratic *model, tw_cd_selection selection);

/* About what completing the stored Hessian costs, in values read, if the columns hold `entries`. */
double tw_cd_storing_price(const tw_cd_quadratic *model, double entries);

/* Makes room for the Hessian of all the coordinates, and keeps what is stored. */
tw_status tw_cd_reserve_hessian(tw_cd_quadratic *model, tw_error *err);

/* Completes the stored Hessian from the columns. */
tw_status tw_cd_store_hessian(tw_cd_quadratic *model, tw_error *err);

/* Moves each `point` to the model's minimum, by an active-set method on the stored Hessian. */
tw_status tw_cd_minimise_stored(tw_cd_quadratic *model, tw_cd_result *result, tw_error *err);

/* The same from the columns, until the pulls have shrunk by `forcing` or `most_visits` are made. */
tw_status tw_cd_minimise_implicit(tw_cd_quadratic *model, double forcing, double most_visits,
                                  tw_cd_result *result, tw_error *err);

#endif
