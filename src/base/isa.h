/*
 * Run-time choice of instruction set. A file named *.simd.c is compiled once for each set and names
 * what it exports with TW_VARIANT; a header declares those with TW_DECLARE_VARIANTS, and callers
 * choose with TW_PICK.
 */
#ifndef TW_BASE_ISA_H
#define TW_BASE_ISA_H

#include <stdbool.h>

typedef enum tw_isa { TW_ISA_BASELINE, TW_ISA_AVX2, TW_ISA_AVX512, TW_ISA_COUNT } tw_isa;

/* The widest vector of any set, in doubles. Scratch arrays are padded to a multiple of it. */
enum { TW_MAX_LANES = 8 };

/* The best set that the processor runs, unless THALWEG_ISA names a lesser one. */
extern tw_isa tw_active_isa;

/* For tests: switches to `isa` if the processor runs it. */
bool tw_isa_select(tw_isa isa);

#define TW_JOIN_(a, b) a##_##b
#define TW_JOIN(a, b) TW_JOIN_(a, b)
#define TW_VARIANT(name) TW_JOIN(name, TW_ISA_NAME)

#ifdef __x86_64__
#define TW_DECLARE_VARIANTS(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define TW_PICK(name)                                \
    (tw_active_isa == TW_ISA_AVX512 ? &name##_avx512 \
     : tw_active_isa == TW_ISA_AVX2 ? &name##_avx2   \
                                    : &name##_baseline)
#else
#define TW_DECLARE_VARIANTS(type, name) extern type name##_baseline
#define TW_PICK(name) (&name##_baseline)
#endif

#endif
