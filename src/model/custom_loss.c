#include "model/custom_loss.h"

tw_status tw_custom_loss(const char *text, const tw_options *options, tw_arena *arena,
                         tw_loss *loss, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_USAGE, "unknown loss '%s'", text ? text : "callback");
}
