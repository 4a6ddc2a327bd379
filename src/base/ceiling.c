#include "base/ceiling.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

/* A missing file, and the word "max", are no limit. */
static int64_t limit_in(const char *folder, const char *name)
{
    char path[PATH_MAX], text[32];
    tw_format(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INT64_MAX;
    const int64_t limit = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : INT64_MAX;
}

/* A container often has its own group mounted as the root, which the walk upwards reaches. */
static int64_t least_limit(const char *mount, const char *controller, const char *group,
                           const char *name)
{
    char folder[PATH_MAX];
    int64_t least = INT64_MAX;

    tw_format(folder, sizeof folder, "%s%s%s/", mount, controller, group);
    for (char *end; (end = strrchr(folder + strlen(mount) + strlen(controller), '/'));) {
        *end = '\0';
        least = tw_min(least, limit_in(folder, name));
    }
    return least;
}

int64_t tw_cgroup_limit(const char *list, const char *mount)
{
    char line[PATH_MAX];
    int64_t least = INT64_MAX;
    FILE *file = fopen(list, "re");
    if (!file)
        return least;

    while (fgets(line, sizeof line, file)) { /* number:controllers:group */
        line[strcspn(line, "\n")] = '\0';
        const char *controllers = line + strcspn(line, ":");
        const char *group = controllers + strcspn(controllers, "/");
        if (strncmp(controllers, "::", strlen("::")) == 0)
            least = tw_min(least, tw_min(least_limit(mount, "", group, "memory.max"),
                                         least_limit(mount, "", group, "memory.high")));
        else if (strncmp(controllers, ":memory:", strlen(":memory:")) == 0)
            least = tw_min(least, least_limit(mount, "/memory", group, "memory.limit_in_bytes"));
    }
    fclose(file);
    return least;
}

static int64_t ceiling;

static void look_up_ceiling(void)
{
    ceiling = tw_min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                     tw_cgroup_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int64_t tw_memory_ceiling(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_up_ceiling);
    return ceiling;
}
