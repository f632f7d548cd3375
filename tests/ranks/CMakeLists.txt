if(NOT MBOPT_HAS_MPI OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()

add_executable(test_ranks test_ranks.c shares.c)
add_executable(test_rank_failures test_rank_failures.c shares.c ../library/allocator.c)
add_executable(test_rank_sweeps test_rank_sweeps.c shares.c ../library/allocator.c ../sweep/sweeps.c)
set_source_files_properties(../library/allocator.c PROPERTIES
  COMPILE_OPTIONS "-fno-sanitize=all;-fno-builtin")
foreach(program test_ranks test_rank_failures test_rank_sweeps)
  target_link_libraries(${program} PRIVATE test_training_support MPI::MPI_C)
endforeach()

# Registers a command that starts ranks: on this machine alone, however few cores it has.
function(mbopt_add_job_test name label)
  mbopt_add_test(${name} ${label} ${ARGN})
  set(settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_odls_base_sigkill_timeout=0
    ASAN_OPTIONS=detect_leaks=0) # MPI keeps what it allocates; rank_failures looks for our own leaks
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 900)
endfunction()

set(three ${MPIEXEC_EXECUTABLE} -n 3)
mbopt_add_job_test(ranks_cpu host ${three} $<TARGET_FILE:test_ranks> device=cpu)
mbopt_add_job_test(rank_failures host ${three} $<TARGET_FILE:test_rank_failures>)
mbopt_add_job_test(rank_sweeps host ${three} $<TARGET_FILE:test_rank_sweeps>)
set(commands ${CMAKE_CURRENT_SOURCE_DIR}/ranks.sh $<TARGET_FILE:mbopt_program> ${MPIEXEC_EXECUTABLE}
  ${MBOPT_SKIP_STATUS})
mbopt_add_job_test(cli_ranks host ${commands} cpu)

add_executable(test_rank_cards test_rank_cards.c shares.c)
target_link_libraries(test_rank_cards PRIVATE test_training_support MPI::MPI_C)
mbopt_add_job_test(ranks_cuda cuda ${three} $<TARGET_FILE:test_ranks> device=cuda)
mbopt_add_job_test(ranks_cli_cuda cuda ${commands} cuda)
foreach(storage dense sparse)
  mbopt_add_job_test(ranks_${storage}_cards cuda
    ${three} $<TARGET_FILE:test_rank_cards> ${storage})
endforeach()

add_executable(test_rank_faults test_rank_faults.c shares.c ../sweep/sweeps.c)
target_link_libraries(test_rank_faults PRIVATE test_training_support MPI::MPI_C)
set_target_properties(test_rank_faults PROPERTIES ENABLE_EXPORTS ON)
mbopt_add_job_test(ranks_faults cuda ${three} $<TARGET_FILE:test_rank_faults>)
