#include "loss/custom.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "expr/program.h"

/* Relative to the score. It suits slopes that are themselves differences, right to ten digits. */
static const double CURVATURE_STEP = 1e-5;

enum { VALUE, SLOPE, CURVATURE, TERMS };

typedef struct custom_loss {
    tw_loss_type type;

    tw_program program[TERMS]; /* each computes the terms up to its own; there is none for VALUE */
    int pred;                  /* its number among the expression's names */

    tw_loss_callback callback;
    void *context;
    bool cancelled;
} custom_loss;

static void run_expression(const custom_loss *custom, const tw_row_terms *rows)
{
    const double *inputs[2];

    inputs[custom->pred] = rows->score;
    inputs[1 - custom->pred] = rows->y;
    tw_program_run(&custom->program[rows->curvature ? CURVATURE : SLOPE], rows->count, inputs,
                   (double *[]){rows->value, rows->slope, rows->curvature}, rows->scratch);
}

/* One call takes the scores and, if curvatures are wanted, a neighbour on each side of each. */
static void run_callback(custom_loss *custom, const tw_row_terms *rows)
{
    const int64_t count = rows->count, total = rows->curvature ? 3 * count : count;
    double *y = rows->scratch, *score = y + total, *value = score + total, *slope = value + total;

    for (int64_t i = 0; i < total; i++) {
        const double own = rows->score[i % count];
        const double side = i < count ? 0.0 : i < 2 * count ? -1.0 : 1.0;
        y[i] = rows->y[i % count];
        score[i] = own + side * CURVATURE_STEP * (fabs(own) + CURVATURE_STEP * fabs(y[i]) + 1e-3);
    }
    if (custom->cancelled || !custom->callback(custom->context, total, y, score, value, slope)) {
        custom->cancelled = true;
        tw_fill(2 * total, NAN, value);
    }
    tw_copy(count, value, rows->value);
    tw_copy(count, slope, rows->slope);
    for (int64_t i = 0, below = count, above = 2 * count; rows->curvature && i < count; i++)
        rows->curvature[i] =
            (slope[above + i] - slope[below + i]) / (score[above + i] - score[below + i]);
}

void tw_loss_rows(const tw_loss *loss, const tw_row_terms *rows)
{
    custom_loss *custom = loss->state;

    if (custom && custom->callback)
        run_callback(custom, rows);
    else if (custom)
        run_expression(custom, rows);
    for (int64_t i = 0; !custom && i < rows->count; i++) {
        const tw_kink kink = loss->type->kink(loss, rows->y[i]);
        const double past = rows->score[i] - kink.knot;
        rows->slope[i] = past > 0.0 ? kink.most : kink.least;
        rows->value[i] = rows->slope[i] * past;
    }
}

/* Selecting, not multiplying by zero, so that an overflow in a row of no weight has no effect. */
static void weigh(int64_t count, const double *restrict weight, double *restrict terms)
{
    for (int64_t i = 0; i < count; i++)
        terms[i] = weight[i] > 0.0 ? weight[i] * terms[i] : 0.0;
}

double tw_weigh_terms(const tw_loss_tile *tile, double *value)
{
    if (tile->weight) {
        weigh(tile->count, tile->weight, value);
        weigh(tile->count, tile->weight, tile->score);
        if (tile->curvature)
            weigh(tile->count, tile->weight, tile->curvature);
    }
    return tw_sum(tile->count, value);
}

static double evaluate(const tw_loss *loss, const tw_loss_tile *tile)
{
    double value[TW_MOST_TILE_ROWS];

    tw_loss_rows(loss, &(tw_row_terms){tile->count, tile->y, tile->score, value, tile->score,
                                       tile->curvature, tile->scratch});
    return tw_weigh_terms(tile, value);
}

static tw_status check(const tw_loss *loss, tw_error *err)
{
    const custom_loss *custom = loss->state;
    return custom->cancelled ? TW_FAIL(err, TW_ERROR_CANCELLED, "the loss callback failed") : TW_OK;
}

