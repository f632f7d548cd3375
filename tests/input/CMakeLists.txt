foreach(suite arrays batches csr csv csv_round_trip labels libsvm numbers pieces read_memory
              sample_files storage streams)
  mbopt_add_suite(${suite} files.c)
endforeach()

foreach(suite converted shares)
  mbopt_add_suite(${suite} files.c samples.c)
endforeach()
