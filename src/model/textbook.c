#include "model/textbook.h"

bool tw_method_is_textbook(const char *method)
{
    return false;
}

tw_status tw_read_start(tw_fitting *fitting, bool *given, tw_error *err)
{
    *given = false;
    return fitting->options.init ? TW_FAIL(err, TW_ERROR_USAGE, "--init is not available") : TW_OK;
}

tw_status tw_fit_textbook(tw_fitting *fitting, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_USAGE, "textbook methods are not available");
}

tw_status tw_fit_formula(tw_fitting *fitting, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_USAGE, "--model is not available");
}
