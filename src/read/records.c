#include "read/records.h"

#include <inttypes.h>
#include <math.h>

#include "base/threads.h"

enum {
    PIECE_SIZE = 1 << 19, /* a piece and the positions of its cells stay in a core's cache */
    LEAST_RECORDS = 32,   /* in a piece, so that the converter has a few to work on at once */
    LARGEST_WINDOW = 1 << 28,
    LONGEST_UNCOUNTED = 1 << 23
};

tw_status tw_records_start(tw_records *records, tw_input *input, const tw_body *body, tw_error *err)
{
    if (!records->pieces) {
        records->most = tw_threads_for(INFINITY);
        records->pieces = TW_NEW(&records->arena, tw_piece, records->most);
        TW_CHECK(tw_arena_check(&records->arena, err));
    }
    const int64_t piece_size = tw_max(PIECE_SIZE, LEAST_RECORDS * (int64_t)body->record_size);
    records->piece_size = (size_t)tw_min(piece_size, LARGEST_WINDOW / records->most);
    records->margin = records->piece_size / 8;
    records->input = input;
    records->syntax = body->syntax;
    records->end = body->offset;
    records->line = body->line;
    records->count = 0;
    records->started = records->last = false;
    return TW_OK;
}

void tw_records_free(tw_records *records)
{
    for (int i = 0; records->pieces && i < records->most; i++)
        tw_buffer_free(&records->pieces[i].storage);
    tw_arena_free(&records->arena);
    *records = (tw_records){0};
}

int64_t tw_records_total(const tw_records *records)
{
    int64_t total = 0;
    for (int i = 0; i < records->count; i++)
        total += records->pieces[i].count;
    return total;
}

void tw_records_mark_lines(const tw_records *records, tw_data *table)
{
    int64_t row = table->rows;
    for (int part = 0; records->input && part < records->count; part++) {
        const tw_piece *piece = &records->pieces[part];
        const tw_record *each = piece->records;
        const int64_t count = piece->count;
        const bool unbroken = count > 0 && each[count - 1].line - each[0].line == count - 1;
        for (int64_t i = 0; i < (unbroken ? 1 : count); i++)
            tw_table_mark_line(table, row + i, records->input->name,
                               piece->first_line + each[i].line);
        row += count;
    }
    if (records->input && row == 0) /* messages still name the file */
        tw_table_mark_line(table, 0, records->input->name, records->line);
}

typedef struct piece_room {
    uint32_t cells, records;
} piece_room;

/* The worst case is never touched, but for a long piece it would take a vast address space. */
static piece_room room_for(const tw_piece *piece, tw_syntax syntax)
{
    const uint32_t size = piece->limit - piece->begin;
    const char *text = piece->text + piece->begin;
    uint32_t separators = 0, line_ends = 0;

    if (size <= LONGEST_UNCOUNTED)
        return (piece_room){size + TW_PADDING, size + TW_PADDING};
    for (size_t at = 0; at < size; at++) {
        separators += (text[at] == syntax.separators[0]) | (text[at] == syntax.separators[1]);
        line_ends += (text[at] == '\n') | (text[at] == '\r');
    }
    return (piece_room){separators + line_ends + TW_PADDING, line_ends + TW_PADDING};
}

tw_status tw_piece_split(tw_piece *piece, tw_syntax syntax, tw_error *err)
{
    const piece_room room = room_for(piece, syntax);
    const size_t size = room.cells * sizeof(uint32_t) + room.records * sizeof(tw_record);

    if (size >= piece->storage.capacity && size > LONGEST_UNCOUNTED * sizeof(uint32_t))
        tw_buffer_free(&piece->storage); /* growing would add the old room to the new */
    char *storage = tw_buffer_reserve(&piece->storage, size);
    if (!storage)
        return TW_FAIL_MEMORY(err);
    piece->starts = (uint32_t *)storage;
    piece->records = (tw_record *)(piece->starts + room.cells);
    TW_PICK(tw_find_cells)(syntax, piece);
    return TW_OK;
}

size_t tw_splittable(const tw_input *input)
{
    return input->size - (input->size > 0 && input->text[input->size - 1] == '\r');
}

