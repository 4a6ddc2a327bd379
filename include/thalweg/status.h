/* Status codes, error messages and the version. */
#ifndef THALWEG_STATUS_H
#define THALWEG_STATUS_H

#define TW_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define TW_BEGIN_DECLS extern "C" {
#define TW_END_DECLS }
#else
#define TW_BEGIN_DECLS
#define TW_END_DECLS
#endif

TW_BEGIN_DECLS

typedef enum tw_status {
    TW_OK = 0,
    TW_ERROR_USAGE,    /* an option or argument is wrong, or two do not go together */
    TW_ERROR_DATA,     /* the data or a model file is wrong */
    TW_ERROR_IO,       /* a file could not be read or written */
    TW_ERROR_MEMORY,   /* an allocation failed */
    TW_ERROR_CANCELLED /* a callback asked to stop */
} tw_status;

typedef struct tw_error {
    int system_code;    /* errno for TW_ERROR_IO, else 0 */
    char message[1024]; /* UTF-8, safe to print: the place, the cause and the remedy */
} tw_error;

/* "MAJOR.MINOR.PATCH". */
TW_API const char *tw_version(void);

/* The instruction set in use: "baseline", "avx2" or "avx512". */
TW_API const char *tw_instruction_set(void);

/* The name of the kernel that OpenBLAS chose for this processor. */
TW_API const char *tw_blas_kernel(void);

/* Releases text that the library returned through a char **. Accepts NULL. */
TW_API void tw_free(void *text);

TW_END_DECLS

#endif
