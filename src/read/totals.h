/*
 * Rows that add up other rows. "Total" is also a company and "all" a category, so a label is never
 * enough: the numbers must bear it out.
 */
#ifndef TW_READ_TOTALS_H
#define TW_READ_TOTALS_H

#include "read/records.h"

/* Whether a record has a label such as "Total", and otherwise nothing but numbers. */
bool tw_looks_like_totals(const tw_records *records, tw_position at);

/* For such a record at the end of the file. It gets a note, unless its label is a category. */
bool tw_holds_totals(const tw_records *records, tw_position at, tw_notes *notes);

/* For a file's first window. Fails if labelled rows each add up the group of rows above them. */
tw_status tw_refuse_subtotals(const tw_records *records, tw_error *err);

#endif