/* A lone word, or two joined by a hyphen, is more likely a mistyped name than an expression. */
static tw_status check_not_a_name(const char *text, tw_error *err)
{
    static const char LETTERS[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_- ";
    tw_near_miss miss = {.typed = text};
    char names[256] = "";

    if (text[strspn(text, LETTERS)] || strstr(text, "pred"))
        return TW_OK;
    for (int i = 0; tw_loss_at(i); i++) {
        const char *name = tw_loss_at(i)->name;
        tw_near_miss_offer(&miss, name, strlen(name));
        tw_format(names + strlen(names), sizeof names - strlen(names), "%s, ", name);
    }
    if (miss.hint[0])
        return TW_FAIL(err, TW_ERROR_USAGE, "unknown loss '%s'%s", text, miss.hint);
    return TW_FAIL(err, TW_ERROR_USAGE,
                   "unknown loss '%.80s'; --loss takes %sor an expression in y and pred", text,
                   names);
}

static tw_status compile(custom_loss *custom, tw_expr *expr, tw_arena *arena, tw_error *err)
{
    tw_node terms[TERMS] = {tw_expr_root(expr)}, gradient[2];
    double constant = 0.0;
    bool kinks = false;

    TW_CHECK(tw_expr_check_names(expr, (const char *[]){"y", "pred"}, 2,
                                 "a loss is written in y and pred", err));
    custom->pred = tw_expr_find(expr, "pred");
    for (int term = SLOPE; custom->pred >= 0 && term < TERMS; term++) {
        TW_CHECK(tw_expr_gradient(expr, terms[term - 1], gradient, err));
        terms[term] = gradient[custom->pred];
        TW_CHECK(tw_program_compile(expr, terms, term + 1, (const bool[]){true, true}, arena,
                                    &custom->program[term], err));
    }
    if (tw_expr_is_constant(expr, terms[SLOPE], &constant))
        return TW_FAIL(err, TW_ERROR_USAGE, "the slope in pred is %s everywhere, so there is no %s",
                       constant == 0.0 ? "zero" : "the same",
                       constant == 0.0 ? "way downhill" : "minimum; is abs() or ^2 missing?");
    if (tw_expr_is_constant(expr, terms[CURVATURE], &constant) && constant < 0.0)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "this has a maximum in pred and no minimum; check its sign");
    TW_CHECK(tw_expr_has_kinks(expr, custom->pred, &kinks, err));
    if (!kinks && tw_expr_is_constant(expr, terms[CURVATURE], &constant) && constant > 0.0) {
        custom->type.traits |= TW_LOSS_CONVEX;
        custom->type.most_curvature = constant;
    }
    custom->type.traits |= kinks ? 0 : TW_LOSS_SMOOTH;
    return TW_OK;
}

static tw_status from_text(custom_loss *custom, const char *text, tw_arena *arena, tw_error *err)
{
    tw_expr *expr = NULL;

    TW_CHECK(check_not_a_name(text, err));
    tw_status status = tw_expr_parse(text, &expr, err);
    if (status == TW_OK)
        status = compile(custom, expr, arena, err);
    if (status == TW_ERROR_USAGE)
        tw_error_prefix(err, "--loss: ");
    tw_expr_free(expr);
    return status;
}

tw_status tw_custom_loss(const char *text, const tw_options *options, tw_arena *arena,
                         tw_loss *loss, tw_error *err)
{
    custom_loss *custom = TW_NEW(arena, custom_loss, 1);
    const char *name = options->loss_callback ? TW_CALLBACK_LOSS : tw_arena_string(arena, text);

    TW_CHECK(tw_arena_check(arena, err));
    custom->type = (tw_loss_type){.name = name, .evaluate = evaluate};
    *loss = (tw_loss){.type = &custom->type, .parameter = NAN, .outputs = 1, .state = custom};
    if (options->loss_callback) {
        custom->callback = options->loss_callback;
        custom->context = options->loss_context;
        custom->type.traits |= TW_LOSS_SERIAL;
        custom->type.check = check;
        loss->scratch_size = (int64_t)4 * 3 * TW_MOST_TILE_ROWS;
        return TW_OK;
    }
    if (tw_is(text, TW_CALLBACK_LOSS))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "this loss was a function of the caller's, which must be given again");
    TW_CHECK(from_text(custom, text, arena, err));
    loss->scratch_size =
        tw_max(custom->program[SLOPE].scratch_size, custom->program[CURVATURE].scratch_size);
    return TW_OK;
}

void tw_loss_declare_smooth(const tw_loss *loss)
{
    ((custom_loss *)loss->state)->type.traits |= TW_LOSS_SMOOTH;
}
