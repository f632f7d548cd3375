/* The card's back-end table on sparse rows of awkward shapes. On a card with little memory, these
 * sizes also take several slabs to a pass, and several stages and turns to a leg. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "math/loss.h"
#include "support/harness.h"
#include "train/devices.h"
#include "train/sparse_table.h"

enum { SKIPPED_ENTRIES = 3 };

typedef struct {
    int64_t rows, features;
    int outputs;
    mbopt_loss loss;
    bool offsets, intercept;
} shape;

static float *random_floats(int64_t count, double least, double most, uint64_t *seed)
{
    float *values = calloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(least + (most - least) * random_unit(seed));
    return values;
}

/* Row 2 has every feature but the last, which no row has. Every seventh row is empty, and the
 * others have feature 0 and a few more. */
static mbopt_problem make_problem(shape wanted, uint64_t seed)
{
    const int64_t most = SKIPPED_ENTRIES + wanted.features + 32 * wanted.rows;
    int64_t *starts = calloc(wanted.rows + 1, sizeof *starts);
    int32_t *columns = calloc(most, sizeof *columns);
    uint32_t *counts = calloc(wanted.features, sizeof *counts);
    float *values = random_floats(most, -0.3, 0.3, &seed);
    float *targets = random_floats(wanted.rows, 0.0, fmax(wanted.outputs, 2), &seed);
    int64_t next = starts[0] = SKIPPED_ENTRIES;
    for (int64_t i = 0; i < wanted.rows; starts[++i] = next) {
        targets[i] = floorf(targets[i]);
        for (int32_t j = 0; i % 7 != 4 && j < wanted.features - 1;
             j += i == 2 ? 1 : 1 + j + (int32_t)(random_unit(&seed) * j))
            counts[columns[next++] = j]++;
    }
    float *offsets = wanted.offsets ? random_floats(wanted.features, -0.02, 0.03, &seed) : NULL;
    double offset_squares = 0.0;
    for (int64_t j = 0; offsets && j < wanted.features; j++)
        offset_squares += (double)offsets[j] * offsets[j];
    return (mbopt_problem){
        .rows = {values, MBOPT_FLOAT32, wanted.rows, wanted.features, .starts = starts,
                 .columns = columns},
        .targets = targets,
        .outputs = wanted.outputs,
        .intercept = wanted.intercept,
        .loss = wanted.loss,
        .row_weights = random_floats(wanted.rows, 0.0, 2.0, &seed),
        .offsets = offsets,
        .offset_squares = offset_squares,
        .counts = counts,
        .longest_row = wanted.features - 1,
    };
}

static void free_problem(const mbopt_problem *problem)
{
    const void *arrays[] = {problem->rows.values, problem->rows.starts, problem->rows.columns,
                            problem->targets,     problem->row_weights, problem->offsets,
                            problem->counts};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free((void *)arrays[i]);
}

static mbopt_session *open_on(const mbopt_problem *problem, const mbopt_options *options)
{
    const mbopt_workload none = {0};
    mbopt_session *session;
    ASSERT_OK(mbopt_device_open(problem, &none, NULL, options, &session));
    return session;
}

static void check_close(const float *got, const float *wanted, int64_t count)
{
    double largest = 0.0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(wanted[i]));
    CU_ASSERT(largest > 0.0);
    for (int64_t i = 0; i < count; i++)
        if (!ASSERT_NEAR(got[i], wanted[i], 2e-5 * largest))
            return;
}

/* Row i as it counts, with the intercept last. */
static void spell_out(const mbopt_problem *problem, int64_t i, double *x)
{
    for (int64_t j = 0; j < problem->rows.features; j++)
        x[j] = problem->offsets ? -problem->offsets[j] : 0.0;
    for (int64_t e = 0; e < mbopt_row_length(&problem->rows, i); e++)
        x[mbopt_entry_column(&problem->rows, i, e)] += mbopt_entry_value(&problem->rows, i, e);
    x[problem->rows.features] = problem->intercept;
}

