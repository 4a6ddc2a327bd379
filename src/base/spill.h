/*
 * Memory that is a mapping of a temporary file, so that its pages can leave and come back. The file
 * has no name: nobody else can open it, and it ends with the process, however that ends.
 */
#ifndef TW_BASE_SPILL_H
#define TW_BASE_SPILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Linux maps this much around a page that is read, so it is what one place in a spill costs. */
enum { TW_SPILL_GRAIN = 1 << 16 };

typedef struct tw_spill {
    char *bytes;
    size_t size;
    int descriptor; /* -1 once it is sealed */
    struct tw_spill *next, **link;
} tw_spill;

/* TMPDIR, or else /var/tmp, because /tmp is often memory. */
const char *tw_spill_directory(void);

/* What returns an int returns 0 or an errno. A new spill is zeros, and takes no room on the disk.
 */
int tw_spill_new(size_t size, tw_spill **spill);

/* `bytes` may move. */
int tw_spill_grow(tw_spill *spill, size_t size);

/*
 * Takes room on the disk for all of it. Bytes must be reserved or written before they are stored to
 * through the mapping, where a full disk would be a SIGBUS.
 */
int tw_spill_reserve(const tw_spill *spill);

/* Much faster than storing through the mapping. */
int tw_spill_write(const tw_spill *spill, size_t offset, const void *bytes, size_t size);

/* Gives back the descriptor, after which only the mapping can be used. */
void tw_spill_seal(tw_spill *spill);
void tw_spill_free(tw_spill *spill);

/* Whether the process has any spill, and whether an address lies in one. */
bool tw_spills_exist(void);
bool tw_is_spilled(const void *address);

/* The kernel reads ahead of each page that it fetches, unless it is told that visits are scattered.
 */
void tw_spills_expect(bool scattered);

/* Takes every spill's pages out of the process. Other threads may go on using them. */
void tw_spills_evict(void);

#endif
