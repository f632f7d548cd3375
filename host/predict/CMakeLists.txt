target_sources(mbopt_objects PRIVATE predict.c)
