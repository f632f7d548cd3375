#include "solve/probe.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "train/objective.h"

mbopt_status mbopt_walk_open(mbopt_record *record, float *weights, mbopt_walk *walk)
{
    const mbopt_run *run = record->run;
    const int64_t size = mbopt_weight_count(run->problem);
    *walk = (mbopt_walk){
        record,
        run,
        .here = {.gradient = mbopt_pages_alloc(size * sizeof(double))},
        .trial = {.weights = mbopt_pages_alloc(size * sizeof(float)),
                  .gradient = mbopt_pages_alloc(size * sizeof(double))},
        .smoothing = record->walked.smoothing,
        .steps = record->summary->steps,
        .passes = record->walked.passes,
        .first_epochs =
            record->walked.passes ? record->walked.first_epochs : record->summary->epochs,
    };
    walk->here.weights = weights;
    if (!walk->here.gradient || !walk->trial.weights || !walk->trial.gradient)
        return MBOPT_NO_MEMORY_TO_SOLVE;
    return mbopt_space_open(run->problem, run->options, &walk->space);
}

void mbopt_walk_close(mbopt_walk *walk, float *weights)
{
    const int64_t size = mbopt_weight_count(walk->run->problem);
    if (walk->here.weights != weights) {
        memcpy(weights, walk->here.weights, size * sizeof *weights);
        mbopt_walk_accept(walk);
    }
    mbopt_pages_free(walk->trial.weights, size * sizeof(float));
    mbopt_pages_free(walk->trial.gradient, size * sizeof(double));
    mbopt_pages_free(walk->here.gradient, size * sizeof(double));
    free(walk->space.partial);
}

mbopt_status mbopt_walk_probe(mbopt_walk *walk, mbopt_probe *probe)
{
    const mbopt_run *run = walk->run;
    const mbopt_pass pass = {probe->weights,  1,   walk->smoothing, &probe->loss,
                             probe->gradient, NULL};
    mbopt_status status = mbopt_run_gradient(run, &pass);
    probe->objective = probe->loss + mbopt_penalty(run->problem, probe->weights, run->options->l2,
                                                   run->options->l1);
    walk->passes++;
    bool same = true;
    if (!status)
        status = mbopt_ranks_compare(run->problem->ranks, &probe->objective, sizeof(double), &same);
    return status || same
               ? status
               : mbopt_fail(MBOPT_ERR_DEVICE,
                            "the ranks' processors round differently, so they cannot share "
                            "full-batch steps; use machines of one kind, or name an --optimizer");
}

bool mbopt_walk_affords(const mbopt_walk *walk, int passes)
{
    return walk->passes + passes <= walk->run->plan->most_passes;
}

void mbopt_walk_accept(mbopt_walk *walk)
{
    const mbopt_probe left = walk->here;
    walk->here = walk->trial;
    walk->trial = left;
}

mbopt_status mbopt_walk_report(mbopt_walk *walk, double objective)
{
    const mbopt_point point = {++walk->steps, walk->first_epochs + (double)walk->passes,
                               walk->here.weights, objective};
    walk->record->walked.passes = walk->passes;
    walk->record->walked.first_epochs = walk->first_epochs;
    walk->record->walked.smoothing = walk->smoothing;
    return mbopt_record_point(walk->record, &point);
}
