#include "samples.h"

#include <string.h>
#include <zlib.h>

#include "data/labels.h"
#include "data/recipe.h"

enum { SMALL_ROWS = 23, LONG_ROWS = 70000, WIDTH = 6 };

#define FOURTEEN "1,2,3,4,5,6,7,8,9,10,11,12,13,14," /* cells, as short rows stay float32 */

/* Index 0, the highest index and a third class come only in the last row. */
static void write_libsvm(const char *path, int rows, int spread, bool is_regression)
{
    uint64_t state = 1;
    FILE *file = create_file(path);
    for (int i = 0; i + 1 < rows; i++) {
        if (is_regression)
            fprintf(file, "%d.5", i);
        else
            fputs(i % 3 ? (i % 2 ? "+1" : "1.0") : "-1", file);
        for (int j = 0, index = 0; j < WIDTH && i % 11 != 5; j++)
            fprintf(file, " %d:%.15f", index += 1 + random_below(&state, spread),
                    random_unit(&state));
        fputs(i % 7 ? "\n" : " # a comment\r\n\n", file);
    }
    fprintf(file, "2 0:3 %d:0\n", WIDTH * spread + 1);
    fclose(file);
}

/* `late` is empty until the last rows, and some rows span two lines. */
static void write_csv(const char *path, int rows, bool has_text)
{
    uint64_t state = 2;
    FILE *file = create_file(path);
    fputs(has_text ? "x,town,late,note,label\n" : "x,n,late,note,label\n", file);
    for (int i = 0; i < rows; i++) {
        if (i % 9 != 4)
            fprintf(file, "%.60f", random_unit(&state));
        if (has_text)
            fprintf(file, ",%s%c", i % 5 ? "town " : "city ",
                    i + 1 == rows ? 'A' : 'a' + random_below(&state, 20));
        else
            fprintf(file, ",%d", random_below(&state, 3));
        fprintf(file, ",%s,%s,%s\n", i + 3 < rows ? "" : "7", has_text ? "\"two\nlines\"" : "0",
                i + 1 == rows ? "maybe"
                : i % 2       ? "yes"
                              : "no");
    }
    fclose(file);
}

static void compress_file(const char *path, const char *archive)
{
    static char bytes[1 << 16];
    FILE *in = fopen(path, "rb");
    gzFile out = gzopen(archive, "wb0");
    CU_ASSERT_FATAL(in && out);
    for (size_t count = sizeof bytes; count == sizeof bytes;)
        gzwrite(out, bytes, count = fread(bytes, 1, sizeof bytes, in));
    gzclose(out);
    fclose(in);
}

static void write_arrays(void)
{
    uint64_t state = 3;
    double doubles[SMALL_ROWS * WIDTH];
    float floats[SMALL_ROWS * WIDTH];
    uint8_t idx[12 + SMALL_ROWS * WIDTH] = {0, 0, 8, 2, [7] = SMALL_ROWS, [11] = WIDTH};
    for (int k = 0; k < SMALL_ROWS * WIDTH; k++) {
        doubles[k] = floats[k] = k % 4 ? (float)random_unit(&state) : 0;
        idx[12 + k] = random_below(&state, 256);
    }
    write_npy("x.npy", "<f4", false, "23, 6", floats, sizeof floats);
    write_npy("fortran.npy", "<f8", true, "23, 2, 3", doubles, sizeof doubles);
    write_npy("y.npy", "<f8", false, "23,", doubles, SMALL_ROWS * sizeof *doubles);
    write_bytes("x.idx", idx, sizeof idx);
    compress_file("x.npy", "x.npy.gz");
    compress_file("fortran.npy", "fortran.npy.gz");
}

/* The first half of them are 0. */
static void write_numbers(const char *path, int rows)
{
    FILE *file = create_file(path);
    for (int i = 0; i < rows; i++)
        fprintf(file, "%.70f\n", i < rows / 2 ? 0.0 : i % 5);
    fclose(file);
}

const sample *write_small_samples(void)
{
    write_libsvm("sparse.svm", SMALL_ROWS, 1000, false);
    write_libsvm("dense.svm", SMALL_ROWS, 1, false);
    write_csv("text.csv", SMALL_ROWS, true);
    write_csv("numbers.csv", SMALL_ROWS, false);
    write_text("bytes.csv",
               "1,255," FOURTEEN "x\n,0," FOURTEEN "y\n3,7," FOURTEEN "x\n2,1," FOURTEEN "y\n");
    write_text("gaps.svm", "1 1:2\n2:1\n0 1:4\n1 2:2\n");
    write_arrays();
    write_numbers("numbers.txt", SMALL_ROWS);
    static const sample samples[] = {{"sparse.svm", .weights = "numbers.txt"},
                                     {"dense.svm", .weights = "y.npy"},
                                     {.path = "text.csv"},
                                     {.path = "numbers.csv"},
                                     {"text.csv", .labels = "y.npy"},
                                     {.path = "bytes.csv"},
                                     {.path = "gaps.svm"},
                                     {"x.npy", "y.npy", "numbers.txt"},
                                     {"x.npy.gz", .labels = "numbers.txt"},
                                     {.path = "fortran.npy"},
                                     {.path = "fortran.npy.gz"},
                                     {"x.idx", .labels = "numbers.txt"},
                                     {0}};
    return samples;
}

