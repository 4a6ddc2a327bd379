/* LIBSVM text, "label index:value ...", to a sparse table. */
#ifndef TW_READ_LIBSVM_H
#define TW_READ_LIBSVM_H

#include "read/records.h"

enum { TW_LARGEST_INDEX = (1 << 28) - 1 };

/* By --format, else by the file's name, else by its first row. */
tw_status tw_is_libsvm(tw_input *input, bool *libsvm, tw_error *err);

static const tw_body TW_LIBSVM_BODY = {.syntax.separators = {' ', '\t'}, .line = 1};

/* Takes blank lines and comments out of the window. */
void tw_libsvm_sift(tw_records *records);

typedef struct tw_libsvm tw_libsvm;

/* Fills `table`, which is empty. Up to `parts` pieces come in a window. */
tw_status tw_libsvm_new(tw_data *table, int parts, tw_libsvm **builder, tw_error *err);

/* `share` is the part of all rows that will then be in, as far as can be told. */
tw_status tw_libsvm_add(tw_libsvm *builder, const tw_records *records, double share, tw_error *err);
tw_status tw_libsvm_finish(tw_libsvm *builder, tw_error *err);
void tw_libsvm_free(tw_libsvm *builder);

#endif
