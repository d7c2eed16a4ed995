#include "backends/cpu/threads/team.h"

#include <unistd.h>

#include <utility>

#include "backends/cpu/affinity.h"
#include "backends/cpu/denormals.h"
#include "backends/cpu/openmp_scope.h"
#include "backends/cpu/threads/placement.h"

namespace enginebench::cpu {

Workers& Team::workers_for(int threads) {
  if (workers_ && workers_->threads() >= threads && workers_process_ == getpid()) return *workers_;
  dismiss_workers();
  // A new thread would inherit the caller's mask, which OMP_PROC_BIND shrinks.
  const std::vector<int> all_cores = cores_in_affinity_mask();
  const auto cores_of = [&](int thread) {
    return thread < std::ssize(pinned_cores_) ? std::vector{pinned_cores_[thread]} : all_cores;
  };
  workers_ = std::make_unique<Workers>(threads, cores_of, bell_);
  workers_process_ = getpid();
  return *workers_;
}

void Team::dismiss_workers() {
  // The child of a fork has none of the threads, and would wait for them for ever.
  if (workers_process_ != getpid()) std::ignore = workers_.release();
  workers_.reset();
}

// A worker that is late may still be looking at the plan.
Team::Plan::~Plan() {
  if (progress_.round() > 0) team_.dismiss_workers();
}

void Team::Plan::run(const StepInputs& inputs, std::span<OpTiming> timings, Timeline* timeline) {
  const FlushDenormals flush;
  const OpenMpScope no_threads_in_onednn(1);
  exchange_seconds_ = 0;
  if (timeline != nullptr) timeline->restart();
  if (progress_.schedule().threads == 1) return run_alone(inputs, timings, timeline);
  run_together(inputs, timings, timeline);
}

void Team::Plan::run_alone(const StepInputs& inputs, std::span<OpTiming> timings,
                           Timeline* timeline) {
  for (const Stage& stage : stages_) {
    std::optional<Stopwatch> watch;
    if (stage.is_exchange || !timings.empty()) watch.emplace();
    const double start = timeline != nullptr ? timeline->now() : 0;
    for (int64_t task = 0; task < stage.tasks; ++task) stage.run({task, 0, inputs});
    if (timeline != nullptr) timeline->add(0, stage, start);
    if (stage.is_exchange) exchange_seconds_ += watch->seconds();
    if (!timings.empty()) timings[stage.node].seconds += watch->seconds();
  }
}

void Team::Plan::run_together(const StepInputs& inputs, std::span<OpTiming> timings,
                              Timeline* timeline) {
  constexpr double kNotableWaitSeconds = 200e-6;
  const Schedule& schedule = progress_.schedule();
  const OnFirstCore place(team_.pinned_cores_);
  Workers& workers = team_.workers_for(schedule.threads);
  progress_.begin_round(inputs, timings, timeline);
  const uint64_t round = progress_.round();
  workers.offer(&progress_);
  progress_.release_first_jobs();
  for (int position = 0;; ++position) {
    std::optional<Progress::Ready> ready;
    const Bell::Wait wait = team_.bell_.wait_until([&] {
      ready = progress_.ready(round, position);
      return ready.has_value();
    });
    if (wait.seconds > kNotableWaitSeconds) workers.blame(ready->announcer, wait.seconds);
    if (ready->job == schedule.end()) break;
    std::optional<Stopwatch> exchange;
    if (schedule.jobs[ready->job].stage->is_exchange) exchange.emplace();
    progress_.help(ready->job, round, 0);
    if (exchange) exchange_seconds_ += exchange->seconds();
  }
  progress_.rethrow();
}

}  // namespace enginebench::cpu
