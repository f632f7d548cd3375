/* However rows are stored, a back end reads the same values and nothing else. It runs on the back
 * end that the command line names: `test_rows device=cuda engine=fused`. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/data.h"
#include "support/harness.h"
#include "train/fit.h"

static mbopt_options options;

static mbopt_model *fit_rows(const mbopt_data *rows)
{
    mbopt_model *model;
    ASSERT_OK(mbopt_train(rows, &options, &model));
    return model;
}

static mbopt_model *fit_table(const table *data)
{
    mbopt_model *model;
    ASSERT_OK(try_fit(data, &options, &model));
    return model;
}

/* The rows are read-only, have NaNs between them, and end where readable memory does. */
static void test_a_stride_and_any_alignment_give_the_same_bits(void)
{
    const size_t page = sysconf(_SC_PAGESIZE), bytes = 16 * page;
    char *pages = mmap(NULL, bytes + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int features = 1; features < 50; features += 5) {
        table data = table_make(21, features, 2 + features % 2, features);
        const int stride = features + 3;
        float *x = (float *)(pages + bytes) - (20 * stride + features);
        mprotect(pages, bytes, PROT_READ | PROT_WRITE);
        memset(pages, 0xff, bytes);
        for (int i = 0; i < 21; i++)
            memcpy(x + i * stride, data.x + i * features, features * sizeof *x);
        mprotect(pages, bytes, PROT_READ);

        mbopt_data *rows;
        ASSERT_OK(mbopt_data_from_dense(x, 21, features, stride, data.y, &rows));
        mbopt_model *strided = fit_rows(rows), *plain = fit_table(&data);
        CU_ASSERT(same_weights(strided, plain));
        mbopt_model_free(strided);
        mbopt_model_free(plain);
        mbopt_data_free(rows);
        table_free(&data);
    }
    munmap(pages, bytes + page);
}

/* Makes each value of `data` one that the element can hold, and returns them as that. */
static void *narrow(table *data, int count, mbopt_element_type element)
{
    uint8_t *narrowed = malloc(element == MBOPT_ELEMENT_UINT8 ? count : 2 * count);
    for (int j = 0; j < count; j++) {
        if (element == MBOPT_ELEMENT_UINT8) {
            data->x[j] = narrowed[j] = (uint8_t)(int)(fabsf(data->x[j]) * 100.0f);
        } else {
            memset(&data->x[j], 0, 2);
            memcpy(narrowed + 2 * j, (char *)&data->x[j] + 2, 2);
        }
    }
    return narrowed;
}

static void test_narrow_rows_give_the_same_bits_as_floats(void)
{
    const int widths[] = {1, 2, 3, 13, 14, 15, 16, 36, 600, 1101};
    for (int i = 0; i < 20; i++) {
        const int width = widths[i / 2];
        const mbopt_element_type element = i % 2 ? MBOPT_ELEMENT_BF16 : MBOPT_ELEMENT_UINT8;
        table data = table_make(20, width, i / 2 % 2 ? 2 : 7, i);
        void *values = narrow(&data, 20 * width, element);
        mbopt_data *floats = wrap(&data), *narrowed;
        ASSERT_OK(mbopt_data_from_elements(values, element, 20, width, width, data.y, &narrowed));
        mbopt_model *from_floats = fit_rows(floats), *from_narrowed = fit_rows(narrowed);
        CU_ASSERT(same_weights(from_narrowed, from_floats));
        mbopt_model_free(from_narrowed);
        mbopt_model_free(from_floats);
        mbopt_data_free(narrowed);
        mbopt_data_free(floats);
        free(values);
        table_free(&data);
    }
}

static void test_units_and_offsets_do_not_matter(void)
{
    table data = table_make(40, 3, 2, 7);
    for (int i = 0; i < 120; i++)
        data.x[i] = i < 3 ? 0.0f : roundf(fabsf(data.x[i]) * 8.0f);
    mbopt_model *plain = fit_table(&data);
    for (float *row = data.x; row < data.x + 120; row += 3) {
        row[0] += 16000000.0f;
        row[1] *= 0x1p-80f;
        row[2] *= 0x1p+100f;
    }
    mbopt_model *changed = fit_table(&data);
    const float *before = mbopt_model_weights(plain), *after = mbopt_model_weights(changed);
    ASSERT_NEAR(mbopt_model_summary(changed)->objective, mbopt_model_summary(plain)->objective,
                0.0);
    CU_ASSERT(after[0] == before[0] && after[1] == before[1] * 0x1p80f &&
              after[2] == before[2] * 0x1p-100f);
    mbopt_model_free(plain);
    mbopt_model_free(changed);
    table_free(&data);
}

static void test_values_that_are_not_finite_are_named(void)
{
    table data = table_make(40, 19, 2, 8);
    mbopt_model *model;
    data.x[39 * 19 + 18] = NAN;
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DATA, "x[39][18] is nan");
    data.x[0] = -INFINITY;
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DATA, "x[0][0] is -inf");
    table_free(&data);
}

static void *train_on_thread(void *rows)
{
    mbopt_model *model;
    mbopt_train(rows, &options, &model);
    return model;
}

static void test_threads_may_share_the_data(void)
{
    table data = table_make(400, 530, 3, 9);
    mbopt_data *rows = wrap(&data);
    mbopt_model *alone = fit_rows(rows);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, train_on_thread, rows);
    for (int i = 0; i < 3; i++) {
        void *model;
        pthread_join(threads[i], &model);
        CU_ASSERT(model && same_weights(model, alone));
        mbopt_model_free(model);
    }
    mbopt_model_free(alone);
    mbopt_data_free(rows);
    table_free(&data);
}

int main(int argc, char **argv)
{
    options = backend_from(argc, argv);
    set_flags(&options, "lr=0.05 batch-size=8 steps=6");
    return run_suite("rows", (CU_TestInfo[]){
                                 TEST(test_a_stride_and_any_alignment_give_the_same_bits),
                                 TEST(test_narrow_rows_give_the_same_bits_as_floats),
                                 TEST(test_units_and_offsets_do_not_matter),
                                 TEST(test_values_that_are_not_finite_are_named),
                                 TEST(test_threads_may_share_the_data),
                                 CU_TEST_INFO_NULL,
                             });
}
