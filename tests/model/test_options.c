#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/option_value.h"
#include "core/options.h"
#include "support/harness.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void test_defaults_are_the_documented_ones(void)
{
    const mbopt_options o = MBOPT_OPTIONS_INIT;
    ASSERT_OK(mbopt_options_check(&o));
    CU_ASSERT(o.size == sizeof o);
    CU_ASSERT(o.loss == MBOPT_LOSS_LOGISTIC && o.scale == MBOPT_SCALE_RANGE);
    CU_ASSERT(o.optimizer == MBOPT_OPTIMIZER_AUTO && o.sampling == MBOPT_SAMPLING_SHUFFLE);
    CU_ASSERT(o.device == MBOPT_DEVICE_AUTO && o.device_index == MBOPT_AUTO);
    CU_ASSERT(o.delta == 1 && o.weight_decay == 0.01 && o.decay_factor == 0.1);
    CU_ASSERT(o.warmup == 0 && o.seed == 0);
    CU_ASSERT(!o.no_intercept && !o.drop_last && !o.no_debias_momentum && !o.history);
    CU_ASSERT(!o.on_progress && !o.on_remark);
    const double reals[] = {o.l2, o.c, o.lr, o.beta1, o.beta2, o.eps, o.epochs, o.tol};
    for (size_t i = 0; i < COUNT(reals); i++)
        CU_ASSERT(reals[i] == MBOPT_AUTO);
    const int64_t counts[] = {o.decay_steps, o.batch_size, o.steps, o.threads};
    for (size_t i = 0; i < COUNT(counts); i++)
        CU_ASSERT(counts[i] == MBOPT_AUTO);
}

#define ASSERT_SETS(name, text, field, expected)                                                   \
    do {                                                                                           \
        mbopt_options changed = MBOPT_OPTIONS_INIT;                                                \
        ASSERT_OK(mbopt_options_set(&changed, (name), (text)));                                    \
        CU_ASSERT(changed.field == (expected));                                                    \
    } while (0)

static void test_each_name_sets_its_own_field(void)
{
    ASSERT_SETS("loss", "squared-hinge", loss, MBOPT_LOSS_SQUARED_HINGE);
    ASSERT_SETS("delta", "+2.5", delta, 2.5);
    ASSERT_SETS("l2", "0", l2, 0);
    ASSERT_SETS("C", "1e2", c, 100);
    ASSERT_SETS("scale", "standard", scale, MBOPT_SCALE_STANDARD);
    ASSERT_SETS("no-intercept", NULL, no_intercept, true);
    ASSERT_SETS("optimizer", "momentum-ema", optimizer, MBOPT_OPTIMIZER_MOMENTUM_EMA);
    ASSERT_SETS("lr", ".5", lr, 0.5);
    ASSERT_SETS("beta1", "0", beta1, 0);
    ASSERT_SETS("beta2", "0.9999", beta2, 0.9999);
    ASSERT_SETS("eps", "1e-30", eps, 1e-30);
    ASSERT_SETS("eps-place", "inside", eps_place, MBOPT_EPS_INSIDE);
    ASSERT_SETS("weight-decay", "0.25", weight_decay, 0.25);
    ASSERT_SETS("no-debias-momentum", NULL, no_debias_momentum, true);
    ASSERT_SETS("schedule", "inv", schedule, MBOPT_SCHEDULE_INV);
    ASSERT_SETS("warmup", "7", warmup, 7);
    ASSERT_SETS("decay-steps", "9", decay_steps, 9);
    ASSERT_SETS("decay-factor", "1", decay_factor, 1);
    ASSERT_SETS("batch-size", "full", batch_size, MBOPT_FULL_BATCH);
    ASSERT_SETS("sampling", "subset", sampling, MBOPT_SAMPLING_SUBSET);
    ASSERT_SETS("drop-last", NULL, drop_last, true);
    ASSERT_SETS("seed", "18446744073709551615", seed, UINT64_MAX);
    ASSERT_SETS("epochs", "0.5", epochs, 0.5);
    ASSERT_SETS("steps", "1e10", steps, 10000000000);
    ASSERT_SETS("tol", "1e-6", tol, 1e-6);
    ASSERT_SETS("device", "cuda:3", device, MBOPT_DEVICE_CUDA);
    ASSERT_SETS("device", "cuda:3", device_index, 3);
    ASSERT_SETS("engine", "cublas", engine, MBOPT_ENGINE_CUBLAS);
    ASSERT_SETS("team", "cluster", team, MBOPT_TEAM_CLUSTER);
    ASSERT_SETS("split", "columns", split, MBOPT_SPLIT_COLUMNS);
    ASSERT_SETS("simd", "avx2", simd, MBOPT_SIMD_AVX2);
    ASSERT_SETS("device-memory", "4097", device_memory, 4097);
    ASSERT_SETS("device-memory", "64k", device_memory, 65536);
    ASSERT_SETS("device-memory", "1.5G", device_memory, 1610612736);
    ASSERT_SETS("threads", "1024", threads, 1024);
}

