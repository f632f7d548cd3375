find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)

# The library's objects, which the tests also link in order to reach its private functions.
add_library(mbopt_objects OBJECT)
target_include_directories(mbopt_objects PUBLIC . ../include)
target_compile_definitions(mbopt_objects PRIVATE
  MBOPT_VERSION="${PROJECT_VERSION}" MBOPT_HAS_CUDA=$<BOOL:${MBOPT_HAS_CUDA}>)
target_compile_options(mbopt_objects PRIVATE -fno-math-errno -fno-trapping-math)
target_link_libraries(mbopt_objects PUBLIC
  OpenMP::OpenMP_C ZLIB::ZLIB PkgConfig::JANSSON ${CMAKE_DL_LIBS} m)

# By way of a custom target, because Ninja does not make an object library wait for a link.
add_custom_target(mbopt_modules)
add_dependencies(mbopt_objects mbopt_modules)

foreach(part core ranks data input model train solve sweep predict cpu stepper)
  add_subdirectory(${part})
endforeach()

add_library(mbopt SHARED)
add_library(mbopt::mbopt ALIAS mbopt)
target_link_libraries(mbopt PRIVATE mbopt_objects)
target_include_directories(mbopt PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(mbopt PRIVATE LINKER:--as-needed)
set_target_properties(mbopt PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
