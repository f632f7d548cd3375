target_sources(mbopt_objects PRIVATE
  average.c devices.c draw_batch.c loop.c objective.c plan.c prepare.c rate.c record.c run.c
  scaling.c sparse_rows.c stopping.c train.c unused.c validation.c warm.c weighting.c)
