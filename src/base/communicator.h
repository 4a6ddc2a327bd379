/* How processes that each hold some of the rows add up their sums. NULL is one process alone. */
#ifndef TW_BASE_COMMUNICATOR_H
#define TW_BASE_COMMUNICATOR_H

#include <stdint.h>

#include "base/error.h"

typedef struct tw_communicator {
    int rank, size;

    /* Replaces `values` with their sums over all ranks: the same bits on every rank. */
    tw_status (*allreduce)(void *context, double *values, int64_t count, tw_error *err);
    void *context;
} tw_communicator;

static inline tw_status tw_allreduce(const tw_communicator *communicator, double *values,
                                     int64_t count, tw_error *err)
{
    return communicator ? communicator->allreduce(communicator->context, values, count, err)
                        : TW_OK;
}

#endif
