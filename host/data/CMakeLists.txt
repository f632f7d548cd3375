target_sources(mbopt_objects PRIVATE
  arrays.c card_rows.c data.c finite.c hold_out.c labels.c move.c printable.c targets.c)
