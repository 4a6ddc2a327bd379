# The Python package. It uses the limited API alone, so one build serves Python 3.11 and later.
if(SKBUILD)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(NOT THALWEG_SANITIZE AND NOT CMAKE_CROSSCOMPILING) # the interpreter could not load either
    find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_Development.Module_FOUND)
    message(STATUS "Not building the Python package")
    return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/thalweg)

file(GLOB sources CONFIGURE_DEPENDS core/*.c)
Python_add_library(thalweg_python MODULE ${sources})
target_compile_definitions(thalweg_python PRIVATE Py_LIMITED_API=0x030B0000)
target_compile_options(thalweg_python PRIVATE -Wno-unused-parameter) # Python fixes the signatures
target_link_libraries(thalweg_python PRIVATE thalweg_static)
target_link_options(thalweg_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(thalweg_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
    install(TARGETS thalweg_python DESTINATION thalweg COMPONENT wheel)
    return()
endif()

# Links beside the module make this build folder importable, and keep it in step with edits.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/thalweg thalweg/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry ${entries})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/thalweg/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
