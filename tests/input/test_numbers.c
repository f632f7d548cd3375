/* The parsers of numbers, held to strtof bit for bit. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/number.h"
#include "core/quick_number.h"
#include "support/harness.h"

enum { TRIALS = 100000, TEXT_BYTES = 128 };

static int below(uint64_t *state, int limit)
{
    return (int)(random_unit(state) * limit);
}

static void expect(const char *text, const char *end, float value)
{
    char *right_end;
    const float right = strtof(text, &right_end);
    if (end == right_end && value == right && !signbit(value) == !signbit(right))
        return;
    fprintf(stderr, "'%s' was read as %a, and not %a, or ends elsewhere\n", text, value, right);
    CU_FAIL_FATAL("misread");
}

/* Returns whether the quick parser took it. */
static bool check(const char *number)
{
    char text[TEXT_BYTES + MBOPT_QUICK_NUMBER_BYTES] = "";
    const int length = snprintf(text, TEXT_BYTES, "%s,12.5", number) - (int)strlen(",12.5");
    float value;
    const char *end = mbopt_parse_float(text, text + sizeof text, &value);
    if (end)
        expect(text, end, value);
    if (mbopt_parse_short_whole(text, length, &value))
        expect(text, text + length, value);
    end = mbopt_parse_float_quickly('.', text, &value);
    if (end)
        expect(text, end, value);
    return end;
}

static void test_usual_numbers_are_read_quickly_and_rightly(void)
{
    uint64_t state = 1;
    int quick = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double number = (random_unit(&state) - 0.5) * pow(10, below(&state, 9) - 2);
        const int digits = below(&state, 19);
        char text[TEXT_BYTES];
        snprintf(text, sizeof text, trial % 2 ? "%.*e" : "%.*g", digits, number);
        quick += check(text);
    }
    CU_ASSERT(quick > 0.99 * TRIALS);
}

/* Each is cut to some number of digits, and may be nudged in its last one. */
static void test_numbers_near_halfway_between_floats(void)
{
    uint64_t state = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        const float low = ldexpf((float)(1 + random_unit(&state)), below(&state, 120) - 60);
        const double halfway = ((double)low + nextafterf(low, INFINITY)) / 2;
        char text[TEXT_BYTES];
        snprintf(text, sizeof text, trial % 2 ? "%.*e" : "%.*f", 6 + below(&state, 25), halfway);
        check(text);
        char *last = text + strcspn(text, "e") - 1;
        *last = (char)('0' + below(&state, 10));
        check(text);
    }
}

static void test_any_mixture_of_the_characters_of_numbers(void)
{
    static const char characters[] = "00000012345678999..-+eE/: \xb0";
    uint64_t state = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[TEXT_BYTES] = "";
        const int length = 1 + below(&state, trial % 2 ? 8 : 40);
        for (int i = 0; i < length; i++)
            text[i] =
                characters[below(&state, i > 2 && i < length - 5 ? 18 : sizeof characters - 1)];
        check(text);
    }
}

static void test_edges(void)
{
    CU_ASSERT(check("0") && check("-0") && check("-0.0e+00") && check("5.") && check(".5"));
    CU_ASSERT(check("16777216") && check("999999999999999.999999999999999"));
    CU_ASSERT(!check("") && !check("-") && !check(".") && !check("1e+39") && !check("1e-46"));
    CU_ASSERT(!check("16777217") && !check("16777217.00000000000001"));
    CU_ASSERT(!check("0.00000000000000001") && !check("1234567890123456.5"));
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(test_usual_numbers_are_read_quickly_and_rightly),
        TEST(test_numbers_near_halfway_between_floats),
        TEST(test_any_mixture_of_the_characters_of_numbers),
        TEST(test_edges),
        CU_TEST_INFO_NULL,
    };
    return run_suite("numbers", tests);
}
