target_sources(mbopt_objects PRIVATE data.c finite.c labels.c printable.c targets.c)
