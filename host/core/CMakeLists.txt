target_sources(mbopt_objects PRIVATE error.c memory.c module.c number.cpp version.c)
