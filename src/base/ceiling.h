/* How much memory this process may have: the machine's, or less if a control group says so. */
#ifndef TW_BASE_CEILING_H
#define TW_BASE_CEILING_H

#include <stdint.h>

/* In bytes. Only the first call looks it up. */
int64_t tw_memory_ceiling(void);

/*
 * The least limit, of version 1 or 2, on the groups that a file like /proc/self/cgroup lists and on
 * their ancestors, which are mounted under `mount`. INT64_MAX if there is none.
 */
int64_t tw_cgroup_limit(const char *list, const char *mount);

#endif
