target_sources(mbopt_objects PRIVATE ranks.c)
target_compile_definitions(mbopt_objects PRIVATE MBOPT_HAS_MPI=$<BOOL:${MBOPT_HAS_MPI}>)

if(MBOPT_HAS_MPI)
  add_library(mbopt-mpi MODULE mpi_module.c)
  target_include_directories(mbopt-mpi PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(mbopt-mpi PRIVATE MPI::MPI_C)
  set_target_properties(mbopt-mpi PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(mbopt_modules mbopt-mpi)
  install(TARGETS mbopt-mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
