#include <thalweg/fit.h>

#include "base/threads.h"
#include "model/fit.h"

tw_status tw_fit(const tw_data *data, const tw_options *options, tw_model **model, tw_error *err)
{
    tw_status status = TW_OK;
    tw_fitting fitting = {.data = data, .options = *tw_options_or_defaults(options)};
    const int callers_threads = tw_threads_use(fitting.options.threads);

    TW_TRY(tw_fitting_run(&fitting, err));
    TW_TRY(tw_model_seal(fitting.model, err));
    *model = fitting.model;
    fitting.model = NULL;
done:
    tw_fitting_free(&fitting);
    tw_threads_use(callers_threads);
    return status;
}
