cmake_minimum_required(VERSION 3.18)
project(thalweg VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Fits models by minimising average loss, and shows the descent")

option(THALWEG_TESTS "Build the C tests" OFF)
option(THALWEG_WERROR "Treat warnings as errors" OFF)
option(THALWEG_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(THALWEG_FUZZ "Link the fuzz targets with libFuzzer, which needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
include(cmake/Report.cmake)

add_subdirectory(cli)
add_subdirectory(python)
include(cmake/Install.cmake)

if(THALWEG_TESTS)
    enable_testing()
    add_subdirectory(tests/c)
    add_subdirectory(tests/faults)
    add_subdirectory(tests/fuzz)
endif()
