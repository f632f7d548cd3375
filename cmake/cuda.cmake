# Sets MBOPT_HAS_CUDA, and enables the CUDA language if a recent enough toolkit is there.
set(MBOPT_HAS_CUDA OFF)
if(MBOPT_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()

if(MBOPT_CUDA AND CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "The CUDA compiler")
  # Machine code and PTX for each, so that later cards can run it too.
  set(CMAKE_CUDA_ARCHITECTURES 75 80 90 CACHE STRING "The cards to build for")
  enable_language(CUDA)
  set(MBOPT_HAS_CUDA ON)
elseif(MBOPT_CUDA)
  message(STATUS "mbopt: no CUDA toolkit of 12.4 or later was found; building for the CPU only")
endif()
