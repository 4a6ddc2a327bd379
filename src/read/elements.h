/* Elements of the caller's arrays, whose types are known only at run time. */
#ifndef TW_READ_ELEMENTS_H
#define TW_READ_ELEMENTS_H

#include <stddef.h>
#include <thalweg/data.h>

static inline double tw_real_at(const void *values, tw_real_type type, int64_t at)
{
    return type == TW_FLOAT32 ? ((const float *)values)[at] : ((const double *)values)[at];
}

static inline int64_t tw_index_at(const void *indices, tw_index_type type, int64_t at)
{
    return type == TW_INT32 ? ((const int32_t *)indices)[at] : ((const int64_t *)indices)[at];
}

static inline void tw_set_index(void *indices, tw_index_type type, int64_t at, int64_t index)
{
    if (type == TW_INT32)
        ((int32_t *)indices)[at] = (int32_t)index;
    else
        ((int64_t *)indices)[at] = index;
}

static inline size_t tw_real_size(tw_real_type type)
{
    return type == TW_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline size_t tw_index_size(tw_index_type type)
{
    return type == TW_INT32 ? sizeof(int32_t) : sizeof(int64_t);
}

#endif