tw_status tw_refuse_endless(const tw_input *input, int64_t line, tw_error *err)
{
    if (input->ended)
        return TW_FAIL(err, TW_ERROR_DATA, "%s line %" PRId64 ": a quote is never closed",
                       input->name, line);
    return TW_FAIL(err, TW_ERROR_DATA,
                   "%s line %" PRId64 ": the row is longer than the limit of %d MB; is a quote "
                   "never closed?",
                   input->name, line, TW_LONGEST_RECORD >> 20);
}

int64_t tw_piece_line_at(const tw_piece *piece, int64_t offset)
{
    int64_t line = piece->first_line;
    for (int64_t at = piece->begin; at < offset; at++)
        line += tw_ends_line(piece->text + at);
    return line;
}

tw_status tw_refuse_runaway(const tw_input *input, const tw_piece *piece, tw_error *err)
{
    const int64_t line = tw_piece_line_at(piece, piece->runaway);
    return TW_FAIL(err, TW_ERROR_DATA,
                   "%s line %" PRId64
                   ": a quote opens a cell and is not closed at its end; a quote "
                   "within quotes is written twice",
                   input->name, line);
}

static void split_piece(void *context, int part, int parts)
{
    tw_records *records = context;
    tw_piece_split(&records->pieces[part], records->syntax, NULL); /* a failure sticks */
}

/* Cuts at line ends, in the hope that they are not inside quotes. */
static void cut(tw_records *records, size_t size)
{
    const char *text = records->input->text;
    size_t at = 0;

    records->count = (int)tw_min(tw_threads_for((double)size), records->most);
    for (int i = 0; i < records->count; i++) {
        tw_piece *piece = &records->pieces[i];
        piece->text = text;
        piece->begin = (uint32_t)at;
        at = (size_t)tw_max((int64_t)at, tw_share((int64_t)size, 1, i, records->count).end);
        while (at < size && !tw_ends_line(text + at - 1))
            at++;
        piece->limit = (uint32_t)at;
    }
}

/* Where a cut did fall inside quotes, the piece after it is split again from its true start. */
static tw_status join(tw_records *records, tw_error *err)
{
    records->end = 0;
    for (int i = 0; i < records->count; i++) {
        tw_piece *piece = &records->pieces[i];
        TW_CHECK(tw_buffer_check(&piece->storage, err));
        piece->first_line = records->line;
        if (piece->begin == piece->limit)
            continue;
        if (piece->begin != records->end) {
            piece->begin = (uint32_t)records->end;
            TW_CHECK(tw_piece_split(piece, records->syntax, err));
        }
        if (piece->runaway >= 0)
            return tw_refuse_runaway(records->input, piece, err);
        records->end = piece->end;
        records->line += piece->lines;
    }
    return TW_OK;
}

tw_status tw_records_next(tw_records *records, tw_error *err)
{
    tw_input *input = records->input;

    tw_input_consume(input, records->end);
    if (records->started && input->size > TW_LONGEST_RECORD + records->margin)
        return tw_refuse_endless(input, records->line, err);
    const int64_t doubled = tw_min(2 * (int64_t)input->size, TW_LONGEST_RECORD + 1);
    const int64_t size = tw_max((int64_t)tw_window_size(records), doubled);
    TW_CHECK(tw_input_fill(input, (size_t)size + records->margin, err));

    cut(records, input->ended ? input->size : input->size - records->margin);
    tw_parallel(records->count, split_piece, records);
    TW_CHECK(join(records, err));
    if (input->ended && records->end < input->size)
        return tw_refuse_endless(input, records->line, err);

    records->first = !records->started;
    records->started = true;
    records->last = input->ended;
    return TW_OK;
}

void tw_records_keep_lines(tw_records *records, int64_t begin, int64_t end)
{
    for (tw_piece *piece = records->pieces; piece < records->pieces + records->count; piece++) {
        for (; piece->count > 0 && piece->first_line + piece->records->line < begin; piece->count--)
            piece->records++;
        while (piece->count > 0 && piece->first_line + piece->records[piece->count - 1].line >= end)
            piece->count--;
    }
}

bool tw_records_step_back(const tw_records *records, tw_position *at)
{
    while (at->record == 0) {
        if (at->piece == 0)
            return false;
        at->record = records->pieces[--at->piece].count;
    }
    at->record--;
    return true;
}

void tw_records_hold_back(tw_records *records, tw_position at)
{
    tw_piece *home = &records->pieces[at.piece];
    records->end = home->starts[home->records[at.record].first];
    records->line = home->first_line + home->records[at.record].line;
    records->count = at.piece + 1;
    home->count = at.record;
}
