/* The function that finds a failure words it; callers pass it on and clean up in one place. */
#ifndef TW_BASE_ERROR_H
#define TW_BASE_ERROR_H

#include <thalweg/status.h>

#define TW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* For a function with a local `status` and a `done` label. */
#define TW_TRY(call)         \
    do {                     \
        status = (call);     \
        if (status != TW_OK) \
            goto done;       \
    } while (0)

/* For a function with nothing to clean up. */
#define TW_CHECK(call)                    \
    do {                                  \
        const tw_status checked = (call); \
        if (checked != TW_OK)             \
            return checked;               \
    } while (0)

/* Words a failure and yields `code`. A macro, so that analysers see that it is never TW_OK. */
#define TW_FAIL(err, code, ...) (tw_error_set(err, 0, __VA_ARGS__), (code))
#define TW_FAIL_MEMORY(err) TW_FAIL(err, TW_ERROR_MEMORY, "out of memory")
#define TW_FAIL_IO(err, system_code, ...) (tw_error_set(err, system_code, __VA_ARGS__), TW_ERROR_IO)

/* Control characters are made harmless. A non-zero `system_code` appends its description. */
void tw_error_set(tw_error *err, int system_code, const char *format, ...) TW_PRINTF(3);

/* Puts a place, such as "fold 3: ", before the message. */
void tw_error_prefix(tw_error *err, const char *format, ...) TW_PRINTF(2);

#endif
