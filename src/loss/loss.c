#include "loss/loss.h"

#include <math.h>

#include "base/text.h"
#include "loss/builtin.h"

const tw_loss_type *tw_loss_at(int index)
{
    const tw_loss_type *const types[] = {
        TW_PICK(tw_squared_loss), TW_PICK(tw_absolute_loss),      TW_PICK(tw_quantile_loss),
        TW_PICK(tw_huber_loss),   TW_PICK(tw_logistic_loss),      TW_PICK(tw_softmax_loss),
        TW_PICK(tw_poisson_loss), TW_PICK(tw_gamma_loss),         TW_PICK(tw_tweedie_loss),
        TW_PICK(tw_hinge_loss),   TW_PICK(tw_squared_hinge_loss),
    };
    return index < TW_COUNT(types) ? types[index] : NULL;
}

const tw_loss_type *tw_loss_find(const char *name)
{
    const tw_loss_type *type = tw_loss_at(0);
    for (int i = 1; type && !tw_is(name, type->name); i++)
        type = tw_loss_at(i);
    return type;
}

double tw_loss_conjugate(const tw_loss *loss, double slope, double y)
{
    if (loss->type->conjugate)
        return loss->type->conjugate(loss, slope, y);
    const tw_kink kink = loss->type->kink(loss, y);
    return slope * (kink.knot + 0.5 * kink.softness * slope);
}

static void softmax(int64_t outputs, double *scores)
{
    double top = scores[0];
    double total = 0.0;

    for (int64_t k = 1; k < outputs; k++)
        top = fmax(top, scores[k]);
    for (int64_t k = 0; k < outputs; k++) {
        scores[k] = exp(scores[k] - top);
        total += scores[k];
    }
    for (int64_t k = 0; k < outputs; k++)
        scores[k] /= total;
}

void tw_link_response(tw_link link, int64_t outputs, double *scores)
{
    if (link == TW_LINK_LOGIT)
        scores[0] = 1.0 / (1.0 + exp(-scores[0]));
    else if (link == TW_LINK_LOG)
        scores[0] = exp(scores[0]);
    else if (link == TW_LINK_SOFTMAX)
        softmax(outputs, scores);
}
