/* Each loss against its formula, and each derivative against finite differences. */
#include <math.h>

#include "base/quantile.h"
#include "base/text.h"
#include "base/vector.h"
#include "check.h"
#include "matrices.h"
#include "objective/risk.h"

static const double DELTA = 0.8, QUANTILE = 0.3, POWER = 1.4;

static tw_loss loss_at(int index)
{
    const tw_loss_type *type = tw_loss_at(index);
    return (tw_loss){.type = type,
                     .outputs = type->link == TW_LINK_SOFTMAX ? 3 : 1,
                     .parameter = tw_is(type->name, "huber")      ? DELTA
                                  : tw_is(type->name, "quantile") ? QUANTILE
                                                                  : POWER};
}

/* The table of losses in the manual, written out plainly. */
static double formula(const char *name, double y, const double *z)
{
    const double r = y - z[0];
    const double shortfall = fmax(0.0, 1.0 - (2.0 * y - 1.0) * z[0]);
    const struct {
        const char *name;
        double value;
    } formulas[] = {
        {"squared", r * r},
        {"absolute", fabs(r)},
        {"quantile", fmax(QUANTILE * r, (QUANTILE - 1.0) * r)},
        {"huber", fabs(r) <= DELTA ? r * r / 2.0 : DELTA * (fabs(r) - DELTA / 2.0)},
        {"logistic", log(1.0 + exp(z[0])) - y * z[0]},
        {"poisson", exp(z[0]) - y * z[0]},
        {"gamma", y * exp(-z[0]) + z[0]},
        {"tweedie",
         exp((2 - POWER) * z[0]) / (2 - POWER) - y * exp((1 - POWER) * z[0]) / (1 - POWER)},
        {"hinge", shortfall},
        {"squared-hinge", shortfall * shortfall},
    };
    for (int i = 0; i < TW_COUNT(formulas); i++)
        if (tw_is(name, formulas[i].name))
            return formulas[i].value;
    return log(exp(z[0]) + exp(z[1]) + exp(z[2])) - z[(int)y];
}

static double random_label(const tw_loss *loss, tw_random *random)
{
    if (loss->type->link == TW_LINK_SOFTMAX || loss->type->link == TW_LINK_MARGIN)
        return (double)tw_random_below(random, tw_max(loss->outputs, 2));
    return loss->type->link == TW_LINK_IDENTITY ? tw_random_normal(random)
                                                : 0.01 + 0.98 * tw_random_uniform(random);
}

typedef struct problem {
    test_matrix m;
    tw_loss loss;
    tw_examples examples;
    tw_risk risk;
    double *at, *direction;
    tw_arena arena;
} problem;

static void for_each_loss(void (*check)(problem *))
{
    for (tw_isa isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
        tw_random random = {11};
        for (int trial = 0; tw_loss_at(trial / 6); trial++) {
            const int64_t rows = 1 + tw_random_below(&random, 60);
            problem p = {.loss = loss_at(trial / 6)};
            p.m = random_matrix(&random, rows, 6, &p.arena);

            double *y = TW_NEW(&p.arena, double, rows);
            for (int64_t i = 0; i < rows; i++)
                y[i] = random_label(&p.loss, &random);
            p.examples =
                (tw_examples){p.m.x, y, trial % 2 ? random_weights(&random, rows, &p.arena) : NULL,
                              trial % 3 ? random_normals(&random, rows, &p.arena) : NULL};
            assert_ok(tw_risk_init(&p.risk,
                                   &(tw_risk_request){.examples = &p.examples,
                                                      .loss = &p.loss,
                                                      .options = tw_options_or_defaults(NULL),
                                                      .intercept = trial % 6 >= 3,
                                                      .keeps_rows = true},
                                   &err));
            p.at = random_normals(&random, p.risk.objective.size, &p.arena);
            p.direction = random_normals(&random, p.risk.objective.size, &p.arena);
            tw_scale(p.risk.objective.size, 0.3, p.at);

            check(&p);
            tw_risk_free(&p.risk);
            tw_arena_free(&p.arena);
        }
    }
}

/* The gradient at `step` along the direction; its last element is the value. */
static double *probe(problem *p, double step)
{
    const int64_t size = p->risk.objective.size;
    double *point = TW_NEW(&p->arena, double, size);
    double *result = TW_NEW(&p->arena, double, size + 1);

    tw_add_scaled(size, p->at, step, p->direction, point);
    assert_ok(tw_objective_evaluate(&p->risk.objective, point, result + size, result, &err));
    return result;
}

static void check_value(problem *p)
{
    const int64_t columns = p->m.x.columns;
    double total = 0.0;
    double weights = 0.0;

    for (int64_t i = 0; i < p->m.x.rows; i++) {
        double z[3] = {0};
        for (int64_t k = 0; k < p->loss.outputs; k++) {
            const double *own = p->at + k * p->risk.width;
            z[k] = tw_element_or(p->examples.offset, i, 0.0) + (p->risk.intercept ? own[0] : 0.0) +
                   tw_dot(columns, p->m.plain + i * columns, own + p->risk.intercept);
        }
        total += tw_element_or(p->examples.weight, i, 1.0) *
                 formula(p->loss.type->name, p->examples.y[i], z);
        weights += tw_element_or(p->examples.weight, i, 1.0);
    }
    assert_close(probe(p, 0.0)[p->risk.objective.size], total / weights, 1e-12);
}

static void values_match_the_formulas(void **state)
{
    for_each_loss(check_value);
}

static const double STEP = 1e-6;

