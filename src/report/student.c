#include "report/student.h"

#include <float.h>
#include <math.h>

/* Beyond this the normal tail is closer to the truth than the rounding in lgamma allows. */
static const double NORMAL_FREEDOM = 1e9;

static double log_gamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign); /* lgamma writes a global */
}

/*
 * The regularised incomplete beta function I_x(a, b), with y = 1 - x, by its continued fraction
 * 1 / (1 + d1 / (1 + d2 / ...)), evaluated forwards as Lentz does.
 */
static double incomplete_beta(double a, double b, double x, double y)
{
    if (x > (a + 1.0) / (a + b + 2.0))
        return 1.0 - incomplete_beta(b, a, y, x); /* where the fraction converges quickly */

    double fraction = 1.0;
    double numerator_ratio = 1.0;
    double denominator_ratio = 0.0;
    for (int term = 1; term < 100000; term++) {
        const int m = term / 2;
        const double d =
            (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + term - 1.0) * (a + term));
        denominator_ratio = 1.0 / (1.0 + d * denominator_ratio);
        numerator_ratio = 1.0 + d / numerator_ratio;
        fraction *= numerator_ratio * denominator_ratio;
        if (!(fabs(numerator_ratio * denominator_ratio - 1.0) > DBL_EPSILON))
            break;
    }
    const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
    return exp(a * log(x) + b * log(y) - log_beta) / (a * fraction);
}

double tw_student_tails(double t, double freedom)
{
    if (freedom > NORMAL_FREEDOM || !isfinite(t * t))
        return erfc(fabs(t) * M_SQRT1_2);
    const double total = freedom + t * t;
    return incomplete_beta(freedom / 2.0, 0.5, freedom / total, t * t / total);
}

double tw_student_critical(double tails, double freedom)
{
    double low = 1e-9;
    double high = 1e150;

    for (int halving = 0; halving < 64; halving++) {
        const double middle = sqrt(low * high);
        *(tw_student_tails(middle, freedom) > tails ? &low : &high) = middle;
    }
    return high;
}
