/* The line or plane through parameter space on which the objective is drawn. */
#ifndef TW_REPORT_PLANE_H
#define TW_REPORT_PLANE_H

#include "report/panels/axes.h"

/* The frames of one run, as points of the objective. */
typedef struct tw_route {
    int64_t count;
    int64_t framed; /* how many, from the first, should be in the picture */
    double *points;
} tw_route;

typedef struct tw_plane {
    int64_t size;   /* of a point */
    int dimensions; /* 1 or 2; 0 if the routes span no plane */
    bool is_slice;  /* the axes are the routes' main directions, not the parameters */
    double *origin;
    double *direction[2];
    double share[2]; /* of the routes' squared distance from the origin */
    tw_span window[2];
} tw_plane;

/* The plane passes through `anchor`, and the window has room around it. */
tw_status tw_plane_choose(const tw_route *routes, int route_count, const double *anchor,
                          int64_t size, tw_arena *arena, tw_plane *plane, tw_error *err);

double tw_plane_coordinate(const tw_plane *plane, int axis, const double *point);
void tw_plane_point(const tw_plane *plane, const double coordinates[2], double *point);

#endif
