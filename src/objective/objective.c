#include "objective/objective.h"

#include <math.h>

#include "base/vector.h"

double tw_penalty_value(const tw_penalty *penalty, int64_t size, const double *parameters)
{
    double value = penalty->l2 ? 0.5 * tw_weighted_square(size, penalty->l2, parameters) : 0.0;
    for (int64_t j = 0; penalty->l1 && j < size; j++)
        value += penalty->l1[j] * fabs(parameters[j]);
    return value;
}

tw_status tw_objective_evaluate(tw_objective *objective, const double *parameters, double *value,
                                double *gradient, tw_error *err)
{
    const tw_penalty *penalty = &objective->penalty;
    const int64_t size = objective->size;

    TW_CHECK(objective->type->evaluate(objective, parameters, value, gradient, err));
    objective->evaluations++;
    *value += tw_penalty_value(penalty, size, parameters);
    for (int64_t j = 0; penalty->l2 && j < size; j++)
        gradient[j] += penalty->l2[j] * parameters[j];
    for (int64_t j = 0; penalty->held && j < size; j++)
        gradient[j] *= !penalty->held[j]; /* a product, so that a NaN still shows */
    return TW_OK;
}

void tw_objective_publish(const tw_objective *objective, const double *parameters,
                          double *published)
{
    if (objective->type->publish)
        objective->type->publish(objective, parameters, published);
    else
        tw_copy(objective->size, parameters, published);
}

double tw_gradient_norm(const tw_penalty *penalty, int64_t size, const double *parameters,
                        const double *gradient)
{
    if (tw_penalty_is_smooth(penalty))
        return sqrt(tw_dot(size, gradient, gradient));

    double squares = 0.0;
    for (int64_t j = 0; j < size; j++) {
        const double w = parameters[j];
        const double l1 = tw_element_or(penalty->l1, j, 0.0);
        const double going_up = gradient[j] + (w >= 0.0 ? l1 : -l1);
        const double going_down = gradient[j] + (w > 0.0 ? l1 : -l1);
        if (!(going_up >= 0.0) && !(w >= tw_element_or(penalty->upper, j, INFINITY)))
            squares += going_up * going_up;
        else if (going_down > 0.0 && w > tw_element_or(penalty->lower, j, -INFINITY))
            squares += going_down * going_down;
    }
    return sqrt(squares);
}
