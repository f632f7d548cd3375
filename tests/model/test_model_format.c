/* What a model file holds, and what happens when it holds something else. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "sample.h"
#include "support/harness.h"

static mbopt_model *round_trip(const mbopt_model *model)
{
    mbopt_model *loaded;
    ASSERT_OK(mbopt_model_save(model, "model"));
    ASSERT_OK(mbopt_model_load("model", &loaded));
    return loaded;
}

static small_file saved(mbopt_model *model)
{
    ASSERT_OK(mbopt_model_save(model, "model"));
    mbopt_model_free(model);
    return read_small_file("model");
}

static void assert_refused(const void *bytes, size_t size, const char *cause)
{
    mbopt_model *model;
    write_bytes("bad", bytes, size);
    ASSERT_FAILS(mbopt_model_load("bad", &model), MBOPT_ERR_DATA, cause);
    CU_ASSERT_PTR_NULL(model);
    mbopt_model_free(model);
}

static bool same_bits(const void *a, const void *b, int64_t floats)
{
    return a && b ? memcmp(a, b, floats * sizeof(float)) == 0 : a == b;
}

static void test_random_models_come_back_bit_for_bit(void)
{
    uint64_t state = 7;
    for (int trial = 0; trial < 40; trial++) {
        const int64_t features = (int64_t)pow(5000, random_unit(&state));
        const int classes = (int[]){0, 2, 3, 37, 5}[trial % 5];
        mbopt_model *a = sample_model(&state, features, classes, trial & 1, trial & 2);
        a->steps = (int64_t)(random_unit(&state) * 0x1p62);
        a->rows = 1 + (int64_t)(random_unit(&state) * 0x1p31);
        a->fingerprint = (uint32_t)(random_unit(&state) * 0x1p32);
        a->index_base = trial % 2;
        a->options.lr = random_unit(&state);
        a->options.seed = state;
        a->options.drop_last = trial & 4;
        a->options.batch_size = trial % 3 ? trial : MBOPT_FULL_BATCH;
        a->options.l2 = a->options.c = 0.5; /* a trained model may record both */

        mbopt_model *b = round_trip(a);
        CU_ASSERT_FATAL(b->features == features && b->outputs == a->outputs);
        CU_ASSERT_FATAL(b->classes.count == classes);
        for (int k = 0; k < classes; k++)
            CU_ASSERT_STRING_EQUAL(b->classes.names[k], a->classes.names[k]);
        const int64_t slots = a->outputs * (features + 1);
        CU_ASSERT(same_bits(a->weights, b->weights, a->outputs * features));
        CU_ASSERT(same_bits(a->intercept, b->intercept, a->outputs));
        CU_ASSERT(same_bits(a->shift, b->shift, features));
        CU_ASSERT(same_bits(a->scale, b->scale, features));
        CU_ASSERT(same_bits(a->trained, b->trained, slots));
        CU_ASSERT(same_bits(a->velocity, b->velocity, slots));
        CU_ASSERT(same_bits(a->squares, b->squares, slots));
        CU_ASSERT(b->steps == a->steps && b->rows == a->rows);
        CU_ASSERT(b->fingerprint == a->fingerprint && b->index_base == a->index_base);
        CU_ASSERT(b->options.loss == a->options.loss && b->options.lr == a->options.lr);
        CU_ASSERT(b->options.seed == state && b->options.drop_last == a->options.drop_last);
        CU_ASSERT(b->options.batch_size == a->options.batch_size && b->options.c == 0.5);
        CU_ASSERT_PTR_NULL(mbopt_model_summary(b));
        mbopt_model_free(a);
        mbopt_model_free(b);
    }
}

