/* Predictions from text: one row of fields, or files streamed to CSV. */
#include <math.h>

#include "base/budget.h"
#include "base/number.h"
#include "base/output.h"
#include "base/text.h"
#include "base/threads.h"
#include "model/cell.h"
#include "model/predict.h"
#include "prepare/list.h"
#include "prepare/request.h"

/* Writing a number costs about as much as this many multiply-adds. */
enum { NUMBER_WORK = 100 };

tw_status tw_predict_fields(const tw_model *model, const char *const *names,
                            const char *const *fields, int count, const tw_options *options,
                            double *out, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_read_request request;
    tw_data *row = NULL;

    options = tw_options_or_defaults(options);
    TW_TRY(tw_model_check_predicts(model, options, err));
    TW_TRY(tw_request_for_plan(model->plan, options, false, &arena, &request, err));
    TW_TRY(tw_read_fields(names, fields, count, &request, options, &row, err));
    TW_TRY(tw_predict(model, row, options, out, NULL, err));
done:
    tw_data_free(row);
    tw_arena_free(&arena);
    return status;
}

typedef struct stream {
    const tw_model *model;
    const tw_options *options;
    tw_link link; /* that turns scores into the numbers to write */
    bool writes_label, writes_numbers;
    int64_t kept_count;

    tw_batch batch;
    tw_buffer scores;
    tw_buffer *text; /* one for each thread */
    int most_parts;

    tw_output output;
    tw_tally tally;
    tw_own_findings found;
} stream;

static void append_number(tw_buffer *out, double value)
{
    char *end = isnan(value) ? NULL : tw_buffer_reserve(out, TW_NUMBER_TEXT_SIZE);
    if (end)
        out->size += tw_number_text(value, end);
}

static void append_text(tw_buffer *out, const char *text)
{
    tw_buffer_append_cell(out, text, strlen(text));
}

static void append_header(const stream *s, tw_buffer *out)
{
    for (int64_t c = 0; c < s->kept_count; c++) {
        append_text(out, s->batch.kept[c].name);
        tw_buffer_append(out, ",", 1);
    }
    append_text(out, "prediction");

    tw_buffer name = {0};
    for (int64_t k = 0; s->writes_label && s->writes_numbers && k < s->model->info.outputs; k++) {
        name.size = 0;
        tw_buffer_print(&name, "%s(%s)", s->link == TW_LINK_SOFTMAX ? "P" : "score",
                        tw_model_class_name(s->model, k));
        tw_buffer_append(out, ",", 1);
        tw_buffer_append_cell(out, name.bytes, name.size);
    }
    tw_buffer_append(out, "\n", 1);
    out->failed |= name.failed;
    tw_buffer_free(&name);
}

static void append_row(const stream *s, int64_t row, tw_buffer *out)
{
    const int64_t outputs = s->model->info.outputs;
    double *scores = (double *)s->scores.bytes + row * outputs;
    const size_t start = out->size;

    for (const tw_cells *kept = s->batch.kept; kept < s->batch.kept + s->kept_count; kept++) {
        tw_buffer_append_cell(out, kept->bytes + kept->starts[row],
                              (size_t)(kept->starts[row + 1] - kept->starts[row]));
        tw_buffer_append(out, ",", 1);
    }
    if (s->writes_label && !isnan(scores[0]))
        append_text(out, tw_model_class_name(s->model, tw_likeliest_class(outputs, scores)));
    if (s->writes_numbers)
        tw_link_response(s->link, outputs, scores);
    for (int64_t k = 0; s->writes_numbers && k < outputs; k++) {
        if (s->writes_label)
            tw_buffer_append(out, ",", 1);
        append_number(out, scores[k]);
    }

    /* Most readers skip a blank line, which would shift every later prediction up a row. */
    if (out->size == start)
        tw_buffer_append(out, "\"\"", 2);
    tw_buffer_append(out, "\n", 1);
}

static void format_part(void *context, int part, int parts)
{
    const stream *s = context;
    const tw_range share = tw_share(s->batch.table->rows, 1, part, parts);
    tw_buffer out = s->text[part]; /* a copy, so that threads do not share a cache line */
    for (int64_t row = share.begin; row < share.end; row++)
        append_row(s, row, &out);
    s->text[part] = out;
}

