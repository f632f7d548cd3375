#include "train/plan.h"

#include <float.h>
#include <inttypes.h>

#include "core/clock.h"
#include "core/error.h"
#include "train/devices.h"
#include "train/rate.h"

enum {
    NAMED_BATCH_SIZE = 128,
    NAMED_EPOCHS = 100,
    FEWEST_EPOCHS_TO_FINISH = 8, /* in fewer, mini-batch steps alone get further */
    MOST_FINISHING_PASSES = 5000
};

/* Positions in a sampler's sequence must stay well inside 64 bits. */
static const double MAX_ROW_ACCESSES = 1e18;

static double steps_to_draw(const mbopt_sampler *sampler, double epochs)
{
    const double steps = mbopt_sampler_has_passes(sampler)
                             ? epochs * (double)sampler->steps_per_pass
                             : epochs * (double)sampler->rows / (double)sampler->batch_size;
    return ceil(steps * (1.0 - 4e-16)); /* 0.07 epochs of 100 steps are 7, not just over */
}

/* The fewest steps that come to so many epochs, with any anchoring passes among them. */
static double steps_for_epochs(const mbopt_method *method, double epochs)
{
    const mbopt_sampler *sampler = &method->sampler;
    const double period = (double)method->anchor_period;
    if (period == 0.0 || epochs == 0.0)
        return steps_to_draw(sampler, epochs);
    const double drawn = mbopt_sampler_has_passes(sampler)
                             ? period / (double)sampler->steps_per_pass
                             : period * (double)sampler->batch_size / (double)sampler->rows;
    const double passes = ceil(epochs / (1.0 + drawn) * (1.0 - 4e-16));
    const double steps = steps_to_draw(sampler, epochs - passes);
    return fmin(fmax(steps, (passes - 1.0) * period + 1.0), passes * period);
}

double mbopt_epochs_after(const mbopt_method *method, int64_t steps)
{
    const mbopt_sampler *sampler = &method->sampler;
    const int64_t passes = method->anchor_period ? mbopt_ceil_div(steps, method->anchor_period) : 0;
    int64_t accesses = steps * sampler->batch_size;
    if (mbopt_sampler_has_passes(sampler)) {
        const mbopt_batch next = mbopt_batch_at(sampler, steps);
        accesses = next.stream * mbopt_rows_per_pass(sampler) + next.first;
    }
    return (double)accesses / (double)sampler->rows + (double)passes;
}

int64_t mbopt_next_epoch_end(const mbopt_sampler *sampler, int64_t steps)
{
    if (mbopt_sampler_has_passes(sampler))
        return mbopt_round_up(steps + 1, sampler->steps_per_pass);
    const int64_t accesses = mbopt_round_up(steps * sampler->batch_size + 1, sampler->rows);
    return mbopt_ceil_div(accesses, sampler->batch_size);
}

mbopt_optimizer mbopt_plan_rule(mbopt_optimizer optimizer)
{
    return optimizer == MBOPT_OPTIMIZER_AUTO ? MBOPT_OPTIMIZER_ADAM : optimizer;
}

double mbopt_plan_l2(const mbopt_options *options, const mbopt_problem *problem)
{
    const double total_weight = problem->mean_weight * (double)mbopt_all_rows(problem);
    if (options->c != MBOPT_AUTO)
        return fmin(1.0 / (options->c * total_weight), FLT_MAX);
    return options->l2 == MBOPT_AUTO ? 1e-4 : options->l2;
}

static void resolve(double *option, double otherwise)
{
    if (*option == MBOPT_AUTO)
        *option = otherwise;
}