/* Softmax or squared loss, straight from the formulas. `means` are the loss and second moment. */
static void plain_pass(const mbopt_problem *problem, const float *weights, double *gradient,
                       double means[2])
{
    const int64_t width = problem->rows.features + 1;
    double *x = calloc(width + problem->outputs, sizeof *x), *z = x + width;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        const double y = problem->targets[i], s = problem->row_weights[i];
        const double share = 1.0 / (double)problem->rows.count;
        double total = 0.0;
        spell_out(problem, i, x);
        memset(z, 0, problem->outputs * sizeof *z);
        for (int k = 0; k < problem->outputs; total += exp(z[k++]))
            for (int64_t j = 0; j < width; j++)
                z[k] += x[j] * weights[k * width + j];
        const bool squared = problem->loss == MBOPT_LOSS_SQUARED;
        means[0] += share * s * (squared ? pow(z[0] - y, 2.0) / 2.0 : log(total) - z[(int)y]);
        for (int k = 0; k < problem->outputs; k++) {
            const double slope = s * (squared ? z[0] - y : exp(z[k]) / total - (k == y));
            for (int64_t j = 0; j < width; j++) {
                gradient[k * width + j] += share * slope * x[j];
                means[1] += share * pow(slope * x[j], 2.0);
            }
        }
    }
    free(x);
}

static void check_passes(shape wanted, int sets, const char *place)
{
    uint64_t seed = sets;
    const mbopt_problem problem = make_problem(wanted, seed);
    const mbopt_options options = options_from(place);
    const int64_t each = mbopt_weight_count(&problem);
    float *weights = random_floats(sets * each, -1.0, 1.0, &seed);
    double *gradients = calloc((sets + 1) * each, sizeof(double)), losses[32], moments[32];
    mbopt_session *session = open_on(&problem, &options);
    double alone[32];
    ASSERT_OK(session->backend->mean_losses(session, weights, sets, alone));
    ASSERT_OK(session->backend->gradients(
        session, &(mbopt_pass){weights, sets, 0.0f, losses, gradients, moments}));
    session->backend->close(session);
    for (int set = 0; set < sets; set++) {
        double means[2] = {0},
               *expected = memset(gradients + sets * each, 0, each * sizeof(double));
        plain_pass(&problem, weights + set * each, expected, means);
        ASSERT_NEAR(losses[set], means[0], 2e-6 * means[0]);
        ASSERT_NEAR(alone[set], means[0], 2e-6 * means[0]);
        ASSERT_NEAR(moments[set], means[1], 4e-6 * means[1]);
        for (int64_t i = 0; i < each; i++)
            if (!ASSERT_NEAR(gradients[set * each + i], expected[i],
                             1e-7 + 4e-6 * fabs(expected[i])))
                break;
    }
    free(weights);
    free(gradients);
    free_problem(&problem);
}

static void test_passes_match_the_formulas(void)
{
    check_passes((shape){1, 2, 1, MBOPT_LOSS_SQUARED, false, true}, 1, "device=cuda");
    check_passes((shape){9000, 1500, 1, MBOPT_LOSS_SQUARED, true, true}, 1, "device=cuda");
    check_passes((shape){700, 900, 1, MBOPT_LOSS_SQUARED, false, false}, 3, "device=cuda");
    check_passes((shape){600, 800, 5, MBOPT_LOSS_LOGISTIC, true, true}, 32, "device=cuda");
}

/* These rows take 0.8 MB on a card, and their transpose 0.6 MB more. */
static void test_passes_match_with_little_memory(void)
{
    check_passes((shape){12000, 60, 1, MBOPT_LOSS_SQUARED, true, true}, 1,
                 "device=cuda device-memory=64K");
    check_passes((shape){12000, 60, 1, MBOPT_LOSS_SQUARED, false, false}, 2,
                 "device=cuda device-memory=1400K");
    check_passes((shape){3000, 200, 3, MBOPT_LOSS_LOGISTIC, true, true}, 3,
                 "device=cuda device-memory=200K");
}

enum { TUNINGS = 3, STOPS = 3 };

/* Two legs from a given state. Returns the snapshots, and then the first run's state. The session's
 * detail must have `shown`. */
static float *take_legs(const mbopt_problem *problem, const mbopt_cohort *cohort, const char *place,
                        const int64_t stops[STOPS], const char *shown)
{
    uint64_t seed = 1;
    const int64_t each = mbopt_weight_count(problem), size = each * TUNINGS * cohort->seeds;
    float *found = random_floats(STOPS * size + 3 * each, 0.0, 0.01, &seed);
    float *own = found + STOPS * size;
    const mbopt_optimizer kind = cohort->method.rule.kind;
    const mbopt_state state = {own, mbopt_rule_has_velocity(kind) ? own + each : NULL,
                               mbopt_rule_has_squares(kind) ? own + 2 * each : NULL};
    mbopt_leg legs[] = {{0, 0, stops, 1, .snapshots = found},
                        {0, stops[0], stops + 1, STOPS - 1, .snapshots = found + size}};
    const mbopt_options options = options_from(place);
    mbopt_session *session = open_on(problem, &options);
    ASSERT_OK(session->backend->start(session, cohort, 1));
    CU_ASSERT_PTR_NOT_NULL(strstr(session->detail, shown));
    ASSERT_OK(session->backend->load(session, &state));
    for (int leg = 0; leg < 2; leg++)
        ASSERT_OK(session->backend->run(session, &legs[leg], 1));
    ASSERT_OK(session->backend->fetch(session, &state));
    session->backend->close(session);
    return found;
}