static void test_class_names_may_be_any_bytes(void)
{
    static const char *const names[] = {"",      "caf\xe9", "caf\xc3\xa9",        "\xed\xa0\x80",
                                        "a\\\t", "636166",  "\"checksum\":\"0000"};
    enum { CLASSES = sizeof names / sizeof *names };
    uint64_t state = 1;
    mbopt_model *model = sample_model(&state, 1, CLASSES, false, false);
    for (int k = 0; k < CLASSES; k++) {
        free(model->classes.names[k]);
        model->classes.names[k] = strdup(names[k]);
    }
    mbopt_model *loaded = round_trip(model);
    for (int k = 0; k < CLASSES; k++)
        CU_ASSERT_STRING_EQUAL(mbopt_model_class_name(loaded, k), names[k]);
    mbopt_model_free(model);
    mbopt_model_free(loaded);
}

static void test_where_it_ran_does_not_change_the_bytes(void)
{
    mbopt_model *elsewhere = small_model();
    elsewhere->options.device = MBOPT_DEVICE_CUDA;
    elsewhere->options.device_index = 1;
    elsewhere->options.engine = MBOPT_ENGINE_FUSED;
    elsewhere->options.team = MBOPT_TEAM_GRID;
    elsewhere->options.split = MBOPT_SPLIT_ROWS;
    elsewhere->options.threads = 3;
    const small_file a = saved(small_model()), b = saved(elsewhere);
    CU_ASSERT(a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0);
}

static void test_every_truncation_is_caught(void)
{
    const small_file file = saved(small_model());
    for (size_t size = 0; size < file.size; size++)
        assert_refused(file.bytes, size, "cut short");
    assert_refused(file.bytes, file.size + 1, "goes on after its last tensor");
}

static void test_every_flipped_bit_is_caught(void)
{
    small_file file = saved(small_model());
    unsigned char *bytes = (unsigned char *)file.bytes;
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        assert_refused(bytes, file.size, bit / 8 == file.size - 1 ? "checksum" : "cannot load bad");
        bytes[bit / 8] ^= 1 << bit % 8;
    }
}

static void test_other_files_are_named_for_what_they_are(void)
{
    static const char rows[] = "+1 1:0.5 2:1\n-1 3:1\n", foreign[] = "\2\0\0\0\0\0\0\0{}";
    assert_refused(rows, sizeof rows - 1, "it is not a model");
    assert_refused(foreign, sizeof foreign - 1, "not one of mbopt's");
    mbopt_model *model;
    ASSERT_FAILS(mbopt_model_load("absent", &model), MBOPT_ERR_FILE, "absent: No such file");
    ASSERT_FAILS(mbopt_model_load(".", &model), MBOPT_ERR_FILE, "Is a directory");
}

/* The small model with one change to its header, and a checksum made as the docs describe. */
static small_file edited(const char *old, const char *replacement)
{
    const small_file file = saved(small_model());
    const char *at = strstr(file.bytes + 8, old);
    if (!at) {
        CU_FAIL("the header lacks the text to change");
        return file;
    }
    const size_t before = at - file.bytes, removed = strlen(old), added = strlen(replacement);
    small_file result = file;
    result.size += added - removed;
    strcpy(result.bytes + before, replacement);
    memcpy(result.bytes + before + added, at + removed, file.size - before - removed);
    uint64_t length;
    memcpy(&length, file.bytes, 8);
    length += added - removed;
    memcpy(result.bytes, &length, 8);

    char *digits = strstr(result.bytes + 8, "checksum") + strlen("checksum\":\""), text[9];
    memset(digits, '0', 8);
    snprintf(text, sizeof text, "%08x", (unsigned)crc32_z(0, (Bytef *)result.bytes, result.size));
    memcpy(digits, text, 8);
    return result;
}

