#pragma once

#include <filesystem>

#include "runtime/passes.h"

namespace enginebench {

struct TrainOptions {
  int64_t epochs = 15;
  bool shuffle = true;
  std::optional<std::filesystem::path> save = {};
};

struct EpochResult {
  double loss = 0;
  std::optional<Score> validation;
  double seconds = 0;  // of training and validation
};

class TrainObserver {
 public:
  virtual ~TrainObserver() = default;
  virtual void progressed(int64_t epoch, int64_t examples_done) = 0;
  virtual void epoch_done(int64_t epoch, const EpochResult& result) = 0;
};

std::vector<StepKind> steps_of_training(const TrainingData& data, int64_t batch);

// Saves after each epoch, and at a stop signal. Returns the epochs that were completed.
std::vector<EpochResult> run_training(Session& session, const TrainingData& data,
                                      const TrainOptions& options, TrainObserver& observer);

}  // namespace enginebench
