#include "matrix/absorbed.h"

#include <cblas.h>
#include <math.h>

#include "base/vector.h"

enum { LEAST_LEVELS = 500 };

const tw_block *tw_factor_to_absorb(const tw_matrix *x)
{
    const tw_block *largest = NULL;

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++)
        if (block->kind == TW_BLOCK_CODES &&
            block->columns >= (largest ? largest->columns : LEAST_LEVELS))
            largest = block;
    return largest && largest->columns < x->columns ? largest : NULL;
}

tw_status tw_absorbed_init(tw_absorbed *absorbed, const tw_matrix *x, const tw_options *options,
                           tw_arena *arena, tw_error *err)
{
    const tw_block *factor = tw_factor_to_absorb(x);
    const int64_t others = x->columns - factor->columns;
    tw_block *blocks = TW_NEW(arena, tw_block, x->block_count);

    *absorbed = (tw_absorbed){
        .factor = factor,
        .others = tw_matrix_of(x, others, 0, blocks),
        .diagonal = TW_NEW(arena, double, x->columns),
        .roots = TW_NEW(arena, double, factor->columns),
        .cross = TW_NEW(arena, double, (factor->columns * others)),
        .held = TW_NEW(arena, bool, others),
        .entry_column = TW_NEW(arena, int64_t, others),
        .scratch = TW_NEW(arena, double, others),
    };
    TW_CHECK(tw_triangle_init(&absorbed->triangle, others, arena, err));
    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        if (block != factor)
            blocks[absorbed->others.block_count++] = *block;
        if (block < factor)
            absorbed->first += block->columns;
    }
    return tw_gram_init(&absorbed->gram, &absorbed->others, options, arena, err);
}

static void add_row(tw_absorbed *absorbed, int64_t row, double weight)
{
    const tw_block *factor = absorbed->factor;
    const int64_t level = factor->codes[row];
    if (level < 0 || weight <= 0.0)
        return;

    const double value = factor->values ? ((const double *)factor->values)[row] : 1.0;
    const int64_t entries =
        tw_matrix_row(&absorbed->others, row, absorbed->entry_column, absorbed->scratch);
    double *cross = absorbed->cross + level * absorbed->others.columns;

    absorbed->diagonal[absorbed->first + level] += weight * value * value;
    for (int64_t e = 0; e < entries; e++)
        cross[absorbed->entry_column[e]] += weight * value * absorbed->scratch[e];
}

static void sum_levels(tw_absorbed *absorbed, const tw_absorbed_job *job)
{
    const int64_t levels = absorbed->factor->columns;
    const int64_t others = absorbed->others.columns;
    const double scale = job->scale * tw_sample_factor(job->sample);
    const tw_tiles runs = tw_tiles_of(absorbed->others.rows, TW_SAMPLE_RUN, job->sample, 0, 1);

    tw_zero(levels * others, absorbed->cross);
    tw_zero(levels, absorbed->diagonal + absorbed->first);
    for (int64_t number = runs.share.begin; number < runs.share.end; number++) {
        const tw_range run = tw_tile_at(&runs, number);
        for (int64_t row = run.begin; row < run.end; row++)
            add_row(absorbed, row, job->weights ? scale * job->weights[row] : scale);
    }
    tw_cluster_add(absorbed->others.cluster, absorbed->cross, levels * others, NULL);
    tw_cluster_add(absorbed->others.cluster, absorbed->diagonal + absorbed->first, levels, NULL);
    for (int64_t level = 0; level < levels; level++) {
        const int64_t j = absorbed->first + level;
        const double pivot = absorbed->diagonal[j] + (job->ridge ? job->ridge[j] : 0.0);
        absorbed->roots[level] =
            pivot > 0.0 && !(job->held && job->held[j]) ? 1.0 / sqrt(pivot) : 0.0;
        tw_scale(others, absorbed->roots[level], absorbed->cross + level * others);
    }
}

tw_status tw_absorbed_factor(tw_absorbed *absorbed, const tw_absorbed_job *job, tw_error *err)
{
    const int64_t others = absorbed->others.columns;
    double *complement = absorbed->triangle.r;
    int64_t vanished = 0;

    sum_levels(absorbed, job);
    TW_CHECK(tw_gram_compute(&absorbed->gram, job->weights, job->sample, complement, err));
    for (int64_t a = 0; a < others; a++)
        absorbed->diagonal[tw_absorbed_column(absorbed, a)] =
            job->scale * complement[a * others + a];
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)others, (int)absorbed->factor->columns,
                -1.0, absorbed->cross, (int)others, job->scale, complement, (int)others);

    /* Of a column that the factor determines, only rounding is left, which is no pivot. */
    for (int64_t a = 0; a < others; a++) {
        const int64_t j = tw_absorbed_column(absorbed, a);
        const bool is_held = job->held && job->held[j];
        complement[a * others + a] += job->ridge ? job->ridge[j] : 0.0;
        absorbed->held[a] =
            is_held || complement[a * others + a] <= job->tolerance * absorbed->diagonal[j];
        vanished += absorbed->held[a] && !is_held;
    }
    tw_triangle_factor(&absorbed->triangle, absorbed->held, job->tolerance);
    absorbed->triangle.dependent += vanished;
    return TW_OK;
}

void tw_absorbed_solve(const tw_absorbed *absorbed, double *b)
{
    const int levels = (int)absorbed->factor->columns;
    const int others = (int)absorbed->others.columns;
    double *own = b + absorbed->first;
    double *rest = absorbed->scratch;

    for (int64_t a = 0; a < others; a++)
        rest[a] = b[tw_absorbed_column(absorbed, a)];
    for (int64_t level = 0; level < levels; level++)
        own[level] *= absorbed->roots[level];
    cblas_dgemv(CblasRowMajor, CblasTrans, levels, others, -1.0, absorbed->cross, others, own, 1,
                1.0, rest, 1);
    tw_triangle_solve(&absorbed->triangle, rest);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, levels, others, -1.0, absorbed->cross, others, rest, 1,
                1.0, own, 1);
    for (int64_t level = 0; level < levels; level++)
        own[level] *= absorbed->roots[level];
    for (int64_t a = 0; a < others; a++)
        b[tw_absorbed_column(absorbed, a)] = rest[a];
}
