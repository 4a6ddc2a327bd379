/* A histogram of the scores orders nearly all pairs. Only rows that share a bin need sorting. */
#include "model/auc.h"

#include <math.h>
#include <stdlib.h>

#include "base/budget.h"
#include "base/random.h"
#include "base/threads.h"

enum { MOST_ALWAYS_EXACT = 100000, ROUGH_BINS = 4096, MOST_BINS = 1 << 16, ROWS_IN_BIN = 2 };
enum { SAMPLE = 32, MOST_INSERTED = 48, ROW_WORK = 4, TILE = 256 };

/* In a hurry, a bin with less than this share of the pairs is taken as a tie. */
static const double NEGLIGIBLE_SHARE = 4e-6;

typedef struct bin {
    double weight[2]; /* of each class */
    double least, greatest;
} bin;

typedef struct ranked {
    double score;
    double weight; /* negative for the class 0 */
} ranked;

typedef struct histogram {
    const tw_examples *rows;
    const double *scores;
    double centre, scale;
    int64_t size;
    bin *bins; /* `size` for each part; the first part's end up with the totals */
} histogram;

static int compare_scores(const void *left, const void *right)
{
    const double a = ((const ranked *)left)->score;
    const double b = ((const ranked *)right)->score;
    return (a > b) - (a < b);
}

/* Most bins hold a handful of rows, for which calling qsort costs more than sorting. */
static void sort_by_score(ranked *items, int64_t count)
{
    if (count > MOST_INSERTED) {
        qsort(items, (size_t)count, sizeof *items, compare_scores);
        return;
    }
    for (int64_t i = 1; i < count; i++) {
        const ranked item = items[i];
        int64_t at = i;
        for (; at > 0 && items[at - 1].score > item.score; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Fits the bins to where most scores lie. A poor guess costs only time. */
static tw_status place_bins(histogram *h, tw_arena *arena, tw_error *err)
{
    const int64_t draws = h->rows->x.rows > 0 ? SAMPLE : 0;
    tw_random random = {0};
    ranked own[SAMPLE];
    tw_gathered all;

    for (int i = 0; i < draws; i++) {
        const double score = h->scores[tw_random_below(&random, h->rows->x.rows)];
        own[i] = (ranked){isfinite(score) ? score : 0.0, 0.0};
    }
    TW_CHECK(
        tw_cluster_gather(h->rows->x.cluster, own, draws * (int64_t)sizeof *own, arena, &all, err));

    ranked *sample = (ranked *)all.bytes;
    const int64_t count = all.size / (int64_t)sizeof *sample;
    sort_by_score(sample, count);
    const double spread = sample[count * 7 / 8].score - sample[count / 8].score;
    h->centre = sample[count / 2].score;
    h->scale = spread > 1e-100 && spread < 1e100 ? 1.5 / spread : 1.0;
    return TW_OK;
}

/* Squashes the real line into the bins. No step can round a larger score to a smaller number. */
static inline int32_t bin_of(const histogram *h, double score)
{
    const double half = 0.5 * (double)(h->size - 1);
    const double apart = (score - h->centre) * h->scale;
    const double place = half + copysign(half - half / (1.0 + fabs(apart)), apart);
    return (int32_t)(isnan(place) ? 0.0 : place);
}

static void fill_part(void *context, int part, int parts)
{
    const histogram h = *(const histogram *)context;
    const tw_range share = tw_share(h.rows->x.rows, TILE, part, parts);
    const double *y = h.rows->y;
    const double *weight = h.rows->weight;
    bin *bins = h.bins + part * h.size;

    for (int64_t b = 0; b < h.size; b++)
        bins[b] = (bin){.least = INFINITY, .greatest = -INFINITY};
    for (int64_t first = share.begin; first < share.end; first += TILE) {
        const int64_t end = tw_min(first + TILE, share.end);
        int32_t place[TILE]; /* found apart, in a loop that the compiler can vectorise */
        for (int64_t i = first; i < end; i++)
            place[i - first] = bin_of(&h, h.scores[i]);
        for (int64_t i = first; i < end; i++) {
            const double score = h.scores[i];
            bin *own = &bins[place[i - first]];
            own->weight[(int)y[i]] += weight ? weight[i] : 1.0;
            own->least = score < own->least ? score : own->least;
            own->greatest = score > own->greatest ? score : own->greatest;
        }
    }
}

static void merge_parts(const histogram *h, int parts)
{
    for (int64_t b = h->size; b < parts * h->size; b++) {
        bin *total = &h->bins[b % h->size];
        total->weight[0] += h->bins[b].weight[0];
        total->weight[1] += h->bins[b].weight[1];
        total->least = fmin(total->least, h->bins[b].least);
        total->greatest = fmax(total->greatest, h->bins[b].greatest);
    }
}

static tw_status merge_ranks(histogram *h, tw_arena *arena, tw_error *err)
{
    tw_gathered all;
    TW_CHECK(tw_cluster_gather(h->rows->x.cluster, h->bins, h->size * (int64_t)sizeof(bin), arena,
                               &all, err));
    h->bins = (bin *)all.bytes;
    merge_parts(h, all.ranks);
    return TW_OK;
}

static double ordered_among(ranked *items, int64_t count)
{
    double ordered = 0.0;
    double negative_below = 0.0;

    sort_by_score(items, count);
    for (int64_t i = 0; i < count;) {
        double tied[2] = {0.0, 0.0};
        const double score = items[i].score;
        do
            tied[items[i].weight > 0.0] += fabs(items[i].weight);
        while (++i < count && items[i].score == score);
        ordered += tied[1] * (negative_below + 0.5 * tied[0]);
        negative_below += tied[0];
    }
    return ordered;
}

/* The ranks pool their doubtful rows. In the order of their scores, those fall into bins again. */
static tw_status settle_across(const histogram *h, const ranked *own, int64_t own_count,
                               tw_arena *arena, double *ordered, tw_error *err)
{
    tw_gathered all;
    TW_CHECK(tw_cluster_gather(h->rows->x.cluster, own, own_count * (int64_t)sizeof *own, arena,
                               &all, err));

    ranked *items = (ranked *)all.bytes;
    const int64_t count = all.size / (int64_t)sizeof *items;
    sort_by_score(items, count);
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && bin_of(h, items[end].score) == bin_of(h, items[start].score))
            end++;
        *ordered += ordered_among(items + start, end - start);
    }
    return TW_OK;
}

/* Sorts the doubtful rows of some bins. `next` has their starts among all, and gets their ends. */
static tw_status settle_bins(const histogram *h, const bool *doubtful, tw_range bins, int64_t *next,
                             double *ordered, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_examples *rows = h->rows;
    const int64_t first = next[bins.begin], count = next[bins.end] - first;
    ranked *items = TW_NEW(&arena, ranked, count);

    TW_TRY(tw_arena_check(&arena, err));
    for (int64_t i = 0; i < rows->x.rows; i++) {
        const int32_t b = bin_of(h, h->scores[i]);
        const double weight = rows->weight ? rows->weight[i] : 1.0;
        if (doubtful[b] && b >= bins.begin && b < bins.end)
            items[next[b]++ - first] = (ranked){h->scores[i], copysign(weight, rows->y[i] - 0.5)};
    }
    if (rows->x.cluster)
        status = settle_across(h, items, count, &arena, ordered, err);
    for (int64_t b = bins.begin, start = first; !rows->x.cluster && b < bins.end; start = next[b++])
        if (doubtful[b])
            *ordered += ordered_among(items + start - first, next[b] - start);
done:
    tw_arena_free(&arena);
    return status;
}

/* Counts the ordered pairs within the bins that are `doubtful`, as many at once as memory holds. */
static tw_status settle(const histogram *h, const bool *doubtful, tw_arena *arena, double *ordered,
                        tw_error *err)
{
    const tw_matrix *x = &h->rows->x;
    const int64_t most = x->cluster ? x->rows : 2 * tw_budget_workspace() / (int64_t)sizeof(ranked);
    int64_t *next = TW_NEW(arena, int64_t, h->size + 1);

    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t i = 0; i < x->rows; i++) {
        const int32_t b = bin_of(h, h->scores[i]);
        next[b + 1] += doubtful[b];
    }
    for (int64_t b = 0; b < h->size; b++)
        next[b + 1] += next[b];

    for (tw_range bins = {0, 0}; bins.end < h->size; bins.begin = bins.end) {
        do
            bins.end++;
        while (bins.end < h->size && next[bins.end + 1] - next[bins.begin] <= most);
        TW_CHECK(settle_bins(h, doubtful, bins, next, ordered, err));
    }
    return TW_OK;
}

