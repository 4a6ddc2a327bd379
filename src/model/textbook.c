#include "model/textbook.h"

#include "model/drive.h"
#include "solver/descent.h"

tw_status tw_watched_rows(const tw_fitting *fitting, tw_design *design, tw_error *err)
{
    if (!fitting->holdout || !fitting->textbook)
        return TW_OK;
    return tw_plan_examples(fitting->model->plan, fitting->data, &fitting->options,
                            fitting->holdout, design, NULL, err);
}

tw_status tw_fit_textbook(tw_fitting *fitting, tw_error *err)
{
    tw_status status = TW_OK;
    tw_linear *linear = &fitting->linear;
    tw_design watched = {0};
    tw_risk holdout = {0};
    tw_run run = {.objective = &linear->risk.objective,
                  .options = &fitting->options,
                  .parameters = linear->parameters};

    TW_TRY(tw_watched_rows(fitting, &watched, err));
    if (watched.rows_used > 0) {
        TW_TRY(tw_risk_init(&holdout,
                            &(tw_risk_request){.examples = &watched.examples,
                                               .loss = &fitting->loss,
                                               .options = &fitting->options,
                                               .intercept = linear->risk.intercept},
                            err));
        run.holdout = &holdout.objective;
    }
    TW_TRY(tw_drive(&tw_descent_solver, &run, fitting->model, err));
done:
    tw_risk_free(&holdout);
    tw_design_free(&watched);
    return status;
}
