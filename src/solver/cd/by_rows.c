/* The products of the columns, for a model that has no copies of them: each takes a pass. */
#include "base/vector.h"
#include "solver/cd/quadratic.h"

/* Of this rank's rows alone. */
static void sum_rows(const tw_cd_quadratic *model, const double *multipliers, bool squares)
{
    tw_matrix own = model->risk->examples.x;
    tw_pass pass = model->risk->pass;

    own.cluster = NULL;
    pass.x = &own;
    tw_pass_sums(&pass, multipliers, squares, model->by_rows);
    model->risk->objective.evaluations++;
}

void tw_cd_combine_by_rows(const tw_cd_quadratic *model, tw_cd_selection selection,
                           const double *multiples)
{
    tw_zero(model->risk->objective.size, model->by_rows);
    for (int64_t at = 0; at < selection.count; at++)
        model->by_rows[tw_cd_selected(model, selection, at)->parameter] = multiples[at];
    tw_pass_scores(&model->risk->pass, model->by_rows, model->scores);
    model->risk->objective.evaluations++;
}

void tw_cd_correlate_by_rows(const tw_cd_quadratic *model, tw_cd_selection selection,
                             double *products)
{
    sum_rows(model, model->scores, false);
    for (int64_t at = 0; at < selection.count; at++)
        products[at] = model->by_rows[tw_cd_selected(model, selection, at)->parameter];
}

void tw_cd_diagonals_by_rows(const tw_cd_quadratic *model)
{
    for (int64_t at = 0; at < model->risk->outputs * model->risk->examples.x.rows; at++) {
        const double coupling = tw_element_or(model->coupling, at, 0.0);
        model->scores[at] = model->curvature[at] - coupling * coupling;
    }
    sum_rows(model, model->scores, true);
}
