target_sources(mbopt_objects PRIVATE data.c labels.c printable.c targets.c)
