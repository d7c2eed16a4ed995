#include "runtime/training/run.h"

#include "runtime/files/atomic_file.h"

namespace enginebench {
namespace {

// A run that has come to its own end goes on to the usual one. How the loss is shown is no part of
// training, and so is not carried over.
void renew_for_resuming(const TrainingProgress& progress, ModelSpec& spec) {
  const Recipe usual = default_recipe(spec);
  Stopping& stopping = spec.recipe.stopping;
  if (progress.epochs_done >= stopping.epochs || progress.has_stalled(stopping))
    stopping = {usual.stopping.epochs, usual.stopping.patience, usual.stopping.min_delta,
                stopping.keeps_best};
  spec.recipe.reports_weight_decay = usual.reports_weight_decay;
}

}  // namespace

Run::Run(const RunOptions& options, Purpose purpose, Notify note, Group* group)
    : options_(options),
      purpose_(purpose),
      note_(std::move(note)),
      rank_(settle_rank(group, options.replicas, options.device, options.memory_limit, note_)) {
  const CheckpointOptions& files = options.checkpoint;
  // Before the file is read, so that no other run changes it in between.
  if (files.save) writer_.emplace(*files.save, rank_.replication.rank);
  CheckpointUse use =
      purpose == Purpose::inference ? CheckpointUse::inference : CheckpointUse::starting_point;
  if (files.resume && std::filesystem::exists(files.save.value())) {
    resumed_.emplace(*files.save);
    use = purpose == Purpose::training ? CheckpointUse::training : CheckpointUse::benchmark;
  } else if (files.weights) {
    weights_.emplace(*files.weights);
  }
  if (files.resume && !resumed_ && !files.may_be_absent)
    note_(fmt::format("there is no {} to resume yet, so training starts at the beginning",
                      files.save->string()));

  spec_ = choose_model(options.model, resumed_ ? &*resumed_ : weights_ ? &*weights_ : nullptr, use);
  options_.model.own.reset();
  if (use == CheckpointUse::training) {
    record_.emplace(*resumed_, "--init_from=" + resumed_->path());
    renew_for_resuming(record_->progress(), spec_);
  }
  apply_options(options.recipe, options.device.precision, spec_.recipe, note_);
  check_spec(spec_);

  device_ = open_device(rank_.device, note_);
  require_same_device(device_, group);
}

SessionPlan Run::plan_for(std::function<std::vector<StepKind>(int64_t)> kinds) const {
  SessionPlan plan{.kinds = std::move(kinds),
                   .budget = rank_.budget,
                   .weights = weights_ ? weights_->reader(spec_.model.name) : ReadVariable(),
                   .saves = writer_.has_value(),
                   .loads = weights_ || resumed_,
                   .other_bytes = decoding_bytes_,
                   .group = rank_.group,
                   .replication = rank_.replication};
  if (!plan.trains()) plan.replication.mode = Replication::Mode::independent;
  return plan;
}

Session& Run::open_session(const SessionPlan& plan) {
  Session& session = (plan.trains() ? training_ : inference_).emplace(backend(), spec_, plan);
  if (weights_) note_unused_tensors(*weights_);
  return session;
}

void Run::note_unused_tensors(const Checkpoint& checkpoint) const {
  const std::vector<std::string> unused = checkpoint.unused_tensors(spec_.model);
  if (unused.empty()) return;
  note_(fmt::format("{} has no use for {} of the tensors in {}, such as {}", spec_.model.name,
                    unused.size(), checkpoint.path(), unused.front()));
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
  if (options_.profile) inference_->main_step().executable->start_profiling();
  return *inference_;
}

Score Run::evaluate(const Examples& examples, const Progress& progress) {
  return enginebench::evaluate(inference_on(Mode::evaluate, examples), examples, progress);
}

std::vector<float> Run::predict(const Examples& examples, const Progress& progress) {
  return enginebench::predict(inference_on(Mode::predict, examples), examples, progress);
}

Metadata Run::progress_metadata() const {
  Metadata metadata;
  if (purpose_ == Purpose::training)
    metadata = TrainingRecord::write(spec_.recipe, fixed_data_ ? &*fixed_data_ : nullptr, slice_,
                                     progress_);
  if (trained_on_) metadata[kDataKey] = *trained_on_;
  return metadata;
}

void Run::save() {
  if (writer_) writer_->save(session(), progress_metadata(), progress_.best_weights);
}

void Run::save_as(const std::filesystem::path& path) {
  CheckpointWriter writer(path);
  const std::filesystem::path file = resolved(path);
  const auto kept = own_files_.contains(file) ? std::nullopt : writer.keep_present_file();
  writer.save(session(), progress_metadata(), progress_.best_weights);
  own_files_.insert(file);
  if (kept) note_(*kept);
}

}  // namespace enginebench
