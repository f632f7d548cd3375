/* What a training loop needs around the rules. The expected values are worked out by hand, and on
 * a card the steps are replays of a graph. */
#include <math.h>
#include <string.h>

#include "stepper/rig.h"

#define F32 MBOPT_DTYPE_F32
#define BF16 MBOPT_DTYPE_BF16
#define F16 MBOPT_DTYPE_F16

static replay start(const char *flags, const mbopt_param *params, int count,
                    const mbopt_stepper_options *options)
{
    return new_replay(new_stepper(flags, params, count, options), true);
}

static void finish(replay step)
{
    free_replay(step);
    free_buffers();
}

static bool weights_are(const mbopt_param *param, double value, double tolerance)
{
    return all_near(param->weights, param->dtype, param->count, value, tolerance);
}

static bool gradient_is(const mbopt_param *param, double value)
{
    return all_near(param->gradient, param->gradient_dtype, param->count, value, 0);
}

static void set_gradient(const mbopt_param *param, float value)
{
    fill(param->gradient, param->gradient_dtype, value, param->count);
}

static void test_groups_keep_their_own_rules_rates_and_schedules(void)
{
    const mbopt_options rules[] = {options_from("optimizer=sgd lr=1 warmup=4"),
                                   options_from("optimizer=momentum lr=0.5 beta1=0.5"),
                                   options_from("optimizer=adam lr=0.25")};
    mbopt_param params[3];
    mbopt_param_group groups[4] = {[3] = {rules, NULL, 0}};
    for (int i = 0; i < 3; i++) {
        params[i] = new_param(NULL, 5 + 600 * i, F32, F32);
        set_gradient(&params[i], 2);
        groups[i] = (mbopt_param_group){&rules[i], &params[i], 1};
    }
    mbopt_stepper *stepper;
    ASSERT_OK(mbopt_stepper_create(groups, 4, &rig_options, rig_stream, &stepper));
    const replay step = new_replay(stepper, true);
    run_replay(step);
    ASSERT_OK(mbopt_stepper_set_rate(stepper, 1, 0, rig_stream));
    run_replay(step);
    CU_ASSERT(weights_are(&params[0], -2 * (0.25 + 0.5), 0));
    CU_ASSERT(weights_are(&params[1], -1 - 0.5, 0));
    CU_ASSERT(weights_are(&params[2], -0.25 * 2, 1e-6));
    CU_ASSERT(gradient_is(&params[2], 2));
    CU_ASSERT(isnan(info_of(stepper).gradient_norm));
    finish(step);
}

/* Each step moves a weight by -gradient / 2, and then 1 / 2 towards zero. */
static void test_l1_shrinks_weights_and_stops_at_zero(void)
{
    const mbopt_param params[] = {new_param(NULL, 37, F32, F32), new_param(NULL, 5, BF16, F32)};
    set_gradient(&params[0], 3);
    set_gradient(&params[1], 0.75f);
    const replay step = start("optimizer=sgd lr=0.5 l1=1", params, 2, &rig_options);
    run_replay(step);
    run_replay(step);
    CU_ASSERT(weights_are(&params[0], -2, 0));
    CU_ASSERT(weights_are(&params[1], 0, 0));
    finish(step);
}

static void test_the_rate_and_scale_change_in_the_order_of_the_stream(void)
{
    const mbopt_param param = new_param(NULL, 9, F32, F32);
    set_gradient(&param, 1);
    mbopt_stepper_options options = rig_options;
    options.gradient_scale = 0.5;
    const replay step = start("optimizer=sgd lr=1", &param, 1, &options);
    run_replay(step);
    ASSERT_OK(mbopt_stepper_set_rate(step.stepper, 0, 8, rig_stream));
    run_replay(step);
    ASSERT_OK(mbopt_stepper_set_gradient_scale(step.stepper, 4, rig_stream));
    run_replay(step);
    ASSERT_OK(mbopt_stepper_set_rate(step.stepper, 0, 1000, rig_stream));
    CU_ASSERT(weights_are(&param, -(0.5 + 4 + 32), 0));
    finish(step);
}

