#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "backends/cpu/program.h"

namespace enginebench::cpu {

// Runs steps in order on OpenMP's threads, with denormals flushed to zero. Neighbouring steps share
// one parallel region, and a program of small steps opens none.
class Team {
 public:
  explicit Team(int threads) : threads_(threads), queues_(threads) {}

  // Adds each step's time to its node's entry, unless `timings` is empty.
  void run(std::span<const Step> steps, const StepInputs& inputs, std::span<OpTiming> timings);
  // Of the last run.
  double exchange_seconds() const { return exchange_seconds_; }

 private:
  // How many tasks of one thread's share are taken. Steps alternate between the two counts, so that
  // one can be reset while the other is in use.
  struct alignas(128) Queue {
    std::atomic<int64_t> taken[2] = {};
  };

  void run_region(std::span<const Step> steps, const StepInputs& inputs,
                  std::span<OpTiming> timings);
  void run_alone(const Step& step, const StepInputs& inputs);
  void take_tasks(const Step& step, const StepInputs& inputs, int parity);

  int threads_;
  double exchange_seconds_ = 0;
  std::vector<Queue> queues_;
};

}  // namespace enginebench::cpu
