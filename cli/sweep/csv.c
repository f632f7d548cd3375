#include "sweep/csv.h"

#include <inttypes.h>
#include <string.h>

#include "validation.h"

#define KEY_COLUMNS "optimizer,batch_size,lr,l2,sampling,seed"

typedef struct {
    const sweep_findings *findings;
    const mbopt_sweep_series *series;
    const mbopt_sweep_batch *batch;
    const mbopt_sweep_run *run;
    phrase key; /* its KEY_COLUMNS */
} run_entry;

/* As many draws with replacement as there are rows would not be a full batch. */
static phrase batch_cell(const mbopt_sweep_series *series, const mbopt_sweep_batch *batch)
{
    return batch->full && strcmp(series->sampling, "replace") == 0
               ? phrase_of("full")
               : phrase_of("%" PRId64, batch->batch_size);
}

static void write_each_run(FILE *out, const sweep_findings *findings,
                           void (*write)(FILE *, const run_entry *))
{
    const mbopt_sweep_result *result = findings->result;
    for (int s = 0; s < result->series_count; s++) {
        const mbopt_sweep_series *series = result->series[s];
        for (int b = 0; b < series->batch_count; b++) {
            const mbopt_sweep_batch *batch = series->batches[b];
            for (int r = 0; r < batch->rate_count; r++) {
                const mbopt_sweep_rate *rate = batch->rates[r];
                for (int i = 0; i < rate->run_count; i++) {
                    const phrase key =
                        phrase_of("%s,%s,%s,%s,%s,%" PRIu64, series->optimizer,
                                  batch_cell(series, batch).text, exactly(rate->lr).text,
                                  exactly(series->l2).text, series->sampling, rate->runs[i]->seed);
                    write(out, &(run_entry){findings, series, batch, rate->runs[i], key});
                }
            }
        }
    }
}

static void write_run(FILE *out, const run_entry *entry)
{
    const mbopt_sweep_run *run = entry->run;
    fprintf(out, "%s,%s,%s,", entry->key.text, run->diverged ? "diverged" : "ok",
            exactly(run->objective).text);
    if (run->steps_to_target == MBOPT_NEVER)
        fputs(",", out);
    else
        fprintf(out, "%" PRId64 ",%s", run->steps_to_target, exactly(run->epochs_to_target).text);
    fprintf(out, ",%" PRId64 ",%s,%s,%s", run->steps, exactly(run->epochs).text,
            entry->batch->drop_last ? "true" : "false", exactly(entry->series->target).text);
    if (entry->findings->validation_rows)
        fprintf(out, ",%s,%s", exactly(run->validation.loss).text,
                exactly(validation_score(entry->findings->arguments->options.loss, run->validation))
                    .text);
    fputc('\n', out);
}

static void write_curve(FILE *out, const run_entry *entry)
{
    const mbopt_curve *curve = entry->run->curve;
    for (int i = 0; curve && i < curve->count; i++)
        fprintf(out, "%s,%" PRId64 ",%s,%s,%s\n", entry->key.text, curve->steps[i],
                exactly(curve->epochs[i]).text, exactly(curve->objectives[i]).text,
                curve->exact[i] ? "true" : "false");
}

void write_runs_csv(FILE *out, const sweep_findings *findings)
{
    fputs(KEY_COLUMNS ",status,objective,steps_to_target,epochs_to_target,"
                      "steps,epochs,drop_last,target",
          out);
    if (findings->validation_rows)
        fprintf(out, ",validation_loss,%s",
                validation_score_key(findings->arguments->options.loss));
    fputc('\n', out);
    write_each_run(out, findings, write_run);
}

void write_curves_csv(FILE *out, const sweep_findings *findings)
{
    fputs(KEY_COLUMNS ",step,epoch,objective,exact\n", out);
    write_each_run(out, findings, write_curve);
}
