#include "model/metrics.h"

#include <math.h>

#include "base/text.h"
#include "base/threads.h"
#include "base/vector.h"
#include "matrix/pass.h"
#include "model/auc.h"
#include "model/likelihood.h"

/* Scoring a row costs about as much as this many multiply-adds for each output. */
enum { ROW_WORK = 20 };

typedef struct summing {
    const tw_scorecard *card;
    const tw_examples *rows;
    const tw_scores *scores;
    int64_t tile_rows;
    double *room; /* for each part: its sums, a tile of scores, and the loss's scratch */
    int64_t room_each;
} summing;

enum { SUMS_ROOM = 2 * TW_MAX_LANES };

static void load_scores(const tw_scores *scores, int64_t outputs, int64_t first,
                        const tw_loss_tile *tile)
{
    for (int64_t k = 0; k < outputs; k++) {
        const double *from =
            scores->values + k * scores->output_stride + first * scores->row_stride;
        double *to = tile->score + k * tile->stride;
        if (scores->row_stride == 1)
            tw_copy(tile->count, from, to);
        else
            for (int64_t i = 0; i < tile->count; i++)
                to[i] = from[i * scores->row_stride];
        if (scores->offset)
            tw_add_scaled(tile->count, to, 1.0, scores->offset + first, to);
        tw_zero(tile->stride - tile->count, to + tile->count);
    }
}

static void add_correct(int64_t outputs, const tw_loss_tile *tile, double *sums)
{
    for (int64_t i = 0; i < tile->count; i++) {
        const double weight = tile->weight ? tile->weight[i] : 1.0;
        const double *score = tile->score + i;
        int64_t best = 0;
        for (int64_t k = 1; k < outputs; k++)
            best = score[k * tile->stride] > score[best * tile->stride] ? k : best;
        sums[TW_SUM_WEIGHT] += weight;
        sums[TW_SUM_CORRECT] += weight * ((double)best == tile->y[i]);
    }
}

static void sum_part(void *context, int part, int parts)
{
    const summing *job = context;
    const tw_loss *loss = job->card->loss;
    const tw_range share = tw_share(job->rows->x.rows, job->tile_rows, part, parts);
    double *sums = job->room + part * job->room_each;
    tw_loss_tile tile = {.score = sums + SUMS_ROOM, .stride = job->tile_rows};
    tile.scratch = tile.score + loss->outputs * tile.stride;

    for (int64_t first = share.begin; first < share.end; first += job->tile_rows) {
        tile.count = tw_min(job->tile_rows, share.end - first);
        tile.y = job->rows->y + first;
        tile.weight = job->rows->weight ? job->rows->weight + first : NULL;
        load_scores(job->scores, loss->outputs, first, &tile);
        if (loss->outputs > 1)
            add_correct(loss->outputs, &tile, sums);
        else
            TW_PICK(tw_residuals)
                ->add(loss->type->link, tile.count, tile.score, tile.y, tile.weight,
                      job->card->centre, sums);
        sums[TW_SUM_LOSS] += loss->type->evaluate(loss, &tile);
    }
}

static tw_status add_sums(const tw_scorecard *card, const tw_examples *rows,
                          const tw_scores *scores, double *sums, tw_error *err)
{
    const tw_loss *loss = card->loss;
    const double work = (double)(ROW_WORK * rows->x.rows * loss->outputs);
    const int parts = tw_loss_is(loss, TW_LOSS_SERIAL) ? 1 : tw_threads_for(work);
    tw_arena arena = {0};
    summing job = {.card = card, .rows = rows, .scores = scores};

    job.tile_rows = tw_min(TW_MOST_TILE_ROWS, tw_round_up(tw_max(rows->x.rows, 1), TW_MAX_LANES));
    job.room_each =
        tw_round_up(SUMS_ROOM + loss->outputs * job.tile_rows + loss->scratch_size, TW_MAX_LANES);
    const int64_t room = job.room_each * parts;
    job.room = TW_NEW(&arena, double, room);
    TW_CHECK(tw_arena_check(&arena, err));

    tw_parallel(parts, sum_part, &job);
    for (int part = 1; part < parts; part++)
        tw_add_scaled(TW_SUM_COUNT, job.room, 1.0, job.room + part * job.room_each, job.room);
    tw_cluster_add(rows->x.cluster, job.room, TW_SUM_COUNT, NULL);
    tw_add_scaled(TW_SUM_COUNT, sums, 1.0, job.room, sums);
    tw_arena_free(&arena);
    return loss->type->check ? loss->type->check(loss, err) : TW_OK;
}

