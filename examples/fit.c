/* Fits y = 3 x1 - 2 x2 + 1 from rows in memory, and prints what it found. */
#include <mbopt.h>
#include <stdio.h>

int main(void)
{
    const float x[][2] = {{0, 0}, {1, 0}, {0, 1}, {2, 1}, {1, 3}};
    const float y[] = {1, 4, -1, 5, -2};
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.loss = MBOPT_LOSS_SQUARED;
    options.l2 = 0;

    mbopt_data *data = NULL;
    mbopt_model *model = NULL;
    mbopt_status status = mbopt_data_from_dense(&x[0][0], 5, 2, 2, y, &data);
    if (status == MBOPT_OK)
        status = mbopt_train(data, &options, &model);
    if (status == MBOPT_OK)
        printf("y = %.2f x1 %+.2f x2 %+.2f\n", mbopt_model_weights(model)[0],
               mbopt_model_weights(model)[1], mbopt_model_intercept(model)[0]);
    else
        fprintf(stderr, "%s\n", mbopt_last_error());
    mbopt_model_free(model);
    mbopt_data_free(data);
    return status != MBOPT_OK;
}
