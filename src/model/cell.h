/* Users' text in a CSV file. */
#ifndef TW_MODEL_CELL_H
#define TW_MODEL_CELL_H

#include "base/memory.h"

/* Quotes the text if need be. What a spreadsheet would run as a formula gets a leading '. */
void tw_buffer_append_cell(tw_buffer *out, const char *text, size_t length);

#endif