static mbopt_cohort make_cohort(mbopt_sampler sampler, mbopt_optimizer kind, bool lazy,
                                int64_t steps, int seeds)
{
    static const mbopt_tuning tunings[TUNINGS] = {{0.01f, 0.1f}, {0.02f, 0.0f}, {0.125f, 7.5f}};
    return (mbopt_cohort){
        {sampler,
         {MBOPT_SCHEDULE_LINEAR, 4 * steps, .log_beta1 = -INFINITY, .log_beta2 = -INFINITY},
         {kind, 0.5f, 0.75f, 0.5f, 0.25f, .eps_outside = 0.1f},
         lazy,
         kind == MBOPT_OPTIMIZER_SVRG ? steps / 3 + 1 : 0},
        tunings,
        TUNINGS,
        seeds};
}

/* The CPU is held to the float64 reference by test_sparse.c. The card's legs are also cut at other
 * steps, which must change no bit. */
static void check_cohort(int number, mbopt_optimizer kind, bool lazy, int64_t batch_size, int seeds)
{
    static const char *const places[] = {"device=cuda team=block", "device=cuda team=grid"};
    const int outputs = number % 3 == 2 ? 3 : 1;
    const int64_t steps = batch_size > 16 ? 5 : 36;
    const mbopt_problem problem = make_problem(
        (shape){batch_size > 16 ? 700 : 9, 1200, outputs, MBOPT_LOSS_LOGISTIC, number % 2, true},
        number);
    const mbopt_cohort cohort =
        make_cohort(mbopt_sampler_make(number % 4, number, problem.rows.count, batch_size, false),
                    kind, lazy, steps, seeds);
    const int64_t stops[STOPS] = {2, steps - 2, steps},
                  other_stops[STOPS] = {steps / 2, steps - 1, steps};
    const int64_t each = mbopt_weight_count(&problem), size = each * TUNINGS * seeds;
    float *wanted = take_legs(&problem, &cohort, "threads=1", stops, "");
    for (int team = 0; team < 2; team++) {
        float *got = take_legs(&problem, &cohort, places[team], stops, "sparse rows");
        for (int64_t first = 0; first < STOPS * size + 3 * each; first += each)
            check_close(got + first, wanted + first, each);
        if (team == number % 2) {
            float *recut = take_legs(&problem, &cohort, places[team], other_stops, "");
            const int64_t last = (STOPS - 1) * size;
            CU_ASSERT(!memcmp(got + last, recut + last, (size + 3 * each) * sizeof *got));
            free(recut);
        }
        free(got);
    }
    free(wanted);
    free_problem(&problem);
}

static void test_cohorts_match_the_cpu(void)
{
    check_cohort(0, MBOPT_OPTIMIZER_MOMENTUM, false, 2, 9);
    check_cohort(1, MBOPT_OPTIMIZER_SGD, false, 1, 1);
    check_cohort(2, MBOPT_OPTIMIZER_SGD, false, 3, 2);
    check_cohort(3, MBOPT_OPTIMIZER_NESTEROV, false, 4, 2);
    check_cohort(5, MBOPT_OPTIMIZER_ADAM, true, 2, 1);
    check_cohort(7, MBOPT_OPTIMIZER_ADAM, false, 300, 2);
    check_cohort(6, MBOPT_OPTIMIZER_ADAGRAD, true, 400, 4);
    check_cohort(8, MBOPT_OPTIMIZER_RMSPROP, false, 700, 1);
    check_cohort(14, MBOPT_OPTIMIZER_SVRG, false, 2, 9);
    check_cohort(9, MBOPT_OPTIMIZER_SVRG, false, 700, 1);
}

