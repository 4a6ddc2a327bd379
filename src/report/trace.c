/* The kept iterates as CSV. */
#include <inttypes.h>
#include <math.h>
#include <thalweg/report.h>

#include "base/number.h"
#include "base/output.h"
#include "base/text.h"
#include "model/cell.h"
#include "report/words.h"

typedef struct layout {
    bool labelled, has_holdout;
    int64_t parameters;
} layout;

static void add_number(tw_buffer *out, double value)
{
    char text[TW_NUMBER_TEXT_SIZE];

    tw_buffer_append(out, ",", 1);
    if (!isnan(value))
        tw_buffer_append(out, text, tw_number_text(value, text));
}

static void add_header(tw_buffer *out, const layout *columns, const tw_model *model)
{
    tw_buffer_print(out, "%st,objective,grad_norm,lr", columns->labelled ? "run," : "");
    for (int64_t j = 0; j < columns->parameters; j++) {
        tw_buffer name = {0};
        tw_say_parameter(&name, model, j);
        tw_buffer_print(out, ",");
        if (!name.failed)
            tw_buffer_append_cell(out, name.bytes, name.size);
        out->failed |= name.failed;
        tw_buffer_free(&name);
    }
    tw_buffer_print(out, "%s\n", columns->has_holdout ? ",holdout" : "");
}

static void add_rows(tw_buffer *out, const layout *columns, const tw_model_info *info)
{
    for (int64_t i = 0; i < info->trace.rows; i++) {
        const double *row = tw_trace_row(&info->trace, i);
        if (columns->labelled) {
            tw_buffer_append_cell(out, tw_run_label(info), strlen(tw_run_label(info)));
            tw_buffer_print(out, ",");
        }
        tw_buffer_print(out, "%" PRId64, (int64_t)row[TW_TRACE_ITERATION]);
        add_number(out, row[TW_TRACE_OBJECTIVE]);
        add_number(out, row[TW_TRACE_GRAD_NORM]);
        add_number(out, row[TW_TRACE_RATE]);
        for (int64_t j = 0; j < columns->parameters; j++)
            add_number(out, row[TW_TRACE_PARAMETERS + j]);
        if (columns->has_holdout)
            add_number(out, row[TW_TRACE_HOLDOUT]);
        tw_buffer_print(out, "\n");
    }
}

tw_status tw_trace_save(const tw_model *const *runs, int count, const char *path, tw_error *err)
{
    if (count < 1)
        return TW_FAIL(err, TW_ERROR_USAGE, "there are no runs to trace");

    tw_status status = TW_OK;
    tw_buffer out = {0};
    layout columns = {count > 1, false, tw_parameter_count(tw_model_describe(runs[0]))};

    for (int i = 0; i < count; i++) {
        const tw_trace *trace = &tw_model_describe(runs[i])->trace;
        columns.has_holdout |= tw_trace_has(trace, TW_TRACE_HOLDOUT);
        if (trace->rows > 0 && trace->columns != TW_TRACE_PARAMETERS + columns.parameters)
            columns.parameters = 0;
    }
    add_header(&out, &columns, runs[0]);
    for (int i = 0; i < count; i++)
        add_rows(&out, &columns, tw_model_describe(runs[i]));
    TW_TRY(tw_buffer_check(&out, err));
    TW_TRY(tw_write_file(path, out.bytes, out.size, err));
done:
    tw_buffer_free(&out);
    return status;
}
