#include "read/header.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "read/cell.h"

/* Where they fit equally well the first wins, since commas also occur in numbers and prose. */
static const char SEPARATORS[] = "\t;|,";

enum { SAMPLE_SIZE = 1 << 15, LEAST_LINES = 8, MOST_RECORDS = 128 };

/* The top of the file as one separator would split it. */
typedef struct layout {
    char separator;
    tw_piece sample; /* without blank records */
    int64_t header;  /* among the sample's records; with --no-header, the first row */
    int64_t names_found;
    int64_t usual_cells, regular_rows;
} layout;

static int64_t filled_cells(const tw_piece *piece, const tw_record *record)
{
    int64_t filled = 0;
    for (int64_t cell = 0; cell < record->cells; cell++)
        filled += !tw_cell_is_blank(tw_piece_cell(piece, record, cell));
    return filled;
}

static bool is_blank(const tw_piece *piece, const tw_record *record, int64_t cell)
{
    return tw_cell_is_blank(tw_piece_cell(piece, record, cell));
}

static void drop_blank_records(tw_piece *sample)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < sample->count && kept < MOST_RECORDS; i++)
        if (kept > 0 ? sample->records[i].cells > 1 || !is_blank(sample, &sample->records[i], 0)
                     : filled_cells(sample, &sample->records[i]) > 0)
            sample->records[kept++] = sample->records[i];
    sample->count = kept;
}

static int64_t records_with(const tw_piece *sample, int64_t from, int64_t cells)
{
    int64_t count = 0;
    for (int64_t i = from; i < sample->count; i++)
        count += sample->records[i].cells == cells;
    return count;
}

static bool is_comment(const tw_piece *sample, const tw_record *record)
{
    return *tw_piece_cell(sample, record, 0).bytes == '#';
}

/* The commonest number of cells in a record, and the larger in a tie. */
static int64_t usual_cells(const tw_piece *sample)
{
    int64_t usual = 0, most = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        const int64_t cells = sample->records[i].cells;
        if (cells == usual || is_comment(sample, &sample->records[i]))
            continue;
        const int64_t count = records_with(sample, 0, cells);
        if (count > most || (count == most && cells > usual)) {
            usual = cells;
            most = count;
        }
    }
    return usual;
}

/* A title fills at most half as many cells as the table does. */
static bool is_title(const layout *top, int64_t index, int64_t most_filled)
{
    const tw_record *record = &top->sample.records[index];
    const int64_t filled = filled_cells(&top->sample, record);
    const bool regular = record->cells == top->usual_cells;

    if (is_comment(&top->sample, record) && !regular)
        return true;
    if (regular && filled == record->cells - 1 && is_blank(&top->sample, record, 0))
        return filled == 0; /* pandas leaves its index column unnamed */
    return 2 * filled <= most_filled;
}

static int64_t names_in(const tw_piece *sample, int64_t index, const tw_name_index *expected,
                        tw_buffer *name)
{
    const tw_record *record = &sample->records[index];
    int64_t found = 0;
    for (int64_t cell = 0; cell < record->cells && expected->count > 0; cell++) {
        name->size = 0;
        tw_cell_unquote(tw_piece_cell(sample, record, cell), name);
        tw_buffer_append(name, "", 1);
        found += !name->failed && *name->bytes && !tw_is_digit(*name->bytes) &&
                 tw_name_index_find(expected, name->bytes) != TW_NAME_ABSENT;
    }
    return found;
}

static int64_t first_below_titles(const layout *top)
{
    const tw_piece *sample = &top->sample;
    int64_t most_filled = 0;
    for (int64_t i = 0; i < sample->count && most_filled < top->usual_cells; i++)
        if (sample->records[i].cells == top->usual_cells)
            most_filled = tw_max(most_filled, filled_cells(sample, &sample->records[i]));

    for (int64_t i = 0; i < sample->count; i++)
        if (!is_title(top, i, most_filled))
            return i;
    return 0;
}

static bool has_number(const tw_piece *sample, const tw_record *record)
{
    for (int64_t cell = 0; cell < record->cells; cell++) {
        const tw_text text = tw_cell_inside(tw_piece_cell(sample, record, cell));
        if (!isnan(tw_cell_read(text, &(tw_missing){0}).value))
            return true;
    }
    return false;
}