tw_status tw_count_pairs(const tw_examples *rows, const double *scores, bool hurried,
                         tw_pairs *pairs, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const int64_t all_rows = tw_all_rows(&rows->x);
    const bool rough = (hurried || rows->x.cluster) && all_rows > MOST_ALWAYS_EXACT;
    const int parts = rough ? tw_threads_for((double)(ROW_WORK * rows->x.rows)) : 1;
    histogram h = {
        .rows = rows,
        .scores = scores,
        .size = rough ? ROUGH_BINS : tw_min(1 + all_rows / ROWS_IN_BIN, MOST_BINS),
    };

    h.bins = TW_NEW(&arena, bin, h.size * parts);
    bool *doubtful = TW_NEW(&arena, bool, h.size);
    TW_TRY(tw_arena_check(&arena, err));
    TW_TRY(place_bins(&h, &arena, err));
    tw_parallel(parts, fill_part, &h);
    merge_parts(&h, parts);
    if (rows->x.cluster)
        TW_TRY(merge_ranks(&h, &arena, err));

    double total[2] = {0.0, 0.0};
    *pairs = (tw_pairs){0};
    for (const bin *each = h.bins; each < h.bins + h.size; each++) {
        pairs->ordered += each->weight[1] * total[0];
        total[0] += each->weight[0];
        total[1] += each->weight[1];
    }
    pairs->all = total[0] * total[1];

    bool any_doubt = false;
    for (int64_t b = 0; b < h.size; b++) {
        const double within = h.bins[b].weight[0] * h.bins[b].weight[1];
        doubtful[b] = h.bins[b].least < h.bins[b].greatest &&
                      within > (rough ? NEGLIGIBLE_SHARE * pairs->all : 0.0);
        pairs->ordered += doubtful[b] ? 0.0 : 0.5 * within;
        any_doubt |= doubtful[b];
    }
    if (any_doubt)
        TW_TRY(settle(&h, doubtful, &arena, &pairs->ordered, err));
done:
    tw_arena_free(&arena);
    return status;
}