static void test_a_good_checksum_does_not_vouch_for_the_contents(void)
{
    static const char *const edits[][3] = {
        {"\"mbopt_format\":\"1\"", "\"mbopt_format\":\"2\"", "in format 2"},
        {"\"mbopt_format\":\"1\"", "\"mbopt_format\":\"one\"", "'mbopt_format'"},
        {"\"index_base\":\"1\"", "\"index_base\":\"2\"", "'index_base'"},
        {"\"rows\":\"37\"", "\"rows\":37", "'rows'"},
        {"\"fingerprint\":\"0\"", "\"fingerprint\":\"-3\"", "'fingerprint'"},
        {"\"options\"", "\"settings\"", "'options'"},
        {"logistic", "poisson", "not 'poisson'"},
        {"logistic", "squared", "2 classes do not suit"},
        {"delta\\\":\\\"1", "delta\\\":\\\"0", "--delta"},
        {"\\\"c0\\\",", "", "1 classes do not suit"},
        {"\\\"c0\\\",", "\\\"a\\\",\\\"b\\\",", "3 classes do not suit"},
        {"\\\"c0\\\"", "7", "'classes'"},
        {"\\\"c0\\\"", "{\\\"hex\\\":\\\"6z\\\"}", "'classes'"},
        {"[1,3]", "[2000000000,2000000000]", "'weights'"},
        {"[1,3]", "[1,-3]", "'weights'"},
        {"[1,3]", "[3,1]", "'intercept'"},
        {"[1,3]", "[1,3,1]", "'weights'"},
        {"F32", "F16", "'weights'"},
        {"[8,20]", "[-4,8]", "'weights'"},
        {"[8,20]", "[9223372036854775807,20]", "'weights'"},
        {"[8,20]", "[8,9223372036854775807]", "cut short"},
        {"\"shift\"", "\"other\"", "'shift'"},
        {"\"shift\"", "\"scale\"", "damaged"}};
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        const small_file file = edited(edits[i][0], edits[i][1]);
        assert_refused(file.bytes, file.size, edits[i][2]);
    }
    mbopt_model *model = small_model();
    model->weights[2] = NAN;
    const small_file file = saved(model);
    assert_refused(file.bytes, file.size, "not finite");
}

static void test_additions_by_later_releases_are_skipped(void)
{
    static const char *const edits[][2] = {
        {"\"rows\"", "\"new\":\"key\",\"rows\""},
        {"\\\"loss", "\\\"new-option\\\":\\\"1\\\",\\\"loss"},
        {"\"step\"", "\"new\":{\"dtype\":\"U8\",\"shape\":[0],\"data_offsets\":[0,0]},\"step\""}};
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        const small_file file = edited(edits[i][0], edits[i][1]);
        write_bytes("later", file.bytes, file.size);
        mbopt_model *model;
        ASSERT_OK(mbopt_model_load("later", &model));
        CU_ASSERT(mbopt_model_features(model) == 3);
        mbopt_model_free(model);
    }
}

/* Every release must open this file. It came from the conformance data: mbopt train three.svm
 * --optimizer adam --lr 0.05 --batch-size 7 --epochs 4 --sampling cyclic --scale standard */
static void test_a_format_1_model_still_loads(void)
{
    mbopt_model *model;
    ASSERT_OK(mbopt_model_load(TEST_FIXTURES "/models/format-1.safetensors", &model));
    CU_ASSERT(model->features == 6 && model->outputs == 3 && model->index_base == 1);
    CU_ASSERT(model->rows == 37 && model->steps == 24 && model->velocity && model->squares);
    CU_ASSERT(model->options.optimizer == MBOPT_OPTIMIZER_ADAM && model->options.lr == 0.05);
    CU_ASSERT(model->options.scale == MBOPT_SCALE_STANDARD && model->options.batch_size == 7);
    CU_ASSERT_STRING_EQUAL(mbopt_model_class_name(model, 2), "3");
    mbopt_model_free(model);
}

int main(void)
{
    CU_TestInfo tests[] = {TEST(test_random_models_come_back_bit_for_bit),
                           TEST(test_class_names_may_be_any_bytes),
                           TEST(test_where_it_ran_does_not_change_the_bytes),
                           TEST(test_every_truncation_is_caught),
                           TEST(test_every_flipped_bit_is_caught),
                           TEST(test_other_files_are_named_for_what_they_are),
                           TEST(test_a_good_checksum_does_not_vouch_for_the_contents),
                           TEST(test_additions_by_later_releases_are_skipped),
                           TEST(test_a_format_1_model_still_loads),
                           CU_TEST_INFO_NULL};
    return run_suite("model format", tests);
}