static void test_a_later_value_replaces_an_earlier_one(void)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    ASSERT_OK(mbopt_options_set(&options, "device", "cuda:2"));
    ASSERT_OK(mbopt_options_set(&options, "device", "cuda"));
    ASSERT_OK(mbopt_options_set(&options, "lr", "0.1"));
    ASSERT_OK(mbopt_options_set(&options, "lr", "auto"));
    CU_ASSERT(options.device_index == MBOPT_AUTO && options.lr == MBOPT_AUTO);
}

static void test_bad_values_are_refused_and_change_nothing(void)
{
    /* clang-format off */
    static const char *const bad[][2] = {
        {"lr", "0"}, {"lr", "-1"}, {"lr", "nan"}, {"lr", "inf"}, {"lr", "1e39"}, {"lr", "1e-50"},
        {"lr", "0,1"}, {"lr", "0.1x"}, {"lr", " 1"}, {"lr", ""}, {"lr", NULL}, {"lr", "full"},
        {"l2", "-1"}, {"C", "0"}, {"delta", "auto"}, {"tol", "0"}, {"eps", "1e-31"},
        {"beta1", "1"}, {"beta2", "-0.1"}, {"decay-factor", "0"}, {"decay-factor", "1.01"},
        {"decay-steps", "0"}, {"batch-size", "0"}, {"batch-size", "1.5"}, {"batch-size", "inf"},
        {"steps", "1e30"}, {"steps", "full"}, {"epochs", "-1"}, {"threads", "0"},
        {"device-memory", "0"}, {"device-memory", "M"}, {"device-memory", "-1"},
        {"device-memory", "2GB"}, {"device-memory", "1e30K"}, {"device-memory", "nanG"},
        {"threads", "1025"}, {"threads", "4294967297"}, {"seed", "-1"}, {"seed", "1.5"},
        {"seed", "18446744073709551616"}, {"device", "cuda:"}, {"device", "cuda:-1"},
        {"device", "cpu:0"}, {"device", "cuda:4294967296"}, {"loss", "0"}, {"drop-last", "yes"}};
    /* clang-format on */
    for (size_t i = 0; i < COUNT(bad); i++) {
        mbopt_options options = MBOPT_OPTIONS_INIT;
        char before[MBOPT_OPTION_TEXT_BYTES], after[MBOPT_OPTION_TEXT_BYTES];
        mbopt_option_format(mbopt_option_find(bad[i][0]), &options, before);
        ASSERT_FAILS(mbopt_options_set(&options, bad[i][0], bad[i][1]), MBOPT_ERR_USAGE, bad[i][0]);
        mbopt_option_format(mbopt_option_find(bad[i][0]), &options, after);
        CU_ASSERT_STRING_EQUAL(before, after);
    }
}

static void test_a_bad_word_lists_the_right_ones(void)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    ASSERT_FAILS(mbopt_options_set(&options, "loss", "log"), MBOPT_ERR_USAGE,
                 "--loss takes logistic, hinge, squared-hinge, squared or huber, not 'log'");
    ASSERT_FAILS(mbopt_options_set(&options, "device", "gpu"), MBOPT_ERR_USAGE,
                 "auto, cpu or cuda[:N]");
    ASSERT_FAILS(mbopt_options_set(&options, "rate", "1"), MBOPT_ERR_USAGE, "no option 'rate'");
}

#define ASSERT_CHECK_REFUSES(field, value, message)                                                \
    do {                                                                                           \
        mbopt_options changed = MBOPT_OPTIONS_INIT;                                                \
        changed.field = (value);                                                                   \
        ASSERT_FAILS(mbopt_options_check(&changed), MBOPT_ERR_USAGE, (message));                   \
    } while (0)

static void test_fields_set_from_c_are_checked_too(void)
{
    ASSERT_CHECK_REFUSES(lr, NAN, "--lr");
    ASSERT_CHECK_REFUSES(epochs, INFINITY, "--epochs");
    ASSERT_CHECK_REFUSES(delta, MBOPT_AUTO, "--delta");
    ASSERT_CHECK_REFUSES(batch_size, -2, "not '-2'");
    ASSERT_CHECK_REFUSES(optimizer, (mbopt_optimizer)99, "--optimizer");
    ASSERT_CHECK_REFUSES(device_index, -2, "--device");
    ASSERT_CHECK_REFUSES(size, 0, "MBOPT_OPTIONS_INIT");
    ASSERT_CHECK_REFUSES(size, sizeof(mbopt_options) + 8, "no newer than the library");
}

