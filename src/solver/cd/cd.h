/*
 * Proximal Newton for a smooth risk under L1 and bounds. Three sets of parameters nest: all of
 * them; the watched ones, whose columns are copied and whose gradient is kept up to date; and the
 * coordinates of the quadratic model, which are non-zero or pulled that way. Where the Hessian of
 * the whole matrix is cheap the three are the same, and nothing is copied.
 */
#ifndef TW_SOLVER_CD_CD_H
#define TW_SOLVER_CD_CD_H

#include "solver/cd/quadratic.h"
#include "solver/solver.h"

enum { TW_CD_WATCHED = 1, TW_CD_MODELLED = 2, TW_CD_PINNED = 4 };

/* The least curvature of a row, as a share of the mean. */
#define TW_CD_LEAST_DAMPING 1e-12

typedef struct tw_cd_candidate {
    int64_t parameter;
    double urgency;
} tw_cd_candidate;

typedef struct tw_cd {
    tw_run *run;
    tw_risk *risk;
    bool whole;
    bool on_path; /* further penalties follow, and nothing needs the rows' scores meanwhile */

    /* For each parameter. */
    uint8_t *marks;
    double *scale; /* the root of the largest diagonal of late: what makes them comparable */
    double *step;  /* the last Newton step */

    /* The watched parameters, and others that are urgent enough to be, as last ranked. */
    tw_cd_candidate *candidates;
    int64_t candidate_count;

    int64_t *watched; /* ascending */
    int64_t watched_count;
    double *watched_sums; /* scratch */
    int64_t overlooked;   /* parameters that are not watched, and were pulled at the last check */
    tw_columns columns;
    int walks;                     /* that a path has made over the matrix to copy them */
    double *slopes, *trial_scores; /* outputs x rows */

    tw_cd_quadratic model;
    tw_sample sample; /* of the whole Hessian */
    int refreshes;
    bool stale;     /* the model's curvature is to be taken afresh */
    double damping; /* grows when steps overshoot */
    double visits;  /* what the last minimisation from the columns took */

    double value_scale;     /* how large the objective's values are, for rounding */
    double first_decrement; /* the largest under this penalty */
    double decrement;       /* minus the objective's slope along the last step */
    double shrinkage;       /* of the decrement's root, since the step before */
    double reached;         /* by how much the last minimisation shrank its pulls */
    double error;           /* about how far off the coefficients are, relative to their size */
    bool settled;           /* the watched parameters are at their minimum */
    bool stalled;           /* no step lowers the objective */
} tw_cd;

/* The penalty of one parameter, with its `point` at the run's. */
tw_coordinate tw_cd_coordinate(const tw_cd *cd, int64_t parameter);

/*
 * Whether a parameter is non-zero or loose (infinity), pulled off its kink or wall (above 1), or
 * how near it is to that. `slope` is the gradient's element.
 */
double tw_cd_urgency(const tw_cd *cd, int64_t parameter, double slope);

/* The urgency up to which a parameter counts as at rest: as near to 1 as the others have come. */
double tw_cd_rest_limit(const tw_cd *cd);

/* Lists the candidates, and returns how many unwatched ones are more urgent than `limit`. */
int64_t tw_cd_rank(tw_cd *cd, const double *gradient, double limit);

/* Which parameters stay watched, besides the non-zero ones, and which newcomers join them. */
typedef enum tw_cd_choice {
    TW_CD_ADD,    /* all stay, and the most urgent join */
    TW_CD_RENEW,  /* the model's coordinates stay */
    TW_CD_SPREAD, /* none stay; the most urgent are alike, so as many again are drawn at random */
} tw_cd_choice;

/* Lets about `room` candidates join. */
tw_status tw_cd_watch(tw_cd *cd, int64_t room, tw_cd_choice choice, tw_error *err);

/* Empties the quadratic model. */
void tw_cd_drop_model(tw_cd *cd);

/* How many of the watched parameters are not zero. */
int64_t tw_cd_support(const tw_cd *cd);

/* Turns to the whole matrix if its Hessian costs no more than `passes`. */
tw_status tw_cd_consider_whole(tw_cd *cd, double passes, tw_error *err);

/* Set the run's gradient from `slopes`: in the watched parameters at least, and in all. */
void tw_cd_watched_gradient(tw_cd *cd);
void tw_cd_all_gradient(const tw_cd *cd);

/* Sets the run's whole gradient from `factor` times the risk's. The two may be the same array. */
void tw_cd_complete_gradient(const tw_cd *cd, const double *sums, double factor);

/* Sets the scores, the value and the watched gradient from the copied columns alone. */
tw_status tw_cd_evaluate_watched(tw_cd *cd, tw_error *err);

/* Whether most of the matrix's elements are stored. */
bool tw_cd_is_dense(const tw_cd *cd);

/* Replaces the gap of a run that was just evaluated with a duality gap, where there is one. */
tw_status tw_cd_measure_gap(tw_run *run, tw_error *err);

/* Makes the quadratic model at the run's point, and says whether its Hessian is stored. */
tw_status tw_cd_make_model(tw_cd *cd, bool *stored, double *most_visits, tw_error *err);

/* Teaches the whole Hessian the change in the gradient over the step that was just taken. */
void tw_cd_learn_from_step(tw_cd *cd);

/* Forgets how the steps have been shrinking, as when the problem has changed. */
void tw_cd_restart(tw_cd *cd);

/* One Newton step in the watched parameters. A `rough` one is cheaper, and never settles them. */
tw_status tw_cd_newton_step(tw_cd *cd, bool rough, tw_error *err);

#endif
