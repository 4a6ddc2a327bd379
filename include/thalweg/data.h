/* Rows to fit on or predict for: borrowed arrays, Arrow streams and files. */
#ifndef THALWEG_DATA_H
#define THALWEG_DATA_H

#include <stdint.h>
#include <thalweg/options.h>

TW_BEGIN_DECLS

typedef struct tw_data tw_data;
struct ArrowArrayStream;

typedef enum tw_real_type { TW_FLOAT64, TW_FLOAT32 } tw_real_type;
typedef enum tw_index_type { TW_INT32, TW_INT64 } tw_index_type;

/* Element (i, j) is values[i * row_stride + j * column_stride]. One stride must be 1. */
typedef struct tw_dense {
    const void *values;
    tw_real_type type;
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* both 0 means packed row-major */
} tw_dense;

/* Compressed rows (CSR) or columns (CSC). Indices may be unsorted; repeated ones add up. */
typedef struct tw_sparse {
    const void *values;
    const void *indices;
    const void *starts; /* rows + 1 of them, or columns + 1 */
    tw_real_type type;
    tw_index_type index_type; /* of both `indices` and `starts` */
    int64_t rows, columns;
    bool by_column;
} tw_sparse;

/* The arrays are borrowed and never changed: they must outlive the handle. */
TW_API tw_status tw_data_from_dense(const tw_dense *x, tw_data **data, tw_error *err);
TW_API tw_status tw_data_from_sparse(const tw_sparse *x, tw_data **data, tw_error *err);

/*
 * Consumes and releases a stream of record batches, whether or not it succeeds. `options` may be
 * NULL; those of the fit to come say which columns are needed, and how much memory they may take.
 */
TW_API tw_status tw_data_from_arrow(struct ArrowArrayStream *stream, const tw_options *options,
                                    tw_data **data, tw_error *err);

/*
 * Reads delimited text or LIBSVM files, plain or compressed, as one table; "-" is standard input.
 * Pass the options of the fit to come: they say which columns are needed, and as what.
 */
TW_API tw_status tw_data_read(const char *const *paths, int count, const tw_options *options,
                              tw_data **data, tw_error *err);

/* As tw_data_read, with each column typed as `model` knows it. */
TW_API tw_status tw_data_read_for(const tw_model *model, const char *const *paths, int count,
                                  const tw_options *options, tw_data **data, tw_error *err);

typedef enum tw_role { TW_TARGET, TW_WEIGHTS, TW_OFFSET, TW_EXPOSURE, TW_ROLE_COUNT } tw_role;

/* Supplies one borrowed number for each row, in place of naming a column. NaN is missing. */
TW_API void tw_data_set(tw_data *data, tw_role role, const double *values);

/* Supplies a text target: row i is labels[codes[i]], or missing if the code is negative. Copies. */
TW_API tw_status tw_data_set_labels(tw_data *data, const int32_t *codes, const char *const *labels,
                                    int32_t label_count, tw_error *err);

/* Names an array's columns, which are otherwise x0, x1, ... Copies one name for each column. */
TW_API tw_status tw_data_set_names(tw_data *data, const char *const *names, tw_error *err);

TW_API int64_t tw_data_rows(const tw_data *data);
TW_API void tw_data_free(tw_data *data);

TW_END_DECLS

#endif
