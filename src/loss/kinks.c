#include "loss/kinks.h"

#include <math.h>

static double weight_of(const tw_examples *examples, int64_t row)
{
    return examples->weight ? examples->weight[row] : 1.0;
}

double tw_label_spread(const tw_examples *examples)
{
    double total = 0.0, sum = 0.0, distance = 0.0;

    for (int64_t i = 0; i < examples->x.rows; i++) {
        total += weight_of(examples, i);
        sum += weight_of(examples, i) * examples->y[i];
    }
    for (int64_t i = 0; i < examples->x.rows; i++)
        distance += weight_of(examples, i) * fabs(examples->y[i] - sum / total);
    return distance > 1e-12 * fabs(sum) ? distance / total : 1.0;
}

/* For each of a few labels, intervals of scores that widen away from it, and away from zero. */
enum { LABELS = 6, RUNGS = 18, PER_CENTRE = 2 * RUNGS - 1, INTERVALS = LABELS * 2 * PER_CENTRE };

/* A smooth slope's rise halves with the interval. A jump's is still there after the last few. */
enum { HALVINGS = 14, LAST_HALVINGS = 4 };

typedef struct brackets {
    double y[INTERVALS], low[INTERVALS], high[INTERVALS], middle[INTERVALS];
    double low_slope[INTERVALS], high_slope[INTERVALS], slope[INTERVALS], value[INTERVALS];
    double earlier_rise[INTERVALS];
} brackets;

/* From -128 through 0 to 128, a little off so that no round number is the edge of an interval. */
static double rung(int number)
{
    return number < RUNGS ? -ldexp(0.93, 7 - number) : ldexp(1.07, number - PER_CENTRE + 7);
}

/* The first row from `row` on that has weight and a label other than `last`; else `row`. */
static int64_t next_label(const tw_examples *examples, int64_t row, double last)
{
    for (int64_t i = row; i < examples->x.rows; i++)
        if (examples->y[i] != last && weight_of(examples, i) > 0.0)
            return i;
    return row;
}

static void lay_out(brackets *probe, const tw_examples *examples)
{
    const double spread = tw_label_spread(examples);
    int64_t row = 0;

    for (int at = 0; at < INTERVALS; at++) {
        if (at % (2 * PER_CENTRE) == 0)
            row = next_label(examples, row, at > 0 ? examples->y[row] : NAN);
        const double centre = at / PER_CENTRE % 2 ? examples->y[row] : 0.0;
        probe->y[at] = examples->y[row];
        probe->low[at] = centre + spread * rung(at % PER_CENTRE);
        probe->high[at] = centre + spread * rung(at % PER_CENTRE + 1);
    }
}

/* Where the loss is undefined, so is its slope. */
static void take_slopes(const tw_loss *loss, brackets *probe, const double *scores, double *slopes,
                        double *scratch)
{
    tw_loss_rows(loss,
                 &(tw_row_terms){INTERVALS, probe->y, scores, probe->value, slopes, NULL, scratch});
    for (int at = 0; at < INTERVALS; at++)
        if (!isfinite(probe->value[at]))
            slopes[at] = NAN;
}

static void keep_steeper_halves(const tw_loss *loss, brackets *probe, double *scratch)
{
    for (int at = 0; at < INTERVALS; at++)
        probe->middle[at] = 0.5 * (probe->low[at] + probe->high[at]);
    take_slopes(loss, probe, probe->middle, probe->slope, scratch);
    for (int at = 0; at < INTERVALS; at++) {
        const double slope = probe->slope[at];
        const bool lower = fabs(slope - probe->low_slope[at]) > fabs(probe->high_slope[at] - slope);
        (lower ? probe->high : probe->low)[at] = probe->middle[at];
        (lower ? probe->high_slope : probe->low_slope)[at] = slope;
    }
}

