# The thalweg command. It writes its own man page and shell completions, from the options table.
file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_library(thalweg_command OBJECT ${command_sources})
target_link_libraries(thalweg_command PUBLIC thalweg_static)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(thalweg team/alone.c)
target_link_libraries(thalweg PRIVATE thalweg_command)

if(SKBUILD)
    return()
endif()

install(TARGETS thalweg)

option(THALWEG_MPI "Build thalweg-mpi, if MPI is installed" ON)
if(THALWEG_MPI)
    find_package(MPI QUIET COMPONENTS C)
endif()
if(THALWEG_MPI AND MPI_C_FOUND)
    add_executable(thalweg-mpi team/mpi.c)
    target_link_libraries(thalweg-mpi PRIVATE thalweg_command MPI::MPI_C)
    install(TARGETS thalweg-mpi)
else()
    message(STATUS "thalweg-mpi is not built; on Debian it needs libopenmpi-dev")
endif()

function(thalweg_describes_itself file destination)
    set(path ${CMAKE_CURRENT_BINARY_DIR}/${file})
    add_custom_command(TARGET thalweg POST_BUILD COMMAND thalweg ${ARGN} > ${path}
                       BYPRODUCTS ${path})
    install(FILES ${path} DESTINATION ${destination})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
    set(data ${CMAKE_INSTALL_DATADIR})
    thalweg_describes_itself(thalweg.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
    thalweg_describes_itself(thalweg.bash ${data}/bash-completion/completions completion bash)
    thalweg_describes_itself(_thalweg ${data}/zsh/site-functions completion zsh)
    thalweg_describes_itself(thalweg.fish ${data}/fish/vendor_completions.d completion fish)
endif()
