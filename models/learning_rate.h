#pragma once

#include <cstdint>
#include <vector>

namespace enginebench {

// A schedule in epochs, so that it can be set before the batch and the data are known.
struct LearningRate {
  struct Change {
    int64_t epoch;
    double rate;
  };

  double initial = 0;
  std::vector<Change> changes = {};  // by rising epoch
  double warmup_epochs = 0;          // a linear rise from 0 to the initial rate
  // The rate is multiplied by the factor after each so many epochs, down to the minimum.
  double epochs_per_decay = 0;
  double decay_factor = 1;
  double minimum = 0;
  // If set, the rates are those for a batch of this size, and scale with the real one.
  int64_t reference_batch = 0;
  // If set, the rate falls along half a cosine, from the end of the warm-up to that of the run.
  bool cosine = false;
  double warmup_share = 0;  // of such a run, for a warm-up that has no length in epochs

  // ResNet's: five epochs of warm-up, then a tenth after 30, 60, 80 and 90.
  static LearningRate for_resnet(double rate_at_batch_256);

  static LearningRate with_cosine(double peak) {
    return {.initial = peak, .cosine = true, .warmup_share = 0.1};
  }

  // Steps count from 0. A cosine also needs the number of steps in the run, and stays at its peak
  // without.
  double at(int64_t step, int64_t batch, int64_t examples_per_epoch, int64_t steps = 0) const;
  double first_rate(int64_t batch) const;
  bool is_constant() const {
    return changes.empty() && warmup_epochs == 0 && epochs_per_decay == 0 && !cosine;
  }
};

}  // namespace enginebench
