mbopt_add_suite(options)
mbopt_add_suite(model_format sample.c)
mbopt_add_suite(model_save sample.c)
