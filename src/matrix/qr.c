/* The triangle of a QR factorisation, built a tile of rows at a time so that X is never copied. */
#include <math.h>

#include "base/budget.h"
#include "base/threads.h"
#include "base/vector.h"
#include "matrix/lapack.h"
#include "matrix/triangle.h"

enum { TILE_ROWS = 256, REFLECTOR_BLOCK = 16 };

/* Rows are done in rounds of about this many multiply-adds, between which the caller may cancel. */
static const double ROUND_WORK = 2e9;

typedef struct qr_part {
    double *r, *tile, *reflectors, *values;
    int64_t *columns;
} qr_part;

typedef struct qr_round {
    const tw_qr_job *job;
    qr_part *part;
    tw_range rows;
} qr_round;

/* To LAPACK our row-major arrays are transposed, so its LQ is our QR. Overwrites `rows`. */
static void absorb(const qr_part *part, int64_t size, double *rows, int64_t count)
{
    const int order = (int)size;
    const int height = (int)count;
    const int block = (int)tw_min(REFLECTOR_BLOCK, size);
    int info = 0;

    dtplqt_(&order, &height, &(int){0}, &block, part->r, &order, rows, &order, part->reflectors,
            &block, part->reflectors + block * size, &info);
}

static void absorb_share(void *context, int number, int parts)
{
    const qr_round *round = context;
    const tw_qr_job *job = round->job;
    const qr_part *part = &round->part[number];
    const int64_t size = job->x->columns;
    const tw_range share = tw_share(round->rows.end - round->rows.begin, 1, number, parts);
    int64_t count = 0;

    for (int64_t i = round->rows.begin + share.begin; i < round->rows.begin + share.end; i++) {
        if (job->weights && job->weights[i] <= 0.0)
            continue;
        const double root = job->weights ? sqrt(job->weights[i]) : 1.0;
        double *row = part->tile + count * size;
        tw_zero(size, row);
        for (int64_t e = tw_matrix_row(job->x, i, part->columns, part->values) - 1; e >= 0; e--)
            row[part->columns[e]] = root * part->values[e];
        if (++count == TILE_ROWS) {
            tw_budget_pace();
            absorb(part, size, part->tile, count);
            count = 0;
        }
    }
    if (count > 0)
        absorb(part, size, part->tile, count);
}

/* Every rank absorbs every rank's triangle, in the same order, and so ends with the same bits. */
static tw_status absorb_ranks(tw_cluster *cluster, const qr_part *part, int64_t size,
                              tw_arena *arena, tw_error *err)
{
    const double *own = TW_COPY(arena, double, part->r, (size * size));
    double *received = TW_NEW(arena, double, (size * size));
    TW_CHECK(tw_arena_check(arena, err));

    tw_zero(size * size, part->r);
    for (int rank = 0; rank < cluster->size; rank++) {
        if (rank == cluster->rank)
            tw_copy(size * size, own, received);
        else
            tw_zero(size * size, received);
        tw_cluster_add(cluster, received, size * size, NULL);
        absorb(part, size, received, size);
    }
    return tw_cluster_check(cluster, err);
}

/* Rotates what row `j` holds of later columns into their own rows, and leaves it zero. */
static void dissolve_row(tw_triangle *triangle, int64_t j)
{
    const int64_t size = triangle->size;
    double *spare = triangle->r + j * size;

    for (int64_t i = j + 1; i < size; i++) {
        if (spare[i] == 0.0)
            continue;
        double *row = triangle->r + i * size;
        const double length = hypot(row[i], spare[i]);
        const double cosine = row[i] / length;
        const double sine = spare[i] / length;
        for (int64_t k = i; k < size; k++) {
            const double rotated = cosine * row[k] + sine * spare[k];
            spare[k] = cosine * spare[k] - sine * row[k];
            row[k] = rotated;
        }
    }
    tw_zero(size - j, spare + j);
}

static void skip_dependent(tw_triangle *triangle, const tw_qr_job *job)
{
    const int64_t size = triangle->size;
    const bool centred = job->x->blocks[0].kind == TW_BLOCK_ONES;

    triangle->dependent = 0;
    triangle->least_pivot = 1.0;
    for (int64_t j = 0; j < size; j++) {
        const double mean = centred && j > 0 ? triangle->r[j] : 0.0;
        double length = 0.0;
        for (int64_t i = centred && j > 0; i <= j; i++)
            length = hypot(length, triangle->r[i * size + j]);
        triangle->diagonal[j] = length * length + mean * mean;

        /* A constant column that could not be centred has only rounding for a length. */
        const double least = fmax(job->tolerance * length, 1e-14 * fabs(mean));
        const double pivot = fabs(triangle->r[j * size + j]);
        const bool is_held = job->held && job->held[j];
        triangle->skipped[j] = is_held || pivot <= least;
        if (triangle->skipped[j]) {
            triangle->dependent += !is_held;
            dissolve_row(triangle, j);
        } else {
            triangle->least_pivot =
                fmin(triangle->least_pivot, pivot * pivot / triangle->diagonal[j]);
        }
    }
}

tw_status tw_triangle_from_rows(tw_triangle *triangle, const tw_qr_job *job, tw_error *err)
{
    const int64_t size = triangle->size;
    const int64_t rows = job->x->rows;
    tw_cluster *cluster = job->x->cluster;
    if (size == 0)
        return TW_OK;

    tw_status status = TW_OK;
    tw_arena arena = {0};
    const double row_work = (double)size * (double)size;
    const int parts = (int)tw_min(tw_threads_for(row_work * (double)rows), 1 + rows / (4 * size));
    const int64_t round_rows = (int64_t)(ROUND_WORK / row_work) + (int64_t)parts * TILE_ROWS;
    qr_round round = {.job = job, .part = TW_NEW(&arena, qr_part, parts)};

    TW_TRY(tw_arena_check(&arena, err));
    for (int p = 0; p < parts; p++)
        round.part[p] = (qr_part){
            .r = p == 0 ? triangle->r : TW_NEW(&arena, double, (size * size)),
            .tile = TW_NEW(&arena, double, tw_min(TILE_ROWS, rows) * size),
            .reflectors = TW_NEW(&arena, double, size * 2 * REFLECTOR_BLOCK),
            .values = TW_NEW(&arena, double, size),
            .columns = TW_NEW(&arena, int64_t, size),
        };
    TW_TRY(tw_arena_check(&arena, err));

    tw_zero(size * size, triangle->r);
    for (int64_t j = 0; job->ridge && (!cluster || cluster->rank == 0) && j < size; j++)
        triangle->r[j * size + j] = sqrt(job->ridge[j]);
    for (int64_t begin = 0; begin < rows; begin += round_rows) {
        TW_TRY(tw_progress(job->options, "fitting", NAN, err));
        round.rows = (tw_range){begin, tw_min(begin + round_rows, rows)};
        tw_parallel(parts, absorb_share, &round);
    }
    for (int p = 1; p < parts; p++)
        absorb(&round.part[0], size, round.part[p].r, size);
    if (cluster)
        TW_TRY(absorb_ranks(cluster, round.part, size, &arena, err));
    skip_dependent(triangle, job);
done:
    tw_arena_free(&arena);
    return status;
}
