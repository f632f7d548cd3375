/* Rows that outgrow the memory. The linker lets this file set the limit, and see the requests. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/memory.h"
#include "data/trimmer.h"
#include "math/draw.h"
#include "model/model.h"
#include "support/harness.h"
#include "train/fit.h"
#include "train/read_ahead.h"

enum { ROWS = 1003, FEATURES = 2048, BYTES = ROWS * FEATURES * 4, LIMIT = BYTES / 2 };

static int64_t limit = LIMIT;
static float *values;
static int32_t *columns;
static int64_t starts[ROWS + 1];
static float labels[ROWS];
static _Atomic int requests[2]
                           [ROWS]; /* for the first value of each row, and for its first column */
static char remarks[1024];

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
int __real_madvise(void *start, size_t bytes, int advice);
int __wrap_madvise(void *start, size_t bytes, int advice);
int64_t __wrap_mbopt_memory_limit(void);

int __wrap_madvise(void *start, size_t bytes, int advice)
{
    for (int i = 0; advice == MADV_WILLNEED && i < ROWS; i++) {
        requests[0][i] += (uintptr_t)(values + starts[i]) - (uintptr_t)start < bytes;
        requests[1][i] += (uintptr_t)(columns + starts[i]) - (uintptr_t)start < bytes;
    }
    return __real_madvise(start, bytes, advice);
}

