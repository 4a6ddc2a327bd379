/* The top of a delimited file: its separator, its title rows and its column names. */
#ifndef TW_READ_HEADER_H
#define TW_READ_HEADER_H

#include "base/notes.h"
#include "read/records.h"

enum { TW_MOST_COLUMNS = 1 << 22 };

typedef struct tw_header {
    const char **names;
    int64_t width;
    int64_t most_cells; /* a row may have up to this many, if those past the width are empty */
    tw_body body;
} tw_header;

/* The names in `expected` tell the header from the rows above it. Names are stored in `arena`. */
tw_status tw_header_read(tw_input *input, const tw_name_index *expected, tw_header *header,
                         tw_arena *arena, tw_notes *notes, tw_error *err);

#endif
