#pragma once

#include "runtime/training/checkpoint_writer.h"
#include "runtime/training/training_progress.h"

namespace enginebench {

struct TrainOptions {
  bool shuffle = true;
  bool starts_from_trained_weights = false;  // which are then a candidate for the best
  int64_t slice = INT64_MAX;                 // the most examples that a step takes
  Augmentations augmentations = {};
};

struct EpochResult {
  int64_t number = 0;  // from 1
  double loss = 0;
  std::optional<Score> validation;
  int64_t examples = 0;       // that this run trained on
  double seconds = 0;         // of training and validation
  double seconds_waited = 0;  // of those, for data
};

class TrainObserver {
 public:
  virtual ~TrainObserver() = default;
  virtual void progressed(int64_t epochs_done, int64_t examples_done) = 0;
  virtual void epoch_done(const EpochResult& result) = 0;
};

// Epochs count from 0.
Examples order_of_epoch(const Examples& examples, uint64_t seed, int64_t epoch, bool shuffle);

std::vector<StepKind> steps_of_training(const TrainingData& data, int64_t batch, int64_t slice,
                                        const Replication& replication = {});

// The slice that a checkpoint's run took. Throws if it is not one that training can go on from.
int64_t stored_slice(const Checkpoint& checkpoint);

// Puts the session where the checkpoint's run was. Throws if that had other settings or data.
TrainingProgress resume_training(const Checkpoint& checkpoint, Session& session,
                                 const TrainingData& data, const TrainOptions& options);

// Goes on until the model's `stopping` says so. A writer saves after each epoch, and at a stop
// signal. Returns the epochs that it completed.
std::vector<EpochResult> run_training(Session& session, const TrainingData& data,
                                      const TrainOptions& options, TrainingProgress& progress,
                                      TrainObserver& observer, CheckpointWriter* writer = nullptr);

}  // namespace enginebench
