#include <math.h>
#include <stdlib.h>

#include "support/harness.h"
#include "train/fit.h"

/* Unlike fmax, keeps a NaN. */
static double worse(double so_far, double error)
{
    return isnan(so_far) || error <= so_far ? so_far : error;
}

static double score_by_hand(const mbopt_model *model, const table *data, int64_t row, int output)
{
    double score = mbopt_model_intercept(model)[output];
    for (int64_t j = 0; j < data->features; j++)
        score += (double)mbopt_model_weights(model)[output * data->features + j] *
                 data->x[row * data->features + j];
    return score;
}

/* Returns the row's likeliest class, and its chances of each in `chances`. */
static int classify_by_hand(const mbopt_model *model, const table *data, int64_t row,
                            double *chances)
{
    double total = 0.0;
    int best = 0;
    for (int k = 0; k < data->classes; k++) {
        const bool binary = data->classes == 2;
        chances[k] = binary && k == 0 ? 1.0 : exp(score_by_hand(model, data, row, binary ? 0 : k));
        total += chances[k];
        best = chances[k] > chances[best] ? k : best;
    }
    for (int k = 0; k < data->classes; k++)
        chances[k] /= total;
    return best;
}

/* 37 classes on this many rows take several slabs of scores. */
static void test_classifiers_follow_from_the_saved_weights(void)
{
    const int kinds[] = {2, 3, 37};
    for (int i = 0; i < 3; i++) {
        const int classes = kinds[i], rows = 30011, first = 5;
        table data = table_make(rows, 7, classes, i);
        mbopt_data *wrapped = wrap(&data);
        mbopt_model *model = fit(&data, "epochs=1");
        int *predicted = calloc(rows, sizeof *predicted);
        float *chances = calloc(rows, classes * sizeof *chances);
        mbopt_metrics metrics = {.size = sizeof metrics};
        ASSERT_OK(mbopt_predict_classes(model, wrapped, first, rows - first, predicted + first));
        ASSERT_OK(mbopt_predict_probabilities(model, wrapped, 0, rows, chances));
        ASSERT_OK(mbopt_evaluate(model, wrapped, &metrics));

        double loss = 0.0, right = 0.0, worst = 0.0, expected[37] = {0};
        for (int row = 0; row < rows; row++) {
            const int best = classify_by_hand(model, &data, row, expected);
            loss -= log(expected[(int)data.y[row]]) / rows;
            right += best == (int)data.y[row];
            for (int k = 0; k < classes; k++)
                worst = worse(worst, fabs(chances[row * classes + k] - expected[k]));
            if (row >= first) /* a near tie may go either way */
                worst = worse(worst, expected[best] - expected[predicted[row]]);
        }
        ASSERT_NEAR(worst, 0.0, 1e-5);
        ASSERT_NEAR(metrics.loss, loss, 1e-5);
        ASSERT_NEAR(metrics.accuracy, right / rows, 2e-4);
        CU_ASSERT(metrics.rows == rows && isnan(metrics.rmse));
        free(predicted);
        free(chances);
        mbopt_model_free(model);
        mbopt_data_free(wrapped);
        table_free(&data);
    }
}

/* Every pair of rows, by the definition. A class that the data lacks is left out of the mean. */
static double auc_by_hand(const table *data, const double *ranks)
{
    double sum = 0.0, present = 0.0;
    for (int k = 0; k < data->classes; k++) {
        double wins = 0.0, pairs = 0.0;
        for (int64_t a = 0; a < data->rows; a++)
            for (int64_t b = 0; (int)data->y[a] == k && b < data->rows; b++) {
                const double lead = ranks[a * data->classes + k] - ranks[b * data->classes + k];
                pairs += (int)data->y[b] != k;
                wins += (int)data->y[b] == k ? 0.0 : (lead > 0.0) + 0.5 * (lead == 0.0);
            }
        sum += pairs > 0.0 ? wins / pairs : 0.0;
        present += pairs > 0.0;
    }
    return sum / present;
}

