# The thalweg command. It writes its own man page and shell completions, from the options table.
file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(thalweg ${command_sources})
target_link_libraries(thalweg PRIVATE thalweg_static)
set_target_properties(thalweg PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD)
    return()
endif()

install(TARGETS thalweg)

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
