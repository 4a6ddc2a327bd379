/* The preparation: learnt once from the training rows, then applied to any table. */
#ifndef TW_PREPARE_PLAN_H
#define TW_PREPARE_PLAN_H

#include "base/options.h"
#include "matrix/matrix.h"
#include "prepare/json.h"
#include "prepare/tally.h"
#include "read/table.h"

typedef struct tw_plan tw_plan;

/* What choosing a loss needs to know of the target, over the rows that have one. */
typedef struct tw_target_summary {
    bool text;
    bool integers;
    int64_t distinct; /* counted up to 11 */
    bool has_exposure;
} tw_target_summary;

tw_status tw_target_summarise(const tw_data *table, const tw_options *options,
                              tw_target_summary *summary, tw_error *err);

/* Fails unless every rank's table has the same layout, columns and arrays beside it. */
tw_status tw_check_same_columns(const tw_data *table, tw_cluster *cluster, tw_error *err);

typedef enum tw_target_coding {
    TW_TARGET_NUMBER,
    TW_TARGET_PROPORTION, /* two classes, or numbers in [0, 1], which are never recoded */
    TW_TARGET_TWO_CLASSES,
    TW_TARGET_CLASSES
} tw_target_coding;

typedef struct tw_plan_request {
    tw_target_coding target;
    bool every_level; /* for a penalised fit: no base level is left out */

    /* Trusts an array to be finite, which saves reading it. The fit finds out if it is not. */
    bool assume_finite;

    const bool *training; /* which rows to learn from; NULL for all */

    /*
     * For a nonlinear model: just these numeric columns, in this order, in place of `features`.
     * Its designs are one COLUMNS block of doubles.
     */
    const char *const *variables;
    int64_t variable_count;
} tw_plan_request;

/* A prepared table. Row i is the table's row i; it borrows from the table wherever it can. */
typedef struct tw_design {
    tw_examples examples; /* no column of ones; a row that is dropped or not selected weighs 0 */
    int64_t rows_used;    /* of weight above 0, on all ranks */
    const double *row_weight; /* `examples.weight` without the class weights */

    /* Levels that the plan does not know. The matrix has zeros there: see tw_design_scores. */
    const struct tw_unseen *unseen;
    int64_t unseen_count;

    tw_arena arena;
} tw_design;

/* Learns a plan, and applies it to the training rows. `design` starts as {0}, here and below. */
tw_status tw_prepare(const tw_data *table, const tw_options *options,
                     const tw_plan_request *request, tw_plan **plan, tw_design *design,
                     tw_notes *notes, tw_error *err);
void tw_plan_free(tw_plan *plan);

/* With the target and weights, for the `selected` rows (NULL for all). */
tw_status tw_plan_examples(const tw_plan *plan, const tw_data *table, const tw_options *options,
                           const bool *selected, tw_design *design, tw_notes *notes, tw_error *err);

/*
 * Without a target, to predict for. A row that can have no prediction weighs 0. With
 * `assume_finite`, an array that is taken whole is not read. `tally` may be NULL.
 */
tw_status tw_plan_features(const tw_plan *plan, const tw_data *table, const tw_options *options,
                           bool assume_finite, tw_design *design, tw_tally *tally, tw_error *err);

/* Whether `assume_finite` saves anything, and leaves nothing to tally about the features. */
bool tw_plan_may_trust(const tw_plan *plan, const tw_data *table);

/* As tw_matrix_scores, with the offset, and the average effect for each unseen level. */
tw_status tw_design_scores(const tw_design *design, int64_t outputs, const double *intercept,
                           const double *coef, double *scores, tw_error *err);
void tw_design_free(tw_design *design);

int64_t tw_plan_feature_count(const tw_plan *plan);
const char *tw_plan_feature_name(const tw_plan *plan, int64_t feature, tw_name_scratch *scratch);
const char *tw_plan_target_name(const tw_plan *plan);

/* Of two classes the positive one is last. The count is 0 if the target is a number. */
int64_t tw_plan_class_count(const tw_plan *plan);
const char *tw_plan_class_name(const tw_plan *plan, int64_t index);

/*
 * Reads the value of an option such as --lower into values[feature]: one number for all, or
 * "NAME=X,...", where a name is a feature or a column (all its features). Others stay as they are.
 */
tw_status tw_plan_feature_values(const tw_plan *plan, const char *flag, const char *text,
                                 double *values, tw_error *err);

/* The plan's part of a model file. After a failure, what was read is only good for tw_plan_free. */
void tw_plan_write(tw_json json, const tw_plan *plan);
tw_plan *tw_plan_read(tw_json json);

#endif
