#include "backends/cpu/team.h"

#include <omp.h>

#include <algorithm>

#include "backends/cpu/denormals.h"
#include "backends/cpu/openmp_scope.h"
#include "core/stopwatch.h"

namespace enginebench::cpu {
namespace {

bool by_library(const Stage& stage) { return stage.runner == Stage::Runner::library; }
bool by_team(const Stage& stage) { return stage.runner == Stage::Runner::team; }

// Charges the time since the last stage's end to each stage.
class LapTimer {
 public:
  explicit LapTimer(std::span<OpTiming> timings) : timings_(timings) {
    if (!timings.empty()) watch_.emplace();
  }
  void finished(const Stage& stage) {
    if (!watch_) return;
    timings_[stage.node].seconds += watch_->seconds();
    watch_.emplace();
  }

 private:
  std::span<OpTiming> timings_;
  std::optional<Stopwatch> watch_;
};

}  // namespace

void Team::run(std::span<const Stage> stages, const StepInputs& inputs,
               std::span<OpTiming> timings) {
  const OpenMpScope scope(threads_);
  exchange_seconds_ = 0;
  const bool calls_library = std::ranges::any_of(stages, by_library);
  // The library's regions run on the same pool of threads, which must then stay flushed.
  const FlushDenormals flush(calls_library ? threads_ : 1);

  while (!stages.empty()) {
    const auto end = std::ranges::find_if(stages, by_library);
    const std::span<const Stage> part = stages.first(std::max<size_t>(1, end - stages.begin()));
    if (std::ranges::any_of(part, by_team)) {
      run_region(part, inputs, timings);
    } else {
      LapTimer timer(timings);
      for (const Stage& stage : part) {
        run_alone(stage, inputs);
        timer.finished(stage);
      }
    }
    stages = stages.subspan(part.size());
  }
}

void Team::run_alone(const Stage& stage, const StepInputs& inputs) {
  if (stage.runner == Stage::Runner::exchange) {
    const Stopwatch watch;
    stage.run({0, 0, inputs});
    exchange_seconds_ += watch.seconds();
    return;
  }
  for (int64_t task = 0; task < stage.tasks; ++task) stage.run({task, 0, inputs});
}

void Team::run_region(std::span<const Stage> stages, const StepInputs& inputs,
                      std::span<OpTiming> timings) {
  LapTimer timer(timings);
#pragma omp parallel num_threads(threads_)
  {
    const FlushDenormals flush;
    const int thread = omp_get_thread_num();
    int parity = 0;
    for (size_t i = 0; i < stages.size(); ++i) {
      const Stage& stage = stages[i];
      if (by_team(stage)) {
        take_tasks(stage, inputs, parity);
#pragma omp barrier
        queues_[thread].taken[parity].store(0, std::memory_order_relaxed);
        parity = 1 - parity;
      } else {
        if (thread == 0) run_alone(stage, inputs);
        if (i + 1 < stages.size() && by_team(stages[i + 1])) {
#pragma omp barrier
        }
      }
      if (thread == 0) timer.finished(stage);
    }
  }
}

// A thread starts with the same share at every stage, whose data its cache still holds. It then
// helps a few neighbours, since cores on a shared or hybrid host differ in speed.
void Team::take_tasks(const Stage& stage, const StepInputs& inputs, int parity) {
  constexpr int kSharesVisited = 4;
  const int thread = omp_get_thread_num();
  const int size = omp_get_num_threads();
  for (int visit = 0; visit < std::min(size, kSharesVisited); ++visit) {
    const int owner = (thread + visit) % size;
    const int64_t first = stage.tasks * owner / size;
    const int64_t count = stage.tasks * (owner + 1) / size - first;
    std::atomic<int64_t>& taken = queues_[owner].taken[parity];
    while (taken.load(std::memory_order_relaxed) < count) {
      const int64_t task = taken.fetch_add(1, std::memory_order_relaxed);
      if (task < count)
        stage.run({first + (stage.runs_backwards ? count - 1 - task : task), thread, inputs});
    }
  }
}

}  // namespace enginebench::cpu
