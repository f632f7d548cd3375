/* Dense rows that do not fit the card give the results of rows that do, on the engine that the
 * command line names. Other tests hold those results to the float64 reference. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"
#include "sweep/sweeps.h"
#include "train/backend.h"

static mbopt_options backend;

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static int64_t tenth_of(const table *data)
{
    return data->rows * data->features * (int64_t)sizeof(float) / 10;
}

static void check_capped(const mbopt_data *rows, mbopt_options options, int64_t cap,
                         const char *detail, double tolerance)
{
    mbopt_model *resident, *capped;
    ASSERT_OK(mbopt_train(rows, &options, &resident));
    options.device_memory = cap;
    ASSERT_OK(mbopt_train(rows, &options, &capped));
    CU_ASSERT(!strstr(resident->summary.detail, detail) && strstr(capped->summary.detail, detail));
    double largest = 0.0, furthest = 0.0;
    for (int64_t i = 0; i < resident->outputs * resident->features; i++) {
        const double expected = mbopt_model_weights(resident)[i];
        largest = fmax(largest, fabs(expected));
        furthest = fmax(furthest, fabs(mbopt_model_weights(capped)[i] - expected));
    }
    if (!ASSERT_NEAR(furthest / largest, 0.0, tolerance))
        printf("%s at batch size %ld (%s)\n", capped->summary.optimizer,
               (long)capped->summary.batch_size, capped->summary.detail);
    ASSERT_NEAR(capped->summary.objective, resident->summary.objective,
                tolerance * resident->summary.objective);
    mbopt_model_free(resident);
    mbopt_model_free(capped);
}

static void check_streamed(table data, mbopt_options options, double tolerance)
{
    mbopt_data *rows = wrap(&data);
    check_capped(rows, options, tenth_of(&data), "streamed from the host", tolerance);
    mbopt_data_free(rows);
    table_free(&data);
}

/* The steps cross several stages and chunks, and the larger batches several parcels. */
static void test_random_shapes_in_a_tenth_of_their_size(void)
{
    static const int classes[] = {2, 0, 3};
    uint64_t seed = 2027;
    for (int number = 0; number < 8; number++) {
        const int64_t features = 20 + (int64_t)(random_unit(&seed) * 50);
        table data = table_make(200000 / features, features, classes[number % 3], number);
        if (number % 2)
            table_weigh(&data, number);
        mbopt_options options = method("eps=0.05 lr=0.01 l2=0.01 scale=standard");
        options.loss = data.classes ? MBOPT_LOSS_LOGISTIC : MBOPT_LOSS_HUBER;
        options.optimizer = MBOPT_OPTIMIZER_SGD + number;
        options.sampling = number % 5;
        options.batch_size = (int64_t)exp2(number * 0.9);
        options.steps = 400 / options.batch_size + 3;
        options.seed = number;
        check_streamed(data, options, 1e-5);
    }
}

static void test_batches_larger_than_the_card(void)
{
    table data = table_make(3000, 60, 2, 1);
    const mbopt_options options = method("optimizer=momentum lr=0.01 batch-size=1700 steps=3");
    if (mbopt_asks_for_fused(&backend)) {
        mbopt_options capped = options;
        capped.device_memory = tenth_of(&data);
        mbopt_model *model;
        ASSERT_FAILS(try_fit(&data, &capped, &model), MBOPT_ERR_MEMORY,
                     "no room for the next rows");
        table_free(&data);
        return;
    }
    check_streamed(data, options, 1e-5);
    check_streamed(table_make(3000, 60, 0, 2),
                   method("loss=squared optimizer=sgd batch-size=full steps=2"), 1e-5);
}

static void test_svrg_and_its_anchors(void)
{
    if (mbopt_asks_for_fused(&backend))
        return;
    check_streamed(table_make(3000, 60, 2, 1), method("optimizer=svrg batch-size=5 steps=40"),
                   1e-5);
    check_streamed(table_make(1500, 200, 3, 2), method("optimizer=svrg batch-size=800 steps=5"),
                   1e-5);

    table narrow = table_make(30000, 2, 2, 3);
    const mbopt_options options = method("optimizer=svrg steps=1 device-memory=100K");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&narrow, &options, &model), MBOPT_ERR_MEMORY,
                 "no room for the slopes that svrg keeps (117 KiB)");
    table_free(&narrow);
}

static void test_the_passes_that_end_an_auto_run(void)
{
    check_streamed(table_make(2500, 60, 2, 1), method("batch-size=64 l2=0.1 tol=0.01"), 1e-3);
}

/* They lie apart on the host. Packed, they would take 256 bytes each. */
static void test_narrow_rows_stay_narrow_on_the_card_and_on_the_way(void)
{
    enum { ROWS = 3000, FEATURES = 61, STRIDE = 67 };
    table data = table_make(ROWS, STRIDE, 3, 1);
    uint16_t *halves = malloc(sizeof *halves * ROWS * STRIDE);
    for (int i = 0; i < ROWS * STRIDE; i++)
        halves[i] = mbopt_to_bf16(data.x[i]);
    const mbopt_options options = method("optimizer=adam eps=0.05 batch-size=9 steps=30");
    for (int64_t size = 1; size <= 2; size++) {
        mbopt_data *rows;
        ASSERT_OK(mbopt_data_from_elements(halves,
                                           size == 1 ? MBOPT_ELEMENT_UINT8 : MBOPT_ELEMENT_BF16,
                                           ROWS, FEATURES, STRIDE, data.y, &rows));
        check_capped(rows, options, 2 * size * ROWS * FEATURES, "kept narrow", 1e-5);
        check_capped(rows, options, size * ROWS * FEATURES / 3, "streamed", 1e-5);
        mbopt_data_free(rows);
    }
    free(halves);
    table_free(&data);
}

static void test_a_sweep(void)
{
    static const int64_t sizes[] = {1, 6, 40};
    static const double rates[] = {0.003, 0.03};
    table data = table_make(4000, 60, 2, 1);
    mbopt_options options = method("optimizer=sgd steps=6 schedule=constant");
    mbopt_grid grid = MBOPT_GRID_INIT;
    SET_LIST(grid, batch_sizes, batch_size_count, sizes);
    SET_LIST(grid, rates, rate_count, rates);
    grid.seeds = 2;
    grid.target = 0.0;
    mbopt_sweep_result *resident = sweep(&data, &options, &grid);
    options.device_memory = tenth_of(&data);
    mbopt_sweep_result *streamed = sweep(&data, &options, &grid);
    CU_ASSERT_EQUAL_FATAL(streamed->runs, 12);
    for (int i = 0; i < 12; i++)
        ASSERT_NEAR(leaf_at(streamed, i).run->objective, leaf_at(resident, i).run->objective, 1e-6);
    mbopt_sweep_free(resident);
    mbopt_sweep_free(streamed);
    table_free(&data);
}

static void test_a_cap_too_small_for_the_model(void)
{
    table data = table_make(10, 20000, 2, 1);
    const mbopt_options options = method("steps=1 device-memory=64K");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_MEMORY,
                 "--device-memory allows 64 KiB");
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("streaming", (CU_TestInfo[]){
                                      TEST(test_random_shapes_in_a_tenth_of_their_size),
                                      TEST(test_batches_larger_than_the_card),
                                      TEST(test_svrg_and_its_anchors),
                                      TEST(test_the_passes_that_end_an_auto_run),
                                      TEST(test_narrow_rows_stay_narrow_on_the_card_and_on_the_way),
                                      TEST(test_a_sweep),
                                      TEST(test_a_cap_too_small_for_the_model),
                                      CU_TEST_INFO_NULL,
                                  });
}
