#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "files.h"
#include "model/model.h"

/* Two numbers of each type, big-endian, written out by hand. */
static const struct {
    const char *dtype;
    char idx_code;
    const char *bytes;
    float values[2];
} types[] = {{"b1", 0, "\1\0", {1, 0}},
             {"u1", 0x08, "\xff\2", {255, 2}},
             {"i1", 0x09, "\xff\2", {-1, 2}},
             {"u2",
              0,
              "\xff\xfe"
              "\1\2",
              {65534, 258}},
             {"i2",
              0x0b,
              "\xff\xfe"
              "\1\2",
              {-2, 258}},
             {"u4",
              0,
              "\x80\0\0\0"
              "\0\1\2\3",
              {0x1p31f, 66051}},
             {"i4",
              0x0c,
              "\x80\0\0\0"
              "\0\1\2\3",
              {-0x1p31f, 66051}},
             {"u8",
              0,
              "\x80\0\0\0\0\0\0\0"
              "\0\0\0\0\0\1\2\3",
              {0x1p63f, 66051}},
             {"i8",
              0,
              "\x80\0\0\0\0\0\0\0"
              "\0\0\0\0\0\1\2\3",
              {-0x1p63f, 66051}},
             {"f2",
              0,
              "\xfb\xff"
              "\0\3",
              {-65504, 0x3p-24f}},
             {"f4",
              0x0d,
              "\xbf\xc0\0\0"
              "\x3d\xcc\xcc\xcd",
              {-1.5f, 0.1f}},
             {"f8",
              0x0e,
              "\xbf\xf8\0\0\0\0\0\0"
              "\x3f\xb9\x99\x99\x99\x99\x99\x9a",
              {-1.5f, 0.1f}}};

static void check_as_rows_and_as_labels(const char *path, size_t type)
{
    mbopt_data *data = read_data(path, path, NULL);
    CU_ASSERT(has_rows(data, 2, 1, types[type].values));
    CU_ASSERT(has_values(data, types[type].values));
    CU_ASSERT((data->rows.element == MBOPT_UINT8) == (strcmp(types[type].dtype, "u1") == 0));
    mbopt_data_free(data);
}

static void test_every_npy_type_is_read_in_both_byte_orders(void)
{
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        const size_t size = types[t].dtype[1] - '0';
        char dtype[4] = {size == 1 ? '|' : '>', types[t].dtype[0], types[t].dtype[1]}, little[16];
        check_as_rows_and_as_labels(write_npy("a", dtype, false, "2,", types[t].bytes, 2 * size),
                                    t);
        for (size_t i = 0; i < 2 * size; i++)
            little[i] = types[t].bytes[i / size * size + size - 1 - i % size];
        dtype[0] = '<';
        check_as_rows_and_as_labels(write_npy("a", dtype, false, "2, 1", little, 2 * size), t);
    }
}

static void test_every_idx_type_is_read(void)
{
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        if (!types[t].idx_code)
            continue;
        const size_t size = types[t].dtype[1] - '0';
        char file[24] = {0, 0, types[t].idx_code, 1, 0, 0, 0, 2};
        memcpy(file + 8, types[t].bytes, 2 * size);
        check_as_rows_and_as_labels(write_bytes("a", file, 8 + 2 * size), t);
    }
}

static const char *write_six_bytes(int version, const char *dictionary)
{
    FILE *file = create_npy("a.npy", version, dictionary);
    fputs("\1\2\3\4\5\6", file);
    fclose(file);
    return "a.npy";
}

static void test_headers_of_every_version_and_writer_are_read(void)
{
    static const char *const dictionaries[] = {
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }     ",
        "{\"shape\":(2,3,),\"fortran_order\":False,\"descr\":\"<u1\"}",
        "{'descr' : '|u1', 'fortran_order' : False, 'shape' : ( 2 , 1, 3 )}"};
    for (int version = 1; version <= 3; version++) {
        mbopt_data *data =
            read_data(write_six_bytes(version, dictionaries[version - 1]), NULL, NULL);
        CU_ASSERT(has_rows(data, 2, 3, (const float[]){1, 2, 3, 4, 5, 6}));
        mbopt_data_free(data);
    }
    ASSERT_FAILS(try_read(write_six_bytes(4, dictionaries[0]), NULL), MBOPT_ERR_DATA, "version 4");
}

