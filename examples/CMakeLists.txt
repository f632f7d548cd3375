# Builds on its own against an installed mbopt, or as part of mbopt's tests.
cmake_minimum_required(VERSION 3.22)
project(mbopt_examples LANGUAGES C)
if(NOT TARGET mbopt::mbopt)
  find_package(mbopt REQUIRED)
endif()

if(NOT DEFINED MBOPT_HAS_CUDA OR MBOPT_HAS_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_executable(mlp mlp.cu)
    target_link_libraries(mlp PRIVATE mbopt::mbopt)
    set_target_properties(mlp PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared)
  endif()
endif()

add_executable(fit fit.c)
target_link_libraries(fit PRIVATE mbopt::mbopt)

add_executable(finite_sum finite_sum.c)
target_link_libraries(finite_sum PRIVATE mbopt::mbopt m)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks PRIVATE mbopt::mbopt MPI::MPI_C)
endif()
