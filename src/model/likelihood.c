#include "model/likelihood.h"

#include <math.h>

#include "base/text.h"
#include "base/threads.h"
#include "base/vector.h"

enum { SMALL_COUNTS = 64, MOST_PARTS = 64, ROW_WORK = 10, TABLED_TERMS = 256 };

typedef double (*label_function)(const void *context, double y);

typedef struct label_sum {
    const tw_examples *rows;
    label_function function;
    const void *context;
    double totals[MOST_PARTS];
} label_sum;

/* Most counts are small, so their weights are gathered, and the function is called once for each.
 */
static void sum_part(void *context, int part, int parts)
{
    label_sum *job = context;
    const tw_examples *rows = job->rows;
    const tw_range share = tw_share(rows->x.rows, 1, part, parts);
    double count_weight[SMALL_COUNTS] = {0};
    double total = 0.0;

    for (int64_t i = share.begin; i < share.end; i++) {
        const double y = rows->y[i];
        const double weight = rows->weight ? rows->weight[i] : 1.0;
        if (y >= 0.0 && y < SMALL_COUNTS && (int)y == y)
            count_weight[(int)y] += weight;
        else if (weight > 0.0)
            total += weight * job->function(job->context, y);
    }
    for (int y = 0; y < SMALL_COUNTS; y++)
        if (count_weight[y] > 0.0)
            total += count_weight[y] * job->function(job->context, y);
    job->totals[part] = total;
}

static double sum_over_labels(const tw_examples *rows, label_function function, const void *context)
{
    label_sum job = {.rows = rows, .function = function, .context = context};
    const int parts = (int)tw_min(tw_threads_for((double)(ROW_WORK * rows->x.rows)), MOST_PARTS);
    tw_parallel(parts, sum_part, &job);
    return tw_cluster_sum(rows->x.cluster, tw_sum(parts, job.totals));
}

static double floor_of(const void *context, double y)
{
    const tw_loss *loss = context;
    return loss->type->floor(loss, y);
}

double tw_least_loss(const tw_loss *loss, const tw_examples *rows)
{
    return sum_over_labels(rows, floor_of, loss);
}

/* lgamma itself writes to a global. */
static double log_gamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign);
}

static double log_factorial(const void *context, double y)
{
    (void)context;
    return log_gamma(y + 1.0);
}

/* A Tweedie variable of power between 1 and 2 is the sum of a Poisson number of gamma amounts. */
typedef struct tweedie {
    double power, dispersion;
    double shape;                 /* of one amount */
    double divisor[TABLED_TERMS]; /* log(j! Gamma(j shape)) */
} tweedie;

static double log_divisor(double shape, double j)
{
    return log_gamma(j + 1.0) + log_gamma(j * shape);
}

static double log_term(const tweedie *t, double log_z, double j)
{
    return j * log_z - (j < TABLED_TERMS ? t->divisor[(int)j] : log_divisor(t->shape, j));
}

/*
 * The logarithm of the density's factor that is free of the mean: a series over the number of
 * amounts (Dunn and Smyth, 2005). Its terms form a bell, so a wide one can be summed in strides.
 */
static double tweedie_constant(const void *context, double y)
{
    const tweedie *t = context;
    if (y == 0.0)
        return 0.0;

    const double p = t->power;
    const double log_y = log(y);
    const double log_z =
        t->shape * (log_y - log(p - 1.0)) - log(2.0 - p) - (1.0 + t->shape) * log(t->dispersion);
    const double peak = fmax(1.0, round(exp((2.0 - p) * log_y) / ((2.0 - p) * t->dispersion)));
    const double stride = fmax(1.0, floor(0.5 * sqrt(peak * (p - 1.0))));
    const double top = log_term(t, log_z, peak);
    if (!(peak < 1e12))
        return NAN;

    double sum = 1.0;
    for (int side = -1; side <= 1; side += 2) {
        double term = 1.0;
        for (int step = 1; term > 1e-17 * sum && peak + side * step * stride >= 1.0; step++) {
            term = exp(log_term(t, log_z, peak + side * step * stride) - top);
            sum += term;
        }
    }
    return top + log(sum * stride) - log_y;
}

static double tweedie_constants(const tw_examples *rows, double power, double dispersion)
{
    tweedie t = {.power = power, .dispersion = dispersion, .shape = (2.0 - power) / (power - 1.0)};
    for (int j = 1; j < TABLED_TERMS; j++)
        t.divisor[j] = log_divisor(t.shape, j);
    return sum_over_labels(rows, tweedie_constant, &t);
}

double tw_log_likelihood(const tw_loss *loss, const tw_examples *rows, bool classifies,
                         double weight_sum, double loss_sum, double dispersion)
{
    const char *name = loss->type->name;
    if (tw_is(name, "squared"))
        return -0.5 * weight_sum * (log(2.0 * M_PI * loss_sum / weight_sum) + 1.0);
    if (classifies && tw_loss_is(loss, TW_LOSS_LIKELIHOOD))
        return -loss_sum;
    if (tw_is(name, "poisson"))
        return -loss_sum - sum_over_labels(rows, log_factorial, NULL);
    if (!(dispersion > 0.0))
        return NAN;

    if (tw_is(name, "gamma")) {
        const double shape = 1.0 / dispersion;
        const double log_y_sum = tw_least_loss(loss, rows) - weight_sum;
        return -shape * loss_sum + (shape - 1.0) * log_y_sum +
               weight_sum * (shape * log(shape) - log_gamma(shape));
    }
    if (tw_is(name, "tweedie") && loss->parameter < 2.0)
        return -loss_sum / dispersion + tweedie_constants(rows, loss->parameter, dispersion);
    return NAN;
}
