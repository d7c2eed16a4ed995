#include "runtime/training/train.h"

#include <nlohmann/json.hpp>
#include "runtime/files/backup.h"

#include "core/error.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "runtime/files/bounded_json.h"
#include "runtime/files/json.h"
#include "runtime/files/json_numbers.h"
#include "runtime/host/stop_signal.h"

namespace enginebench {
namespace {

// What, beside the session's settings, has to be the same for a run to go on.
Json run_settings(const Session& session, const TrainingData& data, const TrainOptions& options) {
  Json augmentations = Json::array();
  if (options.augmentations.brightness) augmentations.push_back("brightness");
  if (options.augmentations.blur) augmentations.push_back("blur");
  return {{"shuffle", options.shuffle},
          {"augmentations", augmentations},
          {"distortions", options.augmentations.distortions},
          {"keep_best", session.model().stopping.keeps_best},
          {"train_examples", data.train.count()},
          {"validation_examples", data.validation.count()},
          {"labels_hash", fingerprint_text(data.labels_fingerprint())}};
}

void score_the_start(const Session& session, const TrainingData& data, int64_t slice,
                     TrainingProgress& progress) {
  const Score score = evaluate(session, data.validation, {}, slice);
  if (stop_requested()) return;
  progress.has_best = true;
  progress.best_loss = score.loss;
  copy_weights(session, progress.best_weights);
}

// Calls read(the checkpoint's record of its training).
template <typename Read>
auto read_training(const Checkpoint& checkpoint, Read read) {
  const std::optional<std::string> text = checkpoint.metadata("training");
  if (!text) {
    const auto backup = last_backup_of(checkpoint.path());
    throw bad_input(
        "{0} was not saved by train, so it cannot be resumed; {1}start from its weights with "
        "--init_from={0}",
        checkpoint.path(),
        backup ? fmt::format("resume {}, which it replaced, or ", backup->string()) : "");
  }
  try {
    return read(parse_ordered_json(*text));
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    throw bad_input(
        "the record of training in {0} is damaged; start from its weights with --init_from={0}",
        checkpoint.path());
  }
}

}  // namespace

Examples order_of_epoch(const Examples& examples, uint64_t seed, int64_t epoch, bool shuffle) {
  Examples order =
      shuffle ? examples.shuffled(derive_key(root_key(seed, RandomUse::shuffle), epoch)) : examples;
  order.augment(derive_key(root_key(seed, RandomUse::augment), epoch));
  return order;
}

std::vector<StepKind> steps_of_training(const TrainingData& data, int64_t batch, int64_t slice,
                                        const Replication& replication) {
  std::vector<StepKind> kinds = steps_of_pass(Mode::train, data.train, batch, slice, replication);
  for (const StepKind& kind :
       steps_of_pass(Mode::evaluate, part_to_evaluate(data.validation, replication), batch, slice))
    kinds.push_back(kind);
  return kinds;
}

int64_t stored_slice(const Checkpoint& checkpoint) {
  return read_training(checkpoint, [](const Json& training) {
    return number_within<int64_t>(training.at("slice"), 1);
  });
}

TrainingProgress resume_training(const Checkpoint& checkpoint, Session& session,
                                 const TrainingData& data, const TrainOptions& options) {
  TrainingProgress progress = read_training(checkpoint, [&](const Json& training) {
    checkpoint.require_same_settings(session);
    checkpoint.require_same(training.at("settings"), run_settings(session, data, options));
    checkpoint.require_same_data(data.fingerprint());
    TrainingProgress stored = TrainingProgress::from_json(training.at("progress"));
    const int64_t done = stored.pass.examples_done;
    if (done > data.train.count() ||
        (done < data.train.count() && done % session.global_batch() != 0))
      throw std::out_of_range("examples_done");
    return stored;
  });
  if (session.model().stopping.keeps_best && progress.has_best) {
    checkpoint.load_weights(session);
    copy_weights(session, progress.best_weights);
  }
  checkpoint.restore(session);
  return progress;
}

std::vector<EpochResult> run_training(Session& session, const TrainingData& data,
                                      const TrainOptions& options, TrainingProgress& progress,
                                      TrainObserver& observer, CheckpointWriter* writer) {
  const Stopping& stopping = session.model().stopping;
  const Json settings = run_settings(session, data, options);
  const std::string fingerprint = writer != nullptr ? fingerprint_text(data.fingerprint()) : "";
  if (options.starts_from_trained_weights && stopping.keeps_best && session.steps_trained() == 0 &&
      data.validation.count() > 0)
    score_the_start(session, data, options.slice, progress);
  std::vector<EpochResult> results;
  // A signal before the first step is still answered with a checkpoint.
  for (bool stopped = false;
       !stopped && progress.epochs_done < stopping.epochs && !progress.has_stalled(stopping);) {
    const Stopwatch watch;
    EpochResult result;
    result.examples = data.train.count() - progress.pass.examples_done;
    result.seconds_waited = train_pass(
        session, order_of_epoch(data.train, session.seed(), progress.epochs_done, options.shuffle),
        options.slice, progress.pass,
        [&](int64_t done) { observer.progressed(progress.epochs_done, done); });
    if (data.validation.count() > 0) {
      result.validation = evaluate(session, data.validation, {}, options.slice);
      result.seconds_waited += result.validation->seconds_waited;
    }
    result.seconds = watch.seconds();

    stopped = stop_requested().has_value();
    if (!stopped) {
      result.number = ++progress.epochs_done;
      result.loss = std::exchange(progress.pass, {}).loss;
      const bool is_best = result.validation && progress.record(result.validation->loss, stopping);
      if (is_best && stopping.keeps_best) copy_weights(session, progress.best_weights);
    }
    if (writer != nullptr) {
      const Json training = {{"settings", settings},
                             {"slice", std::min(options.slice, session.batch())},
                             {"progress", progress.to_json()}};
      writer->save(session, {{"training", training.dump()}, {kDataKey, fingerprint}},
                   progress.best_weights);
    }
    // Only now, so that an epoch that has been shown is on the disk.
    if (!stopped) observer.epoch_done(results.emplace_back(result));
  }
  return results;
}

}  // namespace enginebench
