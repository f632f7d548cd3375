#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "fuzz.h"

/* Or no changed file would get past it. */
static void mend_checksum(char *file, size_t size)
{
    static const char key[] = "\"checksum\":\"";
    enum { DIGITS = 8 };
    char *found = size > DIGITS ? memmem(file, size - DIGITS, key, strlen(key)) : NULL;
    if (!found)
        return;
    char *digits = found + strlen(key), text[DIGITS + 1];
    memset(digits, '0', DIGITS);
    snprintf(text, sizeof text, "%08lx", crc32_z(0, (const Bytef *)file, size));
    memcpy(digits, text, DIGITS);
}

static void use(const mbopt_model *model)
{
    for (int k = 0; k < mbopt_model_classes(model); k++)
        REQUIRE(mbopt_model_class_name(model, k));
    const bool has_names = mbopt_model_feature_name(model, 0) != NULL;
    for (int64_t j = 0; has_names && j < mbopt_model_features(model); j++)
        REQUIRE(mbopt_model_feature_name(model, j));
    mbopt_data *data;
    if (mbopt_data_read(TEST_FIXTURES "/inputs/missing-cells.csv", NULL, model, &data) == MBOPT_OK)
        REQUIRE(mbopt_data_features(data) == mbopt_model_features(model));
    mbopt_data_free(data);
    REQUIRE(mbopt_model_save(model, "/dev/null") == MBOPT_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *file = malloc(size + 1);
    REQUIRE(file);
    memcpy(file, bytes, size);
    mend_checksum(file, size);
    mbopt_model *model;
    if (mbopt_model_load(fuzz_file(file, size), &model) == MBOPT_OK)
        use(model);
    mbopt_model_free(model);
    free(file);
    return 0;
}
