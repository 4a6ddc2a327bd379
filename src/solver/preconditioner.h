/* An approximation to a risk's Hessian, L2 included, that is cheap to solve with. */
#ifndef TW_SOLVER_PRECONDITIONER_H
#define TW_SOLVER_PRECONDITIONER_H

#include "matrix/absorbed.h"
#include "objective/risk.h"

typedef enum tw_preconditioner_kind {
    TW_PRECONDITIONER_DIAGONAL,
    TW_PRECONDITIONER_CONTRASTS, /* softmax: a block for each contrast among the classes */
    TW_PRECONDITIONER_FULL,
    TW_PRECONDITIONER_ABSORBED /* as full, but with the largest factor eliminated */
} tw_preconditioner_kind;

/* No matrix is factored that has more rows than this: it would take 512 MB. */
enum { TW_LARGEST_FACTOR = 8000 };

typedef struct tw_preconditioner {
    tw_risk *risk;
    tw_preconditioner_kind kind;
    bool exact;  /* it is the Hessian on all rows, where that was last refreshed */
    bool damped; /* that Hessian was singular, and has been added to */

    /* For each parameter, the root of the largest diagonal seen: what makes them comparable. */
    double *scale;
    double *diagonal;
    double *means; /* of the columns, by curvature, if the diagonal is that of centred ones */

    tw_absorbed absorbed;
    tw_triangle *triangles; /* one, or one for each output */
    double *hessian;        /* the matrix before factoring */

    double *rotation; /* the contrasts: outputs x outputs */
    double *scratch;
} tw_preconditioner;

tw_status tw_preconditioner_init(tw_preconditioner *preconditioner, tw_risk *risk,
                                 tw_preconditioner_kind kind, tw_arena *arena, tw_error *err);

/* The cheaper of the kinds that hold the whole Hessian. */
tw_preconditioner_kind tw_whole_preconditioner(const tw_risk *risk);

static inline bool tw_is_whole(tw_preconditioner_kind kind)
{
    return kind == TW_PRECONDITIONER_FULL || kind == TW_PRECONDITIONER_ABSORBED;
}

/* The best kind short of the full Hessian that fits in memory and pays for itself. */
tw_preconditioner_kind tw_partial_preconditioner(const tw_risk *risk);

/* About what a refresh of that kind costs, in passes; infinite if it is too large. */
double tw_preconditioner_passes(const tw_risk *risk, tw_preconditioner_kind kind, tw_sample sample);

/* A sample that makes the full kind about as cheap as a pass, if the rows allow it. */
tw_sample tw_preconditioner_sample(const tw_risk *risk);

/* At the point last evaluated. A sample that misses a direction is given up for all rows. */
tw_status tw_preconditioner_refresh(tw_preconditioner *preconditioner, tw_sample sample,
                                    tw_error *err);

/*
 * Completes a full preconditioner from the Hessian, without L2, that the caller put in `hessian`.
 * Iteration makes up for a rough factor; an `accurate` one is for taking its inverse.
 */
tw_status tw_preconditioner_factor(tw_preconditioner *preconditioner, bool accurate, tw_error *err);

/* Solves in place. `context` is the preconditioner, so that this is a tw_first_guess. */
void tw_precondition(void *context, double *vector);

#endif
