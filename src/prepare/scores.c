#include "base/vector.h"
#include "prepare/terms.h"

static void add_average_effects(const tw_unseen *unseen, int64_t features, int64_t outputs,
                                const double *coef, double *scores)
{
    const tw_plan_term *term = unseen->term;
    for (int64_t k = 0; k < outputs; k++) {
        const double average =
            tw_dot(term->feature_count, term->shares, coef + k * features + term->first_feature);
        for (int64_t i = 0; i < unseen->row_count; i++) {
            const int64_t row = unseen->rows[i];
            scores[row * outputs + k] += average * (unseen->values ? unseen->values[row] : 1.0);
        }
    }
}

tw_status tw_design_scores(const tw_design *design, int64_t outputs, const double *intercept,
                           const double *coef, double *scores, tw_error *err)
{
    const tw_examples *examples = &design->examples;
    TW_CHECK(tw_matrix_scores(&examples->x, outputs, intercept, coef, scores, err));

    for (int64_t i = 0; i < design->unseen_count; i++)
        add_average_effects(&design->unseen[i], examples->x.columns, outputs, coef, scores);
    for (int64_t i = 0; examples->offset && i < examples->x.rows; i++)
        for (int64_t k = 0; k < outputs; k++)
            scores[i * outputs + k] += examples->offset[i];
    return TW_OK;
}
