#include "train/unused.h"

#include "core/error.h"
#include "train/plan.h"

void mbopt_remark_on_unused(const mbopt_options *options, const mbopt_optimizer *optimizers,
                            int count)
{
    const mbopt_options defaults = MBOPT_OPTIONS_INIT;
    bool momentum = false, squares = false, decays_squares = false, adam = false, adamw = false;
    for (int i = 0; i < count; i++) {
        const mbopt_optimizer rule = mbopt_plan_rule(optimizers[i]);
        momentum |= mbopt_rule_has_momentum(rule);
        squares |= mbopt_rule_has_squares(rule);
        decays_squares |= mbopt_rule_has_squares(rule) && rule != MBOPT_OPTIMIZER_ADAGRAD;
        adam |= mbopt_rule_has_velocity(rule) && mbopt_rule_has_squares(rule);
        adamw |= rule == MBOPT_OPTIMIZER_ADAMW;
    }
    const mbopt_schedule schedule = options->schedule;
#define GIVEN(field) (options->field != defaults.field)
    const struct {
        bool given, used;
        const char *flag, *users;
    } checks[] = {
        {GIVEN(delta), options->loss == MBOPT_LOSS_HUBER, "delta", "--loss huber"},
        {GIVEN(beta1), momentum, "beta1", "the momentum rules and Adam"},
        {GIVEN(beta2), decays_squares, "beta2", "rmsprop and Adam"},
        {GIVEN(eps), squares, "eps", "the adaptive rules"},
        {GIVEN(eps_place), squares, "eps-place", "the adaptive rules"},
        {GIVEN(no_debias_momentum), adam, "no-debias-momentum", "Adam"},
        {GIVEN(weight_decay), adamw, "weight-decay", "adamw; others take --l2"},
        {GIVEN(decay_factor), schedule == MBOPT_SCHEDULE_STEP, "decay-factor", "--schedule step"},
        {GIVEN(decay_steps), mbopt_schedule_has_period(schedule), "decay-steps",
         "--schedule inv, step and restarts"},
    };
#undef GIVEN
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
        if (checks[i].given && !checks[i].used)
            mbopt_remark(options, "--%s has no effect here: it is for %s", checks[i].flag,
                         checks[i].users);
}
