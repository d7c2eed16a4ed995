#pragma once

#include "runtime/files/json.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/epoch.h"

namespace enginebench {

struct EpochLosses {
  int64_t epoch;
  double loss;
  std::optional<double> validation_loss;
};

// All that training needs to go on, beside the session's variables.
struct TrainingProgress {
  // Takes in the validation loss of the epoch that has just been counted. Returns whether it is the
  // best.
  bool record(double loss, const Stopping& stopping);
  // Adds that epoch to the history.
  void remember(double loss, std::optional<double> validation_loss);
  bool has_stalled(const Stopping& stopping) const {
    return stopping.patience > 0 && epochs_without_gain >= stopping.patience;
  }

  Json to_json() const;
  // Throws if it is damaged.
  static TrainingProgress from_json(const Json& json);

  int64_t epochs_done = 0;
  EpochState epoch;  // the one under way
  bool has_best = false;
  int64_t best_epoch = 0;  // from 1; 0 for the weights that training started from
  double best_loss = 0;
  double last_gain_loss = 0;
  int64_t epochs_without_gain = 0;
  Weights best_weights;  // if they are kept
  // Also of the runs that this one has resumed. A very long one is thinned out.
  std::vector<EpochLosses> history = {};
};

}  // namespace enginebench
