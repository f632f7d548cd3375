# Run by cpack. Its own search for dependencies would take in the CUDA and MPI modules', and make
# those requirements; this asks dpkg-shlibdeps about the other files alone.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

file(TOUCH ${CPACK_MBOPT_CONTROL}/control) # it insists on one
file(GLOB binaries
  ${CPACK_MBOPT_BUILD}/mbopt ${CPACK_MBOPT_BUILD}/libmbopt.so.${CPACK_PACKAGE_VERSION}
  ${CPACK_MBOPT_BUILD}/libmbopt-archive.so)
execute_process(
  COMMAND dpkg-shlibdeps -O -Ldebian/shlibs -l${CPACK_MBOPT_BUILD} -xmbopt --warnings=0 ${binaries}
  WORKING_DIRECTORY ${CPACK_MBOPT_CONTROL}/..
  OUTPUT_VARIABLE found ERROR_VARIABLE complaint RESULT_VARIABLE status)
if(NOT status EQUAL 0 OR NOT found MATCHES "shlibs:Depends=([^\n]+)")
  message(FATAL_ERROR "dpkg-shlibdeps, from dpkg-dev, failed (${status}): ${complaint}")
endif()
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
