/* Splits an input into records a window at a time, with a piece of the window for each thread. */
#ifndef TW_READ_RECORDS_H
#define TW_READ_RECORDS_H

#include "read/input.h"
#include "read/scan.h"
#include "read/table.h"

enum { TW_LONGEST_RECORD = 64 << 20 };

/* Starts as {0}. */
typedef struct tw_records {
    tw_piece *pieces;
    int count, most;
    bool first, last; /* whether the window is the input's first, and its last */

    tw_input *input;
    tw_syntax syntax;
    size_t piece_size;
    size_t margin; /* room for a few records; the last window is at least this long */
    size_t end;    /* of the text that this window's records take up */
    int64_t line;  /* the one that starts there */
    bool started;
    tw_arena arena;
} tw_records;

/* Where an input's records begin, and how they are written. */
typedef struct tw_body {
    tw_syntax syntax;
    size_t offset; /* in the input's window */
    int64_t line;
    size_t record_size; /* a typical one, or 0 */
} tw_body;

tw_status tw_records_start(tw_records *records, tw_input *input, const tw_body *body,
                           tw_error *err);

/* Moves on to the next window, which may hold no records. Not to be called after the last. */
tw_status tw_records_next(tw_records *records, tw_error *err);

/* A record of the window. */
typedef struct tw_position {
    int piece;
    int64_t record;
} tw_position;

/* False if there is no record before this one. */
bool tw_records_step_back(const tw_records *records, tw_position *at);

/* Takes this record, and those after it, out of the window. The next one starts with them. */
void tw_records_hold_back(tw_records *records, tw_position at);

/* Leaves only the records that start on these lines: from `begin` up to `end`. */
void tw_records_keep_lines(tw_records *records, int64_t begin, int64_t end);

static inline size_t tw_window_size(const tw_records *records)
{
    return records->piece_size * (size_t)records->most;
}

int64_t tw_records_total(const tw_records *records);
void tw_records_free(tw_records *records);

/* Tells the table the lines of the window's records, which are about to be its next rows. */
void tw_records_mark_lines(const tw_records *records, tw_data *table);

/* Finds the records of one piece, whose text, beginning and limit are set. */
tw_status tw_piece_split(tw_piece *piece, tw_syntax syntax, tw_error *err);

/* The line of the file that holds a byte of the piece. */
int64_t tw_piece_line_at(const tw_piece *piece, int64_t offset);

static inline bool tw_ends_line(const char *byte)
{
    return byte[0] == '\n' || (byte[0] == '\r' && byte[1] != '\n');
}

/* How much of the window can be split: a last carriage return may yet get its line feed. */
size_t tw_splittable(const tw_input *input);

/* The failure for a record that starts on `line` and has no end within the limit or the input. */
tw_status tw_refuse_endless(const tw_input *input, int64_t line, tw_error *err);

/* The failure for a piece that has a runaway quote. */
tw_status tw_refuse_runaway(const tw_input *input, const tw_piece *piece, tw_error *err);

#endif
