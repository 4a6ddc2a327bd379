# Each test_*.c is one cmocka program. Every other C file here is shared by all of them.
find_library(cmocka_LIBRARY cmocka REQUIRED)

file(GLOB support CONFIGURE_DEPENDS *.c)
set(programs ${support})
list(FILTER programs INCLUDE REGEX "/test_[^/]*$")
list(FILTER support EXCLUDE REGEX "/test_[^/]*$")

add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC thalweg_private thalweg_static ${cmocka_LIBRARY})

foreach(program ${programs})
    get_filename_component(name ${program} NAME_WE)
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE test_support)
    target_compile_options(${name} PRIVATE -Wno-shadow) # check.h has a global `err`
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
