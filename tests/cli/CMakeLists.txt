set(program $<TARGET_FILE:mbopt_program>)

foreach(script usage train resume outputs predict csv convert validation weights sweep experiments)
  mbopt_add_test(cli_${script} host ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${program})
endforeach()

mbopt_add_test(cli_export host ${CMAKE_CURRENT_SOURCE_DIR}/export.sh ${program} ${MBOPT_SKIP_STATUS})

set(conformance ${CMAKE_CURRENT_SOURCE_DIR}/conformance.sh ${program} ${MBOPT_SKIP_STATUS})
mbopt_add_test(conformance_cpu host ${conformance} cpu simd dense)
mbopt_add_test(conformance_cpu_sparse host ${conformance} cpu simd sparse)
mbopt_add_test(conformance_fused cuda ${conformance} cuda fused dense)
mbopt_add_test(conformance_fused_sparse cuda ${conformance} cuda fused sparse)
mbopt_add_test(conformance_cublas cuda ${conformance} cuda cublas dense)
