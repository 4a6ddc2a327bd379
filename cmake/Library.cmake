# libthalweg, shared and static, from one set of objects.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "\\.simd\\.c$")
list(FILTER sources EXCLUDE REGEX "\\.simd\\.c$")

# What the library's own files, and the tests of its insides, compile with.
add_library(thalweg_private INTERFACE)
target_include_directories(thalweg_private INTERFACE include src)
target_include_directories(thalweg_private SYSTEM INTERFACE ${THALWEG_INCLUDES})

add_library(thalweg_core OBJECT ${sources})
target_link_libraries(thalweg_core PRIVATE thalweg_private)
set_source_files_properties(src/base/threads.c PROPERTIES COMPILE_FLAGS ${OpenMP_C_FLAGS})
set_source_files_properties(src/base/version.c PROPERTIES
                            COMPILE_DEFINITIONS TW_VERSION="${PROJECT_VERSION}")
if(THALWEG_FUZZ) # unrolled and instrumented, it takes minutes to compile
    set_source_files_properties(src/matrix/dense.simd.c PROPERTIES COMPILE_OPTIONS -O0)
endif()
set(objects $<TARGET_OBJECTS:thalweg_core>)

foreach(isa ${THALWEG_ISAS})
    add_library(thalweg_${isa} OBJECT ${kernels})
    target_link_libraries(thalweg_${isa} PRIVATE thalweg_private)
    target_compile_options(thalweg_${isa} PRIVATE ${THALWEG_FLAGS_${isa}})
    target_compile_definitions(thalweg_${isa} PRIVATE TW_ISA_NAME=${isa})
    list(APPEND objects $<TARGET_OBJECTS:thalweg_${isa}>)
endforeach()

add_library(thalweg_shared SHARED ${objects})
add_library(thalweg_static STATIC ${objects})
foreach(library thalweg_shared thalweg_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME thalweg LINKER_LANGUAGE C)
    target_link_libraries(${library} PRIVATE ${THALWEG_LIBRARIES})
    target_include_directories(${library} INTERFACE
                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(thalweg_shared PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
