/* What every CUnit program here shares. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdbool.h>

#include "mbopt.h"

/* clang-format off */
#define TEST(function) {#function, function}
/* clang-format on */

/* Runs `tests`, which end in CU_TEST_INFO_NULL, in a fresh temporary working directory that is
 * removed afterwards. Returns main's exit status. */
int run_suite(const char *name, CU_TestInfo *tests);

/* Exits as skipped unless a card can be used; as failed, if MBOPT_REQUIRE_CUDA is set. */
void require_cuda(void);

/* Ends the test, showing the library's message, unless the call succeeds. */
#define ASSERT_OK(call) check_ok((call), #call, __FILE__, __LINE__)

/* The call returns `status`, and its message contains `text`. */
#define ASSERT_FAILS(call, status, text) check_fails((call), (status), (text), __FILE__, __LINE__)

/* |actual - expected| <= tolerance, which a NaN never is. */
#define ASSERT_NEAR(actual, expected, tolerance)                                                   \
    check_near((actual), (expected), (tolerance), #actual, __FILE__, __LINE__)

void check_ok(mbopt_status status, const char *call, const char *file, int line);
bool check_fails(mbopt_status status, mbopt_status expected, const char *text, const char *file,
                 int line);
bool check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line);

/* A seeded stream for property tests, uniform on [0, 1). */
double random_unit(uint64_t *state);
