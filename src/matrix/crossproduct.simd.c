#include "matrix/crossproduct.h"

#include <cblas.h>

#include "base/memory.h"
#include "base/simd.h"
#include "base/threads.h"

/* A tile of sums fills the registers, and a panel of DEPTH x SPAN the first-level cache. */
enum { HEIGHT = TW_LANES, VECTORS = 3, SPAN = VECTORS * TW_LANES, DEPTH = 128 };

/* How many of these multiply-adds take as long as one entry of a pass. */
static const double SPEED = 20.0;

typedef struct panel {
    vreal values[DEPTH][VECTORS];
    int64_t rows, left;
} panel;

/* Not inlined, because the caller's values would push sums out of the registers. */
__attribute__((noinline)) static void multiply_tile(const double *lines, int64_t stride,
                                                    const panel *right,
                                                    vreal (*restrict out)[VECTORS])
{
    vreal sum[HEIGHT][VECTORS] = {{{0}}};

    for (int64_t i = 0; i < right->rows; i++, lines += stride) {
        const vreal x[VECTORS] = {right->values[i][0], right->values[i][1], right->values[i][2]};
        __builtin_prefetch(lines + HEIGHT + (HEIGHT - 1), 0, 2);
        TW_UNROLL
        for (int r = 0; r < HEIGHT; r++) {
            TW_UNROLL
            for (int v = 0; v < VECTORS; v++)
                sum[r][v] += lines[r] * x[v];
        }
    }
    TW_UNROLL
    for (int r = 0; r < HEIGHT; r++) {
        TW_UNROLL
        for (int v = 0; v < VECTORS; v++)
            out[r][v] = sum[r][v];
    }
}

/* `lines` starts at the panel's first row and at column `top`. */
static void add_tile(const tw_crossproduct *job, const panel *right, const double *lines,
                     int64_t stride, int64_t top)
{
    double *sums = job->sums + top * job->sums_stride + right->left;
    const int64_t height = tw_min(HEIGHT, job->columns - top);
    const int64_t span = tw_min(SPAN, job->columns - right->left);
    vreal tile[HEIGHT][VECTORS];

    for (int64_t r = 0; r < height; r++)
        for (int64_t j = 0; j <= SPAN; j += TW_LANES)
            __builtin_prefetch(sums + r * job->sums_stride + j, 1);
    multiply_tile(lines, stride, right, tile);
    for (int64_t r = 0; r < height; r++, sums += job->sums_stride) {
        const int64_t first = top + r - right->left;
        if (first <= 0 && span == SPAN)
            for (int64_t v = 0; v < VECTORS; v++)
                v_store(sums + v * TW_LANES,
                        v_load(sums + v * TW_LANES) + job->multiple * tile[r][v]);
        else
            for (int64_t j = tw_max(first, 0); j < span; j++)
                sums[j] += job->multiple * tile[r][j / TW_LANES][j % TW_LANES];
    }
}

static void add_panels(void *context, int part, int parts)
{
    const tw_crossproduct job = *(const tw_crossproduct *)context;
    panel right;

    for (int64_t first = 0; first < job.rows; first += DEPTH) {
        const double *a = job.a + first * job.stride;
        right.rows = tw_min(DEPTH, job.rows - first);
        for (right.left = (int64_t)part * SPAN; right.left < job.columns;
             right.left += (int64_t)parts * SPAN) {
            for (int64_t i = 0; i < right.rows; i++)
                for (int64_t v = 0, j = right.left; v < VECTORS; v++, j += TW_LANES)
                    right.values[i][v] = v_load_some(a + i * job.stride + j, job.columns - j);

            /* On the diagonal the panel stands in for A, which may end within the tile. */
            for (int64_t top = 0; top < tw_min(right.left + SPAN, job.columns); top += HEIGHT) {
                const bool above = top < right.left;
                add_tile(&job, &right,
                         above ? a + top : (const double *)right.values + (top - right.left),
                         above ? job.stride : SPAN, top);
            }
        }
    }
}

/* With AVX-512 this beats dsyrk, and by half where OpenBLAS keeps to its AVX2 kernels. */
void TW_VARIANT(tw_crossproduct_adder)(const tw_crossproduct *job)
{
    if (TW_LANES < 8) {
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)job->columns, (int)job->rows,
                    job->multiple, job->a, (int)job->stride, 1.0, job->sums, (int)job->sums_stride);
        return;
    }
    const double work = 0.5 * (double)job->rows * (double)job->columns * (double)job->columns;
    tw_crossproduct shared = *job;
    tw_parallel(tw_threads_for(work / SPEED), add_panels, &shared);
}
