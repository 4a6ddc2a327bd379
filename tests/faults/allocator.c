#include "allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC visibility push(default)

/* NOLINTBEGIN(*-reserved-identifier): glibc, the sanitizers and the linker chose these names. */
#ifdef THALWEG_SANITIZE
#include <sanitizer/lsan_interface.h>
#define REAL(name) __interceptor_##name
#else
#define __lsan_disable()
#define __lsan_enable()
#define REAL(name) __libc_##name
#endif

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;
/* NOLINTEND(*-reserved-identifier) */

#define CALLER __builtin_return_address(0)

static ledger *book;
static int doomed_number;
static const void *latest_caller, *spared_caller;

/* The first backtrace loads a library, which allocates blocks that look leaked. */
__attribute__((constructor)) static void load_the_unwinder(void)
{
    __lsan_disable();
    backtrace(&(void *){NULL}, 1);
    __lsan_enable();
}

void allocator_watch(ledger *shared, int doomed)
{
    shared->count = shared->held_count = shared->depth = 0;
    doomed_number = doomed;
    book = shared;
}

void allocator_rest(void)
{
    book = NULL;
}

void allocator_spare_latest(void)
{
    spared_caller = latest_caller;
}

/* These end the process when they lack memory, and offer no way to catch that. */
static bool is_beyond_help(const void *caller)
{
    Dl_info place;
    return dladdr(caller, &place) &&
           (strstr(place.dli_fname, "libopenblas") || strstr(place.dli_fname, "omp.so"));
}

static bool must_fail(const void *caller)
{
    if (!book) {
        latest_caller = caller;
        return false;
    }
    if (book->count == MOST_ALLOCATIONS)
        abort();

    const int number = book->count++;
    if (doomed_number < 0) {
        enum { ROUTE_DEPTH = 7 };
        void *callers[ROUTE_DEPTH];
        uint64_t route = 0;
        for (int i = backtrace(callers, ROUTE_DEPTH); i-- > 0;)
            route = (route ^ (uintptr_t)callers[i]) * 0x9e3779b97f4a7c15;
        book->routes[number] = route;
    }
    if (number != doomed_number || caller == spared_caller || is_beyond_help(caller))
        return false;
    book->depth = backtrace(book->failed_callers, sizeof book->failed_callers / sizeof(void *));
    errno = ENOMEM;
    return true;
}

static void *hold(void *block, const void *caller)
{
    if (book && block) {
        book->held[book->held_count].block = block;
        book->held[book->held_count++].caller = caller;
    }
    return block;
}

static void let_go(const void *block)
{
    for (int i = book && block ? book->held_count : 0; i-- > 0;) {
        if (book->held[i].block == block) {
            book->held[i] = book->held[--book->held_count];
            return;
        }
    }
}

/* NOLINTBEGIN(*-inconsistent-declaration-parameter-name): those of stdlib.h are reserved. */
void *malloc(size_t size)
{
    return must_fail(CALLER) ? NULL : hold(REAL(malloc)(size), CALLER);
}

void *calloc(size_t count, size_t size)
{
    return must_fail(CALLER) ? NULL : hold(REAL(calloc)(count, size), CALLER);
}

void *realloc(void *block, size_t size)
{
    if (must_fail(CALLER))
        return NULL;
    let_go(block);
    return hold(REAL(realloc)(block, size), CALLER);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (must_fail(CALLER))
        return ENOMEM;
    *block = hold(REAL(memalign)(alignment, size), CALLER);
    return *block ? 0 : ENOMEM;
}

void free(void *block)
{
    let_go(block);
    REAL(free)(block);
}
/* NOLINTEND(*-inconsistent-declaration-parameter-name) */

void *__wrap_mmap(void *place, size_t size, int access, int flags, int file, off_t offset)
{
    return must_fail(CALLER) ? MAP_FAILED
                             : hold(__real_mmap(place, size, access, flags, file, offset), CALLER);
}

int __wrap_munmap(void *block, size_t size)
{
    let_go(block);
    return __real_munmap(block, size);
}

#pragma GCC visibility pop
