/* Fits a line to four points and predicts a fifth. docs/c-api.md says how to build it. */
#include <stdio.h>
#include <thalweg/thalweg.h>

static const tw_dense HOURS = {.values = (const double[]){7, 8, 9, 10}, .rows = 4, .columns = 1};
static const double MINUTES[] = {86, 76, 70, 60};
static const tw_dense HALF_PAST_EIGHT = {.values = (const double[]){8.5}, .rows = 1, .columns = 1};

int main(void)
{
    tw_data *known = NULL, *asked = NULL;
    tw_model *model = NULL;
    tw_error err;
    double answer = 0.0;

    bool failed = tw_data_from_dense(&HOURS, &known, &err);
    if (!failed)
        tw_data_set(known, TW_TARGET, MINUTES);
    failed = failed || tw_fit(known, NULL, &model, &err) ||
             tw_data_from_dense(&HALF_PAST_EIGHT, &asked, &err) ||
             tw_predict(model, asked, NULL, &answer, NULL, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    else
        printf("slope %.1f, %.1f minutes at 8:30\n", tw_model_describe(model)->coef[0], answer);

    tw_model_free(model);
    tw_data_free(known);
    tw_data_free(asked);
    return failed;
}
