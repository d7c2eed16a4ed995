#pragma once

#include "runtime/data/feed.h"
#include "runtime/training/session.h"
#include "tools/doctor/facts.h"

namespace enginebench::doctor {

// A model that is ready to train for a moment, again and again.
class Workload {
 public:
  // Without examples, it trains on synthetic data.
  Workload(const Backend& backend, const ModelSpec& model, int64_t batch,
           const MemoryBudget& budget, const Examples* examples = nullptr);

  // At least three steps, after a short warm-up.
  TrainingRate run(double seconds);

 private:
  StepKind kind_;
  Session session_;
  std::unique_ptr<Feed> feed_;
};

// The model's own batch, halved until a step takes about half a second at most on a device with
// that ceiling.
int64_t affordable_batch(const ModelSpec& model, double ceiling_gflops);

// A model that does not fit the memory, or is too slow for the time, says so in `why_skipped`.
TrainingRate time_training(const Backend& backend, const ModelSpec& network, double ceiling_gflops,
                           const MemoryBudget& budget, double seconds);

// Images a second of each, as medians over turns that they take.
std::pair<double, double> time_in_turns(Workload& first, Workload& second);

}  // namespace enginebench::doctor
