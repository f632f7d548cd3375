#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "math/draw.h"
#include "support/harness.h"

static void draw_batch(const mbopt_sampler *sampler, int64_t step, int64_t *count,
                       mbopt_row_id *ids)
{
    const mbopt_batch batch = mbopt_batch_at(sampler, step);
    const mbopt_random key = mbopt_philox(sampler->seed, batch.stream);
    for (int64_t i = 0; i < batch.count; i++)
        ids[i] = mbopt_draw(sampler, &key, batch.first + i);
    *count = batch.count;
}

/* Pearson's statistic for equal chances in the cells, other than `impossible` cells that must be
 * empty. It has mean n - 1 and variance 2 (n - 1); a fair sampler stays within 5 deviations. */
static void assert_uniform(const int *counts, int cells, int impossible)
{
    const double n = cells - impossible;
    double total = 0.0, squares = 0.0;
    for (int i = 0; i < cells; i++) {
        total += counts[i];
        squares += (double)counts[i] * counts[i];
    }
    ASSERT_NEAR(squares * n / total - total, n - 1.0, 5.0 * sqrt(2.0 * (n - 1.0)));
}

/* The known answer for a zero counter and key, from Random123's kat_vectors. */
static void test_philox_gives_its_published_bits(void)
{
    const uint32_t expected[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    const mbopt_random bits = mbopt_philox(0, 0);
    CU_ASSERT(memcmp(bits.word, expected, sizeof expected) == 0);
}

static void expect_every_row_once_an_epoch(mbopt_sampling kind)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 400; trial++) {
        const int64_t rows = trial < 300 ? trial + 1 : 1 + (int64_t)exp2(random_unit(&seed) * 17);
        const int64_t size = 1 + (int64_t)(random_unit(&seed) * (double)rows);
        mbopt_sampler sampler = mbopt_sampler_make(kind, seed, rows, size, false);
        if (trial % 4)
            mbopt_sampler_set_blocks(&sampler, (int64_t)exp2(random_unit(&seed) * 9),
                                     (int64_t)exp2(random_unit(&seed) * 6));
        const int64_t steps = (rows + size - 1) / size;
        mbopt_row_id *ids = calloc(size, sizeof *ids);
        char *seen = calloc(rows, 1);
        int64_t drawn = 0, distinct = 0, count;
        for (int64_t step = trial * steps; step < (trial + 1) * steps; step++) {
            draw_batch(&sampler, step, &count, ids);
            for (int64_t i = 0; i < count; i++, drawn++)
                distinct += ids[i] < rows && !seen[ids[i]]++;
        }
        CU_ASSERT(drawn == rows && distinct == rows);
        free(ids);
        free(seen);
    }
}

static void test_a_shuffled_epoch_has_every_row_once(void)
{
    expect_every_row_once_an_epoch(MBOPT_SAMPLING_SHUFFLE);
    expect_every_row_once_an_epoch(MBOPT_SAMPLING_BLOCKS);
}

static mbopt_sampler blocks_of(int64_t rows, int64_t batch_size, int64_t block_rows,
                               int64_t window_blocks)
{
    mbopt_sampler sampler = mbopt_sampler_make(MBOPT_SAMPLING_BLOCKS, 11, rows, batch_size, false);
    mbopt_sampler_set_blocks(&sampler, block_rows, window_blocks);
    return sampler;
}

/* A run is a stretch of rows, which may wrap around. Blocks seldom happen to be neighbours. */
static void test_a_window_is_a_few_long_runs_in_no_order(void)
{
    enum { ROWS = 100003, BLOCK = 32, BLOCKS = 8, WINDOW = BLOCK * BLOCKS, WINDOWS = 100 };
    const mbopt_sampler sampler = blocks_of(ROWS, WINDOW, BLOCK + 9, BLOCKS);
    static int window_of[ROWS];
    int all_runs = 0, in_order = 0;
    for (int step = 1; step <= WINDOWS; step++) {
        mbopt_row_id ids[WINDOW] = {0};
        int64_t count;
        draw_batch(&sampler, step, &count, ids);
        int runs = 0;
        for (int i = 0; i < WINDOW; i++)
            window_of[ids[i]] = step;
        for (int i = 0; i < WINDOW; i++) {
            runs += window_of[(ids[i] + 1) % ROWS] != step;
            in_order += i > 0 && ids[i] == ids[i - 1] + 1;
        }
        CU_ASSERT(runs <= BLOCKS);
        all_runs += runs;
    }
    CU_ASSERT(all_runs > 0.98 * BLOCKS * WINDOWS && in_order < 2 * WINDOWS);
}

