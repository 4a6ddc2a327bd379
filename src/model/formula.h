/* An expression whose names are split into parameters, which are fitted, and variables. */
#ifndef TW_MODEL_FORMULA_H
#define TW_MODEL_FORMULA_H

#include "expr/expr.h"
#include "model/model.h"

/* Starts as {0}. */
typedef struct tw_formula {
    tw_expr *expr;
    int parameter_count, variable_count;

    /* The parameters as they were given, then the variables as they first appear. */
    const char **names;
    int *numbers; /* of each of `names` in the expression */
    tw_arena arena;
} tw_formula;

/* Borrows `parameters`, each of which must occur in `text`. */
tw_status tw_formula_parse(const char *text, const char *const *parameters, int64_t count,
                           tw_formula *formula, tw_error *err);
void tw_formula_free(tw_formula *formula);

/* The value of a model's formula for each row of `x`, which is its variables as one COLUMNS block.
 */
tw_status tw_formula_scores(const tw_model *model, const tw_matrix *x, double *scores,
                            tw_error *err);

#endif
