#include "solve/descent.h"

#include <inttypes.h>

#include "core/error.h"
#include "solve/probe.h"
#include "train/checkpoint.h"
#include "train/stopping.h"

typedef struct {
    const mbopt_walk *walk;
    double rate;
} attempt;

/* The step of `sgd`. Sums the squares of how far the weights move. */
static mbopt_sums step_part(const void *context, mbopt_part part)
{
    const attempt *own = context;
    const mbopt_probe *here = &own->walk->here;
    const mbopt_options *options = own->walk->run->options;
    const double l2 = part.penalised * options->l2, l1 = part.penalised * options->l1;
    double squares = 0.0;
    for (int64_t i = part.first; i < part.end; i++) {
        const double w = here->weights[i];
        const float next = mbopt_shrink((float)(w - own->rate * (here->gradient[i] + l2 * w)),
                                        (float)(own->rate * l1));
        own->walk->trial.weights[i] = next;
        squares += (next - w) * (next - w);
    }
    return (mbopt_sums){.a = squares};
}

/* Halves the rate until the objective falls by half of what the gradient promises. */
static mbopt_status search(mbopt_walk *walk, double *rate, bool *found)
{
    for (*found = false; mbopt_walk_affords(walk, 1); *rate /= 2.0) {
        const double squares =
            mbopt_space_sweep(&walk->space, step_part, &(attempt){walk, *rate}).a;
        if (squares == 0.0)
            break;
        const mbopt_status status = mbopt_walk_probe(walk, &walk->trial);
        *found = walk->trial.objective <= walk->here.objective - 0.5 * squares / *rate;
        if (status || *found)
            return status;
    }
    return MBOPT_OK;
}

static mbopt_status take_steps(mbopt_walk *walk)
{
    const mbopt_run *run = walk->run;
    const mbopt_options *options = run->options;
    mbopt_summary *summary = walk->record->summary;
    const bool is_resumed = walk->passes > 0;
    double rate = is_resumed ? walk->record->walked.rate : options->lr;
    walk->passes -= is_resumed; /* the pass at these weights has been counted */
    mbopt_status status = mbopt_walk_probe(walk, &walk->here);

    while (!status && mbopt_record_goes_on(walk->record) && walk->steps != options->steps) {
        bool found;
        status = search(walk, &rate, &found);
        if (!status && !found && mbopt_walk_affords(walk, 1))
            mbopt_remark(options, "the line search found no lower point after %" PRId64 " steps",
                         walk->steps);
        summary->epochs = (double)walk->passes;
        if (status || !found)
            break;
        mbopt_walk_accept(walk);
        walk->record->walked.rate = rate = run->plan->derives_rate ? 2.0 * rate : options->lr;
        summary->converged =
            run->plan->stops_at_tol &&
            mbopt_gap_from_gradient(run->problem, options, walk->here.weights,
                                    walk->here.gradient) < options->tol * walk->here.objective;
        status = mbopt_walk_report(walk, walk->here.objective);
        if (!status && mbopt_checkpoint_is_due(walk->record))
            status = mbopt_checkpoint_take(walk->record, walk->here.weights);
    }
    return status;
}

mbopt_status mbopt_descend(mbopt_record *record, float *weights)
{
    mbopt_walk walk;
    mbopt_status status = mbopt_walk_open(record, weights, &walk);
    if (!status && mbopt_walk_affords(&walk, 1) && record->run->options->steps != 0)
        status = take_steps(&walk);
    mbopt_walk_close(&walk, weights);
    return status;
}
