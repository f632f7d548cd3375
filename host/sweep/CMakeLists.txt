target_sources(mbopt_objects PRIVATE
  arena.c automatic.c cells.c critical.c gauge.c goals.c grid.c sample.c solo.c squad.c summary.c
  sweep.c validation.c waves.c)
