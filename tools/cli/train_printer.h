#pragma once

#include "runtime/training/train.h"
#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

class TrainPrinter final : public TrainObserver {
 public:
  TrainPrinter(const Session& session, const TrainingData& data, Console& console);

  // Set for a model that drives, if there is a validation set.
  std::optional<double> constant_loss() const { return constant_loss_; }

  void header(const Backend& backend, const Options& options, const DataReport& report,
              const TrainingProgress& progress);
  void progressed(int64_t epochs_done, int64_t examples_done) override;
  void epoch_done(const EpochResult& result) override;
  void ending(const Options& options, const TrainingProgress& progress, double seconds,
              int64_t peak_memory);

 private:
  const Session& session_;
  const TrainingData& data_;
  Console& console_;
  std::optional<double> constant_loss_;
  std::optional<double> last_loss_;
};

}  // namespace enginebench::cli
