#include "job.h"

#include <stdlib.h>

#include "report.h"

static mbopt_ranks *ranks;

/* Starting MPI takes a good part of a second, so the launcher's word is taken first. These are Open
 * MPI's, that of MPICH's family and Slurm's PMI-2, and that of Slurm's PMIx. */
static long launched_processes(void)
{
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    if (!count)
        count = getenv("PMI_SIZE");
    if (!count && getenv("PMIX_RANK"))
        count = getenv("SLURM_STEP_NUM_TASKS");
    return count ? strtol(count, NULL, 10) : 1;
}

int job_join(command_arguments *arguments)
{
    const long launched = arguments->alone ? 1 : launched_processes();
    if (launched <= 1)
        return EXIT_SUCCESS;
    if (mbopt_ranks_join(NULL, &ranks) != MBOPT_OK)
        return report_failure(EXIT_FAILURE, "cannot join %ld processes: %s; see --alone", launched,
                              mbopt_last_error());
    if (mbopt_ranks_count(ranks) != launched)
        return report_failure(EXIT_FAILURE,
                              "%ld processes were launched, but MPI sees %d; use the mpirun of "
                              "the MPI that mbopt was built with",
                              launched, mbopt_ranks_count(ranks));
    arguments->options.ranks = ranks;
    arguments->quiet |= !job_is_first();
    report_set_mute(!job_is_first());
    return EXIT_SUCCESS;
}

mbopt_ranks *job_ranks(void)
{
    return ranks;
}

bool job_is_first(void)
{
    return mbopt_ranks_self(ranks) == 0;
}

int job_report(mbopt_status status)
{
    status = mbopt_ranks_agree(ranks, status);
    if (mbopt_ranks_are_in_step(ranks))
        return report_status(status);
    report_set_mute(false);
    return report_failure(EXIT_FAILURE, "rank %d: %s", mbopt_ranks_self(ranks), mbopt_last_error());
}

int job_agree(int exit_status)
{
    const mbopt_status own = exit_status == EXIT_USAGE ? MBOPT_ERR_USAGE
                             : exit_status             ? MBOPT_ERR_FILE
                                                       : MBOPT_OK;
    const mbopt_status agreed = mbopt_ranks_agree(ranks, own);
    if (exit_status || !agreed)
        return exit_status;
    /* Only flags that the ranks do not share can fail on another and not on the first. */
    return report_failure(agreed == MBOPT_ERR_USAGE ? EXIT_USAGE : EXIT_FAILURE,
                          "another rank refused its flags; give every rank the same");
}

void job_leave(void)
{
    mbopt_ranks_leave(ranks);
    ranks = NULL;
}
