/* Figures on the validation rows, under the same names in every form of output. */
#pragma once

#include "json.h"
#include "mbopt.h"

bool is_regression(mbopt_loss loss);

/* "validation_accuracy" or "validation_rmse": the figure that goes with the loss. */
const char *validation_score_key(mbopt_loss loss);
double validation_score(mbopt_loss loss, mbopt_validation figures);

typedef struct {
    char text[64];
} validation_text;

/* "loss 0.32431, accuracy 85.01%". */
validation_text describe_validation(mbopt_loss loss, mbopt_validation figures);

/* Returns `object` with the loss and that figure, or NULL as json_pack() would. */
json_t *with_validation(json_t *object, mbopt_loss loss, mbopt_validation figures);