static tw_status add_pairs(const tw_scorecard *card, const tw_examples *rows, const double *scores,
                           double *sums, tw_error *err)
{
    tw_pairs pairs;
    TW_CHECK(tw_count_pairs(rows, scores, card->hurried, &pairs, err));
    sums[TW_SUM_PAIRS] += pairs.all;
    sums[TW_SUM_ORDERED] += pairs.ordered;
    return TW_OK;
}

/* A constant treats all rows of a class alike, so one row can stand for each of the two. */
static tw_status add_constant_of_two(tw_scorecard *card, const tw_scores *constant,
                                     const double *added, tw_error *err)
{
    static const double CLASSES[] = {0.0, 1.0};
    const double positive = added[TW_SUM_Y];
    const double weight[] = {fmax(added[TW_SUM_WEIGHT] - positive, 0.0), positive};
    const tw_examples rows = {.x.rows = 2, .y = CLASSES, .weight = weight};

    card->baseline[TW_SUM_PAIRS] += added[TW_SUM_PAIRS];
    card->baseline[TW_SUM_ORDERED] += 0.5 * added[TW_SUM_PAIRS];
    return add_sums(card, &rows, constant, card->baseline, err);
}

tw_status tw_scorecard_add(tw_scorecard *card, const tw_examples *rows, const tw_scores *scores,
                           const double *baseline, tw_error *err)
{
    const bool binary = card->classifies && card->loss->outputs == 1;
    const tw_scores constant = {.values = baseline, .output_stride = 1, .offset = rows->offset};
    double added[TW_SUM_COUNT] = {0};

    /* Any typical value keeps the sum of squares from cancelling. */
    if (card->model[TW_SUM_WEIGHT] == 0.0 && !card->classifies)
        card->centre = tw_cluster_max(rows->x.cluster, rows->x.rows > 0 ? rows->y[0] : NAN);
    if (!card->classifies && card->loss->type->floor)
        card->least_loss += tw_least_loss(card->loss, rows);

    TW_CHECK(add_sums(card, rows, scores, added, err));
    if (binary)
        TW_CHECK(add_pairs(card, rows, scores->values, added, err));
    tw_add_scaled(TW_SUM_COUNT, card->model, 1.0, added, card->model);

    if (!baseline) {
        tw_fill(TW_SUM_COUNT, NAN, card->baseline);
        return TW_OK;
    }
    if (binary && !rows->offset)
        return add_constant_of_two(card, &constant, added, err);
    if (binary)
        TW_CHECK(add_pairs(card, rows, rows->offset, card->baseline, err));
    return add_sums(card, rows, &constant, card->baseline, err);
}

double tw_deviance(const tw_scorecard *card, double loss_sum)
{
    if (tw_is(card->loss->type->name, "squared"))
        return loss_sum;
    if (!tw_loss_is(card->loss, TW_LOSS_LIKELIHOOD))
        return NAN;
    return loss_sum < card->least_loss ? 0.0 : 2.0 * (loss_sum - card->least_loss);
}

enum {
    LOSS,
    PINBALL,
    LOG_LOSS,
    DEVIANCE,
    EXPLAINED,
    RMSE,
    MAE,
    R2,
    COVERAGE,
    AUC,
    ACCURACY,
    PRECISION,
    RECALL,
    BRIER,
    FIGURE_COUNT
};

