#include "support.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

/* A few bytes can rightly ask for a model of a billion coefficients, which would only be slow. */
enum { LARGEST_BLOCK = 16 << 20 };

/* NOLINTBEGIN(*-reserved-identifier): the linker's --wrap chooses these names. */
__typeof__(mmap) __real_mmap, __wrap_mmap;

void *__wrap_mmap(void *place, size_t size, int access, int flags, int file, off_t offset)
{
    if (size <= LARGEST_BLOCK)
        return __real_mmap(place, size, access, flags, file, offset);
    errno = ENOMEM;
    return MAP_FAILED;
}
/* NOLINTEND(*-reserved-identifier) */

memory_file memory_file_open(const void *bytes, size_t size)
{
    memory_file file = {.descriptor = memfd_create("input", 0)};

    require(write(file.descriptor, bytes, size) == (ssize_t)size);
    tw_format(file.path, sizeof file.path, "/dev/fd/%d", file.descriptor);
    return file;
}