/* 9 elements of 4 and 16 of 4 have norms 12 and 16, and together 20. */
static void test_clipping_uses_the_global_norm_of_the_scaled_gradient(void)
{
    const mbopt_param params[] = {new_param(NULL, 9, F32, F32), new_param(NULL, 16, F32, BF16)};
    mbopt_stepper_options options = rig_options;
    options.clip_norm = 5;
    options.gradient_scale = 0.5;
    const replay step = start("optimizer=sgd lr=1", params, 2, &options);
    const float gradients[] = {8, 1, 0, 0x1p100f}; /* the last one's square is past float32 */
    const double weights[] = {-1, -1.5, -1.5, -2.5};
    for (int k = 0; k < 4; k++) {
        for (int i = 0; i < 2; i++)
            set_gradient(&params[i], gradients[k]);
        run_replay(step);
        ASSERT_NEAR(info_of(step.stepper).gradient_norm, 2.5 * gradients[k], 1e-9 * gradients[k]);
        CU_ASSERT(weights_are(&params[0], weights[k], 1e-6));
        CU_ASSERT(weights_are(&params[1], weights[k], 1e-6));
    }
    finish(step);
}

/* Under a steady gradient Adam moves by the rate, if its step count and state are right. */
static void test_a_skipped_step_advances_nothing_but_still_zeroes(void)
{
    const mbopt_param params[] = {new_param(NULL, 8195, F32, F32), new_param(NULL, 7, F16, F16)};
    mbopt_stepper_options options = rig_options;
    options.skip_non_finite = options.zero_gradients = true;
    const replay step = start("optimizer=adam lr=1 schedule=linear steps=4", params, 2, &options);
    const float faults[] = {NAN, 3, INFINITY, -INFINITY, 3};
    const double weights[] = {0, -1, -1, -1, -1.75};
    for (int k = 0; k < 5; k++) {
        const mbopt_param *faulty = &params[k % 2];
        for (int i = 0; i < 2; i++)
            set_gradient(&params[i], 3);
        put((char *)faulty->gradient + (faulty->count - 1) * (k % 2 ? 2 : 4),
            faulty->gradient_dtype, &faults[k], 1);
        run_replay(step);
        CU_ASSERT_EQUAL(info_of(step.stepper).skipped, !isfinite(faults[k]));
        for (int i = 0; i < 2; i++)
            CU_ASSERT(weights_are(&params[i], weights[k], 1e-5) && gradient_is(&params[i], 0));
    }
    CU_ASSERT(info_of(step.stepper).steps == 2 && info_of(step.stepper).skipped_steps == 3);

    set_gradient(&params[0], 1e30f);
    ASSERT_OK(mbopt_stepper_set_gradient_scale(step.stepper, 1e30, rig_stream));
    run_replay(step);
    CU_ASSERT(info_of(step.stepper).skipped);
    finish(step);
}

/* Each step is too small to move a 16-bit weight of 1. */
static void test_masters_gather_what_16_bits_would_lose(void)
{
    mbopt_param params[] = {new_param(NULL, 37, BF16, BF16), new_param(NULL, 37, F16, F32),
                            new_param(NULL, 37, BF16, F16)};
    params[2].masters = new_buffer(37, F32, 1);
    fill(params[2].masters, F32, 1 + 0x1p-20f, 37);
    for (int i = 0; i < 3; i++) {
        fill(params[i].weights, params[i].dtype, 1, 37);
        set_gradient(&params[i], 0x1p-13f);
    }
    const replay step = start("optimizer=sgd lr=1", params, 3, &rig_options);
    for (int k = 1; k <= 32; k++) {
        run_replay(step);
        for (int i = 0; i < 3 && (k == 1 || k == 32); i++)
            CU_ASSERT(weights_are(&params[i], k == 1 ? 1 : 1 - 0x1p-8, 0));
    }
    CU_ASSERT(all_near(params[2].masters, F32, 37, 1 + 0x1p-20 - 0x1p-8, 0));
    finish(step);
}

