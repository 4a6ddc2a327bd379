/* Files that appear whole or not at all. */
#ifndef TW_BASE_OUTPUT_H
#define TW_BASE_OUTPUT_H

#include "base/memory.h"

/* Starts as {0}. Bytes go to a temporary file beside the path until they are committed. */
typedef struct tw_output {
    const char *path;
    int descriptor;
    bool owns_descriptor;
    char *final_path; /* with links resolved */
    tw_buffer temporary_path;
} tw_output;

/* "-" is standard output. A device or pipe cannot be replaced, and is written directly. */
tw_status tw_output_open(tw_output *output, const char *path, tw_error *err);
tw_status tw_output_write(tw_output *output, const void *bytes, size_t size, tw_error *err);
tw_status tw_output_commit(tw_output *output, tw_error *err);

/* Always call this last. It removes whatever was not committed. */
void tw_output_close(tw_output *output);

tw_status tw_write_file(const char *path, const void *bytes, size_t size, tw_error *err);

#endif
