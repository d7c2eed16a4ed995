#include "runtime/training_progress.h"

#include "runtime/files/json.h"
#include "runtime/files/json_numbers.h"

namespace enginebench {

// As in Keras, any improvement makes the best epoch, but only one of min_delta puts off the end.
bool TrainingProgress::record(double loss, const Stopping& stopping) {
  ++epochs_without_gain;
  if (best_epoch == 0 || loss < last_gain_loss - stopping.min_delta) {
    last_gain_loss = loss;
    epochs_without_gain = 0;
  }
  if (best_epoch != 0 && loss >= best_loss) return false;
  best_epoch = epochs_done;
  best_loss = loss;
  return true;
}

Json TrainingProgress::to_json() const {
  return {{"epochs_done", epochs_done},
          {"examples_done", pass.examples_done},
          {"loss_so_far", pass.loss},
          {"best_epoch", best_epoch},
          {"best_loss", best_loss},
          {"last_gain_loss", last_gain_loss},
          {"epochs_without_gain", epochs_without_gain}};
}

TrainingProgress TrainingProgress::from_json(const Json& json) {
  const auto count = [&](const char* key) {
    return number_within<int64_t>(json.at(key), 0, 0x1p48);
  };
  return {count("epochs_done"),
          {count("examples_done"), json.at("loss_so_far")},
          count("best_epoch"),
          json.at("best_loss"),
          json.at("last_gain_loss"),
          count("epochs_without_gain"),
          {}};
}

}  // namespace enginebench