/* The header is the first row below the titles, unless the names are in another nearby. */
static void find_header(layout *top, const tw_name_index *expected, tw_buffer *scratch)
{
    const tw_piece *sample = &top->sample;
    top->header = first_below_titles(top);
    top->names_found = names_in(sample, top->header, expected, scratch);

    /* With numbers, or past two full rows, comes data, where a name may occur as a value. */
    const int64_t first_guess = top->header;
    for (int64_t i = 0, full_rows = 0; i < sample->count && full_rows < 2; i++) {
        if (top->names_found > 0 && i >= first_guess)
            break;
        if (i > first_guess && has_number(sample, &sample->records[i]))
            break;
        const int64_t found = i == first_guess ? 0 : names_in(sample, i, expected, scratch);
        if (found > top->names_found) {
            top->header = i;
            top->names_found = found;
        }
        full_rows += i >= first_guess && sample->records[i].cells == top->usual_cells &&
                     !is_comment(sample, &sample->records[i]);
    }
}

static tw_status try_separator(layout *top, const tw_input *input, const tw_name_index *expected,
                               tw_error *err)
{
    tw_piece *sample = &top->sample;
    sample->text = input->text;
    sample->limit = (uint32_t)tw_splittable(input);
    sample->first_line = 1;
    TW_CHECK(tw_piece_split(sample, (tw_syntax){{top->separator}, .quotes = true}, err));
    drop_blank_records(sample);
    if (sample->count == 0)
        return TW_OK;

    tw_buffer scratch = {0};
    top->usual_cells = usual_cells(sample);
    if (!input->options->no_header)
        find_header(top, expected, &scratch);
    else
        while (top->header + 1 < sample->count &&
               is_comment(sample, &sample->records[top->header]) &&
               sample->records[top->header].cells != top->usual_cells)
            top->header++;
    top->regular_rows = records_with(sample, top->header, sample->records[top->header].cells);

    const tw_status status = tw_buffer_check(&scratch, err);
    tw_buffer_free(&scratch);
    return status;
}

static bool splits(const layout *top)
{
    return top->sample.count > 0 && top->sample.records[top->header].cells > 1;
}

static bool fits_better(const layout *a, const layout *b)
{
    if (a->names_found != b->names_found)
        return a->names_found > b->names_found;
    if (splits(a) != splits(b))
        return splits(a);
    return a->regular_rows > b->regular_rows;
}

static tw_status candidate_separators(const char *option, const char **candidates, tw_error *err)
{
    *candidates = !option                                        ? SEPARATORS
                  : tw_is(option, "\\t") || tw_is(option, "tab") ? "\t"
                                                                 : option;
    if (option &&
        (strlen(*candidates) != 1 || strchr("\"\r\n", **candidates) || **candidates & 0x80))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--sep is one ASCII character other than a quote, or 'tab'; not '%s'",
                       option);
    return TW_OK;
}

/* Widens the window until it holds a few lines. */
static tw_status fill_sample(tw_input *input, tw_error *err)
{
    int64_t lines = 0;
    for (size_t at = 0; lines < LEAST_LINES && at < TW_LONGEST_RECORD;) {
        const int64_t doubled = tw_min(2 * (int64_t)at, TW_LONGEST_RECORD);
        TW_CHECK(tw_input_fill(input, (size_t)doubled + SAMPLE_SIZE, err));
        for (; at < input->size && lines < LEAST_LINES; at++)
            lines += input->text[at] == '\n' || input->text[at] == '\r';
        if (input->ended)
            break;
    }
    return TW_OK;
}

/* A separator at the end of each line makes no column. */
static int64_t width_in_use(const layout *top)
{
    const tw_piece *sample = &top->sample;
    int64_t width = 1;
    for (int64_t i = top->header; i < sample->count; i++) {
        int64_t cells = tw_min(sample->records[i].cells, sample->records[top->header].cells);
        while (cells > width && is_blank(sample, &sample->records[i], cells - 1))
            cells--;
        width = tw_max(width, cells);
    }
    return width;
}

