/*
 * Arenas own allocations that end together. A failure sticks, so a function allocates all that it
 * needs, checks once, and frees once. An arena starts as {0} and serves one thread at a time.
 *
 * Large blocks and buffers that the budget has no room for are spills; see base/budget.h.
 */
#ifndef TW_BASE_MEMORY_H
#define TW_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define TW_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

struct tw_spill;

typedef struct tw_arena {
    struct tw_allocation *newest;
    bool failed;
    bool bulk; /* its large blocks are walked row by row, so they are the first to be spilled */
} tw_arena;

/* Zeroed and aligned to a cache line; NULL on failure, never for a count of 0. */
#define TW_NEW(arena, type, count) ((type *)tw_arena_alloc(arena, count, sizeof(type)))
#define TW_COPY(arena, type, source, count) \
    ((type *)tw_arena_copy(arena, (const type *){source}, count, sizeof(type)))

void *tw_arena_alloc(tw_arena *arena, int64_t count, size_t size);
void *tw_arena_copy(tw_arena *arena, const void *source, int64_t count, size_t size);

/* As tw_arena_alloc, but what would be spilled is NULL, without that being a failure. */
void *tw_arena_alloc_resident(tw_arena *arena, int64_t count, size_t size);

/* Seals a spill, makes it a block of the arena and returns its bytes. NULL is a failure. */
void *tw_arena_adopt_spill(tw_arena *arena, struct tw_spill *spill);

/* A terminated copy of `length` bytes, and a copy of a string, where NULL stays NULL. */
char *tw_arena_slice(tw_arena *arena, const char *text, size_t length);
char *tw_arena_string(tw_arena *arena, const char *text);

/* Moves every allocation of `from` into `to`. */
void tw_arena_adopt(tw_arena *to, tw_arena *from);

/* Frees everything and leaves the arena empty. The arena may itself live in one of its blocks. */
void tw_arena_free(tw_arena *arena);

static inline tw_status tw_arena_check(const tw_arena *arena, tw_error *err)
{
    return arena->failed ? TW_FAIL_MEMORY(err) : TW_OK;
}

/* Bytes that grow. Starts as {0}; a failure sticks; a zero byte always follows the contents. */
typedef struct tw_buffer {
    char *bytes;
    size_t size, capacity;
    bool failed;
    size_t counted;         /* against the budget */
    struct tw_spill *spill; /* which holds the bytes, or NULL */
} tw_buffer;

/* Makes room for `extra` more bytes and returns where they go, or NULL. `size` is unchanged. */
char *tw_buffer_reserve(tw_buffer *buffer, size_t extra);
void tw_buffer_append(tw_buffer *buffer, const void *bytes, size_t size);
void tw_buffer_free(tw_buffer *buffer);

static inline tw_status tw_buffer_check(const tw_buffer *buffer, tw_error *err)
{
    return buffer->failed ? TW_FAIL_MEMORY(err) : TW_OK;
}

/* Hands the contents over as text for tw_free. The buffer is empty afterwards, even on failure. */
tw_status tw_buffer_release(tw_buffer *buffer, char **text, tw_error *err);

static inline int64_t tw_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t tw_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tw_round_up(int64_t count, int64_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

#endif
