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
    case OptimizerKind::adamw:
      return {{"mean"}, {"mean_square"}};
  }
  return {};
}

StepSize step_size(const Optimizer& optimizer, float learning_rate, int64_t step) {
  if (!optimizer.is_adam()) return {learning_rate, 0, 0};
  const auto updates = static_cast<double>(step + 1);
  const double root = std::sqrt(1 - std::pow(optimizer.adam_beta2, updates));
  const auto rate =
      static_cast<float>(learning_rate * root / (1 - std::pow(optimizer.adam_beta1, updates)));
  if (optimizer.kind == OptimizerKind::adam) return {rate, optimizer.adam_epsilon, 0};
  return {rate, static_cast<float>(optimizer.adam_epsilon * root),
          learning_rate * optimizer.weight_decay};
}

}  // namespace enginebench
