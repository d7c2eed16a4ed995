#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace enginebench {

enum class OptimizerKind { sgd, momentum, rmsprop, adam };
inline constexpr std::array<std::string_view, 4> kOptimizerNames = {"sgd", "momentum", "rmsprop",
                                                                    "adam"};

// docs/models.md has the formulas. The defaults are those of Keras.
struct Optimizer {
  OptimizerKind kind = OptimizerKind::sgd;
  float momentum = 0.9F;  // Nesterov
  float rmsprop_decay = 0.9F;
  float rmsprop_momentum = 0;
  float rmsprop_epsilon = 1e-7F;
  float rmsprop_initial_square = 0;
  float adam_beta1 = 0.9F;
  float adam_beta2 = 0.999F;
  float adam_epsilon = 1e-7F;
  float weight_decay = 0;   // adds this multiple of a weight to its gradient
  float gradient_clip = 0;  // bounds each element of the gradient, decay included; 0 is off
};

inline constexpr float kFp16LossScale = 128;  // unless the user gives another

// Multiplies the loss, so that small gradients survive in a 16-bit type.
struct LossScaling {
  float scale = 1;
  bool dynamic = false;  // `scale` is then where it starts
  int64_t growth_interval = 1000;
};

// One tensor of state that an optimizer keeps for each weight tensor.
struct OptimizerSlot {
  std::string_view name;
  float initial = 0;
};

std::string_view name_of(OptimizerKind kind);
double keras_learning_rate(OptimizerKind kind);
std::vector<OptimizerSlot> slots_of(const Optimizer& optimizer);

// The learning rate with Adam's bias correction folded in. Steps count from 0.
float step_size(const Optimizer& optimizer, float learning_rate, int64_t step);

}  // namespace enginebench
