/* Tables for a terminal, measured in screen cells so that wide characters line up. */
#ifndef TW_REPORT_GRID_H
#define TW_REPORT_GRID_H

#include "base/memory.h"

enum { TW_GRID_COLUMNS = 12 };

/* Starts as {0}. Declare the columns, then add cells row by row. A failure sticks. */
typedef struct tw_grid {
    int column_count;
    struct tw_grid_column {
        const char *heading;
        bool numeric;
        int left, right; /* the widest cell on each side of the decimal point */
    } columns[TW_GRID_COLUMNS];

    int64_t cell_count;
    tw_buffer cells; /* each one terminated */
} tw_grid;

/* Text is set flush left, and numbers on their decimal point. The heading is borrowed. */
void tw_grid_text_column(tw_grid *grid, const char *heading);
void tw_grid_number_column(tw_grid *grid, const char *heading);

void tw_grid_add(tw_grid *grid, const char *text);

/* Leaves out the columns that have nothing in them, and frees the grid. */
void tw_grid_print(tw_grid *grid, tw_buffer *out);

/* Appends users' text with nothing in it that a terminal would act on, line feeds included. */
void tw_append_plain(tw_buffer *out, const char *text);

#endif
