/* The Arrow C data and stream interfaces, and how their arrays become columns. */
#ifndef TW_READ_ARROW_H
#define TW_READ_ARROW_H

#include "read/dictionary.h"
#include "read/reader.h"

/* The layouts are fixed by https://arrow.apache.org/docs/format/CDataInterface.html. */
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

/* Reads to the end of the stream, and does not release it. Of the request only skipping counts. */
tw_status tw_read_arrow(struct ArrowArrayStream *stream, const tw_read_request *request,
                        const tw_options *options, tw_data **table, tw_error *err);

/* A format string, understood. */
typedef struct tw_arrow_type {
    tw_column_kind kind; /* TW_COLUMN_SKIPPED for a type that no model can use */
    char storage;        /* a one-letter format; or 'd' for a decimal and 'v' for a string view */
    int64_t ticks;       /* of a time, in a second; else 0 */
    int scale, limbs;    /* of a decimal: its digits after the point, and its size in 32 bits */
} tw_arrow_type;

tw_arrow_type tw_arrow_type_of(const char *format);

/* Elements of an array, counted from the start of its buffers. */
typedef struct tw_arrow_slice {
    const struct ArrowArray *array;
    int64_t first, count;
} tw_arrow_slice;

/* Null is NaN. */
void tw_arrow_numbers(const tw_arrow_type *type, tw_arrow_slice slice, double *numbers);

/* Whether the slice's own buffer already holds what tw_arrow_numbers would write. */
bool tw_arrow_is_plain(const tw_arrow_type *type, tw_arrow_slice slice);

/* Codes of the strings as they are, without normalising. */
void tw_arrow_strings(const tw_arrow_type *type, tw_arrow_slice slice, tw_dictionary *dictionary,
                      int32_t *codes);

/* The level of each value of an Arrow dictionary, which may be of any type. */
void tw_arrow_levels(const tw_arrow_type *type, const struct ArrowArray *values,
                     tw_dictionary *levels, int32_t *level_of);

/* Looks up the indices of a dictionary-encoded slice. False if one is out of range. */
bool tw_arrow_lookup(const tw_arrow_type *index_type, tw_arrow_slice slice, const int32_t *level_of,
                     int32_t *codes);

#endif
