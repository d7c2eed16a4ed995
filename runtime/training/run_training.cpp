// How a run trains, and goes on from a checkpoint.
#include <nlohmann/json.hpp>

#include "core/random.h"
#include "core/stopwatch.h"
#include "runtime/files/atomic_file.h"
#include "runtime/formats/model_json.h"
#include "runtime/host/stop_signal.h"
#include "runtime/training/agreement.h"
#include "runtime/training/run.h"
#include "runtime/training/transfer.h"

namespace enginebench {
namespace {

// Epochs count from 0.
Examples order_of_epoch(const Examples& examples, const Recipe& recipe, int64_t epoch) {
  Examples order =
      recipe.shuffle
          ? examples.shuffled(derive_key(root_key(recipe.seed, RandomUse::shuffle), epoch))
          : examples;
  order.augment(derive_key(root_key(recipe.seed, RandomUse::augment), epoch));
  return order;
}

// Validation runs on the variables of training, since folding them would take a second copy.
std::vector<StepKind> steps_of_training(const DataSize& train, const DataSize& validation,
                                        int64_t batch, int64_t slice,
                                        const Replication& replication) {
  std::vector<StepKind> kinds = steps_of_epoch(Mode::train, train, batch, slice, replication);
  for (const StepKind& kind : steps_of_epoch(Mode::evaluate, validation, batch, slice))
    kinds.push_back(kind);
  return kinds;
}

void keep_weights(const Session& session, Weights& copy) {
  copy_weights(
      session.variables(), [&](const Variable& variable) { return session.read(variable); }, copy);
}

}  // namespace

SessionPlan Run::plan_for_training(const DataSize& train, const DataSize& validation) {
  const auto plan_with = [&](int64_t slice) {
    SessionPlan plan = plan_for([=, replication = rank_.replication](int64_t batch) {
      return steps_of_training(train, validation, batch, slice, replication);
    });
    for (const Variable& variable : spec_.model.graph.variables())
      plan.other_bytes += spec_.recipe.stopping.keeps_best ? variable.type.bytes() : 0;
    return plan;
  };
  // The batch, halved until it fits. Other slices round differently, so a resumed run starts from
  // its own.
  const int64_t batch = spec_.recipe.batch_size;
  const int64_t whole = std::min(batch, train.count);
  slice_ = batch;
  if (can_be_sliced(spec_)) {
    if (record_) slice_ = std::min(record_->slice(), batch);
    // If not even one example fits, the session says what is lacking for that.
    while (slice_ > 1 && !fits_in_memory(backend(), spec_, plan_with(slice_)))
      slice_ = ceil_div(std::min(slice_, whole), 2);
  }
  return plan_with(slice_);
}

PlannedStep Run::plan_training(const DataSize& train, const DataSize& validation) {
  return plan_step(backend(), spec_, plan_for_training(train, validation));
}

void Run::prepare_training(const DataSize& train, const DataSize& validation) {
  if (training_) return;
  open_session(plan_for_training(train, validation));
  const int64_t whole = std::min(spec_.recipe.batch_size, train.count);
  if (slice_ < whole)
    note_(
        fmt::format("each batch of {} is taken in slices of {}, which needs less memory and "
                    "gives the same gradient",
                    whole, slice_));
  if (record_) resume_from(resumed_.value(), *record_);
}

void Run::resume_from(const Checkpoint& checkpoint, TrainingRecord record) {
  record.require_same_settings(*training_);
  // The settings name all that can differ in a model of the zoo.
  const std::optional<ModelSpec> stored =
      spec_.model.zoo_options ? std::nullopt : checkpoint.spec();
  if (stored && !stored->model.zoo_options &&
      model_to_json(stored->model) != model_to_json(spec_.model))
    throw bad_input(
        "{} was trained with other layers, or other frozen ones; resume with the same network, or "
        "start from its weights with {}",
        checkpoint.path(), record.other_way());
  TrainingProgress progress = record.progress();
  if (spec_.recipe.stopping.keeps_best && progress.has_best)
    copy_weights(training_->variables(), checkpoint.reader(spec_.model.name),
                 progress.best_weights);
  checkpoint.restore(*training_);
  progress_ = std::move(progress);
  record_ = std::move(record);
  trained_on_ = checkpoint.metadata(kDataKey);
  inference_is_stale_ = true;
}

void Run::resume(const std::filesystem::path& path) {
  const Checkpoint checkpoint(path);
  resume_from(checkpoint, {checkpoint, "load_weights"});
  own_files_.insert(resolved(path));
}

void Run::load_weights(const std::filesystem::path& path, bool keeps_last_layer) {
  const Checkpoint checkpoint(path);
  const std::optional<ModelSpec> stored = keeps_last_layer ? checkpoint.spec() : std::nullopt;
  const bool has_own_classes = stored && stored->recipe.classes.names == spec_.recipe.classes.names;
  checkpoint.load_weights(training_.value(), keeps_last_layer && !has_own_classes
                                                 ? new_tensors(spec_.model, checkpoint, true)
                                                 : std::set<std::string>());
  note_unused_tensors(checkpoint);
  record_.reset();
  inference_is_stale_ = true;
}

void Run::begin_epochs(const TrainingData& data) {
  const DataSize validation = part_to_evaluate(data.validation, rank_.replication).size();
  prepare_training(data.train.size(), validation);
  if (record_) record_->require_same_data(data, training_->global_batch());
  record_.reset();
  training_->set_steps_planned(spec_.recipe.stopping.epochs *
                               ceil_div(data.train.count(), training_->global_batch()));
  training_->compile(steps_of_training(data.train.size(), validation, training_->batch(), slice_,
                                       rank_.replication));
  inference_is_stale_ = true;
}

// After a stop signal, the epoch is left unfinished and its number is 0.
EpochResult Run::run_epoch(const TrainingData& data, TrainObserver& observer) {
  const Stopwatch watch;
  const Recipe& recipe = spec_.recipe;
  EpochResult result;
  result.examples = data.train.count() - progress_.epoch.examples_done;
  result.seconds_waited = train_on(
      *training_, order_of_epoch(data.train, recipe, progress_.epochs_done), slice_,
      progress_.epoch, [&](int64_t done) { observer.progressed(progress_.epochs_done, done); });
  if (data.validation.count() > 0) {
    result.validation = enginebench::evaluate(
        *training_, data.validation, [&](int64_t /*done*/) { observer.validating(); }, slice_);
    result.seconds_waited += result.validation->seconds_waited;
  }
  result.seconds = watch.seconds();
  if (stop_requested()) return result;
  result.number = ++progress_.epochs_done;
  result.loss = std::exchange(progress_.epoch, {}).loss;
  progress_.remember(result.loss,
                     result.validation ? std::optional(result.validation->loss) : std::nullopt);
  const bool is_best =
      result.validation && progress_.record(result.validation->loss, recipe.stopping);
  if (is_best && recipe.stopping.keeps_best) keep_weights(*training_, progress_.best_weights);
  return result;
}

double Run::train_epoch(const Examples& examples) {
  const TrainingData data{examples, {}};
  begin_epochs(data);
  const std::string text = fingerprint_text(examples.fingerprint());
  trained_on_ = trained_on_.value_or(text) == text ? text : kSeveralDataSets;
  TrainObserver unheard;
  try {
    return run_epoch(data, unheard).loss;
  } catch (const std::exception&) {
    progress_.epoch = {};  // the next call may bring other data
    throw;
  }
}

std::vector<EpochResult> Run::train(const TrainingData& data, TrainObserver& observer) {
  const Stopping& stopping = spec_.recipe.stopping;
  if (data.validation.count() == 0 && (stopping.patience > 0 || stopping.keeps_best))
    note_("without a validation set, every epoch is run and the last one is kept");
  begin_epochs(data);
  Session& session = *training_;
  require_same_start(session, data);
  if (rank_.group != nullptr && !rank_.replication.exchanges())
    note_(
        "independent replicas each learn from their own examples, and only the first is scored and "
        "saved");
  cache(data, session);
  if (progress_.epochs_done >= stopping.epochs) {
    note_(fmt::format("{} epochs are done already; a higher --epochs goes on",
                      progress_.epochs_done));
  } else if (writer_) {
    if (const auto kept = resumed_ ? std::nullopt : writer_->keep_present_file())
      note_(*kept + "; to go on from it, use --resume");
    writer_->require_room(session, stopping.keeps_best,
                          stopping.epochs > progress_.epochs_done + 1);
    fixed_data_ = data;
    trained_on_ = fingerprint_text(fixed_data_->fingerprint());
  }
  start_measuring();
  observer.started();

  // Trained weights to start from are a candidate for the best.
  if (weights_ && stopping.keeps_best && data.validation.count() > 0) {
    const Score score = enginebench::evaluate(session, data.validation, {}, slice_);
    if (!stop_requested()) {
      progress_.has_best = true;
      progress_.best_loss = score.loss;
      keep_weights(session, progress_.best_weights);
    }
  }
  std::vector<EpochResult> results;
  while (progress_.epochs_done < stopping.epochs && !progress_.has_stalled(stopping)) {
    const EpochResult result = run_epoch(data, observer);
    save();  // also after a signal, even one before the first step
    if (result.number == 0) break;
    // Only now, so that an epoch that has been shown is on the disk.
    observer.epoch_done(results.emplace_back(result));
  }
  return results;
}

}  // namespace enginebench
