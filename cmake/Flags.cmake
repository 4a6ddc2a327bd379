# Language, warning and sanitizer settings for every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
    -ffp-contract=fast # strict ISO mode would turn fused multiply-add off
    -fno-math-errno    # lets sqrt become one instruction
    -Wall -Wextra -Wshadow -Wvla -Wundef -Wcast-qual -Wwrite-strings -Wformat=2
    -Wfloat-conversion -Wno-format-nonliteral
    -Wno-unused-parameter # functions in a table share one signature
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>")

if(THALWEG_WERROR)
    add_compile_options(-Werror)
endif()

if(THALWEG_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_compile_options(${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
endif()

if(THALWEG_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# The instruction sets that each *.simd.c file is compiled for; see src/base/isa.h.
set(THALWEG_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND THALWEG_ISAS avx2 avx512)
    set(THALWEG_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2)
    set(THALWEG_FLAGS_avx512 ${THALWEG_FLAGS_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
endif()
