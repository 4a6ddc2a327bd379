/* Which records of a delimited file are rows of its table. */
#ifndef TW_READ_ROWS_H
#define TW_READ_ROWS_H

#include "read/header.h"

/*
 * Leaves only rows in the window, each with at least the header's width of cells. Blank lines go,
 * unless the table has one column, and so do empty rows and a totals row at the end of the file.
 * A ragged row is an error, and so are subtotals.
 */
tw_status tw_rows_sift(tw_records *records, const tw_header *header, tw_notes *notes,
                       tw_error *err);

/*
 * For a window that opens anywhere in the file, perhaps inside quotes: the first start of a line
 * from which all that follows splits into rows.
 */
tw_status tw_rows_guess_start(const tw_input *input, const tw_header *header, size_t *start,
                              tw_error *err);

#endif
