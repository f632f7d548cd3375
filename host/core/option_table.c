#include "core/option_table.h"

#include <float.h>
#include <string.h>

#include "math/loss.h"
#include "math/rule.h"
#include "math/schedule.h"

#define LOSS_WORD(id, name, ...) [MBOPT_LOSS_##id] = (name),
#define RULE_WORD(id, name, ...) [MBOPT_OPTIMIZER_##id] = (name),
#define SCHEDULE_WORD(id, name) [MBOPT_SCHEDULE_##id] = (name),

static const char *const losses[] = {MBOPT_LOSSES(LOSS_WORD) NULL};
static const char *const optimizers[] = {"auto", MBOPT_RULES(RULE_WORD) NULL};
static const char *const schedules[] = {"auto", MBOPT_SCHEDULES(SCHEDULE_WORD) NULL};
static const char *const scalings[] = {"range", "standard", "none", NULL};
static const char *const eps_places[] = {"auto", "outside", "inside", NULL};
static const char *const samplings[] = {"shuffle", "cyclic", "replace", "subset", "blocks", NULL};
static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
static const char *const engines[] = {"auto", "fused", "cublas", NULL};
static const char *const teams[] = {"auto", "warp", "block", "cluster", "grid", NULL};
static const char *const splits[] = {"auto", "rows", "columns", NULL};
static const char *const instruction_sets[] = {"auto", "baseline", "avx2", "avx512", NULL};

/* Steps are taken in float32. Counts stay exact in a double, and epochs times rows fits 63 bits. */
typedef const mbopt_option_range range;
static range positive = {FLT_MIN, FLT_MAX, "a number above 0 that fits a float32", false};
static range non_negative = {0, FLT_MAX, "a number from 0 up that fits a float32", false};
static range epsilon = {1e-30, FLT_MAX, "a number from 1e-30 up that fits a float32", false};
static range below_one = {0, 1 - DBL_EPSILON / 2, "a number from 0 up to but not including 1",
                          false};
static range up_to_one = {DBL_MIN, 1, "a number above 0 and at most 1", false};
static range epoch_count = {0, 1e9, "a number from 0 to 1e9", false};
static range step_count = {0, 1e15, "a whole number from 0 to 1e15", false};
static range period = {1, 1e15, "a whole number from 1 to 1e15", false};
static range batch_rows = {1, 1e15, "'full' or a whole number from 1 to 1e15", true};
static range thread_count = {1, 1024, "a whole number from 1 to 1024", false};
static range byte_count = {1, 0x1p53, "a number of bytes, such as 65536, 64K, 512M or 1.5G", false};
static range any_seed = {0, 0x1p64, "a whole number from 0 to 18446744073709551615", false};

/* clang-format off */
#define FIELD(field, type) .kind = MBOPT_OPTION_##type, .offset = offsetof(mbopt_options, field)
#define SWITCH(name, field, group, help) \
    .info = {name, group, NULL, NULL, help}, FIELD(field, SWITCH)
#define CHOICE(name, field, group, words, help) \
    .info = {name, group, "NAME", words, help}, FIELD(field, CHOICE)
