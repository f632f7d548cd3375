#include "validation.h"

#include <stdio.h>

bool is_regression(mbopt_loss loss)
{
    return loss == MBOPT_LOSS_SQUARED || loss == MBOPT_LOSS_HUBER;
}

const char *validation_score_key(mbopt_loss loss)
{
    return is_regression(loss) ? "validation_rmse" : "validation_accuracy";
}

double validation_score(mbopt_loss loss, mbopt_validation figures)
{
    return is_regression(loss) ? figures.rmse : figures.accuracy;
}

validation_text describe_validation(mbopt_loss loss, mbopt_validation figures)
{
    validation_text made;
    if (is_regression(loss))
        snprintf(made.text, sizeof made.text, "loss %.7g, rmse %.7g", figures.loss, figures.rmse);
    else
        snprintf(made.text, sizeof made.text, "loss %.7g, accuracy %.2f%%", figures.loss,
                 100 * figures.accuracy);
    return made;
}

json_t *with_validation(json_t *object, mbopt_loss loss, mbopt_validation figures)
{
    return json_merge(object,
                      json_pack("{so so}", "validation_loss", json_number_or_null(figures.loss),
                                validation_score_key(loss),
                                json_number_or_null(validation_score(loss, figures))));
}
