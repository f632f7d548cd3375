/* Everything in a model file that is not a tensor. docs/model-files.md lists the keys. */
#pragma once

#include <jansson.h>

#include "model/model.h"

/* An object of strings, or NULL if memory ran out. */
json_t *mbopt_metadata_write(const mbopt_model *model);

/* Refuses the metadata of another program's file, or of a newer format. It may be NULL. */
mbopt_status mbopt_metadata_check_format(const json_t *metadata);

/* Fills in the rest of a model that already has its shape. */
mbopt_status mbopt_metadata_read(const json_t *metadata, mbopt_model *model);