static void test_clashes_say_why(void)
{
    static const char *const clashes[][5] = {
        {"l2", "0", "C", "1", "same penalty"},
        {"device", "cpu", "engine", "fused", "--engine applies only to CUDA"},
        {"device", "cpu", "team", "warp", "--team applies only to CUDA"},
        {"device", "cpu", "split", "rows", "--split applies only to CUDA"},
        {"engine", "cublas", "team", "grid", "--team applies only to the fused engine"},
        {"engine", "cublas", "split", "rows", "--split applies only to the fused engine"},
        {"team", "warp", "split", "rows", "--team warp has only one"},
        {"team", "block", "split", "columns", "--team block has only one"}};
    for (size_t i = 0; i < COUNT(clashes); i++) {
        mbopt_options options = MBOPT_OPTIONS_INIT;
        ASSERT_OK(mbopt_options_set(&options, clashes[i][0], clashes[i][1]));
        ASSERT_OK(mbopt_options_check(&options));
        ASSERT_OK(mbopt_options_set(&options, clashes[i][2], clashes[i][3]));
        ASSERT_FAILS(mbopt_options_check(&options), MBOPT_ERR_USAGE, clashes[i][4]);
    }
}

static void test_an_older_header_gets_defaults_for_newer_fields(void)
{
    mbopt_options older, imported;
    older.threads = -7; /* past the end of the older struct */
    mbopt_options_init(&older, offsetof(mbopt_options, threads));
    ASSERT_OK(mbopt_options_set(&older, "seed", "5"));
    ASSERT_FAILS(mbopt_options_set(&older, "threads", "2"), MBOPT_ERR_USAGE, "no option");
    CU_ASSERT(older.threads == -7);
    ASSERT_OK(mbopt_options_import(&older, &imported));
    CU_ASSERT(imported.seed == 5 && imported.threads == MBOPT_AUTO);
    CU_ASSERT(imported.size == sizeof imported);
    ASSERT_OK(mbopt_options_import(NULL, &imported));
    CU_ASSERT(imported.seed == 0);
}

static void test_every_listed_word_is_accepted(void)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    int words = 0;
    for (size_t i = 0; mbopt_option_at(i); i++)
        for (const char *const *word = mbopt_option_at(i)->choices; word && *word; word++, words++)
            ASSERT_OK(mbopt_options_set(&options, mbopt_option_at(i)->name, *word));
    CU_ASSERT(words == 5 + 3 + 10 + 3 + 9 + 5 + 3 + 3 + 5 + 3 + 4); /* the enums of mbopt.h */
    CU_ASSERT_STRING_EQUAL(mbopt_option_choice("optimizer", MBOPT_OPTIMIZER_SGD), "sgd");
}

static void test_numbers_survive_their_text(void)
{
    const mbopt_option *lr = mbopt_option_find("lr");
    mbopt_options options = MBOPT_OPTIONS_INIT, reread = MBOPT_OPTIONS_INIT;
    char text[MBOPT_OPTION_TEXT_BYTES];
    uint64_t state = 1;
    for (int trial = 0; trial < 2000; trial++) {
        options.lr = pow(10, 70 * random_unit(&state) - 35);
        mbopt_option_format(lr, &options, text);
        ASSERT_OK(mbopt_options_set(&reread, "lr", text));
        CU_ASSERT(reread.lr == options.lr);
    }
    options.lr = 0.1;
    mbopt_option_format(lr, &options, text);
    CU_ASSERT_STRING_EQUAL(text, "0.1");
}

int main(void)
{
    CU_TestInfo tests[] = {TEST(test_defaults_are_the_documented_ones),
                           TEST(test_each_name_sets_its_own_field),
                           TEST(test_a_later_value_replaces_an_earlier_one),
                           TEST(test_bad_values_are_refused_and_change_nothing),
                           TEST(test_a_bad_word_lists_the_right_ones),
                           TEST(test_fields_set_from_c_are_checked_too),
                           TEST(test_clashes_say_why),
                           TEST(test_an_older_header_gets_defaults_for_newer_fields),
                           TEST(test_every_listed_word_is_accepted),
                           TEST(test_numbers_survive_their_text),
                           CU_TEST_INFO_NULL};
    return run_suite("options", tests);
}
