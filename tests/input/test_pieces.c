/* LIBSVM text that is long enough to be read in many pieces, on several threads. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "files.h"
#include "input/stream.h"
#include "model/model.h"

enum { PIECE = MBOPT_STREAM_WINDOW, MOST_ROWS = 4000, MOST_ENTRIES = 1 << 20 };

static const int thread_counts[] = {1, 2, 5};
enum { THREAD_COUNTS = sizeof thread_counts / sizeof *thread_counts };

static mbopt_status read_on(int threads, const char *path, const mbopt_model *model,
                            mbopt_data **data)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.model = model;
    options.storage = MBOPT_STORAGE_SPARSE;
    options.threads = threads;
    return mbopt_data_read_with(path, &options, data);
}

static void check_refusal(const char *path, const char *message)
{
    mbopt_data *data;
    for (int t = 0; t < THREAD_COUNTS; t++)
        ASSERT_FAILS(read_on(thread_counts[t], path, NULL, &data), MBOPT_ERR_DATA, message);
}

static size_t running_threads(void)
{
    glob_t tasks;
    CU_ASSERT_FATAL(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    const size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

/* Each line is 8 bytes. */
static void write_plain_lines(FILE *file, int count)
{
    for (int i = 0; i < count; i++)
        fputs("1 1:0.5\n", file);
}

static void test_threads_start_only_for_a_long_file_and_within_the_limit(void)
{
    FILE *file = create_file("long.svm");
    write_plain_lines(file, 2 * PIECE);
    fclose(file);
    const struct {
        const char *path;
        int threads;
        size_t running;
    } cases[] = {{SAMPLE("clean.svm"), 8, 1}, {"long.svm", 1, 1}, {"long.svm", 3, 3}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_data *data;
        ASSERT_OK(read_on(cases[i].threads, cases[i].path, NULL, &data));
        CU_ASSERT_EQUAL(running_threads(), cases[i].running);
        mbopt_data_free(data);
    }
}

/* Every pair that was written, zeros too, by rising index. */
static struct {
    int rows, lines, lowest, highest, widest_line;
    int starts[MOST_ROWS + 1], indices[MOST_ENTRIES];
    float labels[MOST_ROWS], values[MOST_ENTRIES];
} truth;

static void invent_row(uint64_t *seed, int count, int first_index)
{
    int *next = &truth.starts[++truth.rows];
    *next = next[-1];
    truth.labels[truth.rows - 1] = (float)random_below(seed, 1000);
    for (int index = first_index; count > 0; count--, index += 1 + random_below(seed, 300)) {
        truth.indices[*next] = index;
        truth.values[(*next)++] = (float)(random_below(seed, 17) - 8) / 4;
        truth.lowest = index ? truth.lowest : 0;
        if (index > truth.highest) {
            truth.highest = index;
            truth.widest_line = truth.lines + 1;
        }
    }
}

static void write_last_row(FILE *file, bool is_reversed)
{
    const int first = truth.starts[truth.rows - 1], end = truth.starts[truth.rows];
    fprintf(file, "%d", (int)truth.labels[truth.rows - 1]);
    for (int k = first; k < end; k++) {
        const int at = is_reversed ? end - 1 - (k - first) : k;
        fprintf(file, "%c%d:%g", k % 7 ? ' ' : '\t', truth.indices[at], truth.values[at]);
    }
}

static void write_repeated(FILE *file, const char *text, int bytes)
{
    for (; bytes > 0; bytes -= (int)strlen(text))
        fputs(text, file);
}

/* A few rows, comments and runs of blanks are each longer than a piece. */
static void write_random_file(uint64_t *seed, const char *line_end, bool has_index_0)
{
    static const char *const fillers[] = {" 1:1", " not pairs", "x", " "};
    truth.rows = truth.lines = truth.highest = 0;
    truth.lowest = 1;
    FILE *file = create_file("a.svm");
    for (int i = 0; i < MOST_ROWS; i++, truth.lines++) {
        const int huge = i % 500 == 250 ? i / 500 : -1, bytes = PIECE + random_below(seed, PIECE);
        fputs(i ? line_end : "", file);
        write_repeated(file, " ", huge == 4 ? bytes : random_below(seed, 2));
        if (huge < 0 && random_below(seed, 20) == 0)
            continue;
        const bool starts_at_0 = has_index_0 && huge == 6;
        invent_row(seed, huge >= 5 ? bytes / 8 : random_below(seed, 40), !starts_at_0);
        write_last_row(file, random_below(seed, 2));
        if (huge >= 0 && huge < 4) {
            fputs(huge == 3 ? "" : "#", file);
            write_repeated(file, fillers[huge], bytes);
        }
    }
    fclose(file);
}