/* The card is allowed 64 KiB, which is a tenth of the rows' 0.64 MB. */
static void check_streamed(int number, mbopt_optimizer kind, bool lazy, int64_t batch_size,
                           int seeds, const char *shown)
{
    const int64_t steps = kind == MBOPT_OPTIMIZER_SVRG || batch_size > 20 ? 4 : 20;
    const mbopt_problem problem = make_problem(
        (shape){14000, 60, number % 3 == 2 ? 3 : 1, MBOPT_LOSS_LOGISTIC, number % 2, true}, number);
    const mbopt_sampler sampler =
        mbopt_sampler_make(number % 4, number, problem.rows.count, batch_size, false);
    mbopt_cohort cohort = make_cohort(sampler, kind, lazy, steps, seeds);
    cohort.method.anchor_period += kind == MBOPT_OPTIMIZER_SVRG;
    const int64_t stops[STOPS] = {1, steps - 1, steps}, each = mbopt_weight_count(&problem);
    float *wanted = take_legs(&problem, &cohort, "threads=1", stops, "");
    float *got = take_legs(&problem, &cohort,
                           number / 2 % 2 ? "device=cuda device-memory=64K team=grid"
                                          : "device=cuda device-memory=64K team=block",
                           stops, shown);
    for (int64_t i = 0; i < STOPS * TUNINGS * seeds + 3; i++)
        check_close(got + i * each, wanted + i * each, each);
    free(got);
    free(wanted);
    free_problem(&problem);
}

static void test_streamed_cohorts_match_the_cpu(void)
{
    check_streamed(0, MBOPT_OPTIMIZER_MOMENTUM, false, 2, 4, "streamed from the host,");
    check_streamed(1, MBOPT_OPTIMIZER_SGD, false, 1, 1, "streamed from the host,");
    check_streamed(3, MBOPT_OPTIMIZER_NESTEROV, false, 3, 2, "streamed from the host,");
    check_streamed(5, MBOPT_OPTIMIZER_ADAM, true, 5, 1, "streamed from the host,");
    check_streamed(4, MBOPT_OPTIMIZER_SVRG, false, 2, 2, "streamed from the host,");
}

static void test_large_batches_go_in_pieces(void)
{
    check_streamed(2, MBOPT_OPTIMIZER_ADAM, true, 30, 2, "in pieces");
    check_streamed(7, MBOPT_OPTIMIZER_RMSPROP, false, 40, 1, "in pieces");
    check_streamed(9, MBOPT_OPTIMIZER_SVRG, false, 100, 1, "in pieces");
    check_streamed(12, MBOPT_OPTIMIZER_SGD, false, 500, 1, "in pieces");
}

static void test_a_model_beyond_the_budget_is_refused(void)
{
    sparse_table data = sparse_table_make(20, 5000, 2, 0);
    const mbopt_options options = options_from("device=cuda device-memory=32K steps=1");
    mbopt_model *model;
    ASSERT_FAILS(mbopt_train(data.rows, &options, &model), MBOPT_ERR_MEMORY, "no room for weights");
    sparse_table_free(&data);
}

static void test_what_needs_dense_rows_is_refused(void)
{
    static const char *const flags[] = {"engine=cublas", "team=warp", "team=cluster", "split=rows"};
    sparse_table data = sparse_table_make(20, 50, 2, 0);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        mbopt_options options = options_from("device=auto steps=1");
        mbopt_model *model;
        ASSERT_OK(set_flags(&options, flags[i]));
        ASSERT_FAILS(mbopt_train(data.rows, &options, &model), MBOPT_ERR_USAGE, "--storage dense");
    }
    sparse_table_free(&data);
}

static void test_an_overflow_is_noticed(void)
{
    sparse_table data = sparse_table_make(20, 50, 0, 0);
    const mbopt_options options =
        options_from("device=cuda loss=squared optimizer=sgd batch-size=1 lr=1e6 steps=40");
    mbopt_model *model;
    ASSERT_FAILS(mbopt_train(data.rows, &options, &model), MBOPT_ERR_DIVERGED,
                 "a weight overflowed");
    sparse_table_free(&data);
}

int main(void)
{
    require_cuda();
    return run_suite("sparse rows on a card", (CU_TestInfo[]){
                                                  TEST(test_passes_match_the_formulas),
                                                  TEST(test_passes_match_with_little_memory),
                                                  TEST(test_cohorts_match_the_cpu),
                                                  TEST(test_streamed_cohorts_match_the_cpu),
                                                  TEST(test_large_batches_go_in_pieces),
                                                  TEST(test_a_model_beyond_the_budget_is_refused),
                                                  TEST(test_what_needs_dense_rows_is_refused),
                                                  TEST(test_an_overflow_is_noticed),
                                                  CU_TEST_INFO_NULL,
                                              });
}
