/* What only the CUDA back end can get wrong. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/harness.h"
#include "train/fit.h"

static const char *const ENGINES[] = {"device=cuda engine=fused", "device=cuda engine=cublas"};

static mbopt_model *fit_on(const table *data, const char *place, const char *method)
{
    char flags[256];
    snprintf(flags, sizeof flags, "%s %s", place, method);
    return fit(data, flags);
}

/* Row i has only feature i, the slope is always -1 and the rate halves at each step. So weight i
 * spells out, in binary, the steps that drew row i, and every sum is exact. */
static void test_the_cpu_and_the_card_draw_the_same_batches(void)
{
    const char *kinds[] = {"shuffle", "cyclic", "replace", "subset"};
    for (int rows = 12; rows <= 300; rows += 288) {
        table data = {
            rows, rows, 0, calloc(rows * rows, sizeof(float)), calloc(rows, sizeof(float)), NULL};
        for (int i = 0; i < rows; i++) {
            data.x[i * rows + i] = 1.0f;
            data.y[i] = 1000.0f;
        }
        for (int kind = 0; kind < 4; kind++) {
            char method[200];
            snprintf(
                method, sizeof method,
                "loss=huber optimizer=sgd lr=1 l2=0 schedule=step decay-steps=1 decay-factor=0.5 "
                "steps=14 batch-size=%d drop-last seed=12345678901234567 sampling=%s",
                rows == 12 ? 4 : 64, kinds[kind]);
            mbopt_model *on_cpu = fit(&data, method);
            for (int engine = 0; engine < 2; engine++) {
                mbopt_model *on_card = fit_on(&data, ENGINES[engine], method);
                CU_ASSERT(same_weights(on_card, on_cpu));
                mbopt_model_free(on_card);
            }
            mbopt_model_free(on_cpu);
        }
        table_free(&data);
    }
}

/* Enough bytes that both the upload and the cuBLAS engine's batch go in several slabs. */
static void test_data_larger_than_a_slab(void)
{
    table data = table_make(2150, 4000, 2, 1);
    const char *method = "optimizer=sgd lr=1e-3 batch-size=2149 steps=1";
    mbopt_model *on_cpu = fit(&data, method), *on_card = fit_on(&data, ENGINES[1], method);
    for (int j = 0; j < 4000; j++)
        ASSERT_NEAR(mbopt_model_weights(on_card)[j], mbopt_model_weights(on_cpu)[j], 1e-9);
    ASSERT_NEAR(mbopt_model_summary(on_card)->objective, mbopt_model_summary(on_cpu)->objective,
                1e-5);
    mbopt_model_free(on_cpu);
    mbopt_model_free(on_card);
    table_free(&data);
}

static void test_an_overflow_is_noticed(void)
{
    table data = table_make(20, 3, 0, 2);
    for (int engine = 0; engine < 2; engine++) {
        mbopt_options options = options_from("loss=squared optimizer=sgd lr=1e6 steps=40");
        mbopt_model *model;
        ASSERT_OK(set_flags(&options, ENGINES[engine]));
        ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DIVERGED, "a weight overflowed");
    }
    table_free(&data);
}

static void test_the_summary_names_what_ran(void)
{
    const char *cases[][3] = {
        {"device=cuda", "fused", "team"},
        {"device=auto engine=cublas", "cublas", ""},
        {"device=auto team=grid split=columns", "fused", "grid team by columns"}};
    table data = table_make(20, 3, 2, 3);
    for (int i = 0; i < 3; i++) {
        mbopt_model *model = fit_on(&data, cases[i][0], "steps=2");
        const mbopt_summary *summary = mbopt_model_summary(model);
        CU_ASSERT(!strcmp(summary->device, "cuda") && !strcmp(summary->engine, cases[i][1]));
        CU_ASSERT(strstr(summary->detail, cases[i][2]) != NULL);
        mbopt_model_free(model);
    }
    const mbopt_options missing = options_from("device=cuda:99");
    mbopt_model *model;
    ASSERT_FAILS(try_fit(&data, &missing, &model), MBOPT_ERR_DEVICE, "there is no cuda:99");
    table_free(&data);
}

static void test_a_cluster_runs_from_sm_90_and_is_refused_before(void)
{
    mbopt_device_info card = {.size = sizeof card};
    ASSERT_OK(mbopt_device_describe(MBOPT_DEVICE_CUDA, 0, &card));
    table data = table_make(20, 3, 2, 4);
    const mbopt_options options = options_from("device=cuda team=cluster steps=2");
    mbopt_model *model;
    const mbopt_status status = try_fit(&data, &options, &model);
    if (card.capability >= 90)
        ASSERT_OK(status);
    else
        ASSERT_FAILS(status, MBOPT_ERR_DEVICE, "clusters need sm_90");
    mbopt_model_free(model);
    table_free(&data);
}

static void test_every_card_trains(void)
{
    int cards;
    ASSERT_OK(mbopt_cuda_device_count(&cards));
    table data = table_make(20, 3, 2, 5);
    mbopt_model *on_cpu = fit(&data, "steps=5");
    for (int trial = 0; trial < 2 * cards; trial++) {
        char method[64];
        snprintf(method, sizeof method, "steps=5 device=cuda:%d", trial / 2);
        mbopt_model *on_card = fit_on(&data, ENGINES[trial % 2], method);
        ASSERT_NEAR(mbopt_model_summary(on_card)->objective, mbopt_model_summary(on_cpu)->objective,
                    1e-5);
        mbopt_model_free(on_card);
    }
    mbopt_model_free(on_cpu);
    table_free(&data);
}

int main(void)
{
    require_cuda();
    return run_suite("cuda", (CU_TestInfo[]){
                                 TEST(test_the_cpu_and_the_card_draw_the_same_batches),
                                 TEST(test_data_larger_than_a_slab),
                                 TEST(test_an_overflow_is_noticed),
                                 TEST(test_the_summary_names_what_ran),
                                 TEST(test_every_card_trains),
                                 TEST(test_a_cluster_runs_from_sm_90_and_is_refused_before),
                                 CU_TEST_INFO_NULL,
                             });
}