static bool has_the_true_rows(const mbopt_data *data, int lowest, int highest)
{
    const mbopt_rows *rows = &data->rows;
    bool same = rows->count == truth.rows && rows->features == highest + 1 - lowest &&
                data->index_base == lowest && has_values(data, truth.labels);
    for (int i = 0; same && i < truth.rows; i++) {
        int64_t found = 0;
        for (int k = truth.starts[i]; same && k < truth.starts[i + 1]; k++)
            if (truth.values[k] != 0 && truth.indices[k] >= lowest && truth.indices[k] <= highest) {
                same = found < mbopt_row_length(rows, i) &&
                       mbopt_entry_column(rows, i, found) == truth.indices[k] - lowest &&
                       mbopt_entry_value(rows, i, found) == truth.values[k];
                found++;
            }
        same &= found == mbopt_row_length(rows, i);
    }
    return same;
}

static const char *compress_file(const char *path)
{
    FILE *plain = fopen(path, "rb");
    gzFile packed = gzopen("a.gz", "wb1");
    CU_ASSERT_FATAL(plain && packed);
    char bytes[4096];
    for (size_t size = sizeof bytes; size == sizeof bytes;) {
        size = fread(bytes, 1, sizeof bytes, plain);
        gzwrite(packed, bytes, (unsigned)size);
    }
    fclose(plain);
    gzclose(packed);
    return "a.gz";
}

static void test_any_number_of_threads_reads_what_was_written(void)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    const mbopt_model model = {.features = 5000, .index_base = 1};
    uint64_t seed = 1;
    for (int trial = 0; trial < 6; trial++) {
        write_random_file(&seed, line_ends[trial % 3], trial % 2);
        const char *path = trial == 1 ? compress_file("a.svm") : "a.svm";
        mbopt_data *data;
        for (int t = 0; t < THREAD_COUNTS; t++) {
            ASSERT_OK(read_on(thread_counts[t], path, NULL, &data));
            CU_ASSERT(has_the_true_rows(data, truth.lowest, truth.highest));
            CU_ASSERT_EQUAL(data->widest_line, truth.widest_line);
            mbopt_data_free(data);
        }
        ASSERT_OK(read_on(3, path, &model, &data));
        CU_ASSERT(has_the_true_rows(data, 1, 5000));
        mbopt_data_free(data);
    }
}

/* The bad line is the last of its piece, and every later piece has a fault in its first line. */
static void test_the_first_fault_in_the_file_is_the_one_reported(void)
{
    static const char *const cases[][2] = {{"1 1:abc\n", "line 196608: '1:abc' has a value"},
                                           {"inf 1:x\n", "line 196608: the label 'inf'"},
                                           {"1:1 1:2\n", "line 196608: index 1 occurs twice"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FILE *file = create_file("a.svm");
        write_plain_lines(file, 6 * PIECE / 8 - 1);
        fputs(cases[i][0], file);
        write_repeated(file, "1 wrong\n", 4 * PIECE);
        fclose(file);
        check_refusal("a.svm", cases[i][1]);
    }
}

static void test_a_fault_far_into_a_huge_row_names_its_line(void)
{
    static const char *const cases[][2] = {{" 1:0", "line 3: index 1 occurs twice"},
                                           {" 7:x", "line 3: '7:x' has a value"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FILE *file = create_file("a.svm");
        fputs("1 1:1\n\n0", file);
        for (int index = 1; index < PIECE / 2; index++)
            fprintf(file, " %d:1", index);
        fprintf(file, "%s\n1 wrong\n", cases[i][0]);
        fclose(file);
        check_refusal("a.svm", cases[i][1]);
    }
}

/* Without its last 8 bytes an archive still gives all its text, but has no checksum. */
static void test_a_long_archive_that_ends_early_names_the_line_reached(void)
{
    FILE *file = create_file("a.svm");
    write_plain_lines(file, 200000);
    fclose(file);
    static char bytes[PIECE];
    const size_t size = load_bytes(compress_file("a.svm"), bytes, sizeof bytes);
    check_refusal(write_bytes("a.gz", bytes, size - 8), "line 200001: the archive ends early");
}

static void test_a_huge_row_may_end_the_file_just_where_a_piece_ends(void)
{
    for (int length = PIECE - 1; length <= PIECE + 1; length++) {
        FILE *file = create_file("a.svm");
        fprintf(file, "1 3:2%*s", length - 5, "1:0.5");
        fclose(file);
        mbopt_data *data = read_data("a.svm", NULL, NULL);
        CU_ASSERT(has_rows(data, 1, 3, (const float[]){0.5f, 0, 2}));
        mbopt_data_free(data);
    }
}

/* The count of threads comes first, before any have been started. */
int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_threads_start_only_for_a_long_file_and_within_the_limit),
        TEST(test_any_number_of_threads_reads_what_was_written),
        TEST(test_the_first_fault_in_the_file_is_the_one_reported),
        TEST(test_a_fault_far_into_a_huge_row_names_its_line),
        TEST(test_a_long_archive_that_ends_early_names_the_line_reached),
        TEST(test_a_huge_row_may_end_the_file_just_where_a_piece_ends),
        CU_TEST_INFO_NULL,
    };
    return run_suite("pieces", tests);
}
