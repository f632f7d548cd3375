target_sources(mbopt_objects PRIVATE
  backend.c dispatch.c group.c passes.c pool.c team.c workspace.c
  sparse/backend.c sparse/cost.c sparse/group.c sparse/passes.c sparse/pending.c sparse/scores.c
  sparse/state.c)

# Builds the vectorised loops for one instruction set, given by the flags that follow.
function(mbopt_add_kernels set name)
  add_library(mbopt_${set} OBJECT simd/table.c simd/sparse/table.c)
  target_include_directories(mbopt_${set} PRIVATE .. ../../include)
  target_compile_definitions(mbopt_${set} PRIVATE
    KERNELS=mbopt_kernels_${set} SPARSE_KERNELS=mbopt_sparse_kernels_${set} KERNELS_NAME="${name}")
  target_compile_options(mbopt_${set} PRIVATE
    -fopenmp-simd -ffp-contract=fast -fno-math-errno -fno-trapping-math ${ARGN})
  target_sources(mbopt_objects INTERFACE $<TARGET_OBJECTS:mbopt_${set}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  mbopt_add_kernels(baseline SSE2)
  mbopt_add_kernels(avx2 AVX2 -mavx2 -mfma)
  mbopt_add_kernels(avx512 AVX-512
    -mfma -mprfchw -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
else()
  mbopt_add_kernels(baseline "128-bit vectors")
endif()
