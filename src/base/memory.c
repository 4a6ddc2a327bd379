#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/budget.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* Smaller blocks are too few to matter to the budget, and are never spilled. */
enum { LARGE = 1 << 15, VAST = 1 << 25 };

/* Stands in the cache line before the caller's bytes, unless those are a spill. */
struct tw_allocation {
    struct tw_allocation *older;
    size_t size;
    tw_spill *spill;
};

static bool is_mapped(size_t size)
{
    return size >= HUGE_PAGE / 3;
}

/* Fresh pages are zero already. Huge ones save page faults and TLB misses, but must be whole. */
static struct tw_allocation *map_block(size_t size)
{
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, size, MADV_HUGEPAGE);
    return block;
}

static struct tw_allocation *heap_block(size_t size)
{
    void *block = NULL;
    return posix_memalign(&block, CACHE_LINE, size) == 0 ? memset(block, 0, size) : NULL;
}

static struct tw_allocation *resident_block(size_t size)
{
    struct tw_allocation *block = is_mapped(size) ? map_block(size) : heap_block(size);
    if (block)
        block->size = size;
    else if (size >= LARGE)
        tw_budget_give_back(size);
    return block;
}

static void *link_block(tw_arena *arena, struct tw_allocation *block)
{
    arena->failed |= !block;
    if (!block)
        return NULL;
    block->older = arena->newest;
    arena->newest = block;
    return block->spill ? block->spill->bytes : (char *)block + CACHE_LINE;
}

void *tw_arena_adopt_spill(tw_arena *arena, tw_spill *spill)
{
    struct tw_allocation *block = spill ? resident_block(CACHE_LINE) : NULL;
    if (block) {
        tw_spill_seal(spill);
        block->spill = spill;
    } else {
        tw_spill_free(spill);
    }
    return link_block(arena, block);
}

void *tw_arena_alloc_resident(tw_arena *arena, int64_t count, size_t size)
{
    int64_t bytes = 0;
    if (count < 0 || __builtin_mul_overflow(count, size, &bytes) || bytes > INT64_MAX / 2)
        return link_block(arena, NULL);

    bytes += CACHE_LINE;
    if (is_mapped((size_t)bytes))
        bytes = tw_round_up(bytes, HUGE_PAGE);
    if (bytes >= LARGE && !tw_budget_take((size_t)bytes, arena->bulk))
        return NULL;
    return link_block(arena, resident_block((size_t)bytes));
}

void *tw_arena_alloc(tw_arena *arena, int64_t count, size_t size)
{
    void *items = tw_arena_alloc_resident(arena, count, size);
    if (items || arena->failed)
        return items;
    return tw_arena_adopt_spill(arena, tw_budget_spill((size_t)count * size, true));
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
    *from = (tw_arena){.bulk = from->bulk};
}

void tw_arena_free(tw_arena *arena)
{
    struct tw_allocation *block = arena->newest;

    *arena = (tw_arena){.bulk = arena->bulk};
    while (block) {
        struct tw_allocation *older = block->older;
        tw_spill_free(block->spill);
        if (block->size >= LARGE)
            tw_budget_give_back(block->size);
        if (is_mapped(block->size))
            munmap(block, block->size);
        else
            free(block);
        block = older;
    }
}

static bool grow_on_heap(tw_buffer *buffer, size_t capacity)
{
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

static bool move_to_spill(tw_buffer *buffer, size_t capacity)
{
    tw_spill *spill = tw_budget_spill(capacity, true);
    if (!spill || !tw_budget_check(tw_spill_write(spill, 0, buffer->bytes, buffer->size))) {
        tw_spill_free(spill);
        return false;
    }
    const size_t size = buffer->size;
    tw_buffer_free(buffer);
    *buffer = (tw_buffer){spill->bytes, size, capacity, .spill = spill};
    return true;
}

static bool grow_spill(tw_buffer *buffer, size_t capacity)
{
    tw_spill *spill = buffer->spill;
    const bool grown =
        tw_budget_check(tw_spill_grow(spill, capacity)) && tw_budget_check(tw_spill_reserve(spill));
    buffer->bytes = spill->bytes;
    buffer->capacity = grown ? capacity : buffer->capacity;
    return grown;
}

/*
 * Room in an empty buffer is often for a worst case, and never touched, so it is counted only if it
 * is vast. A spill grows without a copy, but its room is real, so its steps are small.
 */
static bool grow(tw_buffer *buffer, size_t needed)
{
    const size_t doubled = needed + buffer->capacity + CACHE_LINE;
    if (buffer->spill)
        return grow_spill(buffer, needed + needed / 8);
    if (buffer->size >= LARGE || needed >= VAST || buffer->counted) {
        if (!tw_budget_take(doubled - buffer->counted, false))
            return move_to_spill(buffer, needed + needed / 8);
        buffer->counted = doubled;
    }
    return grow_on_heap(buffer, doubled);
}

char *tw_buffer_reserve(tw_buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 8 - buffer->size)
        buffer->failed = true;
    if (buffer->failed)
        return NULL;

    const size_t needed = buffer->size + extra + 1;
    if (needed > buffer->capacity) {
        buffer->failed = !grow(buffer, needed);
        if (buffer->failed)
            return NULL;
        buffer->bytes[buffer->size] = '\0';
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
    if (buffer->spill)
        tw_spill_free(buffer->spill);
    else
        free(buffer->bytes);
    if (buffer->counted)
        tw_budget_give_back(buffer->counted);
    *buffer = (tw_buffer){0};
}

tw_status tw_buffer_release(tw_buffer *buffer, char **text, tw_error *err)
{
    char *own = tw_buffer_reserve(buffer, 0) ? buffer->bytes : NULL;
    if (own && buffer->spill) {
        own = malloc(buffer->size + 1);
        if (own)
            memcpy(own, buffer->bytes, buffer->size + 1);
    } else if (own) {
        buffer->bytes = NULL;
    }
    tw_buffer_free(buffer);
    if (!own)
        return TW_FAIL_MEMORY(err);
    *text = own;
    return TW_OK;
}

void tw_free(void *text)
{
    free(text);
}