static const char *const FIGURE_NAMES[] = {
    [LOSS] = "loss",
    [PINBALL] = "pinball_loss",
    [LOG_LOSS] = "log_loss",
    [DEVIANCE] = "mean_deviance",
    [EXPLAINED] = "deviance_explained",
    [RMSE] = "rmse",
    [MAE] = "mae",
    [R2] = "r2",
    [COVERAGE] = "coverage",
    [AUC] = "auc",
    [ACCURACY] = "accuracy",
    [PRECISION] = "precision",
    [RECALL] = "recall",
    [BRIER] = "brier",
};

/* The figures that the users of a loss expect, as bits. */
static unsigned figures_of(const tw_scorecard *card)
{
    const unsigned errors = 1U << RMSE | 1U << MAE;
    const unsigned ranking = 1U << AUC | 1U << ACCURACY | 1U << PRECISION | 1U << RECALL;
    const char *name = card->loss->type->name;

    switch (card->loss->type->link) {
    case TW_LINK_LOGIT:
        return 1U << LOG_LOSS |
               (card->classifies ? ranking | 1U << BRIER : 1U << EXPLAINED | errors);
    case TW_LINK_MARGIN:
        return 1U << LOSS | ranking;
    case TW_LINK_SOFTMAX:
        return 1U << LOG_LOSS | 1U << ACCURACY;
    case TW_LINK_LOG:
        return 1U << DEVIANCE | 1U << EXPLAINED | errors;
    default:
        if (tw_is(name, "quantile"))
            return 1U << PINBALL | 1U << COVERAGE;
        return errors | 1U << R2 |
               (tw_is(name, "squared") || tw_is(name, "absolute") ? 0 : 1U << LOSS);
    }
}

/* 1 - left / whole, where a difference that is only rounding shows as 0. */
static double share_explained(double left, double whole)
{
    const double share = whole > 0.0 ? 1.0 - left / whole : NAN;
    return fabs(share) < 1e-12 ? 0.0 : share;
}

static void compute_figures(const tw_scorecard *card, const double *sum, double *figure)
{
    const double weight = sum[TW_SUM_WEIGHT];
    const double deviance = tw_deviance(card, sum[TW_SUM_LOSS]);
    const double spread = sum[TW_SUM_Y_SQUARED] - sum[TW_SUM_Y] * sum[TW_SUM_Y] / weight;
    const double wrong = sum[TW_SUM_CALLED] + sum[TW_SUM_Y] - 2.0 * sum[TW_SUM_HITS];

    figure[LOSS] = figure[PINBALL] = figure[LOG_LOSS] = sum[TW_SUM_LOSS] / weight;
    figure[DEVIANCE] = deviance / weight;
    figure[EXPLAINED] = share_explained(deviance, tw_deviance(card, card->baseline[TW_SUM_LOSS]));
    figure[BRIER] = sum[TW_SUM_SQUARED] / weight;
    figure[RMSE] = sqrt(figure[BRIER]);
    figure[MAE] = sum[TW_SUM_ABSOLUTE] / weight;
    figure[R2] = share_explained(sum[TW_SUM_SQUARED], spread);
    figure[COVERAGE] = sum[TW_SUM_COVERED] / weight;
    figure[AUC] = sum[TW_SUM_ORDERED] / sum[TW_SUM_PAIRS];
    figure[ACCURACY] = (card->loss->outputs > 1 ? sum[TW_SUM_CORRECT] : weight - wrong) / weight;
    figure[PRECISION] = sum[TW_SUM_HITS] / sum[TW_SUM_CALLED];
    figure[RECALL] = sum[TW_SUM_HITS] / sum[TW_SUM_Y];
}

void tw_scorecard_list(const tw_scorecard *card, const char *rows, tw_buffer *metrics)
{
    double model[FIGURE_COUNT];
    double baseline[FIGURE_COUNT];
    compute_figures(card, card->model, model);
    compute_figures(card, card->baseline, baseline);

    const unsigned wanted = figures_of(card);
    for (int each = 0; each < FIGURE_COUNT; each++) {
        const tw_metric metric = {rows, FIGURE_NAMES[each], model[each], baseline[each]};
        if (wanted >> each & 1U)
            tw_buffer_append(metrics, &metric, sizeof metric);
    }
}
