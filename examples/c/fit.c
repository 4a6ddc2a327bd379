/* Fits a line to four points and predicts a fifth. docs/c-api.md says how to build it. */
#include <stdio.h>
#include <thalweg/thalweg.h>

int main(void)
{
    const double hours[] = {7, 8, 9, 10}, minutes[] = {86, 76, 70, 60}, hour = 8.5;
    tw_data *known = NULL, *asked = NULL;
    tw_model *model = NULL;
    tw_error err;
    double answer = 0.0;

    bool failed = tw_data_from_dense(&(tw_dense){hours, TW_FLOAT64, 4, 1}, &known, &err);
    if (!failed)
        tw_data_set(known, TW_TARGET, minutes);
    failed = failed || tw_fit(known, NULL, &model, &err) ||
             tw_data_from_dense(&(tw_dense){&hour, TW_FLOAT64, 1, 1}, &asked, &err) ||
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