#define NUMBER(name, field, group, type, argument, limits, value, help) \
    .info = {name, group, argument, NULL, help " (default: " #value ")"}, FIELD(field, type), \
    .initial = (value), .range = &(limits)
/* A number that the trainer settles unless it is given; `fallback` tells the user how. */
#define DERIVED(name, field, group, type, argument, limits, fallback, help) \
    .info = {name, group, argument, NULL, help " (default: " fallback ")"}, FIELD(field, type), \
    .initial = MBOPT_AUTO, .range = &(limits)

#define OBJECTIVE "Objective"
#define RULE "Update rule"
#define RATE "Rate"
#define BATCHES "Batches"
#define LENGTH "Length of the run"
#define HARDWARE "Hardware"

const mbopt_option mbopt_option_table[] = {
    {CHOICE("loss", loss, OBJECTIVE, losses, "The loss")},
    {NUMBER("delta", delta, OBJECTIVE, REAL, "X", positive, 1,
            "Where the Huber loss turns linear")},
    {DERIVED("l2", l2, OBJECTIVE, REAL, "X", non_negative, "1e-4",
             "The penalty: add (X / 2) |W|^2 to the mean loss")},
    {DERIVED("C", c, OBJECTIVE, REAL, "X", positive, "--l2 applies",
             "The penalty as LIBLINEAR gives it: l2 = 1 / (X * the rows' total weight)")},
    {NUMBER("l1", l1, OBJECTIVE, REAL, "X", non_negative, 0,
            "Also add X |W|_1, which makes some weights exactly 0")},
    {.info = {"class-weight", OBJECTIVE, "balanced|LABEL:W,...", NULL,
              "Multiply the weights of each class's rows by W, or so that all classes weigh the "
              "same (default: none)"},
     FIELD(class_weight, CLASS_WEIGHT)},
    {CHOICE("scale", scale, OBJECTIVE, scalings, "How columns are scaled for training")},
    {SWITCH("no-intercept", no_intercept, OBJECTIVE, "Fit no intercept")},

    {CHOICE("optimizer", optimizer, RULE, optimizers, "The update rule")},
    {DERIVED("beta1", beta1, RULE, REAL, "X", below_one, "0.9", "Decay of the momentum")},
    {DERIVED("beta2", beta2, RULE, REAL, "X", below_one, "0.999, or 0.9 for rmsprop",
             "Decay of the mean square gradient")},
    {DERIVED("eps", eps, RULE, REAL, "X", epsilon, "1e-8",
             "Keeps an adaptive rule's divisor above 0")},
    {CHOICE("eps-place", eps_place, RULE, eps_places,
            "Where eps goes, relative to the square root")},
    {NUMBER("weight-decay", weight_decay, RULE, REAL, "X", non_negative, 0.01,
            "The decoupled decay of adamw")},
    {SWITCH("no-debias-momentum", no_debias_momentum, RULE,
            "Drop Adam's division by 1 - beta1^(k+1)")},
    {SWITCH("average", average, RULE, "Save the mean of the iterates, and not the last")},
    {DERIVED("average-from", average_from, RULE, REAL, "X", epoch_count, "half the planned run",
             "Average the iterates that come after X epochs; implies --average")},
    {SWITCH("lazy", lazy, RULE,
            "On sparse rows, step only the features in each batch; the optimum is the same")},

    {DERIVED("lr", lr, RATE, REAL, "X|auto", positive, "derived from the data",
             "The learning rate; with no optimizer named, a number means adam")},
    {SWITCH("line-search", line_search, RATE,
            "Gradient descent on full batches that halves the rate until the objective falls enough")},
    {CHOICE("schedule", schedule, RATE, schedules, "How the rate changes from step to step")},
    {NUMBER("warmup", warmup, RATE, INT64, "N", step_count, 0,
            "Raise the rate linearly over the first N steps")},
    {DERIVED("decay-steps", decay_steps, RATE, INT64, "N", period,
             "an epoch for inv, a third of the run for step, derived for restarts",
             "The period, in steps, of the inv, step and restarts schedules")},
    {NUMBER("decay-factor", decay_factor, RATE, REAL, "X", up_to_one, 0.1,
            "What the step schedule multiplies the rate by in each period")},

    {DERIVED("batch-size", batch_size, BATCHES, INT64, "N|full", batch_rows,
             "128 for a named optimizer", "Rows in each step's batch")},
    {CHOICE("sampling", sampling, BATCHES, samplings, "How batches are drawn")},
    {DERIVED("block-rows", block_rows, BATCHES, INT64, "N", period, "1/8192 of the rows",
             "Consecutive rows in each of --sampling blocks, rounded down to a power of 2")},
    {DERIVED("window-blocks", window_blocks, BATCHES, INT64, "N", period, "256",
             "Blocks whose rows are shuffled together")},
    {SWITCH("drop-last", drop_last, BATCHES, "Skip the short batch at the end of each epoch")},
    {NUMBER("seed", seed, BATCHES, SEED, "N", any_seed, 0,
            "Fixes the batches, which are the same on every device")},

    {DERIVED("epochs", epochs, LENGTH, REAL, "X", epoch_count, "until --tol is met",
             "Run for X passes over the data, which may be a fraction")},
    {DERIVED("steps", steps, LENGTH, INT64, "N", step_count, "until --tol is met",
             "Run for N steps; with --epochs, the sooner ends the run")},
    {DERIVED("tol", tol, LENGTH, REAL, "X", positive, "5e-4, or off with --epochs or --steps",
             "Stop once the estimated relative gap to the optimum is under X")},
    {SWITCH("early-stopping", early_stopping, LENGTH,
            "Stop once the validation loss no longer falls, and keep the weights at its lowest")},
    {DERIVED("patience", patience, LENGTH, INT64, "N", period, "5",
             "Stop after N epochs with no lower validation loss; implies --early-stopping")},

    {.info = {"device", HARDWARE, "NAME[:N]", devices, "Where to train, with N to pick a card"},
     FIELD(device, DEVICE), .placement = true},
    {DERIVED("device-memory", device_memory, HARDWARE, BYTES, "BYTES", byte_count, "what is free",
             "The most of the card's memory to use, with K, M or G; rows that do not fit "
             "stream from the host"), .placement = true},
    {CHOICE("engine", engine, HARDWARE, engines, "The CUDA engine"), .placement = true},
    {CHOICE("team", team, HARDWARE, teams, "The threads that share a step in the fused engine"),
     .placement = true},
    {CHOICE("split", split, HARDWARE, splits, "How a cluster or grid team divides a batch"),
     .placement = true},
    {CHOICE("simd", simd, HARDWARE, instruction_sets, "The instruction set on the CPU"),
     .placement = true},
    {DERIVED("threads", threads, HARDWARE, INT, "N", thread_count, "as many as pay off",
             "Threads on the CPU"), .placement = true},

    {.info = {.name = NULL}},
};
/* clang-format on */

const mbopt_option *mbopt_option_find(const char *name)
{
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        if (strcmp(option->info.name, name) == 0)
            return option;
    return NULL;
}

const mbopt_option_info *mbopt_option_at(size_t index)
{
    const size_t count = sizeof mbopt_option_table / sizeof *mbopt_option_table - 1;
    return index < count ? &mbopt_option_table[index].info : NULL;
}
