#include "runtime/training/run.h"

#include "runtime/files/atomic_file.h"
#include "runtime/onnx/export/export.h"
#include "runtime/training/imported/import_source.h"

namespace enginebench {

Run::Run(const RunOptions& options, Purpose purpose, Notify note, Group* group)
    : options_(options),
      purpose_(purpose),
      note_(std::move(note)),
      rank_(settle_rank(group, options.replicas, options.device, options.memory_limit, note_)) {
  const CheckpointOptions& files = options.checkpoint;
  // Before the file is read, so that no other run changes it in between.
  if (files.save && !only_plans()) writer_.emplace(*files.save, rank_.replication.rank);
  if (files.resume && std::filesystem::exists(files.save.value())) {
    resumed_.emplace(*files.save);
  } else if (files.weights) {
    weights_.emplace(*files.weights);
  }
  if (files.resume && !resumed_ && !files.may_be_absent)
    note_(fmt::format("there is no {} to resume yet, so training starts at the beginning",
                      files.save->string()));
  open_model();

  device_ = open_device(rank_.device, note_);
  require_same_device(device_, group);
}

void Run::start_measuring() const {
  if (options_.profile) session().main_step().executable->start_profiling();
  if (options_.trace) session().main_step().executable->start_tracing();
}

SessionPlan Run::plan_for(std::function<std::vector<StepKind>(int64_t)> kinds) const {
  SessionPlan plan{.kinds = std::move(kinds),
                   .budget = rank_.budget,
                   .saves = options_.checkpoint.save.has_value(),
                   .loads = weights_ || resumed_,
                   .other_bytes = decoding_bytes_,
                   .group = rank_.group,
                   .replication = rank_.replication};
  if (!plan.trains()) plan.replication.mode = Replication::Mode::independent;
  return plan;
}

Session& Run::open_session(SessionPlan plan) {
  if (const auto& source = spec_.model.import_source; source && plan.trains()) {
    for (const std::string& warning : source->warnings) note_("warning: " + warning);
    // Now, as the file may have been written over by the time that training saves.
    if (purpose_ == Purpose::training && source->packed.valid()) source->packed.wait();
  }
  if (!plan.weights) plan.weights = starting_weights();
  // The sessions of one run share a backend, so it can change only before the first.
  const bool may_change = !plan.trains() && !training_ && device_.without_winograd;
  if (may_change && !fits_in_memory(backend(), spec_, plan)) {
    device_.backend = std::exchange(device_.without_winograd, {})();
    if (fits_in_memory(backend(), spec_, plan))
      note_(
          "running as with --nowinograd, which is slower, as the transformed weights do not fit in "
          "memory");
  }
  Session& session = (plan.trains() ? training_ : inference_).emplace(backend(), spec_, plan);
  if (weights_) note_unused_tensors(*weights_);
  return session;
}

void Run::prepare_inference(Mode mode, const DataSize& data) {
  const auto latest = [this](const Variable& variable) { return training_->read(variable); };
  if (!inference_) {
    SessionPlan plan = plan_for([=](int64_t batch) { return steps_of_epoch(mode, data, batch); });
    if (training_) plan.weights = latest;
    open_session(plan);
  } else if (inference_is_stale_) {
    inference_->set_weights(latest);
  }
  inference_is_stale_ = false;
}

Session& Run::inference_on(Mode mode, const Examples& examples) {
  prepare_inference(mode, examples.size());
  inference_->compile(steps_of_epoch(mode, examples.size(), inference_->batch()));
  start_measuring();
  return *inference_;
}

Score Run::evaluate(const Examples& examples, const Progress& progress) {
  const int64_t skipped = report_->skipped();
  Score score = enginebench::evaluate(inference_on(Mode::evaluate, examples), examples, progress);
  require_unchanged_data(skipped);
  return score;
}

void Run::predict(const Examples& examples, const TakeRows& take, const Progress& progress) {
  const int64_t skipped = report_->skipped();
  enginebench::predict(inference_on(Mode::predict, examples), examples, take, progress);
  require_unchanged_data(skipped);
}

// Another example stands in for one that can no longer be read, which would falsify a result.
void Run::require_unchanged_data(int64_t skipped_before) const {
  tell_of_data();
  if (report_->skipped() > skipped_before)
    throw bad_input("the data changed during the run; run it again");
}

void Run::require_room_for_predictions(const Examples& examples) const {
  budget().require(
      claimed_bytes({examples.count(), spec_.model.total_output_width()}, sizeof(float)),
      "keeping all predictions");
}

std::vector<float> Run::predict(const Examples& examples) {
  require_room_for_predictions(examples);
  std::vector<float> all;
  all.reserve(examples.count() * spec_.model.total_output_width());
  predict(examples, [&](int64_t /*first*/, std::span<const float> rows) {
    all.insert(all.end(), rows.begin(), rows.end());
  });
  return all;
}

Metadata Run::progress_metadata() const {
  Metadata metadata;
  if (purpose_ == Purpose::training)
    metadata = TrainingRecord::write(spec_.recipe, fixed_data_ ? &*fixed_data_ : nullptr, slice_,
                                     options_.device.precision, progress_);
  if (trained_on_) metadata[kDataKey] = *trained_on_;
  return metadata;
}

void Run::save() {
  if (writer_) writer_->save(session(), progress_metadata(), progress_.best_weights);
}

void Run::save_as(const std::filesystem::path& path) {
  refuse_to_replace_source(path);
  CheckpointWriter writer(path);
  const std::filesystem::path file = resolved(path);
  const auto kept = own_files_.contains(file) ? std::nullopt : writer.keep_present_file();
  writer.save(session(), progress_metadata(), progress_.best_weights);
  own_files_.insert(file);
  if (kept) note_(*kept);
}

int64_t Run::export_onnx(const std::filesystem::path& path) const {
  refuse_to_replace_source(path);
  const ReadVariable weights = [&](const Variable& variable) { return session().read(variable); };
  return onnx::export_onnx(spec_, weights, path, note_);
}

void Run::refuse_to_replace_source(const std::filesystem::path& path) const {
  const auto& source = spec_.model.import_source;
  if (!source || !source->document) return;
  std::vector<std::filesystem::path> files = source->document->external_files;
  files.push_back(source->path);
  for (const std::filesystem::path& file : files) {
    std::error_code absent;
    if (std::filesystem::equivalent(path, file, absent))
      throw bad_input("{} is part of the model that was imported; choose another name",
                      path.string());
  }
}

}  // namespace enginebench
