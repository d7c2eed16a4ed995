#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

// `change(i, gradient)` advances the slots and returns what to take from the weight.
template <typename Change>
void apply(const Optimizer& optimizer, const UpdateRange& range, Change change) {
  const float* gradients = range.gradient;
  float* weights = range.weights;
  const int64_t count = range.count;
  const float scale = range.gradient_scale;
  const float decay = optimizer.kind == OptimizerKind::adamw ? 0 : optimizer.weight_decay;
  const float clip = optimizer.gradient_clip > 0 ? optimizer.gradient_clip : __builtin_inff();
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    float g = scale * gradients[i] + decay * weights[i];
    g = g > clip ? clip : g;
    g = g < -clip ? -clip : g;
    weights[i] -= change(i, g);
  }
}

}  // namespace

void update(const Optimizer& optimizer, StepSize step, const UpdateRange& range) {
  const float step_size = step.rate;
  const float* weights = range.weights;
  const Optimizer o = optimizer;  // a copy that the stores cannot alias
  float* first = range.slots[0];
  float* second = range.slots[1];
  const auto rmsprop = [=](int64_t i, float g) {
    first[i] = o.rmsprop_decay * first[i] + (1 - o.rmsprop_decay) * g * g;
    return step_size * g / __builtin_sqrtf(first[i] + o.rmsprop_epsilon);
  };

  switch (o.kind) {
    case OptimizerKind::sgd:
      return apply(o, range, [=](int64_t /*i*/, float g) { return step_size * g; });
    case OptimizerKind::momentum:
      return apply(o, range, [=](int64_t i, float g) {
        first[i] = o.momentum * first[i] + g;
        return step_size * (g + o.momentum * first[i]);
      });
    case OptimizerKind::rmsprop:
      if (o.rmsprop_momentum == 0) return apply(o, range, rmsprop);
      return apply(o, range, [=](int64_t i, float g) {
        return second[i] = o.rmsprop_momentum * second[i] + rmsprop(i, g);
      });
    case OptimizerKind::adam:
    case OptimizerKind::adamw:
      return apply(o, range, [=](int64_t i, float g) {
        const float mean = first[i] = o.adam_beta1 * first[i] + (1 - o.adam_beta1) * g;
        second[i] = o.adam_beta2 * second[i] + (1 - o.adam_beta2) * g * g;
        return step_size * mean / (__builtin_sqrtf(second[i]) + step.adam_epsilon) +
               step.shrinkage * weights[i];
      });
  }
}

}  // namespace enginebench::cpu::KERNEL_TARGET