static void check_class_metrics(int classes, bool softmax)
{
    enum { ROWS = 400, FEATURES = 3, MOST_CLASSES = 7 };
    table data = table_make(ROWS, FEATURES, classes, classes);
    mbopt_model *model = fit(&data, softmax ? "epochs=3" : "loss=hinge epochs=3");
    for (int i = 0; i < ROWS * FEATURES; i++) /* so that many rows tie */
        data.x[i] = data.x[i % (37 * FEATURES)];
    for (int i = 0; classes > 3 && i < ROWS; i++)
        data.y[i] = data.y[i] == 2.0f ? 0.0f : data.y[i];
    mbopt_data *rows = wrap(&data);
    double ranks[ROWS * MOST_CLASSES];
    int64_t counts[MOST_CLASSES][MOST_CLASSES] = {0};
    for (int row = 0; row < ROWS; row++) {
        counts[(int)data.y[row]][classify_by_hand(model, &data, row, ranks + row * classes)]++;
        for (int k = 0; !softmax && k < classes; k++)
            ranks[row * classes + k] = score_by_hand(model, &data, row, k);
    }
    mbopt_class_metrics *found;
    ASSERT_OK(mbopt_evaluate_classes(model, rows, &found));
    ASSERT_NEAR(found->auc, auc_by_hand(&data, ranks), 1e-12);
    int64_t next = 0;
    for (int i = 0; i < classes * classes; i++) {
        if (counts[i / classes][i % classes] == 0)
            continue;
        CU_ASSERT_FATAL(next < found->cell_count);
        const mbopt_confusion_cell cell = found->cells[next++];
        CU_ASSERT(cell.actual == i / classes && cell.predicted == i % classes &&
                  cell.rows == counts[i / classes][i % classes]);
    }
    CU_ASSERT(next == found->cell_count);
    mbopt_class_metrics_free(found);
    mbopt_model_free(model);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_auc_and_confusion_follow_their_definitions(void)
{
    check_class_metrics(2, true);
    check_class_metrics(3, true);
    check_class_metrics(7, true);
    check_class_metrics(4, false);
}

static void test_regression_follows_from_the_saved_weights(void)
{
    table data = table_make(50, 33, 0, 4);
    mbopt_data *rows = wrap(&data);
    mbopt_model *model = fit(&data, "loss=squared epochs=20");
    float scores[50];
    mbopt_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(mbopt_predict_scores(model, rows, 0, 50, scores));
    ASSERT_OK(mbopt_evaluate(model, rows, &metrics));
    double squares = 0.0, mean = 0.0, mean_square = 0.0;
    for (int row = 0; row < 50; row++) {
        ASSERT_NEAR(scores[row], score_by_hand(model, &data, row, 0), 1e-5);
        squares += pow(score_by_hand(model, &data, row, 0) - data.y[row], 2.0) / 50.0;
        mean += data.y[row] / 50.0;
        mean_square += pow(data.y[row], 2.0) / 50.0;
    }
    ASSERT_NEAR(metrics.rmse, sqrt(squares), 1e-5);
    ASSERT_NEAR(metrics.loss, squares / 2.0, 1e-5);
    ASSERT_NEAR(metrics.r_squared, 1.0 - squares / (mean_square - mean * mean), 1e-4);
    CU_ASSERT(isnan(metrics.accuracy));
    mbopt_model_free(model);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_requests_that_make_no_sense_are_refused(void)
{
    table data = table_make(10, 3, 2, 5), wider = table_make(10, 4, 2, 5);
    mbopt_data *rows = wrap(&data), *wider_rows = wrap(&wider);
    mbopt_model *hinge = fit(&data, "loss=hinge epochs=2"),
                *line = fit(&data, "loss=squared epochs=2");
    float values[20];
    int classes[10];
    ASSERT_OK(mbopt_predict_scores(line, rows, 10, 0, values));
    ASSERT_FAILS(mbopt_predict_scores(line, rows, 8, 3, values), MBOPT_ERR_USAGE, "has 10 rows");
    ASSERT_FAILS(mbopt_predict_scores(line, wider_rows, 0, 1, values), MBOPT_ERR_DATA,
                 "4 features");
    ASSERT_FAILS(mbopt_predict_classes(line, rows, 0, 1, classes), MBOPT_ERR_USAGE, "no classes");
    mbopt_class_metrics *by_class;
    ASSERT_FAILS(mbopt_evaluate_classes(line, rows, &by_class), MBOPT_ERR_USAGE, "no classes");
    ASSERT_FAILS(mbopt_predict_probabilities(hinge, rows, 0, 1, values), MBOPT_ERR_USAGE,
                 "logistic");
    data.x[7 * 3 + 1] = NAN;
    ASSERT_FAILS(mbopt_predict_classes(hinge, rows, 5, 5, classes), MBOPT_ERR_DATA, "x[7][1]");
    mbopt_model_free(hinge);
    mbopt_model_free(line);
    mbopt_data_free(rows);
    mbopt_data_free(wider_rows);
    table_free(&data);
    table_free(&wider);
}

int main(void)
{
    return run_suite("prediction", (CU_TestInfo[]){
                                       TEST(test_classifiers_follow_from_the_saved_weights),
                                       TEST(test_auc_and_confusion_follow_their_definitions),
                                       TEST(test_regression_follows_from_the_saved_weights),
                                       TEST(test_requests_that_make_no_sense_are_refused),
                                       CU_TEST_INFO_NULL,
                                   });
}
