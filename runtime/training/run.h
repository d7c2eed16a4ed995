#pragma once

#include <set>

#include "models/recipe_options.h"
#include "runtime/data/loading.h"
#include "runtime/replicas/setup.h"
#include "runtime/training/bench.h"
#include "runtime/training/checkpoint_writer.h"
#include "runtime/training/model_choice.h"
#include "runtime/training/training_record.h"

namespace enginebench {

struct CheckpointOptions {
  std::optional<std::filesystem::path> weights = {};  // to start from, or to run
  std::optional<std::filesystem::path> save = {};
  bool resume = false;         // from `save`, if that is there
  bool may_be_absent = false;  // if not, a note says that it was
};

struct RunOptions {
  ModelChoice model = {};
  RecipeOptions recipe = {};
  DeviceOptions device = {};
  ReplicaOptions replicas = {};
  CheckpointOptions checkpoint = {};
  std::optional<int64_t> memory_limit = {};
  bool profile = false;
  bool trace = false;
};

struct DataOptions {
  std::vector<std::filesystem::path> paths;
  std::function<void(double share)> progress = {};
  bool checks_photos = true;  // see DataRequest
  TableOptions table = {};
  std::map<Subset, GivenArrays> arrays = {};  // in place of paths
};

struct EpochResult {
  int64_t number = 0;  // from 1
  double loss = 0;
  std::optional<Score> validation;
  int64_t examples = 0;       // that this run trained on
  double seconds = 0;         // of training and validation
  double seconds_waited = 0;  // of those, for data
};

// If it throws, training ends with the weights of a whole number of steps.
class TrainObserver {
 public:
  virtual ~TrainObserver() = default;
  virtual void started() {}
  virtual void progressed(int64_t /*epochs_done*/, int64_t /*examples_done*/) {}
  virtual void validating() {}  // after each batch
  virtual void epoch_done(const EpochResult& /*result*/) {}
};

// One model on one device, from its options to its results. The command and the library only
// translate to this, so they choose devices, scale losses, resume and protect files alike.
// Load the data first: it settles the model's size and classes, preprocessing and the length of an
// epoch.
class Run {
 public:
  enum class Purpose { training, benchmark, inference };

  // Opens the checkpoint and the device, and settles the model. The weights take no memory yet.
  Run(const RunOptions& options, Purpose purpose, Notify note, Group* group = nullptr);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  const ModelSpec& spec() const { return spec_; }
  const MemoryBudget& budget() const { return rank_.budget; }
  const Device& device() const { return device_; }
  const Backend& backend() const { return *device_.backend; }
  bool only_plans() const { return options_.device.only_plans; }
  // Once there is one: that of training, or else that of inference.
  const Session& session() const { return training_ ? *training_ : inference_.value(); }

  // Starts the profile or the trace of that session's main step, if the options ask for one.
  void start_measuring() const;

  // run_data.cpp
  Examples load_examples(const DataOptions& data, Wanted wanted, Mode mode);
  TrainingData load_training_data(const DataOptions& options);
  const DataReport& report() const { return *report_; }
  // Notes what has been skipped since the last call.
  void tell_of_data() const;

  // run_training.cpp
  // Puts the weights on the device, if training on that much data fits. Later calls do nothing.
  void prepare_training(const DataSize& train, const DataSize& validation = {});
  // What that would take, without taking it.
  PlannedStep plan_training(const DataSize& train, const DataSize& validation);
  // Goes on until the recipe says to stop, or a signal does, and saves after each epoch.
  std::vector<EpochResult> train(const TrainingData& data, TrainObserver& observer);
  // One epoch, on data that may differ from that of the last. Returns the mean loss.
  double train_epoch(const Examples& examples);
  const TrainingProgress& progress() const { return progress_; }
  // The most examples that one step takes.
  int64_t slice() const { return slice_; }
  // After prepare_training. If these throw, nothing has changed.
  void load_weights(const std::filesystem::path& path, bool keeps_last_layer = false);
  void resume(const std::filesystem::path& path);

  // run_bench.cpp. Without examples it takes synthetic ones. It does not save.
  BenchResult bench(const BenchOptions& options, const std::optional<Examples>& examples,
                    BenchObserver& observer);
  PlannedStep plan_bench(const BenchOptions& options,
                         const std::optional<Examples>& examples) const;

  // Inference, on the latest weights. The first call checks that its steps fit.
  void prepare_inference(Mode mode, const DataSize& data);
  Score evaluate(const Examples& examples, const Progress& progress = {});
  void predict(const Examples& examples, const TakeRows& take, const Progress& progress = {});
  // All rows at once, if they fit in memory.
  std::vector<float> predict(const Examples& examples);
  void require_room_for_predictions(const Examples& examples) const;

  // To the options' file, if they name one.
  void save();
  // A file that this run has neither saved nor resumed is kept beside the new one.
  void save_as(const std::filesystem::path& path);
  // The session's model and weights. Returns the bytes written.
  int64_t export_onnx(const std::filesystem::path& path) const;

 private:
  // run_model.cpp
  void open_model();
  // Makes `spec_` the chosen model with the user's options.
  void settle_spec(const Notify& note);
  void choose_defaults(const Notify& note);
  void apply_loss_and_scaling();
  void fit_model(const DataOutline& data);
  // Unset without a file. It notes which tensors do not come from that.
  ReadVariable starting_weights();

  DataRequest request_for(const DataOptions& data);
  void fit_to(const Examples& examples, const TableOptions& table);
  void tell_of_scaling(const Examples& examples) const;
  void record_scaling(const Examples& trained_on);
  void tell_of_class_order(const Examples& examples) const;
  void cache(const TrainingData& data, Session& session) const;
  SessionPlan plan_for(std::function<std::vector<StepKind>(int64_t batch)> kinds) const;
  // These two settle what a session will do. The first also sets `slice_`.
  SessionPlan plan_for_training(const DataSize& train, const DataSize& validation);
  SessionPlan plan_for_bench(const BenchOptions& options,
                             const std::optional<Examples>& examples) const;
  Session& open_session(SessionPlan plan);
  Session& inference_on(Mode mode, const Examples& examples);
  void require_unchanged_data(int64_t skipped_before) const;
  void note_unused_tensors(const Checkpoint& checkpoint) const;
  void resume_from(const Checkpoint& checkpoint, TrainingRecord record);
  void begin_epochs(const TrainingData& data);
  EpochResult run_epoch(const TrainingData& data, TrainObserver& observer);
  Metadata progress_metadata() const;
  void refuse_to_replace_source(const std::filesystem::path& path) const;

  RunOptions options_;
  Purpose purpose_;
  Notify note_;
  std::optional<CheckpointWriter> writer_;
  std::optional<Checkpoint> weights_;
  std::optional<Checkpoint> resumed_;
  ModelSpec chosen_;  // before the options of its recipe
  ModelSpec spec_;
  bool awaits_model_ = false;       // the data is to choose it, and those two only stand in
  bool has_other_classes_ = false;  // than the weights that it starts from
  Rank rank_;
  Device device_;
  std::shared_ptr<DataReport> report_ = std::make_shared<DataReport>();
  int64_t decoding_bytes_ = 0;

  std::optional<Session> training_;
  std::optional<Session> inference_;
  bool inference_is_stale_ = false;
  int64_t slice_ = 0;
  TrainingProgress progress_;
  std::optional<TrainingRecord> record_;    // of the resumed run, until its data has been compared
  std::optional<TrainingData> fixed_data_;  // that `train` was given
  std::optional<std::string> trained_on_;   // the value of kDataKey
  std::set<std::filesystem::path> own_files_;
};

}  // namespace enginebench
