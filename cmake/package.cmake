# One Debian package, from `cpack`. It holds the CUDA and MPI modules, but runs without either.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT mbopt CACHE STRING "The package's maintainer, as Name <address>")
set(CPACK_PACKAGE_DESCRIPTION
  "A program and a C library that fit linear classifiers and regressors with
SGD, momentum, AdaGrad, RMSProp or Adam. The library also offers its fused
optimizer step and its sampler for any other model.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# CPack would write the like of these two, but would warn that the modules have no soname.
set(CPACK_MBOPT_CONTROL ${PROJECT_BINARY_DIR}/package/debian)
file(WRITE ${CPACK_MBOPT_CONTROL}/triggers "activate-noawait ldconfig\n")
file(WRITE ${CPACK_MBOPT_CONTROL}/shlibs
  "libmbopt ${PROJECT_VERSION_MAJOR} mbopt (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CPACK_MBOPT_CONTROL}/triggers ${CPACK_MBOPT_CONTROL}/shlibs)

if(MBOPT_HAS_CUDA)
  # As NVIDIA names them, or as Debian does.
  set(major ${CUDAToolkit_VERSION_MAJOR})
  set(release ${major}-${CUDAToolkit_VERSION_MINOR})
  list(APPEND suggested libnccl2
    "cuda-cudart-${release} | libcudart${major}" "libcublas-${release} | libcublas${major}")
endif()
if(MBOPT_HAS_MPI)
  list(APPEND suggested mpi-default-bin)
endif()
list(JOIN suggested ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

set(CPACK_MBOPT_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_depends.cmake)
include(CPack)