/* Also the rows of the short block, which is always in the last window. */
static void test_blocks_put_any_row_anywhere(void)
{
    enum { ROWS = 43 };
    const mbopt_sampler sampler = blocks_of(ROWS, 1, 4, 3);
    int counts[ROWS * ROWS] = {0};
    for (int64_t epoch = 0, count; epoch < 100000; epoch++) {
        mbopt_row_id row = 0;
        draw_batch(&sampler, epoch * ROWS + epoch % ROWS, &count, &row);
        counts[epoch % ROWS * ROWS + row]++;
    }
    assert_uniform(counts, ROWS * ROWS, 0);
}

/* With the labels sorted, a batch's share of one class has a variance of 1/4 over its size, plus
 * 1/4 over the blocks in its window. A last window of few blocks would show in the worst batch. */
static void test_default_blocks_mix_sorted_labels(void)
{
    enum { BATCH = 500, ROWS = 2099 * BATCH };
    const mbopt_sampler sampler = blocks_of(ROWS, BATCH, MBOPT_AUTO, MBOPT_AUTO);
    double worst = 0.0;
    for (int64_t step = 0, count; step < ROWS / BATCH; step++) {
        mbopt_row_id ids[BATCH] = {0};
        draw_batch(&sampler, step, &count, ids);
        int early = 0;
        for (int i = 0; i < BATCH; i++)
            early += ids[i] < ROWS / 2;
        worst = fmax(worst, fabs((double)early / BATCH - 0.5));
    }
    CU_ASSERT(worst < 5.0 * sqrt(0.25 / BATCH + 0.25 / 256));
}

static void test_blocks_reach_the_end_of_the_largest_data_set(void)
{
    enum { BATCH = 4096 };
    const int64_t sizes[] = {MBOPT_AUTO, 1, INT64_C(1) << 40};
    for (int i = 0; i < 9; i++) {
        const mbopt_sampler sampler = blocks_of(MBOPT_MAX_ROWS, BATCH, sizes[i / 3], sizes[i % 3]);
        static mbopt_row_id ids[BATCH];
        int64_t count, faults = 0;
        draw_batch(&sampler, sampler.steps_per_pass - 1, &count, ids);
        for (int64_t a = 0; a < count; a++)
            for (int64_t b = 0; b < a; b++)
                faults += ids[a] == ids[b] || ids[a] == MBOPT_MAX_ROWS;
        CU_ASSERT(count == BATCH - 1 && faults == 0);
    }
}

static void test_cyclic_batches_keep_or_drop_the_short_one(void)
{
    const int64_t kept[][2] = {{0, 4}, {4, 4}, {8, 2}, {0, 4}},
                  dropped[][2] = {{0, 4}, {4, 4}, {0, 4}, {4, 4}};
    for (int drop = 0; drop < 2; drop++) {
        const mbopt_sampler sampler = mbopt_sampler_make(MBOPT_SAMPLING_CYCLIC, 9, 10, 4, drop);
        for (int step = 0; step < 4; step++) {
            const int64_t *expected = drop ? dropped[step] : kept[step];
            mbopt_row_id ids[4] = {0};
            int64_t count;
            draw_batch(&sampler, step, &count, ids);
            CU_ASSERT(count == expected[1] && ids[0] == expected[0] && ids[1] == expected[0] + 1);
        }
    }
}

/* Tiny sizes are where a network with too few rounds shows. An order is counted by its rank. */
static void test_every_order_of_a_few_rows_is_equally_likely(void)
{
    static int counts[5040];
    for (int rows = 2, orders = 2; rows <= 7; orders *= ++rows) {
        const mbopt_sampler sampler =
            mbopt_sampler_make(MBOPT_SAMPLING_SHUFFLE, rows, rows, 1, false);
        memset(counts, 0, sizeof counts);
        for (int64_t epoch = 0; epoch < 60000; epoch++) {
            mbopt_row_id ids[7] = {0};
            int64_t count;
            int rank = 0;
            for (int i = 0; i < rows; i++)
                draw_batch(&sampler, epoch * rows + i, &count, &ids[i]);
            for (int i = 0; i < rows; i++) {
                rank *= rows - i;
                for (int later = i + 1; later < rows; later++)
                    rank += ids[later] < ids[i];
            }
            counts[rank]++;
        }
        assert_uniform(counts, orders, 0);
    }
}

