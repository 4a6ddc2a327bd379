/* What a plan holds. A feature is a term, or one cell of a term that has categorical parts. */
#ifndef TW_PREPARE_TERMS_H
#define TW_PREPARE_TERMS_H

#include "expr/program.h"
#include "prepare/levels.h"
#include "prepare/plan.h"
#include "read/reader.h"

enum { TW_MOST_PARTS = 8, TW_HIGHEST_POWER = 20 };

typedef enum tw_variable_kind {
    TW_VARIABLE_NUMBER,
    TW_VARIABLE_DATE,
    TW_VARIABLE_FACTOR
} tw_variable_kind;

/* A column that the model reads. */
typedef struct tw_plan_variable {
    const char *name;
    int64_t position; /* in the training table */
    tw_variable_kind kind;
    tw_spelling spelling;

    double fill;   /* what stands in for a gap, in the column's own units; NaN if nothing does */
    double origin; /* of a date, in days since 1970 */

    tw_levels levels;
    int64_t base; /* the level that contrasts leave out */
} tw_plan_variable;

typedef enum tw_part_kind {
    TW_PART_POWER,      /* a number or date, to the power of 1 or more */
    TW_PART_EXPRESSION, /* a function of one */
    TW_PART_GAP,        /* 1 where it is missing */
    TW_PART_LEVELS,     /* a factor, with every level */
    TW_PART_CONTRASTS   /* a factor, without its base level */
} tw_part_kind;

typedef struct tw_part {
    tw_part_kind kind;
    int64_t variable;
    int64_t power;
    const char *expression;
    tw_program program; /* of the expression */
} tw_part;

/* The product of its parts. */
typedef struct tw_plan_term {
    int64_t part_count;
    tw_part *parts;

    /*
     * The combinations of levels that training saw, ascending, each as a number whose digits are
     * its factors' levels, and each one's share of the training weight. NULL without factors.
     */
    const int64_t *cells;
    const double *shares;

    int64_t first_feature, feature_count;
} tw_plan_term;

/* The rows of a design whose cell in `term` is one that training did not see. */
typedef struct tw_unseen {
    const tw_plan_term *term;
    const int64_t *rows;
    int64_t row_count;
    const double *values; /* of the term's numeric parts, for every row; NULL for 1 */
} tw_unseen;

typedef enum tw_gap_policy { TW_MISSING_IMPUTE, TW_MISSING_DROP, TW_MISSING_ERROR } tw_gap_policy;

/* Where a target, weight, offset or exposure came from. */
typedef struct tw_role_source {
    const char *name; /* NULL if there was none */
    bool given;       /* beside the table, not as a column of it */
    tw_spelling spelling;
} tw_role_source;

struct tw_plan {
    tw_role_source roles[TW_ROLE_COUNT];
    tw_target_coding coding;
    tw_levels classes;
    bool first_is_positive; /* of two classes in sort order */
    bool balanced;
    tw_gap_policy missing;

    int64_t width; /* the columns of the training table */
    bool unnamed;  /* it was an array without names */
    bool libsvm;

    /* An array taken whole has no variables or terms: feature j is its column first_index + j. */
    bool whole_array;
    int64_t first_index;

    bool columnar; /* for a nonlinear model */
    int64_t variable_count, term_count;
    tw_plan_variable *variables;
    tw_plan_term *terms;

    int64_t feature_count;
    const char *const *feature_names; /* NULL for a whole array without names */
    tw_arena arena;
};

static inline bool tw_part_is_factor(const tw_part *part)
{
    return part->kind == TW_PART_LEVELS || part->kind == TW_PART_CONTRASTS;
}

/* How the column of a variable, or of a role, is to be typed in new data. */
tw_column_request tw_variable_request(const tw_plan_variable *variable);
tw_column_request tw_role_request(const tw_plan *plan, tw_role role);

/* Numbers the features of the terms, and names them. */
tw_status tw_plan_index_features(tw_plan *plan, tw_error *err);

/* Takes over, and frees, a buffer that holds the terminated name of each feature. */
tw_status tw_plan_adopt_names(tw_plan *plan, tw_buffer *names, tw_error *err);

/* The level of each categorical part in a cell. */
void tw_cell_levels(const tw_plan *plan, const tw_plan_term *term, int64_t cell,
                    int64_t levels[TW_MOST_PARTS]);

/* Appends a term as -x spells it, or one of its cells as the feature is named. */
void tw_term_spell(const tw_plan *plan, const tw_plan_term *term, const int64_t *cell,
                   tw_buffer *out);

/* The class index of a level of `plan->classes`, and the reverse. */
static inline int64_t tw_class_of_level(const tw_plan *plan, int64_t level)
{
    return plan->first_is_positive ? 1 - level : level;
}

#endif
