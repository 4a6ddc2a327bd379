# The command, linked with an allocator that can be made to fail.
add_executable(fail_allocations fail_allocations.c allocator.c ${PROJECT_SOURCE_DIR}/cli/team/alone.c)
target_link_libraries(fail_allocations PRIVATE thalweg_private thalweg_command ${CMAKE_DL_LIBS})
target_link_options(fail_allocations PRIVATE LINKER:--wrap=main,--wrap=mmap,--wrap=munmap)

if(THALWEG_SANITIZE) # malloc is called before the sanitizers are ready
    set_source_files_properties(allocator.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all
                                COMPILE_DEFINITIONS THALWEG_SANITIZE)
endif()

add_test(NAME allocations COMMAND fail_allocations routes ${CMAKE_CURRENT_SOURCE_DIR}/commands)
set_tests_properties(allocations PROPERTIES ENVIRONMENT HERE=${CMAKE_CURRENT_SOURCE_DIR})
