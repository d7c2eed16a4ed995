#include "core/graph/optimizer.h"

#include <cmath>

namespace enginebench {

std::string_view name_of(OptimizerKind kind) { return kOptimizerNames[static_cast<size_t>(kind)]; }

double keras_learning_rate(OptimizerKind kind) {
  return kind == OptimizerKind::sgd || kind == OptimizerKind::momentum ? 0.01 : 0.001;
}

std::vector<OptimizerSlot> slots_of(const Optimizer& optimizer) {
  const OptimizerSlot square{"mean_square", optimizer.rmsprop_initial_square};
  switch (optimizer.kind) {
    case OptimizerKind::sgd:
      break;
    case OptimizerKind::momentum:
      return {{"velocity"}};
    case OptimizerKind::rmsprop:
      if (optimizer.rmsprop_momentum == 0) return {square};
      return {square, {"velocity"}};
    case OptimizerKind::adam:
      return {{"mean"}, {"mean_square"}};
  }
  return {};
}

float step_size(const Optimizer& optimizer, float learning_rate, int64_t step) {
  if (optimizer.kind != OptimizerKind::adam) return learning_rate;
  const auto updates = static_cast<double>(step + 1);
  return static_cast<float>(learning_rate * std::sqrt(1 - std::pow(optimizer.adam_beta2, updates)) /
                            (1 - std::pow(optimizer.adam_beta1, updates)));
}

}  // namespace enginebench
