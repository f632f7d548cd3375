#include "support/harness.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int run_suite(const char *name, CU_TestInfo *tests)
{
    char folder[] = P_tmpdir "/mbopt-test-XXXXXX";
    CU_SuiteInfo suites[] = {{.pName = name, .pTests = tests}, CU_SUITE_INFO_NULL};
    if (!mkdtemp(folder) || chdir(folder) || CU_initialize_registry() || CU_register_suites(suites))
        return EXIT_FAILURE;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    const bool passed = CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_failures() == 0 &&
                        CU_get_number_of_asserts() > 0;
    CU_cleanup_registry();
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

void require_cuda(void)
{
    int count;
    if (mbopt_cuda_device_count(&count) == MBOPT_OK)
        return;
    printf("no card to run on: %s\n", mbopt_last_error());
    exit(getenv("MBOPT_REQUIRE_CUDA") ? EXIT_FAILURE : TEST_SKIP_STATUS);
}

void check_ok(mbopt_status status, const char *call, const char *file, int line)
{
    if (status != MBOPT_OK)
        printf("\n%s:%d: %s\n", file, line, mbopt_last_error());
    CU_assertImplementation(status == MBOPT_OK, line, call, file, "", CU_TRUE);
}

bool check_fails(mbopt_status status, mbopt_status expected, const char *text, const char *file,
                 int line)
{
    const bool passed = status == expected && strstr(mbopt_last_error(), text);
    if (!passed)
        printf("\n%s:%d: wanted status %d with \"%s\"; got %d with \"%s\"\n", file, line, expected,
               text, status, status == MBOPT_OK ? "" : mbopt_last_error());
    return CU_assertImplementation(passed, line, text, file, "", CU_FALSE);
}

bool check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line)
{
    const bool passed = fabs(actual - expected) <= tolerance;
    if (!passed)
        printf("\n%s:%d: %s is %.9g, not %.9g within %.3g\n", file, line, what, actual, expected,
               tolerance);
    return CU_assertImplementation(passed, line, what, file, "", CU_FALSE);
}

/* The top bits of a 64-bit linear congruential generator. */
double random_unit(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) * 0x1p-53;
}
