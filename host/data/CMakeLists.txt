target_sources(mbopt_objects PRIVATE
  all_labels.c arrays.c block.c card_rows.c csr.c data.c elements.c entries.cpp finite.c hold_out.c labels.c
  mapping.c move.c printable.c recipe.c storage.c targets.c trimmer.c weights.c)
