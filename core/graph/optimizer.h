#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace enginebench {

enum class OptimizerKind { sgd, momentum, rmsprop, adam, adamw };
inline constexpr std::array<std::string_view, 5> kOptimizerNames = {"sgd", "momentum", "rmsprop",
                                                                    "adam", "adamw"};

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
  // Adds this multiple of a weight to its gradient. AdamW shrinks the weight itself instead.
  float weight_decay = 0;
  float gradient_clip = 0;      // bounds each element of the gradient, decay included; 0 is off
  float max_gradient_norm = 0;  // bounds the norm of all gradients together, before that; 0 is off

  constexpr bool is_adam() const {
    return kind == OptimizerKind::adam || kind == OptimizerKind::adamw;
  }
  constexpr float decay_in_gradient() const {
    return kind == OptimizerKind::adamw ? 0 : weight_decay;
  }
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

// What an update takes from the step's number and learning rate.
struct StepSize {
  float rate;          // with Adam's bias correction folded in
  float adam_epsilon;  // likewise, as AdamW adds it to the corrected root
  float shrinkage;     // the share of each weight that AdamW takes away
};

// Steps count from 0.
StepSize step_size(const Optimizer& optimizer, float learning_rate, int64_t step);

}  // namespace enginebench