/* 257 is the fewest rows that get the short network. */
static void test_every_pair_of_rows_is_equally_likely(void)
{
    const int sizes[] = {3, 16, 37, 257};
    for (int replaces = 0; replaces < 2; replaces++)
        for (int s = 0; s < 4; s++) {
            const int rows = sizes[s];
            const mbopt_sampler sampler = mbopt_sampler_make(
                replaces ? MBOPT_SAMPLING_REPLACE : MBOPT_SAMPLING_SUBSET, 5, rows, 2, false);
            int *counts = calloc(rows * rows, sizeof *counts), repeats = 0;
            for (int64_t step = 0; step < 500000; step++) {
                mbopt_row_id ids[2] = {0};
                int64_t count;
                draw_batch(&sampler, step, &count, ids);
                counts[ids[0] * rows + ids[1]]++;
                repeats += ids[0] == ids[1];
            }
            assert_uniform(counts, rows * rows, replaces ? 0 : rows);
            CU_ASSERT(replaces || repeats == 0);
            free(counts);
        }
}

/* Within one epoch, a row says nothing about the next: neither by its place in the file, which
 * matters when the file is sorted by label, nor by its low bits. */
static void test_neighbours_in_a_shuffle_are_unrelated(void)
{
    enum { BINS = 32, ROWS = 1000000 };
    const mbopt_sampler sampler = mbopt_sampler_make(MBOPT_SAMPLING_SHUFFLE, 3, ROWS, 1, false);
    int by_place[BINS * BINS] = {0}, by_bits[BINS * BINS] = {0};
    mbopt_row_id previous = 0, row = 0;
    for (int64_t step = 0, count; step < ROWS / 4; step++, previous = row) {
        draw_batch(&sampler, step, &count, &row);
        by_place[previous / (ROWS / BINS) * BINS + row / (ROWS / BINS)]++;
        by_bits[previous % BINS * BINS + row % BINS]++;
    }
    assert_uniform(by_place, BINS * BINS, 0);
    assert_uniform(by_bits, BINS * BINS, 0);
}

static void test_draws_cover_the_largest_data_set(void)
{
    enum { BINS = 64, BATCH = 1000 };
    for (int kind = 0; kind < 4; kind++) {
        if (kind == MBOPT_SAMPLING_CYCLIC)
            continue;
        const mbopt_sampler sampler = mbopt_sampler_make(kind, 8, MBOPT_MAX_ROWS, BATCH, false);
        int high[BINS] = {0}, low[BINS] = {0};
        mbopt_row_id ids[BATCH];
        for (int64_t step = INT64_C(1) << 40, count; step < (INT64_C(1) << 40) + 50; step++) {
            draw_batch(&sampler, step, &count, ids);
            for (int64_t i = 0; i < count; i++) {
                high[ids[i] >> 26]++;
                low[ids[i] % BINS]++;
            }
        }
        assert_uniform(high, BINS, 0);
        assert_uniform(low, BINS, 0);
    }
}

static void test_seeds_are_unrelated(void)
{
    enum { ROWS = 20 };
    int counts[ROWS * ROWS] = {0};
    for (uint64_t seed = 0; seed < 40000; seed += 2) {
        mbopt_row_id first[2] = {0};
        for (int64_t i = 0, count; i < 2; i++) {
            const mbopt_sampler sampler =
                mbopt_sampler_make(MBOPT_SAMPLING_SHUFFLE, seed + i, ROWS, 1, false);
            draw_batch(&sampler, 0, &count, &first[i]);
        }
        counts[first[0] * ROWS + first[1]]++;
    }
    assert_uniform(counts, ROWS * ROWS, 0);
}

int main(void)
{
    return run_suite("sampler", (CU_TestInfo[]){
                                    TEST(test_philox_gives_its_published_bits),
                                    TEST(test_a_shuffled_epoch_has_every_row_once),
                                    TEST(test_a_window_is_a_few_long_runs_in_no_order),
                                    TEST(test_blocks_put_any_row_anywhere),
                                    TEST(test_default_blocks_mix_sorted_labels),
                                    TEST(test_blocks_reach_the_end_of_the_largest_data_set),
                                    TEST(test_cyclic_batches_keep_or_drop_the_short_one),
                                    TEST(test_every_order_of_a_few_rows_is_equally_likely),
                                    TEST(test_every_pair_of_rows_is_equally_likely),
                                    TEST(test_neighbours_in_a_shuffle_are_unrelated),
                                    TEST(test_draws_cover_the_largest_data_set),
                                    TEST(test_seeds_are_unrelated),
                                    CU_TEST_INFO_NULL,
                                });
}
