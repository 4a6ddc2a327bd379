#include "solver/single_rows.h"

#include "base/vector.h"

void tw_single_rows_init(tw_single_rows *steps, const tw_risk *risk, tw_updater *updater,
                         double per_weight)
{
    const tw_matrix *x = &risk->examples.x;
    const tw_block *block = x->blocks + risk->intercept;
    const double l2 = tw_risk_common_strength(risk, risk->objective.penalty.l2);
    const bool readable = x->block_count == risk->intercept + 1 && !risk->scale && !block->centre &&
                          (block->kind == TW_BLOCK_ROWS || block->kind == TW_BLOCK_CSR);

    *steps = (tw_single_rows){0};
    if (readable && risk->loss->type->derivatives && tw_updater_is_plain(updater) &&
        updater->schedule.rate * l2 < 0.5)
        *steps = (tw_single_rows){.risk = risk,
                                  .updater = updater,
                                  .per_weight = per_weight,
                                  .l2 = l2,
                                  .intercept_l2 = tw_element_or(updater->l2, 0, 0.0),
                                  .shrinkage = 1.0};
}

void tw_single_rows_settle(tw_single_rows *steps)
{
    const tw_risk *risk = steps->risk;

    tw_scale(risk->width - risk->intercept, steps->shrinkage,
             steps->updater->all.weights + risk->intercept);
    steps->shrinkage = 1.0;
}
