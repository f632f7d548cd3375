/* The C table that libmbopt loads. */
#include <cstdio>
#include <mutex>
#include <type_traits>

#include "access.h"
#include "kernels/launchers.h"
#include "runtime/calls.h"
#include "runtime/threads.h"
#include "session.h"

namespace mbopt {
namespace {

constexpr int OLDEST_CAPABILITY = 75;

void attach(void (*report)(const char *format, ...), mbopt_share_out *threads)
{
    static std::once_flag once;
    std::call_once(once, [&] {
        set_error = report;
        share_out = threads;
    });
}

template <typename Work>
mbopt_status in_session(mbopt_session *base, Work work)
{
    return guarded([&] {
        Session &session = *static_cast<Session *>(base);
        const auto visit = [&] {
            crew_threads = session.crew_threads;
            session.visit(work);
        };
        // A crew is an OpenMP team, whose own threads cannot start another to gather rows.
        if (session.crew_threads)
            on_card(session.options.device_index, visit, true);
        else
            on_card(session.options, visit);
    });
}

mbopt_status device_count(int *count)
{
    return guarded([&] { *count = count_cards(); });
}

mbopt_status describe(int index, mbopt_device_info *info)
{
    return guarded([&] {
        const Card card = describe_card(index);
        snprintf(info->name, sizeof info->name, "%s", card.name.c_str());
        info->processors = card.multiprocessors;
        info->capability = card.capability;
        info->memory = card.memory_bytes;
    });
}

mbopt_status sample(const mbopt_sampler *sampler, int64_t step, mbopt_row_id *ids, void *handle)
{
    return guarded([&] {
        queue_on_card(require_device_pointer(ids, "row_ids"), handle,
                      [&](cudaStream_t stream) { draw_batch(*sampler, step, ids, stream); });
    });
}

mbopt_status open(const mbopt_problem *problem, const mbopt_options *options,
                  mbopt_session **session)
{
    return guarded([&] {
        const Card card = describe_card(options->device_index);
        if (card.capability < OLDEST_CAPABILITY)
            throw Failure(MBOPT_ERR_DEVICE, card.name + " is older than sm_75, which mbopt needs");
        on_card(*options, [&] { *session = open_session(card, *problem, *options); });
    });
}

mbopt_status start(mbopt_session *base, const mbopt_cohort *cohorts, int count)
{
    return in_session(base, [&](auto &session) { session.start(cohorts, count); });
}

mbopt_status run(mbopt_session *base, mbopt_leg *legs, int count)
{
    return in_session(base, [&](auto &session) { session.run(legs, count); });
}

mbopt_status mean_losses(mbopt_session *base, const float *weights, int64_t count, double *losses)
{
    return in_session(base,
                      [&](auto &session) { session.passes().mean_losses(weights, count, losses); });
}

mbopt_status gradients(mbopt_session *base, const mbopt_pass *pass)
{
    return in_session(base, [&](auto &session) { session.passes().gradients(*pass); });
}

template <cudaMemcpyKind KIND>
mbopt_status copy_state(mbopt_session *base, const mbopt_state *state)
{
    return in_session(base,
                      [&](auto &session) { session.first_cohort().copy_state(*state, KIND); });
}

template <typename Work>
mbopt_status in_sparse_cohort(mbopt_session *base, Work work)
{
    return in_session(base, [&](auto &session) {
        if constexpr (std::is_same_v<decltype(session.first_cohort()), sparse::Cohort &>)
            work(session.first_cohort());
    });
}

mbopt_status fetch_pending(mbopt_session *base, mbopt_pending *pending)
{
    return in_sparse_cohort(base, [&](sparse::Cohort &cohort) { cohort.fetch_pending(*pending); });
}

mbopt_status seek(mbopt_session *base, int64_t step, const mbopt_pending *pending)
{
    return in_sparse_cohort(base, [&](sparse::Cohort &cohort) { cohort.seek(step, pending); });
}

void close(mbopt_session *base)
{
    std::unique_ptr<Session> session(static_cast<Session *>(base));
    release_on_card(session->options.device_index, [&] { session.reset(); });
}

} // namespace
} // namespace mbopt

extern "C" MBOPT_API const mbopt_cuda_module mbopt_cuda = {
    MBOPT_CUDA_INTERFACE,
    mbopt::attach,
    mbopt::device_count,
    mbopt::describe,
    mbopt::sample,
    {"cuda", mbopt::open, mbopt::start, mbopt::run, mbopt::copy_state<cudaMemcpyHostToDevice>,
     mbopt::copy_state<cudaMemcpyDeviceToHost>, mbopt::mean_losses, mbopt::gradients, mbopt::close,
     mbopt::fetch_pending, mbopt::seek},
    {mbopt::locate, mbopt::copy_bytes, mbopt::pick_rows, mbopt::survey_rows, mbopt::measure_rows,
     mbopt::score_rows},
};
