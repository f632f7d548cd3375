# Sets MBOPT_HAS_MPI.
set(MBOPT_HAS_MPI OFF)
if(MBOPT_MPI)
  find_package(MPI 3 QUIET COMPONENTS C)
endif()

if(MBOPT_MPI AND MPI_C_FOUND)
  set(MBOPT_HAS_MPI ON)
elseif(MBOPT_MPI)
  message(STATUS "mbopt: no MPI was found; building for one process only")
endif()
