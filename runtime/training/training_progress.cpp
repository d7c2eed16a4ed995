#include "runtime/training/training_progress.h"

#include <cmath>

#include "runtime/files/json.h"
#include "runtime/files/json_numbers.h"

namespace enginebench {

// As in Keras, any real improvement makes the best epoch, but only one of min_delta puts off the
// end.
bool TrainingProgress::record(double loss, const Stopping& stopping) {
  // Another CPU or release rounds differently, so the same weights may give a slightly lower loss.
  constexpr double kRounding = 1e-5;
  ++epochs_without_gain;
  if (epochs_done == 1 || loss < last_gain_loss - stopping.min_delta) {
    last_gain_loss = loss;
    epochs_without_gain = 0;
  }
  if (has_best && loss >= best_loss - kRounding * std::abs(best_loss)) return false;
  has_best = true;
  best_epoch = epochs_done;
  best_loss = loss;
  return true;
}

void TrainingProgress::remember(double loss, std::optional<double> validation_loss) {
  // Each checkpoint holds it, in a header of limited size.
  constexpr size_t kMostEpochs = 2000;
  if (history.size() >= kMostEpochs) {
    for (size_t i = 0; i < kMostEpochs / 2; ++i) history[i] = history[2 * i];
    history.resize(kMostEpochs / 2);
  }
  history.push_back({epochs_done, loss, validation_loss});
}

Json TrainingProgress::to_json() const {
  Json losses = Json::array();
  for (const auto& [number, loss, validation_loss] : history)
    losses.push_back({number, loss, validation_loss ? Json(*validation_loss) : Json()});
  return {{"epochs_done", epochs_done},
          {"examples_done", epoch.examples_done},
          {"loss_so_far", epoch.loss},
          {"has_best", has_best},
          {"best_epoch", best_epoch},
          {"best_loss", best_loss},
          {"last_gain_loss", last_gain_loss},
          {"epochs_without_gain", epochs_without_gain},
          {"history", losses}};
}

TrainingProgress TrainingProgress::from_json(const Json& json) {
  const auto count = [&](const char* key) {
    return number_within<int64_t>(json.at(key), 0, 0x1p48);
  };
  std::vector<EpochLosses> history;
  for (const Json& each : json.value("history", Json::array())) {
    history.push_back({number_within<int64_t>(each.at(0), 0, 0x1p48), each.at(1).get<double>(),
                       each.at(2).is_null() ? std::nullopt : std::optional(each[2].get<double>())});
  }
  return {count("epochs_done"),
          {count("examples_done"), json.at("loss_so_far")},
          json.value("has_best", count("best_epoch") > 0),
          count("best_epoch"),
          json.at("best_loss"),
          json.at("last_gain_loss"),
          count("epochs_without_gain"),
          {},
          history};
}

}  // namespace enginebench