static bool finds_jump(const tw_loss *loss, brackets *probe, double *scratch)
{
    take_slopes(loss, probe, probe->low, probe->low_slope, scratch);
    take_slopes(loss, probe, probe->high, probe->high_slope, scratch);
    for (int left = HALVINGS; left > 0; left--) {
        for (int at = 0; left == LAST_HALVINGS && at < INTERVALS; at++)
            probe->earlier_rise[at] = fabs(probe->high_slope[at] - probe->low_slope[at]);
        keep_steeper_halves(loss, probe, scratch);
    }
    for (int at = 0; at < INTERVALS; at++) {
        const double rise = fabs(probe->high_slope[at] - probe->low_slope[at]);
        const double size = fabs(probe->high_slope[at]) + fabs(probe->low_slope[at]);
        if (rise > 0.3 * probe->earlier_rise[at] && rise < 2.0 * probe->earlier_rise[at] &&
            rise > 1e-3 * size)
            return true;
    }
    return false;
}

tw_status tw_examine_loss(const tw_loss *loss, const tw_examples *examples, tw_error *err)
{
    if (!loss->state || tw_loss_is(loss, TW_LOSS_SMOOTH))
        return TW_OK;

    tw_status status = TW_OK;
    tw_arena arena = {0};
    brackets *probe = TW_NEW(&arena, brackets, 1);
    double *scratch = TW_NEW(&arena, double, loss->scratch_size);

    TW_TRY(tw_arena_check(&arena, err));
    if (examples->x.rows > 0)
        lay_out(probe, examples);
    if (!tw_cluster_any(examples->x.cluster,
                        examples->x.rows > 0 && finds_jump(loss, probe, scratch)))
        tw_loss_declare_smooth(loss);
    if (loss->type->check)
        status = loss->type->check(loss, err);
done:
    tw_arena_free(&arena);
    return status;
}

/*
 * The values and slopes at the two ends of the window give its mean exactly if the loss is linear
 * on each side of one kink: the chord's slope says where in the window that kink lies.
 */
static double evaluate_smoothed(const tw_loss *loss, const tw_loss_tile *tile)
{
    const tw_loss *sharp = ((const tw_smoothed_loss *)loss)->sharp;
    const double reach = loss->parameter;
    double value[2][TW_MOST_TILE_ROWS], slope[2][TW_MOST_TILE_ROWS];

    for (int end = 0; end < 2; end++) {
        for (int64_t i = 0; i < tile->count; i++)
            slope[end][i] = tile->score[i] + (end ? reach : -reach);
        tw_loss_rows(sharp, &(tw_row_terms){tile->count, tile->y, slope[end], value[end],
                                            slope[end], NULL, tile->scratch});
    }
    for (int64_t i = 0; i < tile->count; i++) {
        const double rise = slope[1][i] - slope[0][i];
        const double chord = (value[1][i] - value[0][i]) / (2.0 * reach);
        const double ratio = (chord - slope[0][i]) / rise;
        const double past = ratio > 0.0 ? (ratio < 1.0 ? ratio : 1.0) : 0.0;
        value[0][i] = 0.5 * (value[0][i] + value[1][i]) - reach * past * (1.0 - past) * rise;
        tile->score[i] = slope[0][i] + past * rise;
        if (tile->curvature)
            tile->curvature[i] = rise / (2.0 * reach);
    }
    return tw_weigh_terms(tile, value[0]);
}

static tw_status check_smoothed(const tw_loss *loss, tw_error *err)
{
    const tw_loss *sharp = ((const tw_smoothed_loss *)loss)->sharp;
    return sharp->type->check ? sharp->type->check(sharp, err) : TW_OK;
}

void tw_smoothed_loss_init(tw_smoothed_loss *smoothed, const tw_loss *sharp, double reach)
{
    *smoothed = (tw_smoothed_loss){
        .loss = {.type = &smoothed->type,
                 .parameter = reach,
                 .outputs = 1,
                 .scratch_size = sharp->scratch_size},
        .type = {.name = sharp->type->name,
                 .traits = sharp->type->traits | TW_LOSS_SMOOTH,
                 .evaluate = evaluate_smoothed,
                 .check = check_smoothed},
        .sharp = sharp,
    };
}
