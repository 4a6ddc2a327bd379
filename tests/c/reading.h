/* Files of given text for the readers' tests, and assertions on the tables that they give. */
#ifndef TESTS_READING_H
#define TESTS_READING_H

#include "read/reader.h"

#include "check.h"

/* The path of a file that holds these bytes. It lasts until the next call for the same slot. */
enum { FILE_SLOTS = 4 };
const char *file_of_bytes(int slot, const void *bytes, size_t size);
const char *file_of(const char *text);

void append_gzip(tw_buffer *out, char *bytes, size_t size);

/* Reads every column. `option` and `value` may be NULL. */
tw_status try_reading(const char *path, const char *option, const char *value, tw_data **table);
tw_data *table_of(const char *text);

/* The table as text, one "name=cell|cell" for each column. It lasts until the next call. */
const char *described(const tw_data *table);

#endif
