target_sources(mbopt_objects PRIVATE
  alike.c arena.c automatic.c cards.c cells.c crew.c critical.c deal.c gauge.c give_up.c goals.c grid.c lap.c
  rounds.c sample.c settle.c solo.c squad.c summary.c sweep.c validation.c waves.c)
