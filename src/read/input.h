/* One file or pipe as UTF-8 text, seen through a window that slides along it. */
#ifndef TW_READ_INPUT_H
#define TW_READ_INPUT_H

#include "base/options.h"
#include "read/decoder.h"

/* So many bytes before and after the window may be read, though they mean nothing. */
enum { TW_PADDING = 128 };

typedef struct tw_stage {
    tw_decoder decoder;
    tw_buffer pending;
    tw_flow flow;
    int64_t taken; /* bytes of input so far */
    bool finished;
} tw_stage;

/* Starts as {0}. */
typedef struct tw_input {
    const char *name; /* for messages */
    const char *text; /* the window */
    size_t size;
    int64_t offset; /* of the window in the text */
    bool ended;     /* the window reaches the end, and its last line has a line end */

    int64_t raw_read, raw_size; /* of the file as stored; the size is -1 until it is known */

    const tw_options *options;
    int descriptor;
    bool owns_descriptor, seekable;
    int64_t origin;  /* where a seekable file's descriptor stood */
    tw_buffer *kept; /* the first bytes of a pipe, or all of them */
    tw_buffer magic;
    tw_stage stages[2]; /* decompression, then the encoding */
    int stage_count;
    tw_buffer window;
} tw_input;

/*
 * "-" is standard input. A pipe cannot be read twice, so given `whole_pipe` it is read into that at
 * once, and taken from there when it is opened again. Close the input even if this fails.
 */
tw_status tw_input_open(tw_input *input, const char *path, tw_buffer *whole_pipe,
                        const tw_options *options, tw_error *err);
void tw_input_close(tw_input *input);

/* Widens the window to at least `size` bytes, or to the end. It may move. */
tw_status tw_input_fill(tw_input *input, size_t size, tw_error *err);

/* Drops the window's first `size` bytes. */
void tw_input_consume(tw_input *input, size_t size);

/* Empties the window and puts it at `offset`. Only for a seekable file that has no stages. */
void tw_input_seek(tw_input *input, int64_t offset);

/* What messages call a path. */
const char *tw_input_name(const char *path);

#endif
