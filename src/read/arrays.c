/* Tables that borrow a dense array, and what may be set beside any table's features. */
#include <inttypes.h>

#include "read/dictionary.h"
#include "read/table.h"

static const char *const ROLE_NAMES[TW_ROLE_COUNT] = {"y", "weights", "offset", "exposure"};

/* A stride along a single row or column is never taken, so array libraries leave anything in it. */
static tw_dense with_strides(tw_dense x)
{
    const bool packed = x.row_stride == 0 && x.column_stride == 0;
    if (packed || x.rows == 0 || x.columns == 0 || (x.rows == 1 && x.column_stride == 1)) {
        x.row_stride = x.columns;
        x.column_stride = 1;
    } else if (x.columns == 1) {
        x.row_stride = x.rows == 1 ? 1 : x.row_stride;
        x.column_stride = 1;
    } else if (x.rows == 1) {
        x.row_stride = 1;
    }
    return x;
}

tw_status tw_data_from_dense(const tw_dense *x, tw_data **data, tw_error *err)
{
    *data = NULL;
    if (x->rows < 0 || x->columns < 0)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "an array cannot have %" PRId64 " rows and %" PRId64 " columns", x->rows,
                       x->columns);
    if (x->type != TW_FLOAT64 && x->type != TW_FLOAT32)
        return TW_FAIL(err, TW_ERROR_USAGE, "an array's type is TW_FLOAT64 or TW_FLOAT32");
    if (!x->values && x->rows > 0 && x->columns > 0)
        return TW_FAIL(err, TW_ERROR_USAGE, "the array's values are NULL");

    const tw_dense dense = with_strides(*x);
    if (dense.row_stride != 1 && dense.column_stride != 1)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "one of an array's strides must be 1, but they are %" PRId64 " and %" PRId64,
                       x->row_stride, x->column_stride);

    TW_CHECK(tw_table_new(TW_TABLE_DENSE, data, err));
    (*data)->rows = dense.rows;
    (*data)->dense = dense;
    return TW_OK;
}

void tw_data_set(tw_data *data, tw_role role, const double *values)
{
    data->given[role] = (tw_column){
        .name = values ? ROLE_NAMES[role] : NULL,
        .kind = TW_COLUMN_NUMBERS,
        .numbers = values,
    };
}

tw_status tw_data_set_labels(tw_data *data, const int32_t *codes, const char *const *labels,
                             int32_t label_count, tw_error *err)
{
    tw_status status = TW_OK;
    tw_dictionary levels = {0};
    int32_t *level_of = TW_NEW(&data->arena, int32_t, label_count);
    int32_t *own_codes = TW_NEW(&data->arena, int32_t, data->rows);
    TW_TRY(tw_arena_check(&data->arena, err));

    for (int32_t k = 0; k < label_count; k++) {
        level_of[k] = tw_dictionary_add_level(&levels, (tw_text){labels[k], strlen(labels[k])});
        if (level_of[k] == TW_CODE_NOT_UTF8)
            TW_TRY(TW_FAIL(err, TW_ERROR_DATA, "label %d is not UTF-8", k));
    }
    for (int64_t i = 0; i < data->rows; i++) {
        if (codes[i] >= label_count)
            TW_TRY(TW_FAIL(err, TW_ERROR_DATA,
                           "row %" PRId64 " has the label code %d, but there are only %d labels", i,
                           codes[i], label_count));
        own_codes[i] = codes[i] < 0 ? TW_CODE_MISSING : level_of[codes[i]];
    }

    tw_column target = {.name = ROLE_NAMES[TW_TARGET], .origin = TW_TEXT_CATEGORIES};
    tw_dictionary_finish(&levels, data, &target, own_codes, &data->arena);
    TW_TRY(tw_arena_check(&data->arena, err));
    data->given[TW_TARGET] = target;
done:
    tw_dictionary_free(&levels);
    return status;
}

tw_status tw_data_set_names(tw_data *data, const char *const *names, tw_error *err)
{
    if (data->layout == TW_TABLE_COLUMNS || data->libsvm)
        return TW_FAIL(err, TW_ERROR_USAGE, "only an array's columns can be named");

    const int64_t count = tw_table_width(data);
    const char **copies = TW_NEW(&data->arena, const char *, count);
    for (int64_t j = 0; copies && j < count; j++) {
        if (!names[j] || !tw_is_utf8((tw_text){names[j], strlen(names[j])}))
            return TW_FAIL(err, TW_ERROR_DATA, "the name of column %" PRId64 " is not UTF-8", j);
        copies[j] = tw_arena_string(&data->arena, names[j]);
    }
    TW_CHECK(tw_arena_check(&data->arena, err));

    const tw_name_index index = tw_name_index_new(copies, count, &data->arena);
    TW_CHECK(tw_arena_check(&data->arena, err));
    for (int64_t j = 0; j < count; j++)
        if (tw_name_index_find(&index, copies[j]) != j)
            return TW_FAIL(err, TW_ERROR_DATA, "two columns are named '%s'; rename one", copies[j]);
    data->names = copies;
    data->name_index = index;
    return TW_OK;
}
