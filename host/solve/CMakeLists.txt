target_sources(mbopt_objects PRIVATE
  blocks.c curvature.c descent.c dual.c finish.c gap.c keep.c machine.c pairs.c probe.c refresh.c
  search.c space.c stages.c verdict.c)
