#include "solver/eigen.h"

#include <math.h>

#include "base/vector.h"
#include "matrix/lapack.h"

/* What the divide-and-conquer routine asks for, with room for its blocked reduction. */
static int64_t work_size(int64_t size)
{
    return 1 + 40 * size + 2 * size * size;
}

static int64_t index_count(int64_t size)
{
    return 3 + 5 * size;
}

tw_status tw_eigen_init(tw_eigen *eigen, int64_t size, tw_arena *arena, tw_error *err)
{
    *eigen = (tw_eigen){.size = size,
                        .matrix = TW_NEW(arena, double, (size * size)),
                        .values = TW_NEW(arena, double, size),
                        .work = TW_NEW(arena, double, work_size(size)),
                        .indices = TW_NEW(arena, int, index_count(size))};
    return tw_arena_check(arena, err);
}

bool tw_eigen_solve(const tw_eigen *eigen, bool vectors)
{
    const int size = (int)eigen->size, room = (int)work_size(size);
    const int index_room = (int)index_count(size);
    int info = 0;

    if (!isfinite(tw_sum(eigen->size * eigen->size, eigen->matrix)))
        return false;
    if (size > 0)
        dsyevd_(vectors ? "V" : "N", "L", &size, eigen->matrix, &size, eigen->values, eigen->work,
                &room, eigen->indices, &index_room, &info, 1, 1);
    return info == 0;
}
