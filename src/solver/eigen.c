#include "solver/eigen.h"

#include <math.h>

#include "base/vector.h"
#include "matrix/lapack.h"

/* LAPACK asks for two more than its block size. */
enum { WORK_PER_ROW = 34 };

tw_status tw_eigen_init(tw_eigen *eigen, int64_t size, tw_arena *arena, tw_error *err)
{
    *eigen = (tw_eigen){.size = size,
                        .matrix = TW_NEW(arena, double, size *size),
                        .values = TW_NEW(arena, double, size),
                        .work = TW_NEW(arena, double, WORK_PER_ROW *size)};
    return tw_arena_check(arena, err);
}

bool tw_eigen_solve(const tw_eigen *eigen, bool vectors)
{
    const int size = (int)eigen->size, room = WORK_PER_ROW * size;
    int info = 0;

    if (!isfinite(tw_sum(eigen->size * eigen->size, eigen->matrix)))
        return false;
    if (size > 0)
        dsyev_(vectors ? "V" : "N", "L", &size, eigen->matrix, &size, eigen->values, eigen->work,
               &room, &info, 1, 1);
    return info == 0;
}