static void check_gradient(problem *p)
{
    const int64_t size = p->risk.objective.size;
    const double difference = (probe(p, STEP)[size] - probe(p, -STEP)[size]) / (2.0 * STEP);
    assert_close(tw_dot(size, probe(p, 0.0), p->direction), difference, 1e-7);
}

static void gradients_match_finite_differences(void **state)
{
    for_each_loss(check_gradient);
}

static void check_hessian(problem *p)
{
    const int64_t size = p->risk.objective.size;
    const double *ahead = probe(p, STEP);
    const double *behind = probe(p, -STEP);
    double *hessian = TW_NEW(&p->arena, double, (size * size));
    double *product = TW_NEW(&p->arena, double, size);
    double *diagonal = TW_NEW(&p->arena, double, size);
    double *border = TW_NEW(&p->arena, double, size);

    probe(p, 0.0);
    assert_ok(tw_risk_hessian(&p->risk, (tw_sample){0}, hessian, &err));
    assert_ok(tw_risk_hessian_times(&p->risk, p->direction, product, &err));
    assert_ok(tw_risk_hessian_diagonal(&p->risk, diagonal, &err));
    assert_ok(tw_risk_hessian_border(&p->risk, border, &err));
    for (int64_t j = 0; j < size; j++) {
        if (p->risk.intercept)
            assert_close(border[j], hessian[j * size + j - j % p->risk.width], 1e-11);
        assert_close(product[j], (ahead[j] - behind[j]) / (2.0 * STEP), 1e-7);
        assert_close(tw_dot(size, hessian + j * size, p->direction), product[j], 1e-11);
        assert_close(diagonal[j], hessian[j * size + j], 1e-11);
    }
}

static void hessians_match_finite_differences(void **state)
{
    for_each_loss(check_hessian);
}

/* Fenchel's equality: at a true slope, the loss and its conjugate add up to slope times score. */
static void check_conjugate(problem *p)
{
    const tw_loss_type *type = p->loss.type;

    for (int64_t i = 0; (type->kink || type->conjugate) && i < p->risk.objective.size; i++) {
        const double y = p->examples.y[0];
        const double z = 2.0 * p->direction[i];
        const double slope = type->derivatives(&p->loss, z, y).slope;
        assert_close(formula(type->name, y, (double[3]){z}) + tw_loss_conjugate(&p->loss, slope, y),
                     slope * z, 1e-11);
    }
}

static void conjugates_meet_fenchels_equality(void **state)
{
    for_each_loss(check_conjugate);
}

/* Stands for a second rank that holds the same rows. */
static bool add_twin(void *context, double *values, int64_t count)
{
    ++*(int *)context;
    tw_scale(count, 2.0, values);
    return true;
}

static void check_ranks(problem *p)
{
    const int64_t size = p->risk.objective.size;
    const double *alone = probe(p, 0.0);
    const double weight_sum = p->risk.weight_sum;
    const bool intercept = p->risk.intercept;
    int reductions = 0;
    const tw_communicator pair = {.size = 2, .allreduce = add_twin, .context = &reductions};
    tw_cluster cluster;

    tw_risk_free(&p->risk);
    p->examples.x.cluster = tw_cluster_join(&cluster, &pair);
    assert_ok(tw_risk_init(
        &p->risk,
        &(tw_risk_request){.examples = &p->examples, .loss = &p->loss, .intercept = intercept},
        &err));
    assert_close(p->risk.weight_sum, 2.0 * weight_sum, 0.0);

    reductions = 0;
    const double *together = probe(p, 0.0);
    assert_int_equal(reductions, 1);
    for (int64_t j = 0; j <= size; j++)
        assert_close(together[j], alone[j], 1e-15);
    assert_ok(tw_cluster_leave(&cluster, TW_OK, &err));
}

static void a_pass_reduces_across_ranks_once(void **state)
{
    for_each_loss(check_ranks);
}

static void quantiles_treat_weights_as_repeats(void **state)
{
    const double values[] = {9, 1, 4, 7, 100};
    const double weights[] = {1, 2, 1, 2, 0}; /* 1 1 4 7 7 9 */
    const double expected[][2] = {{0.1, 1}, {0.4, 4}, {0.5, 5.5}, {0.7, 7}, {0.99, 9}};

    for (int i = 0; i < TW_COUNT(expected); i++) {
        double quantile = 0.0;
        assert_ok(tw_quantile(values, weights, TW_COUNT(values), expected[i][0], &quantile, &err));
        assert_close(quantile, expected[i][1], 0.0);
    }
}

static void thinning_keeps_heavy_rows_and_the_total(void **state)
{
    enum { ROWS = 100000, HEAVY_EVERY = 1000 };
    static double weights[ROWS];
    int64_t kept = 0;

    for (int64_t i = 0; i < ROWS; i++)
        weights[i] = i % HEAVY_EVERY ? 1.0 : 1001.0; /* the mean is 2, so 20 counts as light */
    tw_thin_rows(ROWS, 0.1, &(tw_random){3}, weights);
    for (int64_t i = 0; i < ROWS; i++) {
        assert_true(i % HEAVY_EVERY ? weights[i] == 0.0 || weights[i] == 20.0
                                    : weights[i] == 1001.0);
        kept += weights[i] == 20.0;
    }
    assert_in_range(kept, 4995 - 300, 4995 + 300); /* 99,900 / 20, give or take 69 */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_match_the_formulas),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(hessians_match_finite_differences),
        cmocka_unit_test(conjugates_meet_fenchels_equality),
        cmocka_unit_test(a_pass_reduces_across_ranks_once),
        cmocka_unit_test(thinning_keeps_heavy_rows_and_the_total),
        cmocka_unit_test(quantiles_treat_weights_as_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