mbopt_rule mbopt_plan_resolve_rule(mbopt_options *options)
{
#define DEFAULTS(id, name, velocity, squares, beta2, place)                                        \
    [MBOPT_OPTIMIZER_##id] = {(beta2), MBOPT_EPS_##place},
    static const struct {
        double beta2;
        mbopt_eps_place eps_place;
    } defaults[] = {MBOPT_RULES(DEFAULTS)};
#undef DEFAULTS

    options->optimizer = mbopt_plan_rule(options->optimizer);
    resolve(&options->beta1, 0.9);
    resolve(&options->beta2, defaults[options->optimizer].beta2);
    resolve(&options->eps, 1e-8);
    if (options->eps_place == MBOPT_EPS_AUTO)
        options->eps_place = defaults[options->optimizer].eps_place;
    const bool inside = options->eps_place == MBOPT_EPS_INSIDE;
    return (mbopt_rule){
        .kind = options->optimizer,
        .beta1 = (float)options->beta1,
        .beta2 = (float)options->beta2,
        .rest1 = (float)(1.0 - options->beta1),
        .rest2 = (float)(1.0 - options->beta2),
        .eps_inside = inside ? (float)options->eps : 0.0f,
        .eps_outside = inside ? 0.0f : (float)options->eps,
        .weight_decay = (float)options->weight_decay,
        .l1 = (float)options->l1,
    };
}

mbopt_timetable mbopt_plan_timetable(const mbopt_options *options, int64_t planned)
{
    const bool debiases =
        mbopt_rule_has_velocity(options->optimizer) && mbopt_rule_has_squares(options->optimizer);
    return (mbopt_timetable){
        .kind = options->schedule,
        .planned_steps = planned,
        .warmup = options->warmup,
        .decay_steps = options->decay_steps,
        .decay_factor = options->decay_factor,
        .log_beta1 = debiases && !options->no_debias_momentum ? log(options->beta1) : -INFINITY,
        .log_beta2 = debiases ? log(options->beta2) : -INFINITY,
    };
}

/* For `auto`: about 64 even steps an epoch, so that no short last batch adds noise. */
static int64_t automatic_batch_size(int64_t rows)
{
    const int64_t wanted = mbopt_min(mbopt_max(rows / 64, 32), 256);
    return mbopt_ceil_div(rows, mbopt_ceil_div(rows, wanted));
}

mbopt_sampler mbopt_plan_sampler(const mbopt_options *options, int64_t rows)
{
    const int64_t size = options->batch_size == MBOPT_AUTO ? NAMED_BATCH_SIZE : options->batch_size;
    /* `full` is gradient descent under every kind of sampling. */
    mbopt_sampler sampler =
        mbopt_sampler_make(size == MBOPT_FULL_BATCH ? MBOPT_SAMPLING_CYCLIC : options->sampling,
                           options->seed, rows, size, options->drop_last);
    mbopt_sampler_set_blocks(&sampler, options->block_rows, options->window_blocks);
    return sampler;
}

mbopt_status mbopt_plan_check_length(const mbopt_sampler *sampler, double steps)
{
    if (fmax(steps, 1.0) * (double)sampler->batch_size > MAX_ROW_ACCESSES ||
        sampler->batch_size > MBOPT_MAX_ROWS)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%.3g steps of %" PRId64 " rows are past the limit of %" PRId64
                          " rows a batch and %.0e a run",
                          steps, sampler->batch_size, MBOPT_MAX_ROWS, MAX_ROW_ACCESSES);
    return MBOPT_OK;
}

mbopt_ending mbopt_plan_ending(const mbopt_options *options)
{
    if (options->line_search)
        return MBOPT_ENDS_IN_LINE_SEARCH;
    const bool has_time =
        options->steps == MBOPT_AUTO &&
        (options->epochs == MBOPT_AUTO || options->epochs >= FEWEST_EPOCHS_TO_FINISH);
    return options->optimizer == MBOPT_OPTIMIZER_AUTO && options->lr == MBOPT_AUTO && has_time
               ? MBOPT_ENDS_IN_QUASI_NEWTON
               : MBOPT_ENDS_IN_STEPS;
}

/* One epoch of mini-batches wins the first digits, unless the weights have them already, or there
 * are too few rows to a feature for one batch to speak for the rest. */
static double epochs_before_finishing(const mbopt_problem *problem, const mbopt_options *options,
                                      bool warm)
{
    const bool pays = !warm && mbopt_all_rows(problem) > problem->rows.features &&
                      options->batch_size < mbopt_all_rows(problem);
    return pays + (options->epochs == MBOPT_AUTO ? 0.0 : options->epochs - floor(options->epochs));
}

static mbopt_status plan_length(const mbopt_problem *problem, const mbopt_options *options,
                                bool warm, mbopt_plan *plan, int64_t *planned)
{
    const mbopt_method *method = &plan->method;
    double epochs = options->epochs;
    if (epochs == MBOPT_AUTO)
        epochs = options->steps == MBOPT_AUTO ? NAMED_EPOCHS : INFINITY;
    double steps = fmin(steps_for_epochs(method, epochs),
                        options->steps == MBOPT_AUTO ? INFINITY : (double)options->steps);
    if (plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON) {
        const double first = epochs_before_finishing(problem, options, warm);
        steps = steps_for_epochs(method, first);
        plan->most_passes =
            options->epochs == MBOPT_AUTO ? MOST_FINISHING_PASSES : llround(epochs - first);
    } else if (plan->ending == MBOPT_ENDS_IN_LINE_SEARCH) {
        steps = 0.0;
        plan->most_passes = (int64_t)fmin(ceil(epochs), MAX_ROW_ACCESSES);
    }
    const mbopt_status status = mbopt_plan_check_length(&method->sampler, steps);
    if (!status)
        *planned = (int64_t)steps;
    return status;
}

static int64_t count_averaged_steps(const mbopt_method *method, const mbopt_options *options,
                                    int64_t planned)
{
    if (options->average_from == MBOPT_AUTO)
        return options->average ? planned - planned / 2 : 0;
    const double steps = (double)planned - steps_for_epochs(method, options->average_from);
    if (steps <= 0.0)
        mbopt_remark(options, "nothing is averaged: the run ends by --average-from %g",
                     options->average_from);
    return (int64_t)fmax(steps, 0.0);
}

static int64_t default_period(const mbopt_sampler *sampler, mbopt_schedule schedule,
                              int64_t planned)
{
    if (schedule == MBOPT_SCHEDULE_STEP)
        return mbopt_max(1, mbopt_ceil_div(planned, 3));
    if (schedule == MBOPT_SCHEDULE_RESTARTS)
        return mbopt_max(1, mbopt_ceil_div(planned, 1 << MBOPT_DOUBLINGS));
    return mbopt_next_epoch_end(sampler, 0);
}

