#include "runtime/train.h"

#include "core/random.h"
#include "core/stopwatch.h"
#include "runtime/checkpoint.h"
#include "runtime/stop_signal.h"

namespace enginebench {

std::vector<StepKind> steps_of_training(const TrainingData& data, int64_t batch) {
  std::vector<StepKind> kinds = steps_of_pass(Mode::train, data.train, batch);
  for (const StepKind& kind : steps_of_pass(Mode::evaluate, data.validation, batch)) {
    kinds.push_back(kind);
  }
  return kinds;
}

std::vector<EpochResult> run_training(Session& session, const TrainingData& data,
                                      const TrainOptions& options, TrainObserver& observer) {
  const uint64_t shuffle_key = root_key(session.seed(), RandomUse::shuffle);
  std::vector<EpochResult> results;
  for (int64_t epoch = 0; epoch < options.epochs; ++epoch) {
    const Stopwatch watch;
    const Examples order =
        options.shuffle ? data.train.shuffled(derive_key(shuffle_key, epoch)) : data.train;
    EpochResult result;
    result.loss =
        train_pass(session, order, [&](int64_t done) { observer.progressed(epoch, done); });
    if (data.validation.count() > 0) result.validation = evaluate(session, data.validation);
    result.seconds = watch.seconds();

    if (!stop_requested()) observer.epoch_done(epoch, results.emplace_back(result));
    if (options.save) save_checkpoint(session, *options.save);
    if (stop_requested()) break;
  }
  return results;
}

}  // namespace enginebench