int64_t __wrap_mbopt_memory_limit(void)
{
    return limit;
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static void make_rows(void)
{
    void *pages[2];
    uint64_t seed = 1;
    if (mbopt_scratch_pages(BYTES, &pages[0]) || mbopt_scratch_pages(BYTES, &pages[1]))
        exit(EXIT_FAILURE);
    values = pages[0];
    columns = pages[1];
    for (int i = 0; i < ROWS * FEATURES; i++) {
        values[i] = (float)(1.0 + random_unit(&seed));
        columns[i] = i % FEATURES;
    }
    for (int i = 0; i < ROWS; i++) {
        starts[i + 1] = starts[i] + FEATURES;
        labels[i] = (float)(i % 2);
    }
}

static mbopt_data *wrap_rows(bool is_sparse, bool is_mapped)
{
    mbopt_data *data;
    ASSERT_OK(is_sparse ? mbopt_data_from_csr(starts, columns, values, ROWS, FEATURES, labels,
                                              MBOPT_MEMORY_HOST, &data)
                        : mbopt_data_from_dense(values, ROWS, FEATURES, FEATURES, labels, &data));
    data->rows.is_mapped = is_mapped;
    return data;
}

/* Counts the step's rows that have not been asked for. */
static int count_late_rows(const mbopt_problem *problem, const mbopt_sampler *sampler, int64_t step)
{
    const mbopt_batch batch = mbopt_batch_at(sampler, step);
    const mbopt_random key = mbopt_philox(sampler->seed, batch.stream);
    int late = 0;
    for (int i = 0; i < batch.count; i++) {
        const int64_t row = mbopt_draw(sampler, &key, batch.first + i) - problem->first_row;
        for (int array = 0; row >= 0 && row < ROWS && array <= (problem->rows.starts != NULL);
             array++)
            late += requests[array][row] == 0;
    }
    return late;
}

/* In half of the trials, the rows are the middle one of three ranks' shares. */
static void test_each_row_is_asked_for_once_and_in_time(void)
{
    static const int sizes[] = {1, 7, 64, 300};
    const mbopt_options options = MBOPT_OPTIONS_INIT;
    for (int trial = 0; trial < 32; trial++) {
        mbopt_data *data = wrap_rows(trial % 2, true);
        const mbopt_problem problem = {.rows = data->rows, .first_row = trial / 2 % 2 * 500};
        mbopt_method method = {.sampler = mbopt_sampler_make(MBOPT_SAMPLING_BLOCKS, trial,
                                                             ROWS + 2 * problem.first_row,
                                                             sizes[trial / 4 % 4], false)};
        mbopt_sampler_set_blocks(&method.sampler, 32, 3);
        const int64_t pass = method.sampler.steps_per_pass, first = trial / 16 * pass;
        method.timetable.planned_steps = first + pass;
        memset(requests, 0, sizeof requests);
        mbopt_read_ahead ahead;
        mbopt_read_ahead_open(&problem, &method, &options, &ahead);
        int late = 0, once = 0, at_first = 0;
        for (int64_t step = first, until = first; step < first + pass; step++) {
            if (step == until)
                until = mbopt_read_ahead_from(&ahead, step);
            late += count_late_rows(&problem, &method.sampler, step);
            for (int i = 0; step == first && i < ROWS; i++)
                at_first += requests[0][i];
        }
        mbopt_read_ahead_close(&ahead);
        for (int i = 0; i < ROWS; i++)
            once += requests[0][i] == 1;
        CU_ASSERT(late == 0 && at_first <= 2 * (sizes[trial / 4 % 4] + 32 * 3));
        CU_ASSERT(once == ROWS || sysconf(_SC_PAGESIZE) > 4 * FEATURES);
        mbopt_data_free(data);
    }
}

static void on_remark(const char *text, void *context)
{
    (void)context;
    strncat(remarks, text, sizeof remarks - strlen(remarks) - 1);
}

static mbopt_model *train(bool is_sparse, bool is_mapped, const char *flags)
{
    mbopt_options options = options_from("optimizer=sgd batch-size=10 epochs=2 threads=2");
    ASSERT_OK(set_flags(&options, flags));
    options.on_remark = on_remark;
    remarks[0] = '\0';
    mbopt_data *data = wrap_rows(is_sparse, is_mapped);
    mbopt_model *model;
    limit = is_mapped ? LIMIT : INT64_C(1) << 30;
    const mbopt_status status = mbopt_train(data, &options, &model);
    limit = LIMIT;
    ASSERT_OK(status);
    mbopt_data_free(data);
    return model;
}

static void test_the_disk_changes_no_bit_of_a_model(void)
{
    static const char *const flags[] = {"sampling=blocks block-rows=8 window-blocks=9",
                                        "sampling=blocks drop-last scale=standard",
                                        "sampling=shuffle"};
    for (int trial = 0; trial < 6; trial++) {
        mbopt_model *in_memory = train(trial % 2, false, flags[trial / 2]);
        CU_ASSERT(!strstr(remarks, "disk"));
        mbopt_model *on_disk = train(trial % 2, true, flags[trial / 2]);
        CU_ASSERT(strstr(remarks, trial < 4 ? "from disk in blocks" : "--sampling blocks reads") !=
                  NULL);
        CU_ASSERT(same_weights(on_disk, in_memory) &&
                  on_disk->fingerprint == in_memory->fingerprint);
        mbopt_model_free(in_memory);
        mbopt_model_free(on_disk);
    }
}

static int64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    CU_ASSERT_FATAL(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoll(strchrnul(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static double sum_values(void)
{
    double sum = 0.0;
    for (int i = 0; i < ROWS * FEATURES; i++)
        sum += values[i];
    return sum;
}

static void test_trimmed_pages_leave_and_keep_their_contents(void)
{
    const double sum = sum_values();
    const int64_t wanted = resident_bytes() - BYTES / 2;
    mbopt_trimmer trimmer = {0};
    mbopt_trimmer_watch(&trimmer, values, BYTES);
    for (int tries = 0; tries < 10000 && resident_bytes() > wanted; tries++)
        usleep(1000);
    mbopt_trimmer_stop(&trimmer);
    CU_ASSERT(resident_bytes() <= wanted && sum_values() == sum);
}

int main(void)
{
    make_rows();
    return run_suite("out of core", (CU_TestInfo[]){
                                        TEST(test_each_row_is_asked_for_once_and_in_time),
                                        TEST(test_the_disk_changes_no_bit_of_a_model),
                                        TEST(test_trimmed_pages_leave_and_keep_their_contents),
                                        CU_TEST_INFO_NULL,
                                    });
}
