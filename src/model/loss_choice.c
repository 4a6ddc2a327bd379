#include "model/loss_choice.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "loss/custom.h"
#include "model/model.h"

static tw_status guess_loss(const tw_data *data, const tw_options *options, const char **name,
                            tw_notes *notes, tw_error *err)
{
    tw_target_summary target;
    TW_CHECK(tw_target_summarise(data, options, &target, err));

    if (target.has_exposure)
        *name = "poisson";
    else if (options->model)
        *name = "squared";
    else if (target.distinct == 2 || (target.text && target.distinct < 2))
        *name = "logistic";
    else
        *name = target.text ? "softmax" : "squared";

    if (!options->model && tw_is(*name, "squared") && target.integers && target.distinct >= 3 &&
        target.distinct <= 10)
        tw_notes_add(notes, "maybe_classes",
                     "the target has only %" PRId64 " whole values and is fitted as a number; if "
                     "they are classes, use --loss softmax",
                     target.distinct);
    return TW_OK;
}

/* Each parameter belongs to one loss, and must not be given in vain. */
static tw_status read_parameter(const tw_options *options, tw_loss *loss, tw_error *err)
{
    const struct {
        const char *flag, *loss;
        double given, otherwise;
    } parameters[] = {
        {"quantile", "quantile", options->quantile, 0.5},
        {"delta", "huber", options->delta, NAN},
        {"power", "tweedie", options->power, 1.5},
    };

    for (int i = 0; i < TW_COUNT(parameters); i++) {
        const bool given = !isnan(parameters[i].given);
        if (tw_is(loss->type->name, parameters[i].loss))
            loss->parameter = given ? parameters[i].given : parameters[i].otherwise;
        else if (given)
            return TW_FAIL(err, TW_ERROR_USAGE, "--%s goes with --loss %s, but the loss is %s",
                           parameters[i].flag, parameters[i].loss, loss->type->name);
    }
    if (tw_is(loss->type->name, "tweedie") && (loss->parameter == 1.0 || loss->parameter == 2.0))
        *loss = (tw_loss){.type = tw_loss_find(loss->parameter == 1.0 ? "poisson" : "gamma"),
                          .parameter = NAN,
                          .outputs = 1};
    return TW_OK;
}

static tw_status open_loss(const char *name, const tw_options *options, tw_arena *arena,
                           tw_loss *loss, tw_error *err)
{
    *loss = (tw_loss){.type = tw_loss_find(name), .parameter = NAN, .outputs = 1};
    return loss->type ? TW_OK : tw_custom_loss(name, options, arena, loss, err);
}

tw_status tw_choose_loss(const tw_data *data, const tw_options *options, tw_arena *arena,
                         tw_loss *loss, tw_notes *notes, tw_error *err)
{
    const char *name = options->loss_callback ? NULL : options->loss;

    if (!name && !options->loss_callback)
        TW_CHECK(guess_loss(data, options, &name, notes, err));
    TW_CHECK(open_loss(name, options, arena, loss, err));
    TW_CHECK(read_parameter(options, loss, err));

    if ((options->exposure || data->given[TW_EXPOSURE].name) && loss->type->link != TW_LINK_LOG)
        return TW_FAIL(
            err, TW_ERROR_USAGE,
            "--exposure needs a loss with a log link (poisson, gamma or tweedie), not %s; "
            "--offset adds a column to any score",
            loss->type->name);
    return TW_OK;
}

tw_status tw_loss_of_model(const tw_model *model, const tw_options *options, tw_arena *arena,
                           tw_loss *loss, tw_error *err)
{
    TW_CHECK(open_loss(model->info.loss, options, arena, loss, err));
    loss->parameter = model->info.loss_parameter;
    loss->outputs = model->info.outputs;
    return TW_OK;
}

tw_target_coding tw_target_coding_for(const tw_loss *loss)
{
    switch (loss->type->link) {
    case TW_LINK_LOGIT:
        return TW_TARGET_PROPORTION;
    case TW_LINK_MARGIN:
        return TW_TARGET_TWO_CLASSES;
    case TW_LINK_SOFTMAX:
        return TW_TARGET_CLASSES;
    default:
        return TW_TARGET_NUMBER;
    }
}

tw_status tw_check_labels(const tw_loss *loss, const tw_data *data, const tw_plan *plan,
                          const tw_examples *examples, tw_error *err)
{
    if (!loss->type->refuse)
        return TW_OK;

    /* Every domain takes in the positive numbers, which spares most rows the call. */
    const double safe = loss->type->refuse(loss, 0.0) ? DBL_TRUE_MIN : 0.0;
    for (int64_t i = 0; i < examples->x.rows; i++) {
        const char *fault =
            examples->y[i] >= safe ? NULL : loss->type->refuse(loss, examples->y[i]);
        if (fault && !(examples->weight && examples->weight[i] == 0.0))
            return TW_FAIL(err, TW_ERROR_DATA,
                           "%s, column %s: %g %s, which the %s loss does not allow; correct the "
                           "value or choose another --loss",
                           tw_table_place(data, i).text, tw_plan_target_name(plan), examples->y[i],
                           fault, loss->type->name);
    }
    return TW_OK;
}
