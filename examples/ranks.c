/* mpirun -n 4 ranks FILE: each rank reads its share of the file, and all train one model. */
#include <mbopt.h>
#include <mpi.h>
#include <stdio.h>

static mbopt_status train(mbopt_ranks *ranks, const char *path, mbopt_model **model)
{
    mbopt_read_options reading = MBOPT_READ_OPTIONS_INIT;
    reading.share = mbopt_ranks_self(ranks);
    reading.shares = mbopt_ranks_count(ranks);
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.ranks = ranks;

    mbopt_data *share;
    mbopt_status status = mbopt_ranks_agree(ranks, mbopt_data_read_with(path, &reading, &share));
    if (!status)
        status = mbopt_train(share, &options, model);
    mbopt_data_free(share);
    return status;
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm world = MPI_COMM_WORLD;
    mbopt_ranks *ranks;
    mbopt_model *model = NULL;
    if (mbopt_ranks_join(&world, &ranks) || train(ranks, argv[1], &model)) {
        fprintf(stderr, "%s\n", mbopt_last_error());
        MPI_Abort(world, 1);
    }
    const mbopt_summary *summary = mbopt_model_summary(model);
    if (mbopt_ranks_self(ranks) == 0)
        printf("%lld rows, objective %.3f\n", (long long)summary->rows, summary->objective);
    mbopt_model_free(model);
    mbopt_ranks_leave(ranks);
    MPI_Finalize();
}
