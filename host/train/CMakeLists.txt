target_sources(mbopt_objects PRIVATE devices.c loop.c plan.c rate.c scaling.c stopping.c train.c unused.c)
