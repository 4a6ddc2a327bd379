#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

/* Evicting a range that has just been unmapped could wipe other memory, hence the lock. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static tw_spill *list;
static atomic_int spill_count;

static void lock_list(void)
{
    pthread_mutex_lock(&list_lock);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&list_lock);
}

__attribute__((constructor)) static void guard_list_from_forks(void)
{
    pthread_atfork(lock_list, unlock_list, unlock_list);
}

const char *tw_spill_directory(void)
{
    const char *chosen = secure_getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

static int open_nameless(void)
{
    int descriptor = open(tw_spill_directory(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0 || errno != EOPNOTSUPP)
        return descriptor;

    /* On NFS a file must start with a name. */
    char path[PATH_MAX];
    tw_format(path, sizeof path, "%s/thalweg-XXXXXX", tw_spill_directory());
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

static int map_file(tw_spill *spill)
{
    /* Btrfs would otherwise need fresh room to change a page. Others refuse, and need none. */
    ioctl(spill->descriptor, FS_IOC_SETFLAGS, &(int){FS_NOCOW_FL});
    if (ftruncate(spill->descriptor, (off_t)spill->size) != 0)
        return errno;
    spill->bytes =
        mmap(NULL, spill->size, PROT_READ | PROT_WRITE, MAP_SHARED, spill->descriptor, 0);
    return spill->bytes == MAP_FAILED ? errno : 0;
}

int tw_spill_new(size_t size, tw_spill **spill)
{
    tw_spill *made = malloc(sizeof *made);
    if (!made)
        return ENOMEM;
    *made = (tw_spill){.size = size, .descriptor = open_nameless(), .link = &list};
    const int failure = made->descriptor < 0 ? errno : map_file(made);
    if (failure) {
        tw_spill_seal(made);
        free(made);
        return failure;
    }

    lock_list();
    made->next = list;
    if (list)
        list->link = &made->next;
    list = *spill = made;
    spill_count++;
    unlock_list();
    return 0;
}

int tw_spill_grow(tw_spill *spill, size_t size)
{
    if (ftruncate(spill->descriptor, (off_t)size) != 0)
        return errno;

    lock_list();
    char *bytes = mremap(spill->bytes, spill->size, size, MREMAP_MAYMOVE);
    const int failure = bytes == MAP_FAILED ? errno : 0;
    if (!failure) {
        spill->bytes = bytes;
        spill->size = size;
    }
    unlock_list();
    return failure;
}

int tw_spill_reserve(const tw_spill *spill)
{
    int failure = EINTR;
    while (failure == EINTR)
        failure = posix_fallocate(spill->descriptor, 0, (off_t)spill->size);
    return failure;
}

/* The kernel caches a write as one piece, and maps pieces whole, so each is kept to a grain. */
int tw_spill_write(const tw_spill *spill, size_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const size_t at = offset + done;
        const int64_t piece = tw_min((int64_t)(size - done), TW_SPILL_GRAIN - at % TW_SPILL_GRAIN);
        const ssize_t written =
            pwrite(spill->descriptor, (const char *)bytes + done, (size_t)piece, (off_t)at);
        if (written < 0 && errno != EINTR)
            return errno;
        done += (size_t)tw_max(written, 0);
    }
    return 0;
}

void tw_spill_seal(tw_spill *spill)
{
    if (spill->descriptor >= 0)
        close(spill->descriptor);
    spill->descriptor = -1;
}

void tw_spill_free(tw_spill *spill)
{
    if (!spill)
        return;
    lock_list();
    *spill->link = spill->next;
    if (spill->next)
        spill->next->link = spill->link;
    spill_count--;
    unlock_list();

    munmap(spill->bytes, spill->size);
    tw_spill_seal(spill);
    free(spill);
}

bool tw_spills_exist(void)
{
    return spill_count > 0;
}

bool tw_is_spilled(const void *address)
{
    if (!tw_spills_exist())
        return false;
    lock_list();
    const tw_spill *each = list;
    while (each && (uintptr_t)address - (uintptr_t)each->bytes >= each->size)
        each = each->next;
    unlock_list();
    return each != NULL;
}

static void advise_all(int advice)
{
    if (!tw_spills_exist())
        return;
    lock_list();
    for (const tw_spill *each = list; each; each = each->next)
        madvise(each->bytes, each->size, advice);
    unlock_list();
}

void tw_spills_expect(bool scattered)
{
    advise_all(scattered ? MADV_RANDOM : MADV_NORMAL);
}

/* A shared mapping loses nothing by this: what was stored is in the file's cache. */
void tw_spills_evict(void)
{
    advise_all(MADV_DONTNEED);
}
