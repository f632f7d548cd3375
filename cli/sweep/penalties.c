#include "sweep/penalties.h"

#include <math.h>

#include "validation.h"

bool compares_only_penalties(const mbopt_sweep_result *result)
{
    for (contest rivals = {0}; next_contest(result, &rivals);)
        if (rivals.count > 1 || !is_auto(rivals.leader))
            return false;
    return has_several_penalties(result);
}

bool compares_penalties(const sweep_findings *findings)
{
    return findings->validation_rows ? has_several_penalties(findings->result)
                                     : compares_only_penalties(findings->result);
}

const mbopt_sweep_series *best_validated(const contest *rivals)
{
    const mbopt_sweep_series *best = NULL;
    for (int i = 0; i < rivals->count; i++) {
        const mbopt_sweep_rate *rate = rivals->series[i]->validated.rate;
        if (rate && (!best || rate->validation.loss < best->validated.rate->validation.loss))
            best = rivals->series[i];
    }
    return best;
}

const mbopt_sweep_series *leader_of_best_penalty(const mbopt_sweep_result *result)
{
    for (contest rivals = {0}; next_contest(result, &rivals);)
        if (!result->validated || result->validated->l2 == rivals.leader->l2)
            return rivals.leader;
    return NULL;
}

phrase describe_choice(const sweep_findings *findings)
{
    const mbopt_sweep_series *best = findings->result->validated;
    if (!best)
        return phrase_of(compares_penalties(findings) ? "No penalty to recommend"
                                                      : "No validation figures");
    if (compares_penalties(findings))
        return phrase_of("Use --l2 %g", best->l2);
    if (is_auto(best))
        return phrase_of("Best in validation: auto");
    return phrase_of("Best in validation: batch size %s at rate %.3g with %s",
                     batch_name(best->validated.batch).text, best->validated.rate->lr,
                     best->optimizer);
}

phrase describe_edge(const mbopt_sweep_result *result)
{
    if (!result->penalty_at_edge)
        return phrase_of("%s", "");
    bool smallest = true;
    for (int i = 0; i < result->series_count; i++)
        smallest &= result->validated->l2 <= result->series[i]->l2;
    return phrase_of("That is at the edge of the penalties tried, so a %s one may be better.",
                     smallest ? "smaller" : "larger");
}

phrase explain_choice(const sweep_findings *findings)
{
    const command_arguments *arguments = findings->arguments;
    const mbopt_sweep_series *best = findings->result->validated;
    if (!findings->validation_rows)
        return phrase_of("The training objective cannot compare penalties. To choose one, add "
                         "--validation-fraction 0.2 or --validation FILE.");
    if (!best)
        return phrase_of("Most runs of every setting diverged.");
    return phrase_of(
        "On %s it has %s. This command repeats that run%s:",
        counted(findings->validation_rows, "validation row").text,
        describe_validation(arguments->options.loss, best->validated.rate->validation).text,
        arguments->validation_fraction ? "; without the validation flags it trains on every row"
                                       : "");
}

penalty_row penalty_row_for(const sweep_findings *findings, const contest *rivals)
{
    enum { PENALTY, OBJECTIVE, LOSS, SCORE, COLUMNS };
    const bool regression = is_regression(findings->arguments->options.loss);
    penalty_row row = {
        {{"l2"}, {"objective"}, {"validation loss"}, phrase_of(regression ? "rmse" : "accuracy")},
        .count = findings->validation_rows ? COLUMNS : LOSS};
    if (!rivals)
        return row;
    const mbopt_sweep_series *best = best_validated(rivals);
    const mbopt_sweep_rate *rate = best ? best->validated.rate : rivals->leader->batches[0]->best;
    row.best = best && best == findings->result->validated;
    row.cells[PENALTY] = phrase_of("%g", rivals->leader->l2);
    if (!rate) {
        row.cells[OBJECTIVE] = phrase_of("diverged");
        row.count = OBJECTIVE + 1;
        return row;
    }
    row.cells[OBJECTIVE] = phrase_of("%.7g", rate->objective);
    row.cells[LOSS] = phrase_of("%.7g", rate->validation.loss);
    row.cells[SCORE] = regression ? phrase_of("%.7g", rate->validation.rmse)
                                  : phrase_of("%.2f%%", 100 * rate->validation.accuracy);
    return row;
}
