target_sources(mbopt_objects PRIVATE
  array.c csr_builder.c format.c gzip.c idx.c libsvm.c libsvm_parser.c npy.c packer.c pipeline.c
  read.c read_options.c scalar.c share.c sink.c source.c stream.c survey.c transcoder.c transpose.c
  converted/convert.c converted/header.c converted/load.c
  csv/cells.c csv/csv.c csv/dictionary.c csv/encode.c csv/header.c csv/layout.c csv/learn.c
  csv/match.c csv/parser.c csv/roles.c csv/sample.c csv/spelling.c csv/table.c csv/tally.c)

pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
add_library(mbopt-archive MODULE archive_module.c)
target_include_directories(mbopt-archive PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mbopt-archive PRIVATE PkgConfig::LIBARCHIVE)
add_dependencies(mbopt_modules mbopt-archive)
install(TARGETS mbopt-archive LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
