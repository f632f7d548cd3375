# Only the parsers are built, since clang is slow to sanitize the CPU's vector loops.
get_target_property(parsers mbopt_objects SOURCES)
list(FILTER parsers INCLUDE REGEX "/host/(core|data|input|model)/")
add_library(fuzzed STATIC ${parsers} ${PROJECT_SOURCE_DIR}/host/model/atomic/atomic_file.c)
target_include_directories(fuzzed PUBLIC $<TARGET_PROPERTY:mbopt_objects,INCLUDE_DIRECTORIES>)
target_compile_definitions(fuzzed
  PRIVATE $<TARGET_PROPERTY:mbopt_objects,COMPILE_DEFINITIONS>
  PUBLIC TEST_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_compile_options(fuzzed PUBLIC -fsanitize=fuzzer-no-link)
# What they call elsewhere is for rows on a card, which no file gives.
target_link_options(fuzzed PUBLIC -fsanitize=fuzzer -no-pie LINKER:--unresolved-symbols=ignore-all)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
target_link_libraries(fuzzed PUBLIC OpenMP::OpenMP_C ZLIB::ZLIB PkgConfig::JANSSON)

add_custom_target(fuzzers)
foreach(format converted csv idx libsvm model npy)
  add_executable(fuzz_${format} fuzz_${format}.c fuzz.c)
  target_link_libraries(fuzz_${format} PRIVATE fuzzed)
  add_dependencies(fuzzers fuzz_${format})
endforeach()
