#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

void tw_error_set(tw_error *err, int system_code, const char *format, ...)
{
    if (!err)
        return;

    va_list arguments;
    va_start(arguments, format);
    tw_vformat(err->message, sizeof err->message, format, arguments);
    va_end(arguments);

    err->system_code = system_code;
    if (system_code != 0) {
        const size_t used = strlen(err->message);
        tw_format(err->message + used, sizeof err->message - used, ": %s",
                  strerror_l(system_code, tw_c_locale()));
    }
    tw_make_printable(err->message);
}

void tw_error_prefix(tw_error *err, const char *format, ...)
{
    if (!err)
        return;

    const tw_error cause = *err;
    char place[sizeof cause.message];
    va_list arguments;
    va_start(arguments, format);
    tw_vformat(place, sizeof place, format, arguments);
    va_end(arguments);

    tw_error_set(err, 0, "%s%s", place, cause.message);
    err->system_code = cause.system_code;
}
