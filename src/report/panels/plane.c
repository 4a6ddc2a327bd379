#include "report/panels/plane.h"

#include <math.h>

#include "base/vector.h"
#include "matrix/lapack.h"

double tw_plane_coordinate(const tw_plane *plane, int axis, const double *point)
{
    double sum = 0.0;

    if (!plane->is_slice)
        return point[axis];
    for (int64_t j = 0; j < plane->size; j++)
        sum += (point[j] - plane->origin[j]) * plane->direction[axis][j];
    return sum;
}

void tw_plane_point(const tw_plane *plane, const double coordinates[2], double *point)
{
    if (!plane->is_slice) {
        tw_copy(plane->size, coordinates, point);
        return;
    }
    tw_add_scaled(plane->size, plane->origin, coordinates[0], plane->direction[0], point);
    tw_add_scaled(plane->size, point, coordinates[1], plane->direction[1], point);
}

/* The two leading eigenvectors of the routes' scatter about the origin. */
static tw_status find_directions(const tw_route *routes, int route_count, tw_arena *arena,
                                 tw_plane *plane, tw_error *err)
{
    const int size = (int)plane->size;
    const int work_size = 3 * size;
    double *scatter = TW_NEW(arena, double, (plane->size * size));
    double *spreads = TW_NEW(arena, double, size);
    double *work = TW_NEW(arena, double, work_size);
    int failed = 0;

    TW_CHECK(tw_arena_check(arena, err));
    for (const tw_route *route = routes; route < routes + route_count; route++) {
        for (int64_t i = 0; i < route->framed; i++) {
            tw_add_scaled(size, route->points + i * size, -1.0, plane->origin, work);
            for (int64_t j = 0; j < size; j++)
                tw_add_scaled(size, scatter + j * size, work[j], work, scatter + j * size);
        }
    }
    dsyev_("V", "U", &size, scatter, &size, spreads, work, &work_size, &failed, 1, 1);
    for (int axis = 0; axis < 2; axis++) {
        plane->direction[axis] = scatter + (plane->size - 1 - axis) * size;
        plane->share[axis] = spreads[size - 1 - axis] / tw_sum(size, spreads);

        /* The sign is free: make the first run come from the left and from above. */
        if ((tw_plane_coordinate(plane, axis, routes[0].points) > 0.0) == (axis == 0))
            tw_scale(size, -1.0, plane->direction[axis]);
    }
    plane->dimensions = !failed && plane->share[1] > 1e-14 ? 2 : 0;
    return TW_OK;
}

static double width_of(tw_span span)
{
    return span.most - span.least;
}

static tw_span frame_routes(const tw_plane *plane, int axis, const tw_route *routes,
                            int route_count)
{
    const double centre = tw_plane_coordinate(plane, axis, plane->origin);
    tw_span span = {centre, centre};

    for (const tw_route *route = routes; route < routes + route_count; route++) {
        for (int64_t i = 0; i < route->framed; i++) {
            const double at = tw_plane_coordinate(plane, axis, route->points + i * plane->size);
            span = (tw_span){fmin(span.least, at), fmax(span.most, at)};
        }
    }

    /* More room past the anchor than past the start, so that it shows as the foot of a bowl. */
    const double scale = fmax(fabs(span.least), fabs(span.most));
    const double width = width_of(span) > 1e-6 * scale ? width_of(span) : fmax(scale, 1.0);
    const double beyond = (plane->dimensions == 1 ? 0.7 : 0.3) * width;
    return (tw_span){fmin(span.least - 0.12 * width, centre - beyond),
                     fmax(span.most + 0.12 * width, centre + beyond)};
}

tw_status tw_plane_choose(const tw_route *routes, int route_count, const double *anchor,
                          int64_t size, tw_arena *arena, tw_plane *plane, tw_error *err)
{
    *plane = (tw_plane){.size = size,
                        .dimensions = (int)tw_min(size, 2),
                        .is_slice = size > 2,
                        .origin = TW_COPY(arena, double, anchor, size)};
    TW_CHECK(tw_arena_check(arena, err));
    if (plane->is_slice)
        TW_CHECK(find_directions(routes, route_count, arena, plane, err));
    for (int axis = 0; axis < plane->dimensions; axis++)
        plane->window[axis] = frame_routes(plane, axis, routes, route_count);

    /* Across a nearly straight route, show enough ground for the contours to curve. */
    const double lacking = 0.3 * width_of(plane->window[0]) - width_of(plane->window[1]);
    if (plane->is_slice && lacking > 0.0)
        plane->window[1] =
            (tw_span){plane->window[1].least - lacking / 2, plane->window[1].most + lacking / 2};
    return TW_OK;
}
