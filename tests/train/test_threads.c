/* Each way for CPU threads to share a step gives the reference's weights. */
#include <sys/wait.h>
#include <unistd.h>

#include "cpu/team.h"
#include "support/harness.h"
#include "train/fit.h"

static const char METHOD[] =
    "optimizer=adam lr=1e-4 l2=0.1 beta1=0.8 beta2=0.9 eps=0.05 eps-place=outside steps=7";

static void check(int64_t rows, int64_t features, int classes, int64_t batch_size, int threads,
                  mbopt_sharing sharing)
{
    const mbopt_problem shape = {.rows = {.count = rows, .features = features},
                                 .outputs = classes > 2 ? classes : 1};
    const mbopt_team_plan plan = mbopt_team_choose(&shape, batch_size, threads);
    CU_ASSERT(plan.size == threads && plan.sharing == sharing);

    table data = table_make(rows, features, classes, 1);
    mbopt_options options = options_from(METHOD);
    options.batch_size = batch_size;
    options.threads = threads;
    reference expected = reference_train(&data, &options);
    for (options.simd = MBOPT_SIMD_AUTO; options.simd <= MBOPT_SIMD_AVX2; options.simd++) {
        if (!mbopt_cpu_kernels_for(options.simd))
            continue;
        mbopt_model *whole, *cut;
        options.history = false;
        ASSERT_OK(try_fit(&data, &options, &whole));
        options.history = true;
        ASSERT_OK(try_fit(&data, &options, &cut));
        CU_ASSERT(matches_reference(whole, &expected) && same_weights(whole, cut));
        mbopt_model_free(whole);
        mbopt_model_free(cut);
    }
    reference_free(&expected);
    table_free(&data);
}

/* The last batch has one row, which leaves some threads with none. */
static void test_sharing_rows(void)
{
    check(4001, 200, 9, 2000, 5, MBOPT_SHARE_ROWS);
}

static void test_sharing_rows_with_copies(void)
{
    check(8001, 20, 2, 4000, 2, MBOPT_SHARE_ROWS_WITH_COPIES);
}

static void test_sharing_columns(void)
{
    check(250, 784, 10, 100, 2, MBOPT_SHARE_COLUMNS);
    check(101, 4099, 2, 10, 3, MBOPT_SHARE_COLUMNS);
}

static void test_sharing_the_columns_of_single_rows(void)
{
    check(6, 50000, 3, 1, 3, MBOPT_SHARE_COLUMNS);
    check(5, 60001, 2, 1, 2, MBOPT_SHARE_COLUMNS);
}

/* There OpenMP gives the library one thread, however many it asks for. */
static void test_training_inside_a_parallel_region(void)
{
    table data = table_make(250, 784, 10, 2);
    mbopt_options options = options_from(METHOD);
    options.batch_size = 100;
    options.threads = 2;
    mbopt_data *rows = wrap(&data);
    mbopt_model *models[2];
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
        mbopt_train(rows, &options, &models[i]);
    reference expected = reference_train(&data, &options);
    for (int i = 0; i < 2; i++) {
        CU_ASSERT(models[i] && matches_reference(models[i], &expected));
        mbopt_model_free(models[i]);
    }
    reference_free(&expected);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_training_in_a_forked_child(void)
{
    table data = table_make(250, 784, 10, 3);
    const mbopt_options options = options_from("steps=3 threads=2");
    mbopt_model *model;
    ASSERT_OK(try_fit(&data, &options, &model));
    mbopt_model_free(model);
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(try_fit(&data, &options, &model));
    }
    int status;
    CU_ASSERT(waitpid(child, &status, 0) == child && status == 0);
    table_free(&data);
}

int main(void)
{
    return run_suite("threads", (CU_TestInfo[]){
                                    TEST(test_sharing_rows),
                                    TEST(test_sharing_rows_with_copies),
                                    TEST(test_sharing_columns),
                                    TEST(test_sharing_the_columns_of_single_rows),
                                    TEST(test_training_inside_a_parallel_region),
                                    TEST(test_training_in_a_forked_child),
                                    CU_TEST_INFO_NULL,
                                });
}