const sample *write_long_samples(void)
{
    write_libsvm("long.svm", LONG_ROWS, 1000, true);
    write_csv("long.csv", 2 * LONG_ROWS, true);
    compress_file("long.csv", "long.csv.gz");
    write_numbers("long.txt", LONG_ROWS);
    static const sample samples[] = {
        {"long.svm", .weights = "long.txt"}, {.path = "long.csv.gz"}, {0}};
    return samples;
}

mbopt_read_options options_for(const sample *files)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.labels_path = files->labels;
    options.weights_path = files->weights;
    options.threads = 2;
    return options;
}

mbopt_data *read_with(const char *path, mbopt_read_options options)
{
    mbopt_data *data;
    ASSERT_OK(mbopt_data_read_with(path, &options, &data));
    return data;
}

mbopt_status try_with(const char *path, mbopt_read_options options)
{
    mbopt_data *data;
    const mbopt_status status = mbopt_data_read_with(path, &options, &data);
    mbopt_data_free(data);
    return status;
}

static bool has_same_rows(const mbopt_rows *part, const mbopt_rows *whole, int64_t first)
{
    bool same = part->features == whole->features && !part->starts == !whole->starts &&
                part->element == whole->element && first + part->count <= whole->count;
    for (int64_t i = 0; same && i < part->count; i++) {
        same = mbopt_row_length(part, i) == mbopt_row_length(whole, first + i);
        for (int64_t k = 0; same && k < mbopt_row_length(part, i); k++)
            same = mbopt_entry_column(part, i, k) == mbopt_entry_column(whole, first + i, k) &&
                   mbopt_entry_value(part, i, k) == mbopt_entry_value(whole, first + i, k);
    }
    return same;
}

static bool has_same_labels(const mbopt_data *part, const mbopt_labels *whole, int64_t first)
{
    const mbopt_labels *own = part->labels;
    if (!own || !whole)
        return !own && !whole;
    bool same = own->distinct_count == whole->distinct_count &&
                own->first_missing == whole->first_missing &&
                own->first_unfit.place == whole->first_unfit.place;
    for (int id = 0; same && id < own->distinct_count; id++) {
        const mbopt_label *a = &own->distinct[id], *b = &whole->distinct[id];
        same = a->place == b->place && !a->spelling == !b->spelling &&
               (a->spelling ? strcmp(a->spelling, b->spelling) == 0 : a->number == b->number);
    }
    return same && (own->first_missing ||
                    (own->count == part->rows.count &&
                     memcmp(own->rows, whole->rows + first, own->count * sizeof *own->rows) == 0));
}

static bool has_same_recipe(const mbopt_recipe *a, const mbopt_recipe *b)
{
    if (!a || !b)
        return a == b;
    bool same = a->column_count == b->column_count && a->has_header == b->has_header &&
                a->features == b->features && mbopt_recipe_first_difference(a, b) < 0;
    for (int32_t c = 0; same && c < a->column_count; c++)
        same = a->columns[c].role == b->columns[c].role && a->columns[c].fill == b->columns[c].fill;
    return same;
}

bool is_part_of(const mbopt_data *part, const mbopt_data *whole, int64_t first)
{
    bool same = has_same_rows(&part->rows, &whole->rows, first) &&
                has_same_labels(part, whole->labels, first) &&
                has_same_recipe(part->recipe, whole->recipe) &&
                part->index_base == whole->index_base && !part->weights == !whole->weights;
    for (int64_t i = 0; same && part->weights && i < part->rows.count; i++)
        same = part->weights[i] == whole->weights[first + i];
    if (!same)
        fprintf(stderr, "%s differs from %s\n", part->name, whole->name);
    return same;
}

void check_shares(const char *path, mbopt_read_options options, int shares, const mbopt_data *whole)
{
    const int64_t rows = whole->rows.count;
    uint32_t digest = 0;
    options.shares = shares;
    for (options.share = 0; options.share < shares; options.share++) {
        mbopt_data *part = read_with(path, options);
        const int64_t first = rows * options.share / shares;
        CU_ASSERT_EQUAL(part->rows.count, rows * (options.share + 1) / shares - first);
        CU_ASSERT(part->rows_before == first && part->file_rows == rows);
        CU_ASSERT(part->share == options.share && part->shares == shares);
        CU_ASSERT(is_part_of(part, whole, first));
        CU_ASSERT(options.share == 0 || part->file_digest == digest);
        digest = part->file_digest;
        mbopt_data_free(part);
    }
}
