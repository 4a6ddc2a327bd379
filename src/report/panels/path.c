/* The regularisation path. */
#include <math.h>

#include "base/text.h"
#include "report/estimates.h"
#include "report/panels/panels.h"

enum { MOST_LINES = 60 };

static json_t *lines(tw_page *page, tw_buffer *remark)
{
    const tw_model_info *info = &page->best->info;
    const tw_path *path = &info->path;
    const int64_t width = info->outputs * info->features;
    double *sizes = TW_NEW(&page->arena, double, width);
    int64_t largest[MOST_LINES];

    if (!sizes)
        return NULL;
    for (int64_t i = 0; i < path->length; i++)
        for (int64_t j = 0; j < width; j++)
            sizes[j] += fabs(path->coef[i * width + j]);

    const int64_t count = tw_largest(width, sizes, MOST_LINES, largest);
    json_t *array = json_array();
    for (int64_t rank = 0; rank < count; rank++) {
        const int64_t j = largest[rank];
        tw_buffer name = {0};
        tw_say_parameter(&name, page->best, j + info->has_intercept * (j / info->features + 1));
        array =
            tw_json_then(array, json_pack("{so so}", "name", tw_json_said(&name), "values",
                                          tw_json_figures(path->length, path->coef + j, width)));
    }
    if (count < tw_count_nonzero(width, sizes))
        tw_buffer_print(remark, "These are the %d largest of the %s coefficients that leave zero.",
                        (int)count, tw_figure_count(tw_count_nonzero(width, sizes)).text);
    return array;
}

tw_status tw_page_add_path(tw_page *page, tw_error *err)
{
    const tw_model_info *info = &page->best->info;
    const tw_path *path = &info->path;
    const int64_t width = info->outputs * info->features;

    if (!page->on_path)
        return TW_OK;

    const bool by_l1 = path->l1[0] != path->l1[path->length - 1];
    tw_buffer remark = {0};
    json_t *nonzero = json_array();
    for (int64_t i = 0; i < path->length; i++)
        nonzero =
            tw_json_then(nonzero, json_integer(tw_count_nonzero(width, path->coef + i * width)));
    json_t *object = json_pack(
        "{ss so sI so so so so}", "penalty_name", by_l1 ? "L1" : "L2", "penalty",
        tw_json_figures(path->length, by_l1 ? path->l1 : path->l2, 1), "chosen",
        (json_int_t)path->chosen, "nonzero", nonzero, "cv_loss",
        tw_json_figures(path->length, path->cv_loss, 1), "cv_std_err",
        tw_json_figures(path->length, path->cv_std_err, 1), "lines", lines(page, &remark));
    tw_page_put(page, object, "remark", tw_json_said(&remark));
    tw_page_put(page, page->root, "path", object);
    return tw_arena_check(&page->arena, err);
}
