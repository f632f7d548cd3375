target_sources(mbopt_objects PRIVATE
  average.c checkpoint.c device_state.c devices.c draw_batch.c fingerprint.c loop.c objective.c
  plan.c prepare.c rate.c read_ahead.c record.c resume.c run.c scaling.c share.c sparse_rows.c stopping.c train.c
  unused.c validation.c warm.c weighting.c)
