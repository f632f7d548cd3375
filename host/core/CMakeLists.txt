target_sources(mbopt_objects PRIVATE
  class_weight.c error.c memory.c module.c number.cpp option_table.c option_value.c options.c sized.c
  threads.c version.c)
