/* Streams of bytes turned into other bytes: gzip, zstd and text encodings. */
#ifndef TW_READ_DECODER_H
#define TW_READ_DECODER_H

#include "read/names.h"

/* What is left of a decoder's input, and of the room for its output. */
typedef struct tw_flow {
    char *in, *out;
    size_t in_size, out_size;
    bool in_ended;
} tw_flow;

typedef struct tw_decoder {
    const char *format; /* as in "is not valid gzip" */

    /* Moves the flow on as far as it can. Fails with TW_ERROR_DATA or TW_ERROR_MEMORY. */
    tw_status (*step)(struct tw_decoder *decoder, tw_flow *flow);
    void (*close)(void *state);
    void *state;
    bool midway; /* inside a compressed frame, where the input must not end */
} tw_decoder;

/* The number of bytes that tw_decoder_for_file looks at. */
enum { TW_MAGIC_SIZE = 8 };

/* Chooses by a file's first bytes. `step` is left NULL if the file is not compressed. */
tw_status tw_decoder_for_file(const char *name, tw_text magic, tw_decoder *decoder, tw_error *err);

/* From `encoding` to UTF-8. */
tw_status tw_decoder_for_encoding(const char *encoding, tw_decoder *decoder, tw_error *err);

#endif
