#include "solver/ramps.h"

#include "base/simd.h"

static void centre(const tw_ramps *ramps, double barrier)
{
    for (int64_t i = 0; i < ramps->count; i += TW_LANES) {
        const vreal r = v_load(ramps->r + i);
        const vreal root = v_sqrt(r * r + 4.0 * barrier * barrier);
        const vreal smaller = barrier + 2.0 * barrier * barrier / (root + v_abs(r));
        const vreal above = smaller + v_at_least(r, 0.0);
        const vreal below = smaller + v_at_least(-r, 0.0);
        v_store(ramps->above + i, above);
        v_store(ramps->below + i, below);
        v_store(ramps->t + i, barrier / below);
        v_store(ramps->rest + i, barrier / above);
    }
}

static void linearise(const tw_ramps *ramps)
{
    for (int64_t i = 0; i < ramps->count; i += TW_LANES) {
        const vreal t = v_load(ramps->t + i);
        const vreal rest = v_load(ramps->rest + i);
        const vreal give =
            t * rest / (v_load(ramps->above + i) * t + v_load(ramps->below + i) * rest);
        v_store(ramps->give + i, give);
        v_store(ramps->out + i, v_load(ramps->weight + i) * give);
    }
}

static void aim(const tw_ramps *ramps, double barrier, double trust)
{
    for (int64_t i = 0; i < ramps->count; i += TW_LANES) {
        const vreal t = v_load(ramps->t + i);
        vreal above_goal = {0};
        vreal below_goal = {0};
        if (barrier > 0.0) {
            const vreal t_step = trust * v_load(ramps->t_step + i);
            above_goal =
                (barrier + v_load(ramps->above_step + i) * t_step) / v_load(ramps->rest + i);
            below_goal = (barrier - v_load(ramps->below_step + i) * t_step) / t;
        }
        const vreal pull =
            v_load(ramps->give + i) * (v_load(ramps->r + i) - above_goal + below_goal);
        v_store(ramps->above_goal + i, above_goal);
        v_store(ramps->below_goal + i, below_goal);
        v_store(ramps->pull + i, pull);
        v_store(ramps->out + i, v_load(ramps->weight + i) * (t + pull));
    }
}

TW_INLINE double largest_lane(vreal v)
{
    double largest = v[0];
    for (int lane = 1; lane < TW_LANES; lane++)
        largest = v[lane] > largest ? v[lane] : largest;
    return largest;
}

static tw_reach follow(const tw_ramps *ramps)
{
    /* The largest shares of their distances to zero that a whole step would take. */
    vreal slopes = {0};
    vreal parameters = {0};

    for (int64_t i = 0; i < ramps->count; i += TW_LANES) {
        const vmask counts = v_load(ramps->weight + i) > 0.0;
        const vreal above = v_load(ramps->above + i);
        const vreal below = v_load(ramps->below + i);
        const vreal r_step = v_select(counts, v_load(ramps->r_step + i), 0.0);
        const vreal t_step =
            v_select(counts, v_load(ramps->give + i) * r_step + v_load(ramps->pull + i), 0.0);
        const vreal rise = t_step / v_load(ramps->rest + i);
        const vreal fall = -t_step / v_load(ramps->t + i);
        const vreal above_step =
            v_select(counts, v_load(ramps->above_goal + i) + above * (rise - 1.0), 0.0);
        const vreal below_step =
            v_select(counts, v_load(ramps->below_goal + i) + below * (fall - 1.0), 0.0);

        v_store(ramps->r_step + i, r_step);
        v_store(ramps->t_step + i, t_step);
        v_store(ramps->above_step + i, above_step);
        v_store(ramps->below_step + i, below_step);
        slopes = v_max(slopes, v_max(rise, fall));
        parameters = v_max(parameters, v_max(-above_step / above, -below_step / below));
    }
    return (tw_reach){1.0 / largest_lane(slopes), 1.0 / largest_lane(parameters)};
}

static double advance(const tw_ramps *ramps, tw_reach reach, bool take)
{
    vreal sum = {0};

    for (int64_t i = 0; i < ramps->count; i += TW_LANES) {
        const vreal t_step = reach.slopes * v_load(ramps->t_step + i);
        const vreal t = v_load(ramps->t + i) + t_step;
        const vreal rest = v_load(ramps->rest + i) - t_step;
        const vreal above =
            v_load(ramps->above + i) + reach.parameters * v_load(ramps->above_step + i);
        const vreal below =
            v_load(ramps->below + i) + reach.parameters * v_load(ramps->below_step + i);
        sum += v_load(ramps->weight + i) * (above * rest + below * t);
        if (take) {
            v_store(ramps->t + i, t);
            v_store(ramps->rest + i, rest);
            v_store(ramps->above + i, above);
            v_store(ramps->below + i, below);
            v_store(ramps->r + i,
                    v_load(ramps->r + i) + reach.parameters * v_load(ramps->r_step + i));
        }
    }
    return v_sum(sum);
}

const tw_ramp_kernels TW_VARIANT(tw_ramp_work) = {centre, linearise, aim, follow, advance};
