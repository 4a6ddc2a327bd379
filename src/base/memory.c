#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* Stands in the cache line before the caller's bytes. */
struct tw_allocation {
    struct tw_allocation *older;
    size_t mapped; /* 0 for a block from the heap */
};

/* Fresh pages are zero already. Huge ones save page faults and TLB misses, but must be whole. */
static struct tw_allocation *map_block(size_t wanted)
{
    const size_t bytes = (wanted + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    struct tw_allocation *block =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(block, bytes, MADV_HUGEPAGE);
#endif
    block->mapped = bytes;
    return block;
}

static struct tw_allocation *heap_block(size_t bytes)
{
    void *block = NULL;
    return posix_memalign(&block, CACHE_LINE, bytes) == 0 ? memset(block, 0, bytes) : NULL;
}

void *tw_arena_alloc(tw_arena *arena, int64_t count, size_t size)
{
    struct tw_allocation *block = NULL;
    int64_t bytes = 0;

    if (count >= 0 && !__builtin_mul_overflow(count, size, &bytes)) {
        const size_t total = (size_t)bytes + CACHE_LINE;
        block = total >= HUGE_PAGE / 3 ? map_block(total) : heap_block(total);
    }
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    return (char *)block + CACHE_LINE;
}

void *tw_arena_copy(tw_arena *arena, const void *source, int64_t count, size_t size)
{
    void *copy = tw_arena_alloc(arena, count, size);
    return copy && count > 0 ? memcpy(copy, source, (size_t)count * size) : copy;
}

char *tw_arena_slice(tw_arena *arena, const char *text, size_t length)
{
    char *copy = TW_NEW(arena, char, (int64_t)length + 1);
    return copy && length > 0 ? memcpy(copy, text, length) : copy;
}

char *tw_arena_string(tw_arena *arena, const char *text)
{
    return text ? tw_arena_slice(arena, text, strlen(text)) : NULL;
}

void tw_arena_adopt(tw_arena *to, tw_arena *from)
{
    struct tw_allocation **end = &from->newest;
    while (*end)
        end = &(*end)->older;
    *end = to->newest;
    to->newest = from->newest;
    to->failed |= from->failed;
    *from = (tw_arena){0};
}

void tw_arena_free(tw_arena *arena)
{
    struct tw_allocation *block = arena->newest;

    *arena = (tw_arena){0};
    while (block) {
        struct tw_allocation *older = block->older;
        if (block->mapped)
            munmap(block, block->mapped);
        else
            free(block);
        block = older;
    }
}

char *tw_buffer_reserve(tw_buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 4 - buffer->size)
        buffer->failed = true;
    if (buffer->failed)
        return NULL;

    const size_t needed = buffer->size + extra + 1;
    if (needed > buffer->capacity) {
        const size_t capacity = needed + buffer->capacity + CACHE_LINE;
        char *bytes = realloc(buffer->bytes, capacity);
        if (!bytes) {
            buffer->failed = true;
            return NULL;
        }
        bytes[buffer->size] = '\0';
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->size;
}

void tw_buffer_append(tw_buffer *buffer, const void *bytes, size_t size)
{
    char *end = tw_buffer_reserve(buffer, size);
    if (!end || size == 0)
        return;
    memcpy(end, bytes, size);
    end[size] = '\0';
    buffer->size += size;
}

void tw_buffer_free(tw_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (tw_buffer){0};
}

tw_status tw_buffer_release(tw_buffer *buffer, char **text, tw_error *err)
{
    if (!tw_buffer_reserve(buffer, 0)) {
        tw_buffer_free(buffer);
        return TW_FAIL_MEMORY(err);
    }
    *text = buffer->bytes;
    *buffer = (tw_buffer){0};
    return TW_OK;
}

void tw_free(void *text)
{
    free(text);
}
