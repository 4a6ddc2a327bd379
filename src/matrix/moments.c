#include "matrix/moments.h"

#include <math.h>

#include "base/budget.h"
#include "base/vector.h"
#include "matrix/pass.h"

enum { PROBES = 9 };

static double median_of_three(const double *three)
{
    const double low = three[0] < three[1] ? three[0] : three[1];
    const double high = three[0] < three[1] ? three[1] : three[0];
    const double capped = three[2] < high ? three[2] : high;
    return capped > low ? capped : low;
}

/* Rows of positive weight, spread over the matrix. */
static void choose_probes(const tw_examples *examples, int64_t probes[PROBES])
{
    const int64_t rows = examples->x.rows;

    for (int probe = 0; probe < PROBES; probe++) {
        int64_t row = (2 * probe + 1) * rows / (2 * (int64_t)PROBES);
        for (int64_t tried = 0; tried < rows && examples->weight && examples->weight[row] == 0.0;
             tried++)
            row = row + 1 < rows ? row + 1 : 0;
        probes[probe] = row;
    }
}

void tw_rough_centres(const tw_examples *examples, double *centre)
{
    const tw_matrix *x = &examples->x;
    int64_t probes[PROBES];

    choose_probes(examples, probes);
    const bool able = x->rows > 0 && (!examples->weight || examples->weight[probes[0]] > 0.0);
    const bool chooses = tw_cluster_before(x->cluster, able) == 0 && able;
    double *next = centre;

    tw_zero(x->columns, centre);
    for (const tw_block *block = x->blocks; chooses && block < x->blocks + x->block_count;
         block++) {
        for (int64_t j = 0; tw_block_is_dense(block) && j < block->columns; j++) {
            double seen[PROBES];
            tw_budget_pace();
            for (int probe = 0; probe < PROBES; probe++)
                seen[probe] = tw_dense_at(block, probes[probe], j);
            /* Tukey's ninther. */
            next[j] = median_of_three((double[]){median_of_three(seen), median_of_three(seen + 3),
                                                 median_of_three(seen + 6)});
        }
        next += block->columns;
    }
    tw_cluster_add(x->cluster, centre, x->columns, NULL);
}

double tw_weight_sum(const tw_examples *examples)
{
    const int64_t rows = examples->x.rows;
    return tw_cluster_sum(examples->x.cluster,
                          examples->weight ? tw_sum(rows, examples->weight) : (double)rows);
}

tw_status tw_column_moments(const tw_examples *examples, double *mean, double *deviation,
                            tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const double total = tw_weight_sum(examples);
    double *centre = TW_NEW(&arena, double, examples->x.columns);
    tw_matrix view;
    tw_pass pass;

    TW_TRY(tw_arena_check(&arena, err));
    tw_rough_centres(examples, centre);
    TW_TRY(tw_matrix_view(&examples->x, false, centre, &arena, &view, err));
    TW_TRY(tw_pass_init(&pass, &view, 1, &arena, err));
    tw_pass_sums(&pass, examples->weight, false, mean);
    tw_pass_sums(&pass, examples->weight, true, deviation);

    for (int64_t j = 0; j < view.columns; j++) {
        const double shift = mean[j] / total;
        const double square = deviation[j] / total;
        const double variance = square - shift * shift;
        mean[j] = centre[j] + shift;
        /* A constant sparse column is not centred, and leaves rounding behind. */
        deviation[j] = variance < 1e-14 * square ? 0.0 : sqrt(variance);
    }
done:
    tw_arena_free(&arena);
    return status;
}
