/* A stepper's checks of its arguments, its threads, and the host's 16-bit conversions. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "math/halves.h"
#include "stepper/rig.h"

static float w[8], g[8];
static const mbopt_param good = {.name = "w", .weights = w, .gradient = g, .count = 4};

static void check_refusal(const char *flags, const mbopt_param *params, int count,
                          const mbopt_stepper_options *options, const char *text)
{
    mbopt_stepper *stepper = (mbopt_stepper *)w;
    ASSERT_FAILS(try_stepper(flags, params, count, options, &stepper), MBOPT_ERR_USAGE, text);
    CU_ASSERT_PTR_NULL(stepper);
}

static void test_what_training_would_derive_must_be_given(void)
{
    check_refusal("optimizer=sgd", &good, 1, NULL, "group 0: give lr");
    check_refusal("lr=1 C=1", &good, 1, NULL, "give l2 instead");
    check_refusal("lr=1 schedule=cosine epochs=3", &good, 1, NULL, "its length in steps");
    check_refusal("lr=1 schedule=inv", &good, 1, NULL, "needs decay_steps");
}

static void test_bad_buffers_are_refused_by_name(void)
{
    const struct {
        mbopt_param second;
        const char *text;
    } cases[] = {
        {{.weights = w + 4, .count = 4}, "the gradient of parameter '1': the pointer is NULL"},
        {{.weights = (char *)w + 17, .gradient = g + 4, .count = 1}, "not a multiple"},
        {{.weights = w + 3, .gradient = g + 4, .count = 4}, "'w' and the weights of '1' overlap"},
        {{.name = "w"}, "two parameters are named 'w'"},
        {{.name = "\xff"}, "'\\xff' is not printable"},
        {{.count = -1}, "cannot have -1 weights"},
        {{.count = INT64_MAX}, "cannot have"},
        {{.gradient_dtype = 3}, "unknown dtype"},
        {{.masters = w + 4}, "takes no masters"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check_refusal("lr=1", (mbopt_param[]){good, cases[i].second}, 2, NULL, cases[i].text);
    check_refusal("lr=1", NULL, 2, NULL, "no list of 2 parameters");
}

static void test_bad_options_and_settings_are_refused(void)
{
    mbopt_stepper_options options[5];
    for (int i = 0; i < 5; i++)
        options[i] = MBOPT_STEPPER_OPTIONS_INIT;
    options[0].size = 0;
    options[1].size += 8;
    options[2].clip_norm = NAN;
    options[3].gradient_scale = 1e39;
    options[4].threads = 0;
    const char *const texts[] = {"size 0", "no newer", "clip_norm", "gradient scale", "threads"};
    for (int i = 0; i < 5; i++)
        check_refusal("lr=1", &good, 1, &options[i], texts[i]);

    mbopt_stepper *stepper = new_stepper("lr=1", &good, 1, NULL);
    ASSERT_FAILS(mbopt_stepper_set_rate(stepper, 1, 1, NULL), MBOPT_ERR_USAGE, "no group 1");
    ASSERT_FAILS(mbopt_stepper_set_rate(stepper, 0, -1, NULL), MBOPT_ERR_USAGE, "not -1");
    ASSERT_FAILS(mbopt_stepper_set_gradient_scale(stepper, NAN, NULL), MBOPT_ERR_USAGE, "scale");
    ASSERT_FAILS(mbopt_stepper_describe(stepper, NULL, &(mbopt_stepper_info){0}), MBOPT_ERR_USAGE,
                 "sizeof(mbopt_stepper_info)");
    ASSERT_FAILS(mbopt_stepper_step(NULL, NULL), MBOPT_ERR_USAGE, "needs a stepper");
    mbopt_stepper_free(stepper);
}

static void test_options_from_an_older_header_get_defaults(void)
{
    mbopt_stepper_options old = {.size = offsetof(mbopt_stepper_options, gradient_scale)};
    mbopt_stepper *stepper = new_stepper("optimizer=sgd lr=1", &good, 1, &old);
    w[0] = 5, g[0] = 1;
    ASSERT_OK(mbopt_stepper_step(stepper, NULL));
    ASSERT_NEAR(w[0], 4, 0);
    mbopt_stepper_free(stepper);
}

enum { LARGE = 1600003, RUNS = 3 };

static void *step_often(void *stepper)
{
    for (int k = 0; k < 10; k++)
        mbopt_stepper_step(stepper, NULL);
    return NULL;
}

static void test_threads_and_other_steppers_change_no_bit(void)
{
    static float weights[RUNS][LARGE + 29], gradient[LARGE];
    uint64_t state = 1;
    for (int i = 0; i < LARGE; i++)
        gradient[i] = (float)random_unit(&state) + 0.1f;
    mbopt_stepper *steppers[RUNS];
    pthread_t threads[RUNS];
    for (int i = 0; i < RUNS; i++) {
        const mbopt_param param = {.weights = weights[i], .gradient = gradient, .count = LARGE};
        mbopt_stepper_options options = MBOPT_STEPPER_OPTIONS_INIT;
        options.clip_norm = 1;
        options.threads = 1 + 2 * i;
        steppers[i] = new_stepper("optimizer=momentum lr=1", &param, 1, &options);
        CU_ASSERT_FATAL(!pthread_create(&threads[i], NULL, step_often, steppers[i]));
    }
    for (int i = 0; i < RUNS; i++) {
        pthread_join(threads[i], NULL);
        mbopt_stepper_free(steppers[i]);
        int same = 0;
        for (int j = 0; j < LARGE; j++)
            same += weights[i][j] < 0 && weights[i][j] == weights[0][j];
        CU_ASSERT_EQUAL(same, LARGE);
    }
}

/* Each finite value by the format's definition, and the floats around its tie with the next. */
static void test_every_float16_converts_both_ways(void)
{
    int wrong = 0;
    for (int bits = 0; bits < 0x7c00; bits++) {
        const int exponent = bits >> 10, power = (exponent ? exponent : 1) - 25;
        const float value = ldexpf((float)((bits & 0x3ff) + (exponent ? 0x400 : 0)), power);
        const float tie = value + ldexpf(0.5f, power);
        wrong += mbopt_from_f16(bits) != value || mbopt_from_f16(bits | 0x8000) != -value ||
                 mbopt_to_f16(-value) != (bits | 0x8000) || mbopt_to_f16(tie) != bits + bits % 2 ||
                 mbopt_to_f16(nextafterf(tie, 0)) != bits ||
                 mbopt_to_f16(nextafterf(tie, INFINITY)) != bits + 1;
    }
    CU_ASSERT_EQUAL(wrong, 0);
    const float nan_that_would_carry = mbopt_float_of(0x7fffffff);
    CU_ASSERT(isnan(mbopt_from_f16(mbopt_to_f16(nan_that_would_carry))));
    CU_ASSERT(isnan(mbopt_from_bf16(mbopt_to_bf16(nan_that_would_carry))));
}

int main(void)
{
    CU_TestInfo tests[] = {TEST(test_what_training_would_derive_must_be_given),
                           TEST(test_bad_buffers_are_refused_by_name),
                           TEST(test_bad_options_and_settings_are_refused),
                           TEST(test_options_from_an_older_header_get_defaults),
                           TEST(test_threads_and_other_steppers_change_no_bit),
                           TEST(test_every_float16_converts_both_ways),
                           CU_TEST_INFO_NULL};
    return run_suite("stepper on the host", tests);
}
