#include "backends/cpu/team.h"

#include <omp.h>

#include <algorithm>

#include "backends/cpu/denormals.h"
#include "backends/cpu/openmp_scope.h"
#include "core/stopwatch.h"

namespace enginebench::cpu {
namespace {

bool by_library(const Step& step) { return step.runner == Step::Runner::library; }
bool by_team(const Step& step) { return step.runner == Step::Runner::team; }

// Charges the time since the last step's end to each step.
class LapTimer {
 public:
  explicit LapTimer(std::span<OpTiming> timings) : timings_(timings) {
    if (!timings.empty()) watch_.emplace();
  }
  void finished(const Step& step) {
    if (!watch_) return;
    timings_[step.node].seconds += watch_->seconds();
    watch_.emplace();
  }

 private:
  std::span<OpTiming> timings_;
  std::optional<Stopwatch> watch_;
};

}  // namespace

void Team::run(std::span<const Step> steps, const StepInputs& inputs, std::span<OpTiming> timings) {
  const OpenMpScope scope(threads_);
  exchange_seconds_ = 0;
  const bool calls_library = std::ranges::any_of(steps, by_library);
  // The library's regions run on the same pool of threads, which must then stay flushed.
  const FlushDenormals flush(calls_library ? threads_ : 1);

  while (!steps.empty()) {
    const auto end = std::ranges::find_if(steps, by_library);
    const std::span<const Step> part = steps.first(std::max<size_t>(1, end - steps.begin()));
    if (std::ranges::any_of(part, by_team)) {
      run_region(part, inputs, timings);
    } else {
      LapTimer timer(timings);
      for (const Step& step : part) {
        run_alone(step, inputs);
        timer.finished(step);
      }
    }
    steps = steps.subspan(part.size());
  }
}

void Team::run_alone(const Step& step, const StepInputs& inputs) {
  if (step.runner == Step::Runner::exchange) {
    const Stopwatch watch;
    step.run({0, 0, inputs});
    exchange_seconds_ += watch.seconds();
    return;
  }
  for (int64_t task = 0; task < step.tasks; ++task) step.run({task, 0, inputs});
}

void Team::run_region(std::span<const Step> steps, const StepInputs& inputs,
                      std::span<OpTiming> timings) {
  LapTimer timer(timings);
#pragma omp parallel num_threads(threads_)
  {
    const FlushDenormals flush;
    const int thread = omp_get_thread_num();
    int parity = 0;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i];
      if (by_team(step)) {
        take_tasks(step, inputs, parity);
#pragma omp barrier
        queues_[thread].taken[parity].store(0, std::memory_order_relaxed);
        parity = 1 - parity;
      } else {
        if (thread == 0) run_alone(step, inputs);
        if (i + 1 < steps.size() && by_team(steps[i + 1])) {
#pragma omp barrier
        }
      }
      if (thread == 0) timer.finished(step);
    }
  }
}

// A thread starts with the same share at every step, whose data its cache still holds. It then
// helps a few neighbours, since cores on a shared or hybrid host differ in speed.
void Team::take_tasks(const Step& step, const StepInputs& inputs, int parity) {
  constexpr int kSharesVisited = 4;
  const int thread = omp_get_thread_num();
  const int size = omp_get_num_threads();
  for (int visit = 0; visit < std::min(size, kSharesVisited); ++visit) {
    const int owner = (thread + visit) % size;
    const int64_t first = step.tasks * owner / size;
    const int64_t count = step.tasks * (owner + 1) / size - first;
    std::atomic<int64_t>& taken = queues_[owner].taken[parity];
    while (taken.load(std::memory_order_relaxed) < count) {
      const int64_t task = taken.fetch_add(1, std::memory_order_relaxed);
      if (task < count) step.run({first + task, thread, inputs});
    }
  }
}

}  // namespace enginebench::cpu