static void test_an_array_that_cannot_be_read_says_why(void)
{
    static const char *const cases[][3] = {
        {"|O", "6,", "a.npy: its dtype '|O' holds pickled Python objects"},
        {"<c16", "6,", "complex numbers"},
        {"<U3", "6,", "holds strings"},
        {"<M8[ns]", "6,", "'<M8[ns]' is not read"},
        {"|u1", "", "a single number"},
        {"|u1", "0, 3", "a.npy has no rows"},
        {"|u1", "3, 0", "a.npy has no features"},
        {"|u1", "5,", "longer than its header promises"},
        {"|u1", "7,", "shorter than its header promises"},
        {"|u1", "-6,", "header is damaged"},
        {"|u1", "18446744073709551622,", "header is damaged"},
        {"|u1", "4294967296,", "more than the limit"},
        {"|u1", "6, 4294967296, 4294967296", "more than the limit"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(
            try_read(write_npy("a.npy", cases[i][0], false, cases[i][1], "123456", 6), NULL),
            MBOPT_ERR_DATA, cases[i][2]);
    write_six_bytes(1, "{'descr': [('a', '|u1')], 'fortran_order': False, 'shape': (6,), }");
    ASSERT_FAILS(try_read("a.npy", NULL), MBOPT_ERR_DATA, "structured array");
    write_npy("a.npy", "<f4", false, "4000000000, 2000000000", "", 0);
    ASSERT_FAILS(try_read("a.npy", NULL), MBOPT_ERR_DATA, "shorter than its header promises");

    char header[256]; /* an archive does not show its length */
    gzFile packed = gzopen("a.gz", "wb");
    gzwrite(packed, header, load_bytes("a.npy", header, sizeof header));
    gzclose(packed);
    ASSERT_FAILS(try_read("a.gz", NULL), MBOPT_ERR_MEMORY, "4000000000 rows of 2000000000");
}

static void test_a_value_beyond_float32_names_its_place(void)
{
    const double values[] = {1, 2, 1e39, 4, 5, 6};
    write_npy("a.npy", "<f8", false, "2, 3", values, sizeof values);
    ASSERT_FAILS(try_read("a.npy", NULL), MBOPT_ERR_DATA,
                 "row 1, column 3 (counted from 1) is infinite or too large for float32");
    write_npy("a.npy", "<f8", true, "2, 3", values, sizeof values);
    ASSERT_FAILS(try_read("a.npy", NULL), MBOPT_ERR_DATA, "row 1, column 2 ");
    write_npy("a.npy", ">f2", false, "2,", "\0\0\x7c\0", 4);
    ASSERT_FAILS(try_read("a.npy", NULL), MBOPT_ERR_DATA, "row 2, column 1 ");
}

static void test_labels_are_one_finite_number_per_row(void)
{
    write_npy("x.npy", "|u1", false, "2, 3", "123456", 6);
    ASSERT_FAILS(try_read("x.npy", "x.npy"), MBOPT_ERR_DATA, "x.npy has 3 numbers in each row");
    write_npy("y.npy", "<f4", false, "2,", (const float[]){1, NAN}, 8);
    ASSERT_FAILS(try_read("x.npy", "y.npy"), MBOPT_ERR_DATA, "y.npy: row 2: the label 'nan'");
}

static void test_large_integer_labels_stay_distinct(void)
{
    const int64_t labels[] = {9007199254740993, 16777217, 9007199254740992, 16777216};
    write_npy("y.npy", "<i8", false, "4,", labels, sizeof labels);
    mbopt_data *data = read_data("y.npy", "y.npy", NULL);
    CU_ASSERT(has_classes(data, "16777216 16777217 9007199254740992 9007199254740993",
                          (const float[]){3, 1, 2, 0}));
    mbopt_data_free(data);
}

static void test_another_width_than_the_models_names_both(void)
{
    mbopt_data *data;
    ASSERT_FAILS(mbopt_data_read(SAMPLE("clean-x.npy"), NULL, &(mbopt_model){.features = 5}, &data),
                 MBOPT_ERR_DATA, "clean-x.npy has 4 features, but the model has 5");
}

static void check_random_array(uint64_t *seed, const int shape[4], bool is_fortran, bool is_bytes)
{
    const int count = shape[0] * shape[1] * shape[2] * shape[3];
    float *expected = malloc(count * sizeof *expected);
    double *stored = malloc(count * sizeof *stored);
    if (!expected || !stored)
        abort();
    for (int i = 0; i < count; i++) {
        const int d = i % shape[3], c = i / shape[3] % shape[2];
        const int b = i / shape[3] / shape[2] % shape[1], a = i / shape[3] / shape[2] / shape[1];
        const int place = is_fortran ? a + shape[0] * (b + shape[1] * (c + shape[2] * d)) : i;
        expected[i] = (float)random_below(seed, 256);
        if (is_bytes)
            ((uint8_t *)stored)[place] = (uint8_t)expected[i];
        else
            stored[place] = expected[i];
    }
    char text[64];
    snprintf(text, sizeof text, "%d, %d, %d, %d", shape[0], shape[1], shape[2], shape[3]);
    write_npy("a.npy", is_bytes ? "|u1" : "<f8", is_fortran, text, stored,
              count * (is_bytes ? 1 : sizeof *stored));
    mbopt_data *data = read_data("a.npy", NULL, NULL);
    CU_ASSERT(has_rows(data, shape[0], count / shape[0], expected));
    mbopt_data_free(data);
    free(expected);
    free(stored);
}

static void test_both_orders_flatten_as_numpy_does(void)
{
    uint64_t seed = 2;
    for (int trial = 0; trial < 120; trial++) {
        const int shape[4] = {1 + random_below(&seed, trial < 12 ? 9000 : 70),
                              1 + random_below(&seed, 6), 1 + random_below(&seed, 4),
                              1 + random_below(&seed, 5)};
        check_random_array(&seed, shape, trial % 3 != 0, trial % 2);
    }
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_every_npy_type_is_read_in_both_byte_orders),
        TEST(test_every_idx_type_is_read),
        TEST(test_headers_of_every_version_and_writer_are_read),
        TEST(test_an_array_that_cannot_be_read_says_why),
        TEST(test_a_value_beyond_float32_names_its_place),
        TEST(test_labels_are_one_finite_number_per_row),
        TEST(test_large_integer_labels_stay_distinct),
        TEST(test_another_width_than_the_models_names_both),
        TEST(test_both_orders_flatten_as_numpy_does),
        CU_TEST_INFO_NULL,
    };
    return run_suite("arrays", tests);
}
