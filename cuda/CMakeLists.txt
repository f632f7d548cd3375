# A module that libmbopt loads on demand: linking cuBLAS would slow every start, and the same
# install must work on a machine that has no CUDA.
add_library(mbopt-cuda MODULE
  access.cu cohort.cpp courier.cpp module.cpp passes.cpp rows.cpp session.cpp staged_engine.cpp
  runtime/budget.cpp runtime/card.cpp runtime/conveyor.cpp runtime/exchange.cpp
  kernels/draw.cu kernels/losses.cu kernels/members.cu kernels/pack.cu kernels/snapshot.cu
  cublas/anchors.cu cublas/blas.cpp cublas/cublas_engine.cpp cublas/members.cpp cublas/step.cu
  fused/cost.cpp fused/fused_engine.cpp fused/planning.cpp fused/sharing.cpp
  fused/registers/layout.cpp fused/tiled/layout.cpp
  fused/instances/block.cu fused/instances/cluster.cu
  fused/instances/grid.cu fused/instances/warp.cu
  sparse/allowance.cpp sparse/courier.cpp sparse/passes.cpp sparse/products.cu sparse/rows.cpp
  sparse/slabs.cpp sparse/store.cpp
  sparse/lists/sort.cu sparse/lists/tiles.cu
  sparse/steps/card_feed.cpp sparse/steps/cohort.cpp sparse/steps/host_feed.cpp
  sparse/steps/kernel.cu sparse/steps/pending.cpp sparse/steps/plan.cpp sparse/steps/stage.cu
  sparse/steps/upkeep.cu
  stepper/backend.cpp stepper/kernels.cu)
target_include_directories(mbopt-cuda PRIVATE . ../host ../include)
target_link_libraries(mbopt-cuda PRIVATE CUDA::cudart CUDA::cublas ${CMAKE_DL_LIBS})

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NCCL_INCLUDE_DIR)
  target_sources(mbopt-cuda PRIVATE runtime/nccl.cpp)
  target_include_directories(mbopt-cuda SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
else()
  target_sources(mbopt-cuda PRIVATE runtime/no_nccl.cpp)
  message(STATUS "mbopt: nccl.h was not found; ranks on CUDA will sum through MPI")
endif()

set_target_properties(mbopt-cuda PROPERTIES
  CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared CUDA_VISIBILITY_PRESET hidden
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

# Division and square root within 2 ulp have no slow path to call, so four weights' updates
# overlap. A spill is reported like any other warning.
set(nvcc_flags -lineinfo --ftz=true --prec-div=false --prec-sqrt=false
  -Xptxas=--warn-on-spills -Xcompiler=-Wall,-Wextra)
if(MBOPT_WERROR)
  list(APPEND nvcc_flags --Werror=all-warnings)
endif()
target_compile_options(mbopt-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>"
  $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)

add_dependencies(mbopt mbopt-cuda)
install(TARGETS mbopt-cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
