pkg_check_modules(CUNIT IMPORTED_TARGET cunit)
if(NOT CUNIT_FOUND)
  message(STATUS "mbopt: CUnit was not found, so the tests are not built")
  return()
endif()

set(MBOPT_SKIP_STATUS 99)

add_library(test_support STATIC support/bytes.c support/harness.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  TEST_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" TEST_SKIP_STATUS=${MBOPT_SKIP_STATUS})
target_link_libraries(test_support PUBLIC mbopt_objects PkgConfig::CUNIT)

# Registers a command with CTest. LABEL is "host", or "cuda" for a test that needs a card.
function(mbopt_add_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE ${MBOPT_SKIP_STATUS})
endfunction()

# Builds the CUnit program test_NAME from test_NAME.c and any further sources.
function(mbopt_add_suite_program name)
  add_executable(test_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${name} PRIVATE test_support)
endfunction()

# The same, registered as a test that runs on the host.
function(mbopt_add_suite name)
  mbopt_add_suite_program(${name} ${ARGN})
  mbopt_add_test(${name} host test_${name})
endfunction()

# Registers PROGRAM once for every instruction set, CUDA engine and team, which it takes as options.
function(mbopt_add_backend_tests name program)
  foreach(simd baseline avx2 avx512)
    mbopt_add_test(${name}_${simd} host ${program} device=cpu simd=${simd})
  endforeach()
  foreach(engine cublas fused)
    mbopt_add_test(${name}_${engine} cuda ${program} device=cuda engine=${engine})
  endforeach()
  foreach(team warp block)
    mbopt_add_test(${name}_${team} cuda ${program} device=cuda team=${team})
  endforeach()
  foreach(team cluster grid)
    foreach(split rows columns)
      mbopt_add_test(${name}_${team}_${split} cuda
        ${program} device=cuda team=${team} split=${split})
    endforeach()
  endforeach()
endfunction()

foreach(part input model train sweep stepper library cli ranks)
  add_subdirectory(${part})
endforeach()
