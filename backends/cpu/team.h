#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "backends/cpu/program.h"

namespace enginebench::cpu {

// Runs stages in order on OpenMP's threads, with denormals flushed to zero. Neighbouring stages
// share one parallel region, and a program of small stages opens none.
class Team {
 public:
  explicit Team(int threads) : threads_(threads), queues_(threads) {}

  // Adds each stage's time to its node's entry, unless `timings` is empty.
  void run(std::span<const Stage> stages, const StepInputs& inputs, std::span<OpTiming> timings);
  // Of the last run.
  double exchange_seconds() const { return exchange_seconds_; }

 private:
  // How many tasks of one thread's share are taken. Stages alternate between the two counts, so
  // that one can be reset while the other is in use.
  struct alignas(128) Queue {
    std::atomic<int64_t> taken[2] = {};
  };

  void run_region(std::span<const Stage> stages, const StepInputs& inputs,
                  std::span<OpTiming> timings);
  void run_alone(const Stage& stage, const StepInputs& inputs);
  void take_tasks(const Stage& stage, const StepInputs& inputs, int parity);

  int threads_;
  double exchange_seconds_ = 0;
  std::vector<Queue> queues_;
};

}  // namespace enginebench::cpu
