add_executable(mbopt_program
  arguments.c checkpoints.c confusion.c convert.c devices.c eval.c export.c float_text.cpp
  history.c interrupt.c job.c json.c main.c output.c predict.c progress.c quoting.c reading.c report.c resume.c
  train.c training.c validation.c)
target_include_directories(mbopt_program PRIVATE .)
target_link_libraries(mbopt_program PRIVATE mbopt::mbopt mbopt_atomic_file PkgConfig::JANSSON m)
add_subdirectory(sweep)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# One path serves both trees. CMake would pad a separate one with empty entries, which make the
# loader search the working folder.
set_target_properties(mbopt_program PROPERTIES
  OUTPUT_NAME mbopt INSTALL_RPATH "$ORIGIN;$ORIGIN/${bin_to_lib}" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS mbopt_program)
