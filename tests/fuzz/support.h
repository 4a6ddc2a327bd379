/* What the libFuzzer targets share. docs/testing.md says how to run them. */
#ifndef TESTS_FUZZ_SUPPORT_H
#define TESTS_FUZZ_SUPPORT_H

#include <stdlib.h>
#include <thalweg/thalweg.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline void require(bool promise)
{
    if (!promise)
        abort();
}

typedef struct memory_file {
    int descriptor;
    char path[32];
} memory_file;

memory_file memory_file_open(const void *bytes, size_t size);

/* Any bytes must give a table or an error, the same on every instruction set. */
void check_reader(const char *format, const uint8_t *bytes, size_t size);

/* A model must print, come back the same from its file, and predict for the rows or refuse them. */
void check_model(const tw_model *model, const char *rows);

#endif
