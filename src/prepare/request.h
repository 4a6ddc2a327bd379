/* Tells the reader which columns are needed, and as what. Requests live in `arena`. */
#ifndef TW_PREPARE_REQUEST_H
#define TW_PREPARE_REQUEST_H

#include "prepare/plan.h"
#include "read/reader.h"

tw_status tw_request_for_fit(const tw_options *options, tw_arena *arena, tw_read_request *request,
                             tw_error *err);

/* `labelled` asks for the target and weights as well. */
tw_status tw_request_for_plan(const tw_plan *plan, const tw_options *options, bool labelled,
                              tw_arena *arena, tw_read_request *request, tw_error *err);

#endif
