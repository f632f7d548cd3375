cmake_minimum_required(VERSION 3.22)
project(mbopt VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Mini-batch training of linear models on CUDA and the CPU")

option(MBOPT_CUDA "Build the CUDA back end if nvcc is found" ON)
option(MBOPT_TESTS "Build the tests if CUnit is found" ${PROJECT_IS_TOP_LEVEL})
option(MBOPT_WERROR "Treat warnings as errors" OFF)
option(MBOPT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Modules are looked for beside the library, or beside a test that has the library built in.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(warnings -Wall -Wextra -Wshadow -Wvla $<$<BOOL:${MBOPT_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes>")
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
if(MBOPT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizers};-g>")
  add_link_options(${sanitizers})
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

include(cmake/cuda.cmake)

add_subdirectory(host)
if(MBOPT_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(cli)
if(MBOPT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
include(cmake/install.cmake)
