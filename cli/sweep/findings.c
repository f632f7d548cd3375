#include "sweep/findings.h"

#include <math.h>
#include <string.h>

#include "job.h"

bool is_known(double figure)
{
    return isfinite(figure) && figure >= 0;
}

bool is_auto(const mbopt_sweep_series *series)
{
    return strcmp(series->optimizer, "auto") == 0;
}

bool batch_arrived(const mbopt_sweep_batch *batch)
{
    return batch->best && is_known(batch->best->steps_to_target.median);
}

static double seconds_to_arrive(const mbopt_sweep_series *series)
{
    const double seconds = series->fastest ? series->fastest->seconds_to_target.median : NAN;
    return is_known(seconds) ? seconds : INFINITY;
}

static bool beats(const mbopt_sweep_series *series, const mbopt_sweep_series *other)
{
    if (!series->recommended != !other->recommended)
        return series->recommended;
    return seconds_to_arrive(series) < seconds_to_arrive(other);
}

bool next_contest(const mbopt_sweep_result *result, contest *current)
{
    const int first =
        current->series ? (int)(current->series - result->series) + current->count : 0;
    if (first == result->series_count)
        return false;
    *current = (contest){result->series + first, 0, result->series[first]};
    for (int i = first; i < result->series_count && result->series[i]->l2 == current->leader->l2;
         i++) {
        current->count++;
        if (beats(result->series[i], current->leader))
            current->leader = result->series[i];
    }
    return true;
}

bool has_several_penalties(const mbopt_sweep_result *result)
{
    contest first = {0};
    return next_contest(result, &first) && first.count < result->series_count;
}

int64_t count_diverged(const mbopt_sweep_result *result)
{
    int64_t count = 0;
    for (int s = 0; s < result->series_count; s++)
        for (int b = 0; b < result->series[s]->batch_count; b++)
            for (int r = 0; r < result->series[s]->batches[b]->rate_count; r++)
                count += result->series[s]->batches[b]->rates[r]->diverged;
    return count;
}

const mbopt_sweep_run *longest_run(const mbopt_sweep_rate *rate)
{
    const mbopt_sweep_run *longest = NULL;
    for (int i = 0; rate && i < rate->run_count; i++)
        if (!rate->runs[i]->diverged && (!longest || rate->runs[i]->steps > longest->steps))
            longest = rate->runs[i];
    return longest;
}

int noise_point_at_target(const mbopt_sweep_series *series)
{
    for (int i = 0; series->noise_curve && i < series->noise_curve->count; i++)
        if (series->noise_curve->objectives[i] <= series->target)
            return i;
    return -1;
}

phrase series_name(const contest *rivals, const mbopt_sweep_series *series)
{
    for (int i = 0; i < rivals->count; i++)
        if (strcmp(rivals->series[i]->sampling, "shuffle") != 0)
            return phrase_of("%s, %s sampling", series->optimizer, series->sampling);
    return phrase_of("%s", series->optimizer);
}

phrase batch_name(const mbopt_sweep_batch *batch)
{
    return phrase_of("%s%s", with_commas(batch->batch_size).text, batch->full ? " (full)" : "");
}

phrase describe_answer(const contest *rivals)
{
    const mbopt_sweep_series *leader = rivals->leader;
    if (!leader->fastest)
        return phrase_of("No batch size to recommend");
    if (is_auto(leader))
        return phrase_of("Use auto, which picks its own batch size and rate");
    return phrase_of("Use batch size %s at rate %.3g with %s", batch_name(leader->fastest).text,
                     leader->fastest->best->lr, series_name(rivals, leader).text);
}

phrase describe_arrival(const mbopt_sweep_series *series)
{
    if (!series->fastest)
        return sentence(series->no_recommendation);
    const mbopt_sweep_rate *best = series->fastest->best;
    return phrase_of("The median seed reaches the target, %.6g, in %s (%s, epoch %s). "
                     "This command was seen to end at or below the target:",
                     series->target, duration(series->fastest->seconds_to_target.median).text,
                     counted(llround(best->steps_to_target.median), "step").text,
                     rounded(best->epochs_to_target.median).text);
}

phrase describe_critical_batch(const mbopt_sweep_series *series)
{
    if (!is_known(series->critical_batch))
        return phrase_of("none: %s", series->no_fit ? series->no_fit : "no fit");
    return phrase_of("%s (95%% interval: %s to %s)", rounded(series->critical_batch).text,
                     rounded(series->critical_low).text, rounded(series->critical_high).text);
}

phrase describe_noise(const mbopt_sweep_series *series)
{
    if (!series->noise_curve || !series->noise_curve->count)
        return phrase_of("not measured");
    const int arrival = noise_point_at_target(series), last = series->noise_curve->count - 1;
    return phrase_of("%s at the start, %s at the %s", rounded(series->noise_scales[0]).text,
                     rounded(series->noise_scales[arrival < 0 ? last : arrival]).text,
                     arrival < 0 ? "end of the run" : "target");
}

phrase describe_runs(const mbopt_sweep_result *result)
{
    phrase text = phrase_of("%s in %s", counted(result->runs, "run").text,
                            duration(result->train_seconds).text);
    if (result->workers > 1)
        text =
            phrase_of("%s on %d %s", text.text, result->workers, job_ranks() ? "ranks" : "cards");
    const int64_t diverged = count_diverged(result);
    if (diverged)
        text = phrase_of("%s, of which %s diverged", text.text, with_commas(diverged).text);
    if (result->stopped)
        text = phrase_of("%s; stopped with %s unfinished", text.text,
                         with_commas(result->unfinished_runs).text);
    return text;
}
