#include "fused/fused_engine.h"

#include <algorithm>

#include "fused/kernels.h"
#include "runtime/handles.h"

namespace mbopt {
namespace {

const void *kernel_of(const FusedPlan &plan, int outputs)
{
    const auto find = plan.team == MBOPT_TEAM_WARP      ? warp_kernel
                      : plan.team == MBOPT_TEAM_BLOCK   ? block_kernel
                      : plan.team == MBOPT_TEAM_CLUSTER ? cluster_kernel
                                                        : grid_kernel;
    return reinterpret_cast<const void *>(find(plan, outputs));
}

/* A plan's launch configuration, which points into itself. */
struct Launch {
    cudaLaunchAttribute attribute = {};
    cudaLaunchConfig_t config = {};

    Launch(const FusedPlan &plan, cudaStream_t stream)
    {
        config.gridDim = plan.members;
        config.blockDim = plan.threads;
        config.dynamicSmemBytes = plan.shared_bytes;
        config.stream = stream;
        config.attrs = &attribute;
        config.numAttrs = plan.by_rows || plan.by_columns;
        if (plan.team == MBOPT_TEAM_CLUSTER) {
            attribute.id = cudaLaunchAttributeClusterDimension;
            attribute.val.clusterDim = {static_cast<unsigned>(plan.members), 1, 1};
        } else {
            attribute.id = cudaLaunchAttributeCooperative;
            attribute.val.cooperative = 1;
        }
    }
    Launch(const Launch &) = delete;
};

/* Opts the plan's kernel in to what it needs, and asks the card whether the whole team can be
 * resident at once. The limits are the card's and not the plan's, as other runs share the kernel.
 */
bool can_launch(const Card &card, const FusedPlan &plan, int outputs)
{
    const void *kernel = kernel_of(plan, outputs);
    const char *doing = "preparing the fused kernel";
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               card.shared_bytes),
          doing);
    int resident = 0;
    if (plan.team != MBOPT_TEAM_CLUSTER) {
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, plan.threads,
                                                            plan.shared_bytes),
              doing);
        return resident * card.multiprocessors >= plan.members;
    }
    const Launch launch(plan, nullptr);
    cudaFuncAttributes built;
    check(cudaFuncGetAttributes(&built, kernel), doing);
    const bool fits =
        built.ptxVersion >= 90 &&
        !cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) &&
        !cudaOccupancyMaxActiveClusters(&resident, kernel, &launch.config) && resident > 0;
    cudaGetLastError(); // a size that the card refuses is an answer, not a failure
    return fits;
}

/* Every team, split and size worth trying. */
std::vector<FusedPlan> outline_teams(const Card &card, const mbopt_options &options)
{
    std::vector<FusedPlan> outlines;
    const auto add = [&](mbopt_team team, mbopt_split split, int members) {
        FusedPlan plan = {};
        plan.team = team;
        plan.by_rows = split == MBOPT_SPLIT_ROWS;
        plan.by_columns = split == MBOPT_SPLIT_COLUMNS;
        plan.members = members;

        if ((options.team == MBOPT_TEAM_AUTO || options.team == team) &&
            (options.split == MBOPT_SPLIT_AUTO || options.split == split))
            outlines.push_back(plan);
    };
    constexpr int LARGEST_CLUSTER = 16;
    add(MBOPT_TEAM_WARP, MBOPT_SPLIT_AUTO, 1);
    add(MBOPT_TEAM_BLOCK, MBOPT_SPLIT_AUTO, 1);
    for (const mbopt_split split : {MBOPT_SPLIT_ROWS, MBOPT_SPLIT_COLUMNS}) {
        for (int size = 2; card.has_clusters && size <= LARGEST_CLUSTER; size *= 2)
            add(MBOPT_TEAM_CLUSTER, split, size);
        for (int size = card.multiprocessors; card.has_cooperative_launch && size > 1; size /= 2)
            add(MBOPT_TEAM_GRID, split, size);
    }
    return outlines;
}

class FusedEngine : public Engine {
public:
    FusedEngine(const Job &job, const FusedPlan &plan, cudaStream_t stream)
        : kernel(kernel_of(plan, job.problem.outputs)), launch(plan, stream),
          spill(allocate<char>(plan.members * plan.spill_bytes, "what does not fit on chip")),
          exchange(allocate<char>(
              plan.team == MBOPT_TEAM_GRID ? plan.members * plan.inbox_bytes + plan.board_bytes : 0,
              "the blocks' partial sums")),
          arguments{job, plan, spill.get(), exchange.get(), 0}
    {
    }

    void run(int64_t steps) override
    {
        arguments.steps = steps;
        void *pointers[] = {&arguments};
        check(cudaLaunchKernelExC(&launch.config, kernel, pointers), "launching the fused kernel");
    }

private:
    const void *const kernel;
    const Launch launch;
    const Buffer<char> spill, exchange;
    FusedArguments arguments;
};

} // namespace

std::optional<FusedChoice> choose_fused_plan(const Card &card, const Job &job, int64_t batch_size,
                                             const mbopt_options &options)
{
    std::vector<FusedChoice> choices;
    for (const FusedPlan &outline : outline_teams(card, options)) {
        const int64_t share = mbopt_ceil_div(batch_size, outline.by_rows ? outline.members : 1);
        registers::add_plans(card, job, outline, share, choices);
        tiled::add_plans(card, job, outline, share, choices);
    }
    std::stable_sort(
        choices.begin(), choices.end(),
        [](const FusedChoice &a, const FusedChoice &b) { return a.step_seconds < b.step_seconds; });
    for (const FusedChoice &choice : choices)
        if (can_launch(card, choice.plan, job.problem.outputs))
            return choice;
    return std::nullopt;
}

std::string describe(const FusedPlan &plan)
{
    constexpr const char *TEAMS[] = {"", "warp", "block", "cluster", "grid"};
    std::string text = std::string(TEAMS[plan.team]) + " team";
    if (plan.members > 1)
        text += " by " + std::string(plan.by_rows ? "rows" : "columns");
    text += ", " + std::to_string(plan.members) + " x " + std::to_string(plan.threads) +
            " threads, ring of " + std::to_string(plan.depth) + " x " +
            std::to_string(plan.tile_rows) + " rows";
    return text + ", weights in " +
           (plan.registers.rows_each ? "registers"
            : plan.spill_bytes       ? "shared and global memory"
                                     : "shared memory");
}

std::unique_ptr<Engine> make_fused_engine(const Job &job, const FusedPlan &plan,
                                          cudaStream_t stream)
{
    return std::make_unique<FusedEngine>(job, plan, stream);
}

} // namespace mbopt
