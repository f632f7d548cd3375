/* A classifier's confusion table, as text and as JSON, at a size that suits its classes. */
#pragma once

#include "json.h"
#include "mbopt.h"

/* The table or, for many classes, the commonest mistakes. */
void print_confusion(const mbopt_model *model, const mbopt_class_metrics *metrics);

json_t *class_names_json(const mbopt_model *model);

/* [actual][predicted], or null for very many classes. */
json_t *confusion_json(const mbopt_model *model, const mbopt_class_metrics *metrics);

json_t *mistakes_json(const mbopt_model *model, const mbopt_class_metrics *metrics);
