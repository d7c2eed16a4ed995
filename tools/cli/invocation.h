#pragma once

#include "core/error.h"
#include "runtime/data/loading.h"
#include "runtime/training/checkpoint_writer.h"
#include "tools/cli/console.h"
#include "tools/cli/options.h"
#include "tools/doctor/findings.h"

namespace enginebench::cli {

// What the commands that run a model set up in the same way.
class Invocation {
 public:
  // Opens the device and the weights' file, and settles the model.
  Invocation(const Options& options, Console& console);

  const Model& model() const { return model_; }
  const Backend& backend() const { return *backend_; }
  int64_t batch() const { return options_.batch_size.value_or(model_.batch_size); }
  int64_t global_batch() const { return batch() * model_.replication.size; }
  MemoryBudget budget() const { return MemoryBudget(options_.memory_limit, options_.memory_share); }
  // What the doctor can tell without measuring. They have been printed.
  const std::vector<doctor::Finding>& warnings() const { return warnings_; }
  // The checkpoint to go on from, if there is one.
  const Checkpoint* resumed() const { return resumed_ ? &*resumed_ : nullptr; }

  // Null without --save.
  CheckpointWriter* writer() { return writer_ ? &*writer_ : nullptr; }

  // Throws if there is no --data_dir.
  DataRequest data_request();
  // Fits the model to the data that has been loaded, and says what was skipped.
  Examples adopt(Examples examples);
  const DataReport& report() const { return *report_; }
  void tell_of_data() const;
  // Makes that the epoch of the learning rate's schedule.
  void set_training_examples(int64_t count) { model_.dataset_size = count; }

  SessionPlan plan(std::function<std::vector<StepKind>(int64_t batch)> kinds) const;
  // Loads the weights, if there are any, and starts the profile, if one is wanted.
  Session open_session(const SessionPlan& plan) const;
  // Gives the memory that the session leaves to decoded images.
  void cache(const TrainingData& data, Session& session) const;

  // Prints the profile, if one is wanted, and returns it.
  std::vector<OpTiming> show_profile(const Session& session) const;

 private:
  const Options& options_;
  Console& console_;
  std::unique_ptr<Backend> backend_;
  std::vector<doctor::Finding> warnings_;
  std::optional<CheckpointWriter> writer_;
  std::optional<Checkpoint> weights_;
  std::optional<Checkpoint> resumed_;
  Model model_;
  std::shared_ptr<DataReport> report_ = std::make_shared<DataReport>();
  int64_t decoding_bytes_ = 0;
};

// Prints the notes on the choice.
Device open_noted_device(const Options& options, Console& console);

void show_device(const Backend& backend, const Options& options, Console& console);

}  // namespace enginebench::cli
