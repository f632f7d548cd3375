/* A command as one of the ranks that mpirun started. The first rank alone prints and writes. */
#pragma once

#include "arguments.h"

#define ALONE_FLAG                                                                                 \
    {                                                                                              \
        "alone", KEY_ALONE, NULL, 0, "Under mpirun, work apart from the other processes", 0        \
    }

/* Joins the other ranks, if there are any, and gives them to the arguments' options. */
int job_join(command_arguments *arguments);

/* NULL in a job of one. */
mbopt_ranks *job_ranks(void);
bool job_is_first(void);

/* Every rank must reach each of these. The first takes the result of a library call, which it
 * reports, and the second an exit status that has been reported. Both give the job's status. */
int job_report(mbopt_status status);
int job_agree(int exit_status);

void job_leave(void);