static tw_status read_names(const layout *top, const tw_input *input, tw_header *header,
                            tw_arena *arena, tw_error *err)
{
    const tw_record *record = &top->sample.records[top->header];
    tw_buffer raw = {0}, name = {0};
    bool utf8 = true;

    header->names = TW_NEW(arena, const char *, header->width);
    for (int64_t j = 0; j < header->width && !arena->failed; j++) {
        raw.size = name.size = 0;
        if (input->options->no_header)
            tw_buffer_print(&raw, "x%" PRId64, j);
        else
            tw_cell_unquote(tw_piece_cell(&top->sample, record, j), &raw);
        tw_normalise(raw.bytes, raw.size, false, &name);
        utf8 &= tw_is_utf8((tw_text){raw.bytes, raw.size});
        header->names[j] = tw_arena_slice(arena, name.bytes, name.size);
        arena->failed |= raw.failed || name.failed;
    }
    tw_buffer_free(&raw);
    tw_buffer_free(&name);
    if (!utf8)
        return TW_FAIL(err, TW_ERROR_DATA, "%s line %" PRIu32 ": " TW_NOT_UTF8, input->name,
                       record->line + 1);
    return tw_arena_check(arena, err);
}

/* The body starts right after the header's line end, which may be followed by blank lines. */
static tw_body body_of(const layout *top, bool has_header)
{
    const tw_piece *sample = &top->sample;
    const tw_record *record = &sample->records[top->header];
    const tw_record *last = &sample->records[sample->count - 1];
    tw_body body = {
        .syntax = {{top->separator}, .quotes = true},
        .offset = sample->starts[record->first],
        .line = record->line + 1,
        .record_size = sample->starts[last->first + last->cells] - sample->starts[last->first],
    };
    for (; has_header && body.offset < sample->starts[record->first + record->cells]; body.offset++)
        body.line += tw_ends_line(sample->text + body.offset);
    return body;
}

static tw_status adopt(const layout *top, const tw_input *input, tw_header *header, tw_arena *arena,
                       tw_notes *notes, tw_error *err)
{
    const tw_piece *sample = &top->sample;
    const bool has_header = !input->options->no_header;
    if (sample->count == 0 && sample->end == input->size)
        return TW_FAIL(err, TW_ERROR_DATA, "%s is empty", input->name);
    if (sample->count == 0)
        return tw_refuse_endless(input, sample->lines + 1, err);
    if (sample->runaway >= 0)
        return tw_refuse_runaway(input, sample, err);

    const tw_record *record = &sample->records[top->header];
    if (record->cells > TW_MOST_COLUMNS)
        return TW_FAIL(err, TW_ERROR_DATA, "%s has %" PRIu32 " columns, and the limit is %d",
                       input->name, record->cells, TW_MOST_COLUMNS);
    if (top->header > 0)
        tw_notes_add(notes, "title_rows",
                     "%s: the table starts on line %" PRIu32 ", and what is above it was skipped",
                     input->name, record->line + 1);

    header->width = has_header ? width_in_use(top) : record->cells;
    header->most_cells = tw_max(record->cells, top->usual_cells);
    header->body = body_of(top, has_header);
    return read_names(top, input, header, arena, err);
}

tw_status tw_header_read(tw_input *input, const tw_name_index *expected, tw_header *header,
                         tw_arena *arena, tw_notes *notes, tw_error *err)
{
    tw_status status = TW_OK;
    layout tried[sizeof SEPARATORS] = {0};
    const layout *best = &tried[0];
    const char *candidates = NULL;

    TW_TRY(candidate_separators(input->options->sep, &candidates, err));
    TW_TRY(fill_sample(input, err));
    for (int i = 0; candidates[i]; i++) {
        tried[i].separator = candidates[i];
        TW_TRY(try_separator(&tried[i], input, expected, err));
        if (fits_better(&tried[i], best))
            best = &tried[i];
    }
    TW_TRY(adopt(best, input, header, arena, notes, err));
done:
    for (int i = 0; i < TW_COUNT(tried); i++)
        tw_buffer_free(&tried[i].sample.storage);
    return status;
}