static tw_status flush(stream *s, tw_error *err)
{
    for (tw_buffer *text = s->text; text < s->text + s->most_parts; text++) {
        TW_CHECK(tw_buffer_check(text, err));
        TW_CHECK(tw_output_write(&s->output, text->bytes, text->size, err));
        text->size = 0;
    }
    return TW_OK;
}

static tw_status predict_batch(stream *s, tw_error *err)
{
    const tw_data *table = s->batch.table;
    const int64_t numbers = table->rows * s->model->info.outputs;
    double *scores = (double *)tw_buffer_reserve(&s->scores, (size_t)numbers * sizeof(double));
    if (!scores)
        return TW_FAIL_MEMORY(err);

    int64_t used = 0;
    TW_CHECK(tw_model_score_table(s->model, table, s->options, scores, &used, &s->tally, err));
    s->found.shown.rows_read += table->rows;
    s->found.shown.rows_used += used;
    tw_notes_extend(&s->found.notes, &table->notes);

    const int parts = tw_threads_for((double)(NUMBER_WORK * numbers));
    tw_parallel((int)tw_min(parts, s->most_parts), format_part, s);
    return flush(s, err);
}

static tw_status request_kept(const char *list, tw_arena *arena, tw_read_request *request,
                              tw_error *err)
{
    const char *end = list + strlen(list);
    const char **names = TW_NEW(arena, const char *, end - list);
    for (const char *item = list; names && item < end; item += item < end) {
        const char *stop = tw_find_separator(item, end, ',');
        names[request->kept_count++] = tw_unquote(item, stop, arena);
        item = stop;
    }
    request->kept = names;
    return tw_arena_check(arena, err);
}

static tw_status run_stream(stream *s, tw_reader *reader, const char *output, tw_error *err)
{
    TW_CHECK(tw_reader_next(reader, &s->batch, err));
    TW_CHECK(tw_output_open(&s->output, output, err));
    append_header(s, &s->text[0]);
    while (s->batch.table) {
        TW_CHECK(predict_batch(s, err));
        TW_CHECK(tw_progress(s->options, "predicting", NAN, err));
        TW_CHECK(tw_reader_next(reader, &s->batch, err));
    }
    TW_CHECK(flush(s, err));
    TW_CHECK(tw_progress(s->options, "predicting", 1.0, err)); /* an interrupted pipe just ends */
    return tw_output_commit(&s->output, err);
}

tw_status tw_predict_files(const tw_model *model, const char *const *paths, int count,
                           const tw_options *options, const char *output, tw_findings **findings,
                           tw_error *err)
{
    options = tw_options_or_defaults(options);
    tw_budget budget;
    tw_budget_enter(&budget, options);
    const bool classify = tw_is(options->kind, "class");
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_read_request request;
    tw_reader *reader = NULL;
    stream s = {
        .model = model,
        .options = options,
        .link = tw_is(options->kind, "response") ? tw_model_link(model) : TW_LINK_IDENTITY,
        .writes_label = classify || model->info.outputs > 1,
        .writes_numbers = !classify,
        .most_parts = tw_threads_for(INFINITY),
    };

    s.text = TW_NEW(&arena, tw_buffer, s.most_parts);
    TW_TRY(tw_arena_check(&arena, err));
    TW_TRY(tw_model_check_predicts(model, options, err));
    TW_TRY(tw_request_for_plan(model->plan, options, false, &arena, &request, err));
    if (options->keep)
        TW_TRY(request_kept(options->keep, &arena, &request, err));
    s.kept_count = request.kept_count;
    TW_TRY(tw_reader_open(paths, count, &request, options, &reader, err));
    TW_TRY(run_stream(&s, reader, output, err));
done:
    tw_output_close(&s.output);
    tw_reader_close(reader);
    for (int part = 0; s.text && part < s.most_parts; part++)
        tw_buffer_free(&s.text[part]);
    tw_buffer_free(&s.scores);
    tw_tally_close(&s.tally, &s.found.notes);
    tw_arena_free(&arena);
    status = tw_budget_leave(&budget, status, err);
    return tw_findings_hand_over(&s.found, status, findings, err);
}
