target_sources(mbopt_objects PRIVATE class_metrics.c metrics.c predict.c scores.c)
