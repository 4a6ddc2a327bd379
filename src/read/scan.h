/* The two vectorised steps of reading text: finding the cells, and converting plain numbers. */
#ifndef TW_READ_SCAN_H
#define TW_READ_SCAN_H

#include "base/isa.h"
#include "read/names.h"

typedef struct tw_syntax {
    char separators[2]; /* the second counts only without quotes */
    bool quotes;
} tw_syntax;

/* One line, or several if a quoted cell has line breaks. */
typedef struct tw_record {
    uint32_t first, cells; /* its cells among the piece's */
    uint32_t line;         /* line ends before it in the piece */
} tw_record;

/* The records in one stretch of padded text. */
typedef struct tw_piece {
    const char *text;
    uint32_t begin, limit; /* the stretch, which starts a record */

    uint32_t *starts; /* cell k is from starts[k] to starts[k + 1] - 1: with room for 64 more */
    tw_record *records;
    int64_t count;
    uint32_t end, lines; /* after the last whole record */
    int64_t runaway;     /* where a quote opens that swallows lines and ends mid-cell, or -1 */

    int64_t first_line; /* in the file, from 1 */
    tw_buffer storage;
} tw_piece;

typedef void tw_find_cells_kernel(tw_syntax syntax, tw_piece *piece);
TW_DECLARE_VARIANTS(tw_find_cells_kernel, tw_find_cells);

/* With its quotes and blanks, and the last one of a record with any carriage return. */
static inline tw_text tw_piece_cell(const tw_piece *piece, const tw_record *record, int64_t cell)
{
    const uint32_t *start = &piece->starts[record->first + cell];
    return (tw_text){piece->text + start[0], start[1] - start[0] - 1};
}

/* With its line end. */
static inline tw_text tw_record_text(const tw_piece *piece, const tw_record *record)
{
    const uint32_t *start = &piece->starts[record->first];
    return (tw_text){piece->text + start[0], start[record->cells] - start[0]};
}

/* Up to a tile of cells in padded text. */
enum { TW_TILE = 128 };
typedef struct tw_spans {
    const char *text;
    int64_t count;
    uint32_t begin[TW_TILE], end[TW_TILE];
} tw_spans;

typedef struct tw_conversion {
    bool met_mark;     /* a decimal mark */
    bool met_fraction; /* one that could not be a thousands mark instead */
    int left_count;
    uint8_t left[TW_TILE]; /* the cells that it left as NaN, in order */
} tw_conversion;

/*
 * Converts cells such as -12.5 and 1.25e-3 with correct rounding, and leaves those with leading
 * zeros, very many digits or a large exponent. It may change the spans past their count.
 */
typedef void tw_convert_plain_kernel(tw_spans *spans, char decimal_mark, double *values,
                                     tw_conversion *outcome);
TW_DECLARE_VARIANTS(tw_convert_plain_kernel, tw_convert_plain);

#endif
