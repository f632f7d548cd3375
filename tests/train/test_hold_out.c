/* mbopt_data_hold_out(). A row's first feature is its number, from 1, so it can be followed. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "data/targets.h"
#include "support/harness.h"
#include "train/fit.h"

enum { ROWS = 211, STRIDE = 3 };

typedef enum { BORROWED, READ, BORROWED_SPARSE, READ_SPARSE, SOURCES } source;

/* Sorted by label: 150 rows of class 0, 50 of class 1, 10 of class 2, and one of class 3. */
static float label_of(int number)
{
    return (float)((number > 150) + (number > 200) + (number > 210));
}

static float second_feature(int number)
{
    return number % 3 ? 0.0f : (float)-number;
}

static void write_rows(void)
{
    FILE *file = fopen("rows.svm", "w");
    for (int number = 1; number <= ROWS; number++)
        fprintf(file, "%g 0:%d 1:%g\n", label_of(number), number, second_feature(number));
    fclose(file);
}

/* The arrays start with an entry that belongs to no row. */
static mbopt_data *borrow_sparse_rows(const float *labels)
{
    static int64_t starts[ROWS + 1] = {1};
    static int32_t columns[2 * ROWS + 1];
    static float values[2 * ROWS + 1];
    for (int number = 1; number <= ROWS; number++) {
        const int64_t first = starts[number - 1];
        columns[first] = 0;
        values[first] = (float)number;
        columns[first + 1] = 1;
        values[first + 1] = second_feature(number);
        starts[number] = first + 1 + (second_feature(number) != 0);
    }
    mbopt_data *data;
    ASSERT_OK(
        mbopt_data_from_csr(starts, columns, values, ROWS, 2, labels, MBOPT_MEMORY_HOST, &data));
    return data;
}

static mbopt_data *make_rows(source from)
{
    static float x[ROWS][STRIDE], y[ROWS];
    for (int number = 1; number <= ROWS; number++) {
        x[number - 1][0] = (float)number;
        x[number - 1][1] = second_feature(number);
        y[number - 1] = label_of(number);
    }
    if (from == BORROWED_SPARSE)
        return borrow_sparse_rows(y);
    if (from != BORROWED)
        write_rows();
    mbopt_read_options reading = MBOPT_READ_OPTIONS_INIT;
    reading.storage = from == READ ? MBOPT_STORAGE_DENSE : MBOPT_STORAGE_SPARSE;
    mbopt_data *data;
    ASSERT_OK(from == BORROWED ? mbopt_data_from_dense(x[0], ROWS, 2, STRIDE, y, &data)
                               : mbopt_data_read_with("rows.svm", &reading, &data));
    return data;
}

/* Checks that the rows are whole and in order, and adds one to each one's count. */
static void follow(const mbopt_data *data, int counts[ROWS + 1])
{
    float labels[ROWS];
    ASSERT_OK(mbopt_targets_fill(data, &(mbopt_classes){0}, labels));
    for (int i = 0, before = 0; i < data->rows.count; i++) {
        float values[2] = {0};
        for (int entry = 0; entry < mbopt_row_length(&data->rows, i); entry++)
            values[mbopt_entry_column(&data->rows, i, entry)] =
                mbopt_entry_value(&data->rows, i, entry);
        const int number = (int)values[0];
        CU_ASSERT_FATAL(number > before && number <= ROWS);
        CU_ASSERT(labels[i] == label_of(number) && values[1] == second_feature(number));
        counts[before = number]++;
    }
}

static void hold_out(source from, const char *flags, double fraction, int seed, int held[ROWS + 1])
{
    const mbopt_options options = options_from(flags);
    mbopt_data *data = make_rows(from), *part;
    int all[ROWS + 1] = {0};
    ASSERT_OK(mbopt_data_hold_out(data, &options, fraction, seed, &part));
    follow(part, held);
    follow(part, all);
    follow(data, all);
    for (int number = 1; number <= ROWS; number++)
        CU_ASSERT_EQUAL(all[number], 1);
    CU_ASSERT_EQUAL(part->index_base, data->index_base);
    mbopt_data_free(data);
    mbopt_data_free(part);
}

static void test_each_class_gives_its_share_and_keeps_a_row(void)
{
    const double fractions[] = {0.2, 0.999};
    const int expected[][4] = {{30, 10, 2, 0}, {149, 49, 9, 0}};
    for (int i = 0; i < 2; i++) {
        int held[SOURCES][ROWS + 1] = {0}, by_class[4] = {0};
        for (source from = 0; from < SOURCES; from++) {
            hold_out(from, "", fractions[i], 7, held[from]);
            CU_ASSERT_FALSE(memcmp(held[from], held[0], sizeof *held));
        }
        for (int number = 1; number <= ROWS; number++)
            by_class[(int)label_of(number)] += held[0][number];
        CU_ASSERT_FALSE(memcmp(by_class, expected[i], sizeof by_class));
    }
}

static void test_every_row_of_a_regression_has_the_same_chance(void)
{
    enum { SEEDS = 200, HELD = 53 };
    int held[ROWS + 1] = {0}, total = 0;
    for (int seed = 0; seed < SEEDS; seed++)
        hold_out(BORROWED, "loss=squared", 0.25, seed, held);
    const double chance = (double)HELD / ROWS;
    for (int number = 1; number <= ROWS; number++) {
        total += held[number];
        ASSERT_NEAR(held[number], SEEDS * chance, 4.5 * sqrt(SEEDS * chance * (1.0 - chance)));
    }
    CU_ASSERT_EQUAL(total, SEEDS * HELD);
}

static void test_a_refusal_leaves_the_data_as_it_was(void)
{
    mbopt_data *data = make_rows(READ), *part;
    ASSERT_FAILS(mbopt_data_hold_out(data, NULL, 0.001, 0, &part), MBOPT_ERR_DATA, "too few rows");
    ASSERT_FAILS(mbopt_data_hold_out(data, NULL, 1.0, 0, &part), MBOPT_ERR_USAGE, "below 1");
    ASSERT_FAILS(mbopt_data_hold_out(data, NULL, NAN, 0, &part), MBOPT_ERR_USAGE, "above 0");
    ASSERT_FAILS(mbopt_data_hold_out(NULL, NULL, 0.5, 0, &part), MBOPT_ERR_USAGE, "needs data");
    CU_ASSERT(!part && mbopt_data_rows(data) == ROWS);
    mbopt_data_free(data);
}

int main(void)
{
    return run_suite("hold out", (CU_TestInfo[]){
                                     TEST(test_each_class_gives_its_share_and_keeps_a_row),
                                     TEST(test_every_row_of_a_regression_has_the_same_chance),
                                     TEST(test_a_refusal_leaves_the_data_as_it_was),
                                     CU_TEST_INFO_NULL,
                                 });
}
