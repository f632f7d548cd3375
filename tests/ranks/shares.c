#include "ranks/shares.h"

#include <math.h>
#include <mpi.h>

#include "model/model.h"

enum { RANKS = 3 };

static mbopt_ranks *teams[RANKS + 1];

int run_suite_on_ranks(const char *name, CU_TestInfo *tests)
{
    int level, self;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    for (int count = 1; count <= RANKS; count++) {
        MPI_Comm team;
        MPI_Comm_split(MPI_COMM_WORLD, self < count, self, &team);
        if (self < count && mbopt_ranks_join(&team, &teams[count]))
            MPI_Abort(MPI_COMM_WORLD, 1);
        MPI_Comm_free(&team);
    }
    const int status = run_suite(name, tests);
    for (int count = 1; count <= RANKS; count++)
        mbopt_ranks_leave(teams[count]);
    MPI_Finalize();
    return status;
}

mbopt_ranks *first_ranks(int count)
{
    return teams[count];
}

static int64_t share_start(int64_t rows, int rank, int count)
{
    return rows * rank * (rank + 1) / (count * (count + 1));
}

mbopt_data *share_of(const sparse_table *data, bool sparse, const mbopt_ranks *ranks)
{
    const table *all = &data->dense;
    const int self = mbopt_ranks_self(ranks), count = mbopt_ranks_count(ranks);
    const int64_t first = share_start(all->rows, self, count);
    const int64_t rows = share_start(all->rows, self + 1, count) - first;
    mbopt_data *share;
    if (sparse)
        ASSERT_OK(mbopt_data_from_csr(data->starts + first, data->columns, data->values, rows,
                                      all->features, all->y + first, MBOPT_MEMORY_HOST, &share));
    else
        ASSERT_OK(mbopt_data_from_dense(all->x + first * all->features, rows, all->features,
                                        all->features, all->y + first, &share));
    if (all->weights)
        ASSERT_OK(mbopt_data_set_weights(share, all->weights + first, rows));
    return share;
}

double distance_between(const mbopt_model *a, const mbopt_model *b)
{
    if (a->outputs != b->outputs || a->features != b->features)
        return INFINITY;
    double distance = 0.0, size = 0.0;
    for (int64_t i = 0; i < a->outputs * (a->features + 1); i++) {
        distance = fmax(distance, fabs((double)a->trained[i] - b->trained[i]));
        size = fmax(size, fabsf(a->trained[i]));
    }
    return distance / size;
}
