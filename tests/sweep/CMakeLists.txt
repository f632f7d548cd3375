add_library(test_sweep_support STATIC sweeps.c)
target_link_libraries(test_sweep_support PUBLIC test_training_support)
link_libraries(test_sweep_support)

foreach(suite answers critical grid objectives penalties)
  mbopt_add_suite(${suite})
endforeach()

mbopt_add_suite_program(together)
mbopt_add_backend_tests(together test_together)
foreach(threads 1 3 16)
  mbopt_add_test(together_${threads}_threads host test_together device=cpu threads=${threads})
endforeach()
mbopt_add_test(together_any_engine cuda test_together device=cuda)

mbopt_add_suite_program(cards)
mbopt_add_test(sweep_cards cuda test_cards)
set_tests_properties(sweep_cards PROPERTIES ENVIRONMENT GPUSIM_DEVICES=3)

mbopt_add_suite_program(streaming)
foreach(engine cublas fused)
  mbopt_add_test(streaming_${engine} cuda test_streaming device=cuda engine=${engine})
endforeach()
