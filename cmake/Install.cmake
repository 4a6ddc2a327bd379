# What `cmake --install` and `cpack` deliver. The command's own files are in cli/CMakeLists.txt.
if(SKBUILD)
    # A wheel holds the Python package and the command, each with the library linked in.
    install(TARGETS thalweg DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
    return()
endif()

include(CMakePackageConfigHelpers)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thalweg)

set_target_properties(thalweg_shared PROPERTIES EXPORT_NAME thalweg)
set_target_properties(thalweg_static PROPERTIES EXPORT_NAME static)
install(TARGETS thalweg_shared thalweg_static EXPORT thalweg)
install(DIRECTORY include/thalweg TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)

install(EXPORT thalweg NAMESPACE thalweg:: DESTINATION ${cmake_folder} FILE thalweg-config.cmake)
write_basic_package_version_file(thalweg-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/thalweg-config-version.cmake DESTINATION ${cmake_folder})

# The pkg-config file finds the prefix from its own place, so `--install --prefix` can move it.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM THALWEG_LIBRARIES REPLACE "^(.*)/lib([^/]+)\\.(so|a)$" "-L\\1 -l\\2"
     OUTPUT_VARIABLE pc_private)
list(TRANSFORM pc_private PREPEND -l REGEX "^[^-/]")
list(JOIN pc_private " " pc_private)
configure_file(cmake/thalweg.pc.in thalweg.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/thalweg.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Thalweg maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The thalweg command, and the C library with its headers.")
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-openmp)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
