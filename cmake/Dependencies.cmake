# Finds the libraries, and names the Debian package of any that is missing.
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

set(THALWEG_INCLUDES "")
set(THALWEG_LIBRARIES "")
set(missing "")

# Further arguments are folders to try first.
macro(thalweg_need header library package)
    find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
    find_library(${library}_LIBRARY ${library} PATH_SUFFIXES ${ARGN})
    if(${library}_INCLUDE_DIR AND ${library}_LIBRARY)
        list(APPEND THALWEG_INCLUDES ${${library}_INCLUDE_DIR})
        list(APPEND THALWEG_LIBRARIES ${${library}_LIBRARY})
    else()
        string(APPEND missing " ${package}")
    endif()
endmacro()

# The OpenMP build of OpenBLAS shares our threads. The pthread build spins against them, and the
# serial build gives wrong results when two threads call it.
thalweg_need(cblas.h openblas libopenblas-openmp-dev openblas-openmp openblas)
thalweg_need(sleef.h sleef libsleef-dev)
thalweg_need(jansson.h jansson libjansson-dev)
thalweg_need(utf8proc.h utf8proc libutf8proc-dev)
thalweg_need(xxhash.h xxhash libxxhash-dev)
thalweg_need(isa-l/igzip_lib.h isal libisal-dev) # inflates gzip nearly three times as fast as zlib
thalweg_need(zstd.h zstd libzstd-dev)

if(missing)
    message(FATAL_ERROR "Thalweg needs libraries that are not installed. On Debian or Ubuntu:\n"
                        "  apt-get install${missing}")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    find_library(mvec_LIBRARY mvec)
endif()
if(mvec_LIBRARY)
    list(APPEND THALWEG_LIBRARIES mvec)
    add_compile_definitions(TW_HAVE_MVEC)
endif()
list(APPEND THALWEG_LIBRARIES ${OpenMP_C_LIBRARIES} stdc++ m)

# Debian keeps each build of OpenBLAS in a folder of its own, under one name.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