static void test_weights_round_to_the_nearest_and_ties_to_even(void)
{
    enum { COUNT = 10 };
    const float masters[COUNT] = {1 + 0x1p-8f, 1 + 0x3p-8f, 1 + 0x1p-11f, 1 + 0x3p-11f, -65519,
                                  65520,       0x1p-25f,    0x3p-25f,     0x7ffp-25f,   3.4e38f};
    const uint16_t expected[2][COUNT] = {
        {0x3f80, 0x3f82, 0x3f80, 0x3f80, 0xc780, 0x4780, 0x3300, 0x33c0, 0x3880, 0x7f80},
        {0x3c04, 0x3c0c, 0x3c00, 0x3c02, 0xfbff, 0x7c00, 0x0000, 0x0002, 0x0400, 0x7c00}};
    for (int i = 0; i < 2; i++) {
        mbopt_param param = new_param(NULL, COUNT, i ? F16 : BF16, F32);
        param.masters = new_buffer(COUNT, F32, 0);
        put(param.masters, F32, masters, COUNT);
        const replay step = start("optimizer=sgd lr=1", &param, 1, &rig_options);
        run_replay(step);
        uint16_t found[COUNT];
        copy_bytes(found, param.weights, sizeof found);
        CU_ASSERT(!memcmp(found, expected[i], sizeof found));
        finish(step);
    }
}

static void test_every_element_is_stepped_once_at_any_size_and_alignment(void)
{
    enum { COUNT = 120 };
    static const int sizes[] = {0, 1, 5, 255, 1024, 1025, 8191, 8192, 8193, 16400};
    uint64_t state = 5;
    mbopt_param params[COUNT];
    int64_t total = 0;
    for (int i = 0; i < COUNT; i++) {
        const int count = sizes[i % 10], offset = (int)(random_unit(&state) * 34);
        const mbopt_dtype dtype = i % 3, gradient_dtype = (int)(random_unit(&state) * 3);
        params[i] = (mbopt_param){
            .weights = new_buffer(count, dtype, offset),
            .gradient = new_buffer(count, gradient_dtype, offset + (i % 7 == 0)),
            .count = count,
            .dtype = dtype,
            .gradient_dtype = gradient_dtype,
            .masters = dtype && i % 4 == 0 ? new_buffer(count, F32, i % 8 ? 0 : offset) : NULL};
        set_gradient(&params[i], i % 2 ? 2 : -2);
        total += count;
    }
    mbopt_stepper_options options = rig_options;
    options.skip_non_finite = options.zero_gradients = true;
    const replay step = start("optimizer=adam lr=0.5", params, COUNT, &options);
    run_replay(step);
    for (int i = 0; i < COUNT; i++)
        CU_ASSERT(weights_are(&params[i], i % 2 ? -0.5 : 0.5, 1e-6) && gradient_is(&params[i], 0));
    ASSERT_NEAR(info_of(step.stepper).gradient_norm, 2 * sqrt((double)total), 1e-9);
    finish(step);
}

static void test_a_stepper_with_no_weights_still_counts(void)
{
    const mbopt_param empty = {0};
    mbopt_stepper_options options = rig_options;
    options.clip_norm = 1;
    const replay step = start("lr=1", &empty, 1, &options);
    run_replay(step);
    CU_ASSERT(info_of(step.stepper).steps == 1 && info_of(step.stepper).gradient_norm == 0);
    finish(step);
}

int main(int argc, char **argv)
{
    CU_TestInfo tests[] = {TEST(test_groups_keep_their_own_rules_rates_and_schedules),
                           TEST(test_l1_shrinks_weights_and_stops_at_zero),
                           TEST(test_the_rate_and_scale_change_in_the_order_of_the_stream),
                           TEST(test_clipping_uses_the_global_norm_of_the_scaled_gradient),
                           TEST(test_a_skipped_step_advances_nothing_but_still_zeroes),
                           TEST(test_masters_gather_what_16_bits_would_lose),
                           TEST(test_weights_round_to_the_nearest_and_ties_to_even),
                           TEST(test_every_element_is_stepped_once_at_any_size_and_alignment),
                           TEST(test_a_stepper_with_no_weights_still_counts),
                           CU_TEST_INFO_NULL};
    return run_stepper_suite(argc, argv, "stepper", tests);
}
