#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

class TrainPrinter final : public TrainObserver {
 public:
  TrainPrinter(const Options& options, const Run& run, const TrainingData& data, Console& console);

  // Set if there is a validation set.
  std::optional<double> constant_loss() const { return constant_loss_; }

  void started() override;
  void progressed(int64_t epochs_done, int64_t examples_done) override;
  void epoch_done(const EpochResult& result) override;
  void ending(double seconds, int64_t peak_memory);

 private:
  void warn_of_guessing();
  void draw_losses() const;

  const RunOptions& options_;
  std::optional<std::filesystem::path> pilot_file_;
  std::optional<std::filesystem::path> loss_plot_;
  const Run& run_;
  const TrainingData& data_;
  Console& console_;
  std::optional<double> constant_loss_;
  std::optional<Score> last_score_;
  int64_t steps_before_ = 0;  // of the run that was resumed
};

}  // namespace enginebench::cli
