/* Elements of the caller's arrays, whose types are known only at run time. */
#ifndef TW_READ_ELEMENTS_H
#define TW_READ_ELEMENTS_H

#include <thalweg/data.h>

static inline double tw_real_at(const void *values, tw_real_type type, int64_t at)
{
    return type == TW_FLOAT32 ? ((const float *)values)[at] : ((const double *)values)[at];
}

static inline int64_t tw_index_at(const void *indices, tw_index_type type, int64_t at)
{
    return type == TW_INT32 ? ((const int32_t *)indices)[at] : ((const int64_t *)indices)[at];
}

#endif
