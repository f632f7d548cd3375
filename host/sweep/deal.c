/* Nobody knows which squads will go on longest. So each is cut into a block of seeds and tunings
 * for every worker that can speed it up, and the load stays even whichever of them end. */
#include "sweep/deal.h"

#include "core/error.h"
#include "sweep/cells.h"
#include "train/devices.h"

typedef struct {
    int seed_parts, tuning_parts;
} cut;

typedef struct {
    int first_seed, first_tuning;
    mbopt_cohort cohort;
} block;

/* The larger parts come first. */
static int part_start(int count, int parts, int part)
{
    return part * (count / parts) + (int)mbopt_min(part, count % parts);
}

static block block_of(const mbopt_squad *squad, cut how, int index)
{
    const int seeds = squad->cohort.seeds, tunings = squad->cohort.tuning_count;
    const int row = index / how.tuning_parts, column = index % how.tuning_parts;
    block own = {part_start(seeds, how.seed_parts, row),
                 part_start(tunings, how.tuning_parts, column), squad->cohort};
    own.cohort.method.sampler.seed += own.first_seed;
    own.cohort.seeds = part_start(seeds, how.seed_parts, row + 1) - own.first_seed;
    own.cohort.tunings += own.first_tuning;
    own.cohort.tuning_count = part_start(tunings, how.tuning_parts, column + 1) - own.first_tuning;
    return own;
}

/* A worker's threads even out over a wave, so this is the time on one. */
static double seconds_for(const mbopt_study *study, const mbopt_squad *squad, cut how, int index)
{
    const block own = block_of(squad, how, index);
    mbopt_options options = study->options;
    options.threads = 1;
    mbopt_workload workload = {0};
    mbopt_workload_add(&workload, study->problem, &own.cohort,
                       mbopt_cell_likely_steps(squad->model), &options);
    return study->findings->on_cuda ? workload.cuda_seconds : workload.cpu_seconds;
}

/* The cut whose largest block is soonest done. Seeds share nothing, so they win a tie. */
static cut choose_cut(const mbopt_study *study, const mbopt_squad *squad)
{
    const int workers = study->crew.count;
    cut best = {1, 1};
    double least = INFINITY;
    for (int tunings = 1; tunings <= mbopt_min(workers, squad->cohort.tuning_count); tunings++) {
        const cut how = {(int)mbopt_min(workers / tunings, squad->cohort.seeds), tunings};
        const double seconds = seconds_for(study, squad, how, 0);
        if (seconds < least) {
            least = seconds;
            best = how;
        }
    }
    return best;
}

/* Blocks go to the workers with least to do. Equal loads keep their order, and so their convoys. */
static void assign(const mbopt_study *study, const mbopt_squad *squad, cut how, double *loads,
                   int *blocks)
{
    const int workers = study->crew.count;
    for (int worker = 0; worker < workers; worker++)
        blocks[worker] = -1;
    for (int index = 0; index < how.seed_parts * how.tuning_parts; index++) {
        int idlest = -1;
        for (int worker = 0; worker < workers; worker++)
            if (blocks[worker] < 0 && (idlest < 0 || loads[worker] < loads[idlest]))
                idlest = worker;
        blocks[idlest] = index;
        loads[idlest] += seconds_for(study, squad, how, index);
    }
}

static void hand_out(const mbopt_study *study, mbopt_squad *squad, cut how, const int *blocks)
{
    for (int worker = 0; worker < study->crew.count; worker++) {
        if (blocks[worker] < 0)
            continue;
        const block own = block_of(squad, how, blocks[worker]);
        const int tunings = own.cohort.tuning_count, count = own.cohort.seeds * tunings;
        for (int slot = 0; slot < count; slot++) {
            mbopt_member *member =
                &squad->members[(own.first_seed + slot / tunings) * squad->cohort.tuning_count +
                                own.first_tuning + slot % tunings];
            member->worker = worker;
            member->slot = slot;
        }
        if (worker == study->crew.self) {
            squad->share = own.cohort;
            squad->own_count = count;
        }
    }
}

/* Estimates can differ between machines, so the first worker deals. */
mbopt_status mbopt_squads_deal(mbopt_study *study, mbopt_squad *squads, int count)
{
    mbopt_crew *crew = &study->crew;
    mbopt_arena arena = {0};
    cut *cuts;
    int *blocks; /* [squads][workers]: which one each takes, or -1 */
    double *loads;
    mbopt_status status = MBOPT_OK;
    if (!MBOPT_NEW(&arena, cuts, count) || !MBOPT_NEW(&arena, loads, crew->count) ||
        !MBOPT_NEW(&arena, blocks, (int64_t)count * crew->count))
        status = MBOPT_NO_MEMORY;
    for (int64_t i = 0; !status && i < count; i++) {
        if (crew->self == 0) {
            cuts[i] = choose_cut(study, &squads[i]);
            assign(study, &squads[i], cuts[i], loads, blocks + i * crew->count);
        }
        MBOPT_POST(crew, 0, cuts[i]);
        mbopt_crew_post(crew, 0, blocks + i * crew->count, crew->count * (int64_t)sizeof *blocks);
    }
    if (!status)
        status = mbopt_crew_share(crew);
    for (int64_t i = 0; !status && i < count; i++)
        hand_out(study, &squads[i], cuts[i], blocks + i * crew->count);
    mbopt_arena_free(&arena);
    return status;
}
