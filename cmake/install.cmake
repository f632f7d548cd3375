# The library, its header, and the files by which CMake and pkg-config find them from any prefix.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mbopt)

install(TARGETS mbopt EXPORT mbopt)
install(FILES include/mbopt.h TYPE INCLUDE)
install(EXPORT mbopt NAMESPACE mbopt:: FILE mboptConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(mboptConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mboptConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/mbopt.pc.in mbopt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mbopt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
