add_executable(mbopt_program
  arguments.c checkpoints.c confusion.c convert.c devices.c eval.c export.c float_text.cpp
  history.c interrupt.c job.c json.c main.c output.c predict.c progress.c quoting.c reading.c report.c resume.c
  train.c training.c validation.c)
target_include_directories(mbopt_program PRIVATE .)
target_link_libraries(mbopt_program PRIVATE mbopt::mbopt mbopt_atomic_file PkgConfig::JANSSON m)
add_subdirectory(sweep)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(mbopt_program PROPERTIES
  OUTPUT_NAME mbopt INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS mbopt_program)
