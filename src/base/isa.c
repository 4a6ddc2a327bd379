#include "base/isa.h"

#include <stdlib.h>

#include "base/text.h"

static const char *const NAMES[TW_ISA_COUNT] = {"baseline", "avx2", "avx512"};

tw_isa tw_active_isa;

static tw_isa best_isa(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return TW_ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512bw"))
        return TW_ISA_AVX2;
    return TW_ISA_AVX512;
#else
    return TW_ISA_BASELINE;
#endif
}

bool tw_isa_select(tw_isa isa)
{
    if (isa > best_isa())
        return false;
    tw_active_isa = isa;
    return true;
}

__attribute__((constructor)) static void choose_isa(void)
{
    tw_active_isa = best_isa();
    for (tw_isa isa = 0; isa < TW_ISA_COUNT; isa++)
        if (tw_is(getenv("THALWEG_ISA"), NAMES[isa]))
            tw_isa_select(isa);
}

const char *tw_instruction_set(void)
{
    return NAMES[tw_active_isa];
}
