#include "check.h"

#include <math.h>
#include <string.h>

tw_error err;

void check_status(tw_status got, tw_status want, const char *words, const char *file, int line)
{
    if (got == want && (!words || strstr(err.message, words)))
        return;
    print_error("status %d '%s', expected %d '%s'\n", got, got ? err.message : "", want,
                words ? words : "");
    _fail(file, line);
}

void check_close(double got, double want, double tolerance, const char *file, int line)
{
    if (got == want || fabs(got - want) <= tolerance * fmax(1.0, fabs(want)))
        return;
    print_error("%.17g is not within %g of %.17g\n", got, tolerance, want);
    _fail(file, line);
}