/* A falling rate takes the noise out, at the cost of half the distance. svrg has no noise to take
 * out, AdaGrad's steps fall by themselves, and a few large batches need all the distance they get.
 */
static mbopt_schedule derive_schedule(const mbopt_plan *plan, int64_t planned)
{
    enum { FEW_STEPS = 2000, LARGE_BATCH = 512 };
    const mbopt_method *method = &plan->method;
    if (method->anchor_period)
        return MBOPT_SCHEDULE_CONSTANT;
    const bool is_quiet =
        method->sampler.batch_size >= mbopt_min(LARGE_BATCH, method->sampler.rows);
    return method->rule.kind == MBOPT_OPTIMIZER_ADAGRAD || (is_quiet && planned <= FEW_STEPS)
               ? MBOPT_SCHEDULE_PLATEAU
               : MBOPT_SCHEDULE_LINEAR;
}

static mbopt_status plan_batches(const mbopt_problem *problem, mbopt_options *options,
                                 bool automatic, mbopt_method *method)
{
    const int64_t rows = mbopt_all_rows(problem);
    if (options->batch_size == MBOPT_AUTO)
        options->batch_size = options->line_search ? MBOPT_FULL_BATCH
                              : automatic          ? automatic_batch_size(rows)
                                                   : NAMED_BATCH_SIZE;
    method->sampler = mbopt_plan_sampler(options, rows);
    const mbopt_sampler *sampler = &method->sampler;
    if (options->optimizer == MBOPT_OPTIMIZER_SVRG)
        method->anchor_period = (int64_t)steps_to_draw(sampler, MBOPT_ANCHOR_EPOCHS);
    if (options->line_search &&
        (sampler->batch_size < rows || sampler->kind == MBOPT_SAMPLING_REPLACE))
        return mbopt_fail(
            MBOPT_ERR_USAGE,
            "--line-search needs --batch-size full: a mini-batch's gradient need not point "
            "downhill, and a fall in that batch's loss says little of the objective");
    return MBOPT_OK;
}

mbopt_status mbopt_plan_make(const mbopt_problem *problem, mbopt_options *options, bool warm,
                             mbopt_plan *plan)
{
    static const double BRIEF_PASS = 150e-6;
    static const double BOLDNESS = 2.0; /* of a single epoch, whose noise the finish removes */
    const bool derives_rate = options->lr == MBOPT_AUTO;
    const bool open_ended = options->epochs == MBOPT_AUTO && options->steps == MBOPT_AUTO;
    *plan = (mbopt_plan){.ending = mbopt_plan_ending(options), .derives_rate = derives_rate};
    if (options->line_search) {
        options->optimizer = MBOPT_OPTIMIZER_SGD;
        options->schedule = MBOPT_SCHEDULE_CONSTANT;
    }
    /* Starting a thread can take milliseconds, which is all that such a run lasts. */
    if (plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON && options->threads == MBOPT_AUTO &&
        mbopt_pass_seconds(problem, true) < BRIEF_PASS)
        options->threads = 1;
    const bool automatic = options->optimizer == MBOPT_OPTIMIZER_AUTO && derives_rate;
    mbopt_method *method = &plan->method;

    /* The usual eps would swamp the gradients that tiny targets give. */
    if (automatic && options->eps_place != MBOPT_EPS_INSIDE)
        resolve(&options->eps, fmax(1e-8 * fmin(1.0, mbopt_score_size(problem)), 1e-30));
    method->rule = mbopt_plan_resolve_rule(options);
    options->lazy |= automatic && problem->rows.starts;
    method->lazy = options->lazy;
    options->l2 = mbopt_plan_l2(options, problem);
    options->c = MBOPT_AUTO;
    plan->stops_at_tol = open_ended || options->tol != MBOPT_AUTO;
    if (plan->stops_at_tol)
        resolve(&options->tol, MBOPT_DEFAULT_TOL);

    int64_t planned = 0;
    mbopt_status status = plan_batches(problem, options, automatic, method);
    if (!status)
        status = plan_length(problem, options, warm, plan, &planned);
    if (status)
        return status;
    plan->averaged_steps = count_averaged_steps(method, options, planned);
    if (options->schedule == MBOPT_SCHEDULE_AUTO)
        options->schedule = derives_rate ? derive_schedule(plan, planned) : MBOPT_SCHEDULE_CONSTANT;
    if (options->decay_steps == MBOPT_AUTO)
        options->decay_steps = default_period(&method->sampler, options->schedule, planned);

    method->timetable = mbopt_plan_timetable(options, planned);

    const double start = mbopt_now();
    if (derives_rate)
        status = mbopt_derive_rate(problem, method, options, &options->lr);
    if (plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON)
        options->lr = fmin(BOLDNESS * options->lr, FLT_MAX);
    plan->rate_seconds = mbopt_now() - start;
    plan->tuning = (mbopt_tuning){(float)options->lr, (float)options->l2};

    return status;
}
