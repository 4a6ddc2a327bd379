#include "objective/quadratic.h"

#include "base/simd.h"

static tw_status evaluate(tw_objective *objective, const double *parameters, double *value,
                          double *gradient, tw_error *err)
{
    const tw_quadratic *quadratic = (const tw_quadratic *)objective;
    const int64_t size = objective->size;
    double sum = quadratic->least;

    (void)err;
    for (int64_t i = 0; i < size; i++) {
        const double *row = quadratic->rows + i * quadratic->stride;
        const int64_t first = i / TW_LANES * TW_LANES;
        vreal products = {0};
        for (int64_t j = first; j < size; j += TW_LANES)
            products += v_load(row + j) * v_load(parameters + j);

        const double residual = v_sum(products) - quadratic->targets[i];
        sum += residual * residual;
        for (int64_t j = first; j < size; j += TW_LANES) {
            const vreal term = 2.0 * residual * v_load(row + j);
            v_store(gradient + j, i == 0 ? term : v_load(gradient + j) + term);
        }
    }
    *value = sum;
    return TW_OK;
}

const tw_objective_type TW_VARIANT(tw_quadratic_type) = {.evaluate = evaluate};
